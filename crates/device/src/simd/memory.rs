//! Bounds checks, local arrays, and the accesses in which each lane has its own address.

use std::sync::atomic::{AtomicI32, AtomicI64, Ordering};

use super::{PADDING, Vector};

/// A kernel's scratch or per-lane array, padded like a buffer.
#[repr(C, align(64))]
pub struct Local<T, const LEN: usize>([u8; PADDING], [T; LEN], [u8; PADDING]);

impl<T: Copy + Default, const LEN: usize> Local<T, LEN> {
    #[inline(always)]
    #[expect(clippy::new_without_default, reason = "only printed code makes one")]
    pub fn new() -> Self {
        Self([0; PADDING], [T::default(); LEN], [0; PADDING])
    }

    #[inline(always)]
    pub fn start(&mut self) -> *mut T {
        std::ptr::from_mut(self).wrapping_byte_add(PADDING).cast()
    }
}

/// The numbers of the lanes in `mask`.
#[inline(always)]
pub fn lanes_of(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// Whether `base` lies in `start..end`.
#[inline(always)]
pub fn within(base: i64, start: i64, end: i64) -> bool {
    (start <= base) & (base < end)
}

/// Whether `base + lane` lies in `start..end` for the lanes of `mask`.
#[inline(always)]
pub fn lanes_within(base: i64, mask: u32, start: i64, end: i64) -> bool {
    within(base, start - i64::from(mask.trailing_zeros()), end - i64::from(31 - mask.leading_zeros()))
}

/// Whether `bases` lie in `start..end` for the lanes of `mask`.
#[inline(always)]
pub fn all_within<V: Vector<Element = i64>>(bases: V, mask: u32, start: i64, end: i64) -> bool {
    let token = bases.token();
    V::splat(token, start).at_most(bases) & bases.less(V::splat(token, end)) & mask == mask
}

/// The address of element `index(lane, places[lane])` for each lane.
#[inline(always)]
pub unsafe fn addresses<T, V: Vector<Element = i64>, const LANES: usize>(
    array: *mut T,
    places: V,
    index: impl Fn(usize, i64) -> i64,
) -> [*mut T; LANES] {
    let mut addresses = [array; LANES];
    for lane in 0..LANES {
        addresses[lane] = array.wrapping_offset(index(lane, places.lane(lane)) as isize);
    }
    addresses
}

#[inline(always)]
fn transposed<V: Vector, const LANES: usize>(rows: [V; LANES]) -> [V; LANES] {
    // Interleaving the two halves of the rows log₂ LANES times transposes them.
    #[inline(always)]
    fn shuffled<V: Vector, const LANES: usize>(rows: [V; LANES]) -> [V; LANES] {
        let mut next = rows;
        for k in 0..LANES / 2 {
            (next[2 * k], next[2 * k + 1]) = rows[k].interleave(rows[k + LANES / 2]);
        }
        next
    }
    match LANES {
        4 => shuffled(shuffled(rows)),
        8 => shuffled(shuffled(shuffled(rows))),
        _ => shuffled(shuffled(shuffled(shuffled(rows)))),
    }
}

/// For `k` below `LEN`, vector `k` of the result holds element `start + k` of each lane's run.
#[inline(always)]
pub unsafe fn gather_run<V: Vector, const LEN: usize, const LANES: usize>(
    token: V::Token,
    runs: &[*mut V::Element; LANES],
    start: isize,
) -> [V; LANES] {
    let mut rows = [unsafe { V::load_first::<LEN>(token, runs[0].offset(start)) }; LANES];
    for lane in 1..LANES {
        rows[lane] = unsafe { V::load_first::<LEN>(token, runs[lane].offset(start)) };
    }
    transposed(rows)
}

/// Makes vector `k` element `start + k` of the runs of the lanes in `mask`.
#[inline(always)]
pub unsafe fn scatter_run<V: Vector, const LEN: usize, const LANES: usize>(
    values: [V; LEN],
    mask: u32,
    runs: &[*mut V::Element; LANES],
    start: isize,
) {
    let mut rows = [values[0]; LANES];
    rows[..LEN].copy_from_slice(&values);
    let rows = transposed(rows);
    for lane in 0..LANES {
        if mask >> lane & 1 == 1 {
            unsafe { rows[lane].store_first::<LEN>(runs[lane].offset(start)) };
        }
    }
}

#[inline(always)]
pub unsafe fn scatter<V: Vector>(values: V, mask: u32, addresses: &[*mut V::Element], offset: isize) {
    for lane in lanes_of(mask) {
        unsafe { addresses[lane].offset(offset).write(values.lane(lane)) };
    }
}

#[inline(always)]
#[allow(unused_variables)]
pub fn prefetch<T>(array: *mut T, index: i64) {
    // SAFETY: a prefetch reads nothing, and never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(
            array.wrapping_offset(index as isize).cast(),
        );
    }
}

/// An integer that can be added to atomically.
pub trait Atomic: Copy {
    unsafe fn fetch_add(place: *mut Self, term: Self) -> Self;
}

impl Atomic for i32 {
    unsafe fn fetch_add(place: *mut Self, term: Self) -> Self {
        unsafe { AtomicI32::from_ptr(place) }.fetch_add(term, Ordering::Relaxed)
    }
}

impl Atomic for i64 {
    unsafe fn fetch_add(place: *mut Self, term: Self) -> Self {
        unsafe { AtomicI64::from_ptr(place) }.fetch_add(term, Ordering::Relaxed)
    }
}

/// Adds the lanes of `mask` to their addresses, and returns what those held before.
#[inline(always)]
pub unsafe fn atomic_add<V: Vector<Element: Atomic>>(
    terms: V,
    mask: u32,
    address: impl Fn(usize) -> *mut V::Element,
) -> V {
    V::from_fn(terms.token(), |lane| {
        if mask >> lane & 1 == 1 {
            unsafe { Atomic::fetch_add(address(lane), terms.lane(lane)) }
        } else {
            terms.lane(lane)
        }
    })
}
