//! Chooses the order of a nest's loops, and how far each is unrolled.

use tensure_ir::op::Elementwise;

use super::ahead::CACHE_BYTES;
use super::weave;
use crate::buffer::Buffers;
use crate::kernel::Target;
use crate::nest::{Access, Mode, Nest, Term};

/// Axes this short are unrolled.
pub const SHORT: i64 = 4;
/// The most instructions that unrolling may bring one loop body to.
pub const BODY: i64 = 320;
/// A body of so few instructions is bound by its loads, or by their latency.
const LIGHT: i64 = 8;
/// A row of so few vectors is short.
const SHORT_ROW: usize = 16;
/// How many rows the processor can follow at once.
const MOST_STREAMS: i64 = 32;

/// One level of the walk. Each trip covers `copies` vectors of `lanes` points.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub axis: usize,
    pub lanes: usize,
    pub copies: usize,
}

/// Whether the nest is written out point by point, so that its buffers can live in registers.
pub fn is_written_out(nest: &Nest) -> bool {
    let has_sequence = nest.outputs.iter().any(|output| matches!(output.mode, Mode::Running(..)));
    let volume = nest.volume();
    !nest.is_product && !has_sequence && (volume <= 2 || volume <= 16 && volume * nest.cost() <= 72)
}

/// Whether a fold across rows is better taken a few vectors at a time, all the way down, so that
/// its sums stay in registers. That needs rows which are few, overlap or lie in cache.
fn goes_in_strips(nest: &Nest, first: usize, along: usize, buffers: &Buffers) -> bool {
    let is_folded = |&axis: &usize| nest.outputs.iter().all(|output| output.folds(axis));
    let folded: Vec<_> = (first..nest.extents.len()).filter(is_folded).collect();
    let is_near = |from: &Access| {
        let is_far = |&&axis: &&usize| from.at.stride(axis).is_none_or(|stride| stride.abs() > 16);
        let streams: i64 = folded.iter().filter(is_far).map(|&axis| nest.extents[axis]).product();
        streams <= MOST_STREAMS || buffers[from.buffer].bytes() <= CACHE_BYTES
    };
    folded.iter().map(|&axis| nest.extents[axis]).product::<i64>() > SHORT
        && nest.outputs.iter().all(|output| !output.folds(along))
        && nest.loads().filter(|from| from.at.depends_on(along)).all(is_near)
}

/// Whether a light fold along the vectors meets the same ones in each of its `rows`, all in cache.
/// Several rows at once then share those loads.
fn shares_loads(nest: &Nest, rows: usize, along: usize, buffers: &Buffers) -> bool {
    matches!(&nest.outputs[..], [only] if only.folds(along) && !only.folds(rows))
        && nest.cost() <= LIGHT
        && nest.loads().any(|from| from.at.depends_on(along) && !from.at.depends_on(rows))
        && nest.loads().all(|from| buffers[from.buffer].bytes() <= CACHE_BYTES)
}

/// A light fold down long rows would spend its time loading and storing the row of sums. This
/// splits a short axis off the folded one, so that several rows are added for each store.
pub fn jammed(
    nest: Nest,
    first: usize,
    vector: Option<(usize, usize)>,
    buffers: &Buffers,
) -> (Nest, Option<(usize, usize)>) {
    let Some((along, lanes)) = vector.filter(|it| !goes_in_strips(&nest, first, it.0, buffers))
    else {
        return (nest, vector);
    };
    let is_folded = |axis| nest.outputs.iter().all(|output| output.folds(axis));
    let is_long_row = nest.extents[along] > 8 * lanes as i64
        && nest.outputs.iter().all(|output| !output.folds(along));
    let candidates = (first..nest.extents.len())
        .rev()
        .filter(|&axis| is_folded(axis) && nest.extents[axis] > SHORT);
    let mut splits = candidates.flat_map(|axis| (2..=SHORT).rev().map(move |rows| (axis, rows)));
    match splits.find(|&(axis, rows)| nest.extents[axis] % rows == 0) {
        Some((axis, rows)) if is_long_row && nest.cost() <= LIGHT => {
            (nest.split(axis, rows), Some((along + usize::from(along > axis), lanes)))
        }
        _ => (nest, vector),
    }
}

/// The loops over the axes from `first` on, outermost first. If the vector axis is folded, so is
/// every axis inside it.
pub fn loops(
    nest: &Nest,
    first: usize,
    vector: Option<(usize, usize)>,
    across: Option<Loop>,
    buffers: &Buffers,
    target: Target,
) -> Vec<Loop> {
    let folds = || nest.outputs.iter().filter(|output| matches!(output.mode, Mode::Fold(_)));
    let always_folded = |axis| folds().count() > 0 && folds().all(|output| output.folds(axis));
    let scalar = |axis, copies| Loop { axis, lanes: 1, copies };
    let unrolled = |axis| scalar(axis, nest.extents[axis] as usize);
    let mut axes: Vec<_> = (first..nest.extents.len())
        .filter(|&axis| vector.is_none_or(|vector| vector.0 != axis))
        .filter(|&axis| across.is_none_or(|across| across.axis != axis))
        .collect();
    if is_written_out(nest) {
        // Of unrolled loops the last varies slowest, and updates must come in row-major order.
        axes.reverse();
        axes.sort_by_key(|&axis| always_folded(axis));
        return axes.into_iter().map(unrolled).collect();
    }

    let (cost, running) = (
        nest.cost(),
        nest.outputs.iter().find_map(|output| match output.mode {
            Mode::Running(_, axis) => Some(axis),
            Mode::Store | Mode::Fold(_) | Mode::Update(_) => None,
        }),
    );
    let (mut outermost, mut innermost, mut points) =
        (vec![], vec![], across.map_or(1, |across| across.copies as i64));
    if !nest.is_ordered() {
        let accesses = nest.accesses();
        let distance = |axis| -> i64 {
            accesses
                .iter()
                .map(|access| access.at.stride(axis).map_or(1 << 20, i64::abs))
                .max()
                .unwrap_or(0)
        };
        axes.sort_by_key(|&axis| distance(axis));
        axes.retain(|&axis| {
            let extent = nest.extents[axis];
            let is_short =
                extent <= SHORT && points * extent <= 9 && points * extent * cost <= BODY;
            if is_short {
                points *= extent;
                if always_folded(axis) { &mut innermost } else { &mut outermost }
                    .push(unrolled(axis));
            }
            !is_short
        });
        axes.reverse();
    }
    if let Some(running) = running {
        axes.retain(|&axis| axis != running);
        innermost.push(scalar(running, 1));
    }
    let mut middle: Vec<_> = axes.into_iter().map(|axis| scalar(axis, 1)).chain(across).collect();
    if let Some((axis, lanes)) = vector {
        let vectors = (nest.extents[axis] as usize).div_ceil(lanes);
        let sums = folds().count().max(1) * points as usize;
        let is_woven = |access: &Access| {
            access.at.stride(axis).is_some_and(|stride| weave::is_short(stride, lanes))
        };
        // Records take several registers each.
        let weaving = 4 * nest.accesses().into_iter().filter(is_woven).count() as i64;
        let copies = copies(nest, points * (cost + weaving), sums, target);
        let stays_in_registers =
            !nest.is_ordered() && folds().count() > 0 && !folds().any(|output| output.folds(axis));
        if stays_in_registers
            && vectors * sums <= target.vector_registers / 2
            && vectors as i64 * points * cost <= BODY
        {
            outermost.push(Loop { axis, lanes, copies: vectors });
        } else if across.is_none() && goes_in_strips(nest, first, axis, buffers) {
            let (folded, kept): (Vec<_>, _) = middle.iter().partition(|it| always_folded(it.axis));
            let is_roomy = 4 * copies * sums <= target.vector_registers && points * cost <= LIGHT;
            let strip = Loop { axis, lanes, copies: if is_roomy { 2 * copies } else { copies } };
            middle = [kept, vec![strip], folded].concat();
        } else if let Some(rows) = middle.last_mut()
            && points == 1
            && shares_loads(nest, rows.axis, axis, buffers)
        {
            rows.copies = 4;
            middle.push(Loop { axis, lanes, copies: 2 });
        } else if let Some(rows) = middle.last_mut()
            && across.is_none()
            && vectors <= SHORT_ROW
            && always_folded(axis)
            && !folds().any(|output| output.folds(rows.axis))
        {
            // A short row is mostly the fold across its lanes, which several rows can overlap.
            rows.copies = copies;
            middle.push(Loop { axis, lanes, copies: 1 });
        } else {
            middle.push(Loop { axis, lanes, copies });
        }
    } else if let Some(rows) = middle.last_mut()
        && nest.outputs.iter().all(|output| matches!(output.mode, Mode::Running(..)))
        && cost <= LIGHT
    {
        // One running fold waits for each of its own steps.
        rows.copies = 4;
    }
    [outermost, middle, innermost].concat()
}

/// How many vectors to work on at once, to hide the latency of a body of this cost.
fn copies(nest: &Nest, cost: i64, sums: usize, target: Target) -> usize {
    let live = nest
        .terms()
        .filter(|(_, term)| matches!(term, Term::Apply(Elementwise::Unary(_), _)))
        .count();
    let roomy = target.vector_registers as i64 / 16;
    let copies = match cost {
        _ if cost <= 24 * roomy && live <= 4 => 4,
        _ if cost <= BODY / 2 => 2,
        _ => 1,
    };
    copies.min((target.vector_registers / 2 / sums).max(1))
}
