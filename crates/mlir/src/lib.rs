//! Prints programs as MLIR, and runs them through the MLIR tools and IREE.
