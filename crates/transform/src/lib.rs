//! Transforms from programs to programs: differentiation and batching.
//!
//! Forward mode has one rule for each primitive. Reverse mode runs those rules, separates the
//! primal computation from the linear one, and transposes the linear one. Every transform keeps
//! locations, requirements and obligations, works on symbolic sizes, and recurses only into regions.

mod associative;
mod batch;
mod contraction;
mod dependence;
mod differentiate;
mod forward;
mod fusible;
mod jacobian;
mod lean;
mod prune;
mod separate;
mod subprogram;
mod transpose;

pub use associative::associative_scan;
pub use batch::batch;
pub use differentiate::{Vjp, jvp, no_grad, pullback, value_and_grad, vjp};
pub use fusible::check_fusible;
pub use jacobian::{jacfwd, jacrev};
pub use prune::prune;
