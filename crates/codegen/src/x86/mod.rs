//! The x86-64 back end: select instructions, allocate registers, emit bytes.
//!
//! Code is position independent. Each function sits just after its own constants.

mod allocate;
mod assembler;
mod emit;
mod fused;
mod machine;
mod patch;
mod pool;
mod select;

use std::fmt::Write;

use iced_x86::{Decoder, DecoderOptions, Encoder, Formatter, IntelFormatter};
use tensure_ir::Result;
use tensure_lower::kernel::Function;

use crate::Isa;
use crate::code::{Assembly, Extent};
use allocate::Allocator;
use assembler::Assembler;

/// Compiles the functions into one run of bytes, to be loaded at a multiple of 64.
pub fn compile(functions: &[Function], isa: Isa) -> Result<Assembly> {
    let (mut allocator, mut assembler) = (Allocator::new(isa), Assembler::new(isa));
    let mut extents = Vec::with_capacity(functions.len());
    for function in functions {
        let mut machine = select::select(function, isa);
        fused::choose_forms(&mut machine);
        let allocation = allocator.allocate(&machine)?;
        extents.push(emit::emit(&machine, allocation, &mut assembler));
    }
    Ok((assembler.finish()?, extents))
}

/// iced-x86 builds its tables at their first use.
pub fn build_tables() {
    const RETURN: &[u8] = &[0xc3];
    drop(Encoder::new(64));
    disassemble(RETURN, &[Extent { instructions: 0..1 }]);
}

/// One line for each instruction: its offset, then its text.
pub fn disassemble(bytes: &[u8], extents: &[Extent]) -> String {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    let mut listing = String::new();
    for (number, Extent { instructions }) in extents.iter().enumerate() {
        let _ = writeln!(listing, "kernel{number}:");
        let (text, start) = (&bytes[instructions.clone()], instructions.start as u64);
        for instruction in Decoder::with_ip(64, text, start, DecoderOptions::NONE) {
            let _ = write!(listing, "{:#8x}  ", instruction.ip());
            formatter.format(&instruction, &mut listing);
            listing.push('\n');
        }
    }
    listing
}
