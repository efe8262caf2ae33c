//! Turns kernels into machine code.

mod code;
mod constants;
mod executable;
mod isa;
#[cfg_attr(
    all(target_arch = "x86_64", unix, not(feature = "portable")),
    path = "portable/absent.rs"
)]
mod portable;
mod usage;
mod x86;

pub use code::Code;
pub use executable::{Executable, Options};
pub use isa::Isa;
pub use tensure_lower::{Home, outline};
pub use x86::build_tables;
