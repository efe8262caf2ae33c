//! The equalities that need induction, each as trusted code.
//!
//! A schema recognizes its left side itself and builds the right side, so a certificate only says
//! where it applies and with which sizes. Its recognizer is public, for pricing it beforehand.

mod affine;
mod decay;
mod fallback;
mod labelled;
mod low_rank;
pub mod network;
mod softmax;

pub use affine::{Extent, Recurrence};
pub use decay::Retention;
pub use low_rank::entries;
pub use softmax::Attention;

use crate::{Arithmetic, Schema};

pub static SCHEMAS: &[Schema] = &[
    network::SCHEMA,
    Schema {
        name: "affine-scan",
        structure: "affine-map",
        summary: "A scan of h ← A·h + x runs in chunks side by side, or as written if they disagree.",
        arithmetic: Arithmetic::Reorder,
        conclude: affine::conclude,
    },
    Schema {
        name: "affine-unrolled",
        structure: "affine-map",
        summary: "Steps h ← A·h + x that are written out one by one are a scan.",
        arithmetic: Arithmetic::Exact,
        conclude: affine::unrolled::conclude,
    },
    Schema {
        name: "decay-recurrence",
        structure: "semiring",
        summary: "Causal attention with geometric decay is a chunked recurrence, if that is finite.",
        arithmetic: Arithmetic::Reorder,
        conclude: decay::conclude,
    },
    Schema {
        name: "online-softmax",
        structure: "monoid",
        summary: "A product with a softmax is a fold over blocks of keys, with a running maximum.",
        arithmetic: Arithmetic::Reorder,
        conclude: softmax::conclude,
    },
    Schema {
        name: "low-rank",
        structure: "linear-map",
        summary: "A constant matrix is near the product of two thin ones.",
        arithmetic: Arithmetic::Bounded,
        conclude: low_rank::conclude,
    },
];
