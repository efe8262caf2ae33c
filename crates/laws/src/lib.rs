//! Laws as data, and certificates that two programs are equal by them.
//!
//! A term is a [`Value`](tensure_ir::Value) in an IR builder, so terms are shared and typed by the
//! IR's own rules. A [`Proof`] gathers equalities between terms and ends in a [`Certificate`].
//!
//! A false claim can be accepted only through a fault in `checker`, `law`, `schema`, the IR's
//! typing, or a false law. Nothing in `proof` is trusted, and nothing here knows of search.

mod arithmetic;
mod atom;
mod checker;
mod digest;
mod json;
mod law;
mod library;
mod proof;
mod proved;
mod rows;
pub mod schema;
mod step;
mod trial;

pub use arithmetic::{Arithmetic, Policy};
pub use atom::{Atom, AtomKind};
pub use checker::Refusal;
pub use digest::of_program as digest_of;
pub use json::{Exported, verify};
pub use law::{Direction, Graph, Kind, Law, Match, parts};
pub use library::{Entry, Library};
pub use proof::{Budget, Proof};
pub use step::{Arguments, Certificate, Conclusion, Schema};
pub use trial::{Trials, check_law, check_laws, generate, screen_law, widened, within};
