//! The reference interpreter: the plain meaning of every op, one whole tensor at a time.
//!
//! Generated code is tested against it, so it favours the obvious over the fast, and where the IR
//! leaves the order of a sum open it gives the most accurate answer.

mod evaluate;
mod fold;
mod indexing;
mod layout;
mod region;
mod scalar;
mod special;
mod view;

pub use evaluate::run;
pub use scalar::elementwise;
