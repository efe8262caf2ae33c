//! Chunks the affine scans that wait on their own latency.
//!
//! Chunks do twice the arithmetic, so they gain only where one step cannot keep a core busy.

use tensure_ir::op::{Region, Scan, Source};
use tensure_ir::{Op, Value};
use tensure_laws::schema::{Extent, Recurrence};

use super::{Replacements, apply, dividing};
use crate::scope::Scope;

/// A shorter loop is over in microseconds, and would not repay compiling its chunks.
const LEAST_LENGTH: usize = 1024;
/// Composites are chunked in their turn from this many on.
const LEAST_COMPOSITES: usize = 4096;
const MOST_LEVELS: usize = 3;
/// In order of preference. A chunk is written out step by step, so it is short.
const CHUNKS: &[usize] = &[8, 10, 9, 12, 7, 11, 6];
/// What a value of the body may grow to over all steps, if no input or output is as large.
const MOST_ELEMENTS: usize = 1 << 23;

pub(super) fn find(scope: &mut Scope) -> Replacements {
    let (uses, mut replacements) = (scope.uses(), vec![]);
    for term in scope.live() {
        let node = scope.terms().producer(term);
        let Op::Region(Region::Scan(scan)) = &node.op else { continue };
        // A counter takes no memory, though it is scanned as an input is.
        let is_stored = |&input: &Value| {
            !matches!(scope.terms().producer(input).op, Op::Source(Source::Iota(_)))
        };
        let stored: Vec<_> =
            node.args[scan.captures + scan.carries..].iter().map(is_stored).collect();
        let Some(chunks) = chunks(scan, &stored) else { continue };
        let used: Vec<Value> = node.results().filter(|result| uses[result.index()] > 0).collect();
        replacements.extend(apply(scope, "affine-scan", used, &chunks));
    }
    replacements
}

/// The chunk length of each level, if the scan is worth chunking.
fn chunks(scan: &Scan, stored: &[bool]) -> Option<Vec<usize>> {
    let mut length = scan.length.as_usize().filter(|&length| length >= LEAST_LENGTH)?;
    let extents = Recurrence::of(scan)?.extents(scan)?;
    (extents.iter().all(is_light) && fits_in_memory(scan, stored, length)?).then_some(())?;
    let mut chunks = vec![];
    while chunks.is_empty() || length >= LEAST_COMPOSITES && chunks.len() < MOST_LEVELS {
        chunks.push(dividing(length, CHUNKS));
        length /= chunks[chunks.len() - 1];
    }
    Some(chunks)
}

fn is_light(extent: &Extent) -> bool {
    match *extent {
        Extent { state: 0, .. } => false,
        Extent { state, side: None, .. } => state <= 16,
        // Side by side, products with one matrix become a matrix product.
        Extent { state, varies: false, .. } => state <= 32,
        // Composing different matrices takes `side` times the work of applying them.
        Extent { state, side: Some(side), .. } => state * side <= 4,
    }
}

/// Whether each value that changes with the steps, the states included, can be held for all of them
/// at once. `stored` tells which of the scanned inputs are held so already.
fn fits_in_memory(scan: &Scan, stored: &[bool], length: usize) -> Option<bool> {
    let body = &scan.body;
    let volume = |value: Value| body.ty(value).volume().as_usize();
    let inputs = body.params()[scan.captures + scan.carries..].iter().zip(stored);
    let inputs = inputs.filter(|input| *input.1).map(|input| input.0.value);
    let mut most = MOST_ELEMENTS / length;
    for row in inputs.chain(body.results()[scan.carries..].iter().copied()) {
        most = most.max(volume(row)?);
    }
    let mut varies = vec![false; body.value_count()];
    body.params()[scan.captures..].iter().for_each(|param| varies[param.value.index()] = true);
    for node in body.nodes() {
        if node.args.iter().any(|arg| varies[arg.index()]) {
            for result in node.results() {
                varies[result.index()] = true;
                if volume(result)? > most {
                    return Some(false);
                }
            }
        }
    }
    Some(true)
}
