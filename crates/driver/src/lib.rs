//! What the Python and Rust doors share: tracing, the transforms on flat lists of arrays, the
//! pipeline with its cache, and the tape. A door only flattens trees and calls the user's function.
//!
//! Every transform works alike: it traces the function to a closed program, transforms that, and
//! calls the result. A call is inlined inside a trace, recorded if it touches a tape, and otherwise
//! compiled and run. A callback's error type is the door's own.

mod array;
mod autodiff;
mod backend;
mod batch;
mod branch;
mod buffer;
mod cache;
mod checked;
mod conform;
mod custom;
mod derivative;
mod export;
pub mod hartley;
mod laws;
mod load;
mod loops;
mod measure;
mod model;
mod nans;
mod optimize;
mod options;
mod pipeline;
mod scope;
mod staged;
mod standalone;
mod tape;
mod weights;

pub use array::Array;
pub use autodiff::{Activity, Mode, Mutation, Outcome, autodiff};
pub use batch::vmap;
pub use branch::{cond, switch};
pub use buffer::Buffer;
pub use cache::{Cache, VERSIONS_BUDGET};
pub use checked::{Checked, trace};
pub use custom::{Derived, checkpoint, custom_jvp, custom_vjp};
pub use derivative::{Pullback, jacfwd, jacrev, jvp, no_grad, stop_gradient, value_and_grad, vjp};
pub use export::verify_onnx;
pub use laws::Laws;
pub use load::{Calling, Loaded, ProgramFile};
pub use loops::{associative_scan, fori_loop, scan, while_loop};
pub use measure::{Measurement, Stopwatch, made_up};
pub use model::Model;
pub use optimize::{Certified, Explanation, Report, TYPICAL_SIZE, verify};
pub use options::{Backend, Math, Options, Tolerance};
pub use pipeline::{Compiled, Stats, before_fork, compile};
pub use scope::{is_tracing, locate};
pub use staged::{Input, Staged, apply, stage};
pub use tape::Tape;
pub use tensure_codegen::{Home, outline};
pub use tensure_mlir::{Device, add_python_folders};
pub use tensure_search::Cost;
pub use tensure_syntax::file;
pub use weights::constant;
