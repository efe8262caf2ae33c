//! Argsort. Each element becomes an integer that holds its rank above its position, so that an
//! unstable sort of plain integers is a stable sort of the elements.

use std::hint::select_unpredictable;
use std::mem::MaybeUninit;
use std::ops::{BitOr, Not, Range, Shl};
use std::slice;

use tensure_ir::{DType, Kind, Result, Scalar};

use super::{Batch, Kernel, Shared};

pub(super) struct Argsort {
    dtype: DType,
    rows: usize,
    length: usize,
    /// The part of each row of the result that is filled.
    places: Range<usize>,
}

impl Argsort {
    pub fn new(dtype: DType, shape: &[usize], places: Option<Range<usize>>) -> Self {
        let (&length, rows) = shape.split_last().expect("the operand has an axis");
        let places = places.map_or(0..length, |places| places.start..places.end.min(length));
        Self { dtype, rows: rows.iter().product(), length, places }
    }

    /// Maps stored bits to integers of the same width that order as the elements do.
    fn ranking(&self) -> impl Fn(u64) -> u64 + Sync + use<> {
        let (kind, sign) = (self.dtype.kind(), 1_u64 << (self.dtype.bits() - 1));
        let (all, greatest) = (sign | (sign - 1), Scalar::greatest(self.dtype).bits());
        move |bits| match kind {
            Kind::Bool => u64::from(bits != 0),
            Kind::Unsigned => bits,
            Kind::Signed => (bits & all) ^ sign,
            Kind::Float => match bits & !sign {
                magnitude if magnitude > greatest => all,
                magnitude => {
                    select_unpredictable(bits & sign == 0, sign + magnitude, sign - magnitude)
                }
            },
        }
    }

    /// # Safety
    /// As for [`Kernel::run`]. `T` is as wide as an element; half a `Key` holds one, or a position.
    unsafe fn sort<T, Key>(&self, x: *const u8, positions: *mut u8) -> Result<()>
    where
        T: Copy + Into<u64>,
        Key: Copy
            + Ord
            + Not<Output = Key>
            + From<u64>
            + Into<u128>
            + Shl<usize, Output = Key>
            + BitOr<Output = Key>,
    {
        let (x, positions) = (Shared::<T>::new(x), Shared::<i64>::new(positions));
        let (length, rank, half) = (self.length, self.ranking(), 4 * size_of::<Key>());
        let Range { start: first, end } = self.places;
        let cost = 8 * length * (self.places.len().max(1).ilog2() as usize + 1);
        let sort_row = |start: usize, scratch: *mut u8| {
            // SAFETY: the row and the scratch are this task's own.
            let (row, room) = unsafe {
                (
                    slice::from_raw_parts(x.at(start), length),
                    slice::from_raw_parts_mut(scratch.cast(), length),
                )
            };
            let keys =
                row.iter().zip(0..).map(|(&x, i)| Key::from(rank(x.into())) << half | Key::from(i));
            let write = |(place, key): (usize, Key)| {
                // SAFETY: the place is within the row.
                unsafe {
                    positions.at(start + place).write((key.into() & ((1 << half) - 1)) as i64)
                }
            };
            if end <= length - first {
                let keys = arranged(least(keys, end, room), first..end);
                (first..end).zip(keys.iter().copied()).for_each(write);
            } else {
                // The places are nearer the top, so the order is turned round.
                let count = length - first;
                let keys = arranged(least(keys.map(Key::not), count, room), length - end..count);
                (first..end).rev().zip(keys.iter().map(|&key| !key)).for_each(write);
            }
        };
        let rows = if first < end { self.rows } else { 0 };
        Batch { items: rows, cost, scratch: length * size_of::<Key>() }
            .run(&|rows, scratch| rows.for_each(|row| sort_row(row * length, scratch)))
    }
}

/// Gives the least `count` of the keys, in no order and perhaps among others. Once a few are known,
/// nearly all the rest cost one comparison.
fn least<Key: Copy + Ord>(
    keys: impl Iterator<Item = Key>,
    count: usize,
    room: &mut [MaybeUninit<Key>],
) -> &mut [Key] {
    let (mut held, mut bound) = (0, None);
    for key in keys {
        if bound.is_some_and(|bound| key > bound) {
            continue;
        }
        room[held].write(key);
        held += 1;
        if held == 2 * count + 16 {
            // SAFETY: so many keys have been written.
            bound = Some(*unsafe { room[..held].assume_init_mut() }.select_nth_unstable(count).1);
            held = count;
        }
    }
    // SAFETY: as above.
    unsafe { room[..held].assume_init_mut() }
}

/// The keys that a sort would put at `places`.
fn arranged<Key: Copy + Ord>(keys: &mut [Key], places: Range<usize>) -> &[Key] {
    if places.end < keys.len() {
        keys.select_nth_unstable(places.end);
    }
    if places.start > 0 {
        keys[..places.end].select_nth_unstable(places.start);
    }
    keys[places.clone()].sort_unstable();
    &keys[places]
}

impl Kernel for Argsort {
    unsafe fn run(&self, operands: &[*const u8], results: &[*mut u8]) -> Result<()> {
        let sort = match (self.dtype.bytes(), u32::try_from(self.length).is_ok()) {
            (1, true) => Self::sort::<u8, u64>,
            (2, true) => Self::sort::<u16, u64>,
            (4, true) => Self::sort::<u32, u64>,
            (1, false) => Self::sort::<u8, u128>,
            (2, false) => Self::sort::<u16, u128>,
            (4, false) => Self::sort::<u32, u128>,
            _ => Self::sort::<u64, u128>,
        };
        // SAFETY: the types were chosen by the element's width and the row's length.
        unsafe { sort(self, operands[0], results[0]) }
    }
}
