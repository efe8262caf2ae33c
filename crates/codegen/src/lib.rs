//! Turns kernels into machine code.

mod code;
mod constants;
mod executable;
mod isa;
mod x86;

pub use code::Code;
pub use executable::{Executable, Options};
pub use isa::Isa;
pub use tensure_lower::{Home, outline};
