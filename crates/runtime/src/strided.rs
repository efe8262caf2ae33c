//! Copies between a strided view and dense row-major memory.

use smallvec::SmallVec;

/// One axis, with its steps in bytes through the source and the target.
#[derive(Clone, Copy)]
struct Axis {
    size: usize,
    from: isize,
    to: isize,
}

/// The side of the square tiles of a transposing copy, whose cache lines all fit the first level.
const TILE: usize = 32;

/// The strides in bytes of a dense row-major array.
pub fn dense_strides(shape: &[usize], element: usize) -> SmallVec<[isize; 4]> {
    let mut strides = SmallVec::from_elem(element as isize, shape.len());
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis] as isize;
    }
    strides
}

/// Copies an array of `element`-byte items. Each side is an address and its strides in bytes.
///
/// # Safety
/// Every source item is readable and every target item writable, aligned or not, and the two
/// sides do not overlap. `element` is 1, 2, 4 or 8.
pub unsafe fn copy(
    shape: &[usize],
    element: usize,
    (source, from): (*const u8, &[isize]),
    (target, to): (*mut u8, &[isize]),
) {
    if shape.contains(&0) {
        return;
    }
    let mut axes = SmallVec::<[Axis; 6]>::new();
    for ((&size, &from), &to) in shape.iter().zip(from).zip(to).filter(|axis| *axis.0.0 > 1) {
        match axes.last_mut() {
            Some(outer) if (outer.from, outer.to) == (from * size as isize, to * size as isize) => {
                *outer = Axis { size: outer.size * size, from, to };
            }
            _ => axes.push(Axis { size, from, to }),
        }
    }
    let single = Axis { size: 1, from: 0, to: 0 };
    let columns = axes.pop().unwrap_or(single);
    // Rows run along the axis that is closest to contiguous on the side where columns are not.
    let step = |axis: &Axis| if columns.to == element as isize { axis.from } else { axis.to }.abs();
    let nearest = (0..axes.len()).filter(|&i| (1..step(&columns)).contains(&step(&axes[i])));
    let rows = match nearest.min_by_key(|&i| step(&axes[i])) {
        Some(position) => axes.remove(position),
        None => axes.pop().unwrap_or(single),
    };
    let plane = match element {
        1 => copy_plane::<u8>,
        2 => copy_plane::<u16>,
        4 => copy_plane::<u32>,
        _ => copy_plane::<u64>,
    };
    for mut rest in 0..axes.iter().map(|axis| axis.size).product() {
        let (mut from, mut to) = (0, 0);
        for axis in axes.iter().rev() {
            let index = (rest % axis.size) as isize;
            (from, to, rest) = (from + index * axis.from, to + index * axis.to, rest / axis.size);
        }
        // SAFETY: the offsets are those of an item, and the plane spans the two remaining axes.
        unsafe { plane(source.offset(from), target.offset(to), rows, columns) };
    }
}

/// # Safety
/// As for [`copy`], on two axes.
unsafe fn copy_plane<T>(source: *const u8, target: *mut u8, rows: Axis, columns: Axis) {
    let element = size_of::<T>() as isize;
    let at = |row: usize, column: usize| {
        let (row, column) = (row as isize, column as isize);
        let from = source.wrapping_offset(row * rows.from + column * columns.from);
        (from, target.wrapping_offset(row * rows.to + column * columns.to))
    };
    if (columns.from, columns.to) == (element, element) {
        for (from, to) in (0..rows.size).map(|row| at(row, 0)) {
            // SAFETY: a row is contiguous on both sides.
            unsafe { from.copy_to_nonoverlapping(to, columns.size * size_of::<T>()) };
        }
        return;
    }
    for top in (0..rows.size).step_by(TILE) {
        for left in (0..columns.size).step_by(TILE) {
            for row in top..rows.size.min(top + TILE) {
                for (from, to) in (left..columns.size.min(left + TILE)).map(|i| at(row, i)) {
                    // SAFETY: both indices are in range.
                    unsafe { to.cast::<T>().write_unaligned(from.cast::<T>().read_unaligned()) };
                }
            }
        }
    }
}
