//! Lowers a concrete program to kernels: fusion, tiling, buffer planning, kernel IR, vector math.

mod arena;
mod buffer;
mod build;
mod elide;
mod emit;
mod fuse;
mod index;
pub mod kernel;
mod matrix;
mod nest;
mod order;
pub mod outline;
mod plan;
mod prepare;
mod promote;
pub mod scalar;
mod share;
mod step;
mod stream;
mod tile;

pub use buffer::Home;
pub use plan::{Frame, Job, Kernel, Phase, Plan};
pub use share::{Pantry, Recipe};
pub use step::{Failure, HostCall};
use tensure_ir::{Program, Result};

use crate::build::Built;
use crate::emit::Emitted;
use crate::kernel::Target;
use crate::outline::{Describer, Outline};
use crate::step::Step;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub target: Target,
    /// Whether a product that only one sum uses may skip its own rounding.
    pub contract_fma: bool,
    /// Whether to compute values again rather than keep any in a tensor-sized temporary.
    pub fuse: bool,
}

/// The steps of the prologue and of a call, fused and tiled.
fn schedule(program: &Program, options: Options, pantry: Pantry) -> Result<Built> {
    let mut built = build::build(program, options)?;
    let Built { buffers, blocks, literals, .. } = &mut built;
    share::share(blocks, buffers, literals, pantry);
    blocks.iter_mut().for_each(|block| fuse::fuse(block, options.fuse));
    fuse::drop_unread(blocks, buffers);
    elide::elide(blocks, buffers);
    tile::tile(blocks, buffers, options.target);
    Ok(built)
}

/// Describes the kernels that [`lower`] makes of the program.
pub fn describe(program: &Program, options: Options) -> Result<Outline> {
    let Built { buffers, blocks, .. } = schedule(program, options, &mut |_, _| false)?;
    let mut describer = Describer::new(program, &buffers);
    let [prologue, call] = [&blocks[0], &blocks[1]].map(|block| describer.block(block, 0));
    Ok(Outline { prologue, call, kernels: count_kernels(&blocks[1]) })
}

/// Plans a program whose shapes have no symbols.
pub fn lower(program: &Program, options: Options, pantry: Pantry) -> Result<Plan> {
    let Built { mut buffers, literals, blocks, .. } = schedule(program, options, pantry)?;
    let [prologue, call] = [&blocks[0], &blocks[1]];
    promote::promote(
        [prologue, call].into_iter().flat_map(|block| promote::functions(block)),
        &mut buffers,
    );
    stream::mark(call, &mut buffers);
    let persistent_bytes =
        arena::place(arena::handed_over(prologue, call, &buffers), &mut buffers, Home::Persistent);
    let mut emitted = Emitted::default();
    let [prologue, call] = [prologue, call].map(|block| {
        let arena_bytes =
            arena::place(arena::lifetimes(block, &buffers), &mut buffers, Home::Arena);
        let functions = promote::functions(block)
            .into_iter()
            .map(|steps| emitted.steps(steps, &mut buffers, options.target));
        Phase {
            functions: functions.collect(),
            arena_bytes,
            scratch_bytes: std::mem::take(&mut emitted.scratch_bytes),
        }
    });
    let Emitted { functions, jobs, .. } = emitted;
    Ok(Plan {
        functions,
        jobs,
        literals,
        prologue,
        call,
        persistent_bytes,
        kernels: count_kernels(&blocks[1]),
    })
}

/// Scalar work between the loops counts only if there is nothing else.
fn count_kernels(block: &[Step]) -> usize {
    let mut count = 0;
    for step in block {
        step.walk(&mut |step| {
            count += usize::from(match step {
                Step::Nest(nest) => nest.volume() > 1,
                _ => matches!(step, Step::Tiles(_) | Step::Host { .. }),
            });
        });
    }
    count.max(usize::from(!block.is_empty()))
}
