//! The intermediate representation: pure, typed, hash-consed SSA over tensors.
//!
//! A [`Builder`] is the only way to make a [`Program`], and it types every node as it is added,
//! so every program is well typed up to its [`Obligation`]s.

mod builder;
pub mod composite;
mod condition;
mod dim;
mod dtype;
mod error;
mod interval;
mod lazy;
mod literal;
pub mod op;
mod primitives;
mod program;
mod prove;
mod refinement;
mod scalar;
mod solve;
mod specialize;
mod types;
mod typing;
mod weights;

pub use builder::Builder;
pub use condition::{Condition, Obligation};
pub use dim::{Atom, Dim, Sizes, Symbol};
pub use dtype::{DType, Kind};
pub use error::{Code, Error, Location, Pass, Result, contain};
pub use lazy::Lazy;
pub use literal::Literal;
pub use op::Op;
pub use program::{Node, Param, Program, Value};
pub use prove::{Prover, Verdict};
pub use refinement::{Bound, Limit, Spec};
pub use scalar::Scalar;
pub use solve::Unknown;
pub use types::{Shape, Type};

/// Marks the names of a closed enum, so that printers and parsers share one spelling.
macro_rules! named_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|item| item.name() == name)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}
pub(crate) use named_enum;
