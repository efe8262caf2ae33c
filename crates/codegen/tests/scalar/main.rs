//! Runs each elementwise op as machine code, on every instruction set and at several widths.
//!
//! `TENSURE_SWEEP=n` repeats the sweeps with `n` seeds; add `--release -- --nocapture` to see the
//! worst errors.

#![allow(unsafe_code)]
#![cfg(all(target_arch = "x86_64", unix))]

mod accuracy;
mod casts;
mod exact;
mod machine;
mod samples;
