//! Small allocations, kept for reuse. A driver takes long over an allocation, and waits for all launches before it frees
//! one. Reuse needs no wait, since the queue runs in order.

use std::collections::HashMap;

use super::{Driver, Handle};
use crate::Result;

/// The largest allocation that is kept, and the most bytes of them.
const LARGEST: usize = 16 << 20;
const KEPT: usize = 256 << 20;

#[derive(Default)]
pub(super) struct Pool {
    /// The size of each allocation that is in use.
    sizes: HashMap<Handle, usize>,
    spare: Vec<(usize, Handle)>,
}

impl Pool {
    /// Zeroed memory, or `None` if there is no room.
    pub fn allocate(&mut self, driver: &mut dyn Driver, bytes: usize) -> Result<Option<Handle>> {
        let bytes = bytes.max(8);
        let size = if bytes <= LARGEST { bytes.next_power_of_two() } else { bytes };
        let mut memory = match self.spare.iter().rposition(|&(spare, _)| spare == size) {
            Some(n) => Some(self.spare.swap_remove(n).1),
            None => driver.allocate(size)?,
        };
        if memory.is_none() {
            self.release(driver);
            memory = driver.allocate(size)?;
        }
        let Some(memory) = memory else { return Ok(None) };
        if !driver.zero(memory, bytes)? {
            driver.free(memory);
            return Ok(None);
        }
        self.sizes.insert(memory, size);
        Ok(Some(memory))
    }

    pub fn free(&mut self, driver: &mut dyn Driver, memory: Handle) {
        let size = self.sizes.remove(&memory).expect("the memory came from this pool");
        if size <= LARGEST && size + self.spare.iter().map(|(size, _)| size).sum::<usize>() <= KEPT {
            self.spare.push((size, memory));
        } else {
            driver.free(memory);
        }
    }

    /// Hands all spare memory back to the driver.
    pub fn release(&mut self, driver: &mut dyn Driver) {
        self.spare.drain(..).for_each(|(_, memory)| driver.free(memory));
    }
}
