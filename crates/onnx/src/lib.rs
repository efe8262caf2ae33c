//! Reads ONNX models as programs, and writes programs as ONNX models.

pub mod dtype;
pub mod export;
pub mod import;
pub mod proto;
