//! Machine code against a plain evaluator of the kernel IR.
//!
//! Every kernel is compiled for every instruction set, and run on those that the processor has.
//! `tools/avx512-emulated` runs this binary on one that has them all.

#![cfg(unix)]
#![allow(unsafe_code)]

mod control;
mod evaluator;
mod generator;
mod harness;
mod memory;
mod numbers;
mod quality;
mod random;
