//! Lowers a concrete program to kernels.

pub mod kernel;
pub mod scalar;
