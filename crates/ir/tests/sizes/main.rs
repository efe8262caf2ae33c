//! Arithmetic on sizes, and finding symbols from shapes.

mod arithmetic;
mod solving;
