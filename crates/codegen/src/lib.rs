//! Turns kernels into machine code.

mod code;
mod isa;
mod x86;

pub use code::Code;
pub use isa::Isa;
