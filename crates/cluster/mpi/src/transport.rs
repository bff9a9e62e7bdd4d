//! Messages through MPI.

#![allow(unsafe_code, reason = "a message in flight outlives the call that sends it")]

use std::mem::ManuallyDrop;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cluster::{Rank, Transport};
use mpi::Threading;
use mpi::environment::Universe;
use mpi::request::{Request, StaticScope};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Equivalence, Source};

/// MPI counts in 32 bits. So a message of this many bytes or more goes in pieces, with its length apart.
const PIECE: usize = 1 << 30;

/// A piece of a message, and the request that reads it.
struct InFlight {
    request: Request<'static, [u8]>,
    bytes: Vec<u8>,
}

struct Library {
    in_flight: Vec<InFlight>,
    /// Pieces that have been sent, kept for their memory.
    spent: Vec<Vec<u8>>,
    /// The lengths of messages that have been peeked at, by sender and tag.
    announced: Vec<((Rank, u16), usize)>,
    /// Lengths travel on a communicator of their own.
    lengths: ManuallyDrop<SimpleCommunicator>,
    universe: ManuallyDrop<Universe>,
}

// SAFETY: MPI was started with `Serialized` threading, and the mutex around this value serialises all calls.
unsafe impl Send for Library {}

pub(crate) struct Mpi {
    library: Mutex<Library>,
    rank: Rank,
    size: usize,
    place: (usize, usize),
}

impl Mpi {
    pub fn start() -> Result<Self, &'static str> {
        let (universe, threading) = mpi::initialize_with_threading(Threading::Serialized).ok_or("MPI has been used")?;
        if threading < Threading::Serialized {
            return Err("this MPI cannot be called from threads");
        }
        let world = universe.world();
        let machine = world.split_shared(world.rank());
        let (lengths, universe) = (ManuallyDrop::new(world.duplicate()), ManuallyDrop::new(universe));
        Ok(Self {
            rank: Rank(world.rank() as usize),
            size: world.size() as usize,
            place: (machine.rank() as usize, machine.size() as usize),
            library: Mutex::new(Library { in_flight: vec![], spent: vec![], announced: vec![], lengths, universe }),
        })
    }

    fn library(&self) -> MutexGuard<'_, Library> {
        self.library.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Library {
    /// The most memory that is kept from pieces that have been sent.
    const KEPT: usize = 16 << 20;

    fn retire(&mut self) {
        for InFlight { request, bytes } in std::mem::take(&mut self.in_flight) {
            match request.test() {
                Err(request) => self.in_flight.push(InFlight { request, bytes }),
                Ok(_) if self.spent.iter().chain([&bytes]).map(Vec::capacity).sum::<usize>() <= Self::KEPT => {
                    self.spent.push(bytes)
                }
                Ok(_) => {}
            }
        }
    }

    fn start(&mut self, is_length: bool, to: Rank, tag: u16, piece: &[u8]) {
        let fitting = self.spent.iter().position(|spent| (piece.len()..=2 * piece.len()).contains(&spent.capacity()));
        let mut bytes = fitting.map_or_else(Vec::new, |n| self.spent.swap_remove(n));
        piece.clone_into(&mut bytes);
        // SAFETY: the bytes stay where they are, unchanged, until the request beside them is complete.
        let contents: &'static [u8] = unsafe { std::slice::from_raw_parts(bytes.as_ptr(), bytes.len()) };
        let world = self.universe.world();
        let communicator = if is_length { &*self.lengths } else { &world };
        let request =
            communicator.process_at_rank(to.0 as i32).immediate_send_with_tag(StaticScope, contents, tag.into());
        self.in_flight.push(InFlight { request, bytes });
    }
}

impl Transport for Mpi {
    fn rank(&self) -> Rank {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn place_on_machine(&self) -> (usize, usize) {
        self.place
    }

    fn send(&self, to: Rank, tag: u16, bytes: &[u8]) {
        let mut library = self.library();
        library.retire();
        if bytes.len() >= PIECE {
            library.start(true, to, tag, &bytes.len().to_le_bytes());
        }
        bytes
            .chunks(PIECE)
            .chain(bytes.is_empty().then_some(bytes))
            .for_each(|piece| library.start(false, to, tag, piece));
    }

    fn peek(&self, from: Option<Rank>, tag: u16) -> Option<(Rank, usize)> {
        let mut library = self.library();
        library.retire();
        let world = library.universe.world();
        let status = match from {
            Some(from) => world.process_at_rank(from.0 as i32).immediate_probe_with_tag(tag.into()),
            None => world.any_process().immediate_probe_with_tag(tag.into()),
        }?;
        let (from, length) = (Rank(status.source_rank() as usize), status.count(u8::equivalent_datatype()) as usize);
        if length < PIECE {
            return Some((from, length));
        }
        let known = library.announced.iter().find(|(key, _)| *key == (from, tag)).map(|&(_, length)| length);
        let length = known.unwrap_or_else(|| {
            let mut length = [0; size_of::<usize>()];
            library.lengths.process_at_rank(from.0 as i32).receive_into_with_tag(&mut length[..], tag.into());
            library.announced.push(((from, tag), usize::from_le_bytes(length)));
            usize::from_le_bytes(length)
        });
        Some((from, length))
    }

    fn take(&self, from: Rank, tag: u16, bytes: &mut [u8]) {
        let mut library = self.library();
        library.announced.retain(|(key, _)| *key != (from, tag));
        let world = library.universe.world();
        let receive =
            |piece: &mut [u8]| _ = world.process_at_rank(from.0 as i32).receive_into_with_tag(piece, tag.into());
        if bytes.is_empty() { receive(bytes) } else { bytes.chunks_mut(PIECE).for_each(receive) }
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // After a failure, some messages are never received.
        std::mem::forget(std::mem::take(&mut self.in_flight));
        // Ending MPI waits for all ranks. One that panics must leave at once, so that the launcher ends the others.
        if !std::thread::panicking() {
            // SAFETY: neither is used again, and the communicator goes first.
            unsafe {
                ManuallyDrop::drop(&mut self.lengths);
                ManuallyDrop::drop(&mut self.universe);
            }
        }
    }
}
