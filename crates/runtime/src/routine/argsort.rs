//! Argsort. Each element becomes an integer that holds its rank above its position, so that an
//! unstable sort of plain integers is a stable sort of the elements.

use std::ops::{BitOr, Shl};
use std::slice;

use tensure_ir::{DType, Kind, Result, Scalar};

use super::{Batch, Kernel, Shared};

pub(super) struct Argsort {
    dtype: DType,
    rows: usize,
    length: usize,
}

impl Argsort {
    pub fn new(dtype: DType, shape: &[usize]) -> Self {
        let (&length, rows) = shape.split_last().expect("the operand has an axis");
        Self { dtype, rows: rows.iter().product(), length }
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
                magnitude if bits & sign == 0 => sign + magnitude,
                magnitude => sign - magnitude,
            },
        }
    }

    /// # Safety
    /// As for [`Kernel::run`]. `T` is as wide as an element; half a `Key` holds one, or a position.
    unsafe fn sort<T, Key>(&self, x: *const u8, positions: *mut u8) -> Result<()>
    where
        T: Copy + Into<u64>,
        Key: Copy + Ord + From<u64> + Into<u128> + Shl<usize, Output = Key> + BitOr<Output = Key>,
    {
        let (x, positions) = (Shared::<T>::new(x), Shared::<i64>::new(positions));
        let (length, rank, half) = (self.length, self.ranking(), 4 * size_of::<Key>());
        let cost = 8 * length * (length.ilog2() as usize + 1);
        Batch { items: self.rows, cost, scratch: length * size_of::<Key>() }.run(
            &|rows, scratch| {
                for start in rows.map(|row| row * length) {
                    // SAFETY: the row is this task's own, and the keys are written before they are read.
                    unsafe {
                        let keys = scratch.cast::<Key>();
                        for i in 0..length {
                            let rank = Key::from(rank(x.at(start + i).read().into()));
                            keys.add(i).write(rank << half | Key::from(i as u64));
                        }
                        let keys = slice::from_raw_parts_mut(keys, length);
                        keys.sort_unstable();
                        for (i, &key) in keys.iter().enumerate() {
                            positions.at(start + i).write((key.into() & ((1 << half) - 1)) as i64);
                        }
                    }
                }
            },
        )
    }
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
