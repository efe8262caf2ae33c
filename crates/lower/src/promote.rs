//! Cuts the steps into functions of bounded size, and moves into registers the small buffers that
//! one function uses only at constant places. A loop over small state then touches no memory.

use rustc_hash::FxHashMap;

use crate::buffer::{BufferId, Buffers, Home};
use crate::emit::is_written_out;
use crate::index::Atom;
use crate::nest::{Access, Nest};
use crate::step::Step;

/// Roughly the most instructions in one function, which keeps register allocation quick.
const FUNCTION_SIZE: i64 = 3000;
/// The largest buffer that may live in registers.
pub const MOST_ELEMENTS: i64 = 32;

/// Consecutive runs of `block`, one for each function.
pub fn functions(block: &[Step]) -> Vec<&[Step]> {
    let (mut runs, mut start, mut size) = (vec![], 0, 0);
    for (position, step) in block.iter().enumerate() {
        step.walk(&mut |step| {
            size += match step {
                Step::Nest(nest) => nest.cost() * nest.volume().min(8),
                _ => 4,
            };
        });
        if size >= FUNCTION_SIZE || position + 1 == block.len() {
            runs.push(&block[start..=position]);
            (start, size) = (position + 1, 0);
        }
    }
    runs
}

pub fn promote<'a>(functions: impl Iterator<Item = &'a [Step]>, buffers: &mut Buffers) {
    // The one function that uses each buffer, or `None` if the buffer must be in memory.
    let mut owners = FxHashMap::<BufferId, Option<usize>>::default();
    for (function, steps) in functions.enumerate() {
        let mut record = |buffer, allowed: bool| {
            let owner = owners.entry(buffer).or_insert(Some(function));
            *owner = owner.filter(|&owner| allowed && owner == function);
        };
        for step in steps {
            step.walk(&mut |step| match step {
                Step::Nest(nest) => {
                    let written_out = is_written_out(nest);
                    nest.reads()
                        .iter()
                        .for_each(|from| record(from.buffer, is_constant(nest, from, written_out)));
                    for output in &nest.outputs {
                        record(
                            output.to.buffer,
                            written_out && is_constant(nest, &output.to, true),
                        );
                    }
                }
                _ => {
                    let is_inline = matches!(step, Step::Check { .. } | Step::Region { .. });
                    step.for_each_own_use(&mut |buffer, _| record(buffer, is_inline));
                }
            });
        }
    }
    for (buffer, owner) in owners {
        if owner.is_some() && buffers.is_temporary(buffer) && buffers[buffer].len <= MOST_ELEMENTS {
            buffers[buffer].home = Home::Registers;
        }
    }
}

/// Whether each instruction that makes the access knows which element it is.
fn is_constant(nest: &Nest, access: &Access, written_out: bool) -> bool {
    let mut is_constant = !nest.is_product;
    access.at.for_each_atom(&mut |atom| {
        is_constant &= written_out && !matches!(atom, Atom::Lookup { .. })
    });
    is_constant
}
