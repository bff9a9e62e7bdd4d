//! Copying a few records out of many, and back. On a GPU only their indices cross the bus.

use device::{Buffer, Device, Kernel, Result};
use kernel::{Definition, Element, Input, Output, Program, Value, arguments, item};

/// What records are made of.
pub trait Word: Element {
    /// The type's name, which is part of the name of each kernel.
    const NAME: &'static str;
}

impl Word for i32 {
    const NAME: &'static str = "i32";
}

impl Word for f64 {
    const NAME: &'static str = "f64";
}

arguments! {
    /// Each item is a word of the few records.
    pub struct Move<T: Word> {
        width: Value<i64>,
        indices: Input<i32>,
        /// 1 if the few are read, and 0 if they are written.
        is_put: Value<i32>,
        from: Input<T>,
        to: Output<T>,
    }
}

fn move_words<T: Word>() -> Definition<Move<T>> {
    Definition::map(format!("move_{}", T::NAME), |Move { width, indices, is_put, from, to }: Move<T>| {
        let (among_few, is_put) = (item(0), is_put.equals(1));
        let among_many = indices.get(among_few / width).cast::<i64>() * width + among_few % width;
        to.set(is_put.select(among_many, among_few), from.get(is_put.select(among_few, among_many)));
    })
}

pub(crate) fn programs() -> Vec<Program> {
    vec![move_words::<i32>().record(), move_words::<f64>().record()]
}

fn launch<T: Word>(
    device: &Device,
    width: usize,
    indices: &[u32],
    is_put: bool,
    from: &Buffer<T>,
    to: &mut Buffer<T>,
) -> Result<()> {
    let indices = &device.upload(&indices.iter().map(|&index| index as i32).collect::<Vec<_>>())?;
    let arguments = Move { width: width as i64, indices, is_put: is_put.into(), from, to: to.writable() };
    device.launch(&Kernel::for_gpu(move_words::<T>()), width * indices.len(), arguments)
}

/// The records with these indices, of `width` words each, one after the other.
pub fn pick<T: Word>(device: &Device, records: &Buffer<T>, width: usize, indices: &[u32]) -> Result<Buffer<T>> {
    let mut few = device.zeros(width * indices.len())?;
    if device.is_cpu() {
        let all = records.read()?;
        few.fill(few.len(), |few| {
            for (own, &index) in few.chunks_mut(width).zip(indices) {
                own.copy_from_slice(&all[index as usize * width..][..width]);
            }
        })?;
    } else {
        launch(device, width, indices, false, records, &mut few)?;
    }
    Ok(few)
}

/// Replaces the records with these indices, which all differ, by the first of those in `few`.
pub fn put<T: Word>(
    device: &Device,
    records: &mut Buffer<T>,
    width: usize,
    indices: &[u32],
    few: &Buffer<T>,
) -> Result<()> {
    assert!(few.len() >= width * indices.len(), "there are fewer records than indices");
    if !device.is_cpu() {
        return launch(device, width, indices, true, few, records);
    }
    let few = few.read()?;
    records.fill(records.len(), |all| {
        for (own, &index) in few.chunks(width).zip(indices) {
            all[index as usize * width..][..width].copy_from_slice(own);
        }
    })
}
