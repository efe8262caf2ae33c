//! The portable back end: the kernel IR through Cranelift, for the processor that this runs on.
//!
//! One lane is a scalar, and several lie in the low lanes of a 128-bit vector. A mask is an
//! integer, all ones where it is set.

mod arithmetic;
mod control;
mod lanes;
mod memory;

use std::sync::Arc;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{
    self, AbiParam, ExternalName, InstBuilder, LibCall, Signature, Type, Value,
};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedMachReloc, FinalizedRelocTarget};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use tensure_ir::{Lazy, Result, error};
use tensure_lower::kernel::{Expr, Function, Lane, Ty, Var};

use crate::code::{Assembly, Extent};
use crate::usage::Usage;

static HOST: Lazy<Option<Arc<dyn TargetIsa>>> = Lazy::new(|| {
    let mut flags = settings::builder();
    // The kernel IR is hoisted and scheduled already, and Cranelift's optimizer would undo that.
    for (name, value) in [
        ("opt_level", "none"),
        ("enable_verifier", "false"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
    ] {
        flags.set(name, value).expect("Cranelift has this setting");
    }
    cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()
});

pub fn runs_here() -> bool {
    #[cfg(target_arch = "x86_64")]
    let has_vectors = std::arch::is_x86_feature_detected!("sse4.1");
    #[cfg(not(target_arch = "x86_64"))]
    let has_vectors = cfg!(all(target_arch = "aarch64", target_endian = "little"));
    has_vectors && HOST.is_some()
}

/// Compiles the functions into one run of bytes, to be loaded at a multiple of 64.
pub fn compile(functions: &[Function]) -> Result<Assembly> {
    let isa =
        HOST.as_deref().ok_or_else(|| error!(Unsupported, "Cranelift lacks this processor"))?;
    let (mut context, mut scratch) = (Context::new(), FunctionBuilderContext::new());
    let (mut bytes, mut extents) = (vec![], vec![]);
    for function in functions {
        context.clear();
        let convention = isa.default_call_conv();
        context.func.signature = signature(convention, &vec![I64; function.params.len()], I64);
        let mut translator = Translator {
            b: FunctionBuilder::new(&mut context.func, &mut scratch),
            function,
            usage: Usage::of(function),
            values: vec![None; function.types.len()],
            convention,
            spare: None,
        };
        translator.function_body();
        translator.b.seal_all_blocks();
        translator.b.finalize(isa.frontend_config());
        let code = context
            .compile(isa, &mut Default::default())
            .map_err(|failure| error!(Internal, "Cranelift refused a kernel: {}", failure.inner))?;
        let start = bytes.len().next_multiple_of(64);
        bytes.resize(start, 0);
        bytes.extend(code.code_buffer());
        for relocation in code.buffer.relocs() {
            link(&mut bytes[start..], relocation)?;
        }
        extents.push(Extent { instructions: start..bytes.len() });
    }
    Ok((bytes, extents))
}

fn signature(convention: CallConv, params: &[Type], result: Type) -> Signature {
    let mut signature = Signature::new(convention);
    signature.params.extend(params.iter().map(|&ty| AbiParam::new(ty)));
    signature.returns.push(AbiParam::new(result));
    signature
}

/// A processor without a fused multiply-add calls for one, so that it still rounds only once.
fn link(code: &mut [u8], relocation: &FinalizedMachReloc) -> Result<()> {
    extern "C" fn narrow(a: f32, b: f32, c: f32) -> f32 {
        a.mul_add(b, c)
    }
    extern "C" fn wide(a: f64, b: f64, c: f64) -> f64 {
        a.mul_add(b, c)
    }
    let FinalizedMachReloc { offset, kind, target, addend } = relocation;
    let address = match (kind, target) {
        (
            Reloc::Abs8,
            FinalizedRelocTarget::ExternalName(ExternalName::LibCall(LibCall::FmaF32)),
        ) => narrow as *const () as i64,
        (
            Reloc::Abs8,
            FinalizedRelocTarget::ExternalName(ExternalName::LibCall(LibCall::FmaF64)),
        ) => wide as *const () as i64,
        _ => return Err(error!(Internal, "a kernel needs {target:?}, which cannot be linked")),
    };
    code[*offset as usize..][..8].copy_from_slice(&(address + addend).to_le_bytes());
    Ok(())
}

/// The type of a vector.
#[derive(Clone, Copy, PartialEq)]
struct Shape {
    lane: Lane,
    lanes: usize,
}

impl Shape {
    fn element(self) -> Type {
        match self.lane {
            Lane::I32 | Lane::M32 => I32,
            Lane::I64 | Lane::M64 => I64,
            Lane::F32 => F32,
            Lane::F64 => F64,
        }
    }

    /// A whole register of its lanes.
    fn register(self) -> Type {
        register_of(self.element())
    }

    fn ty(self) -> Type {
        if self.lanes == 1 { self.element() } else { self.register() }
    }
}

fn register_of(element: Type) -> Type {
    element.by(16 / element.bytes()).expect("every element has a vector")
}

struct Translator<'a> {
    b: FunctionBuilder<'a>,
    function: &'a Function,
    usage: Usage<'a>,
    /// The value of each variable that has been computed.
    values: Vec<Option<Value>>,
    convention: CallConv,
    /// What the lanes that a masked load leaves out read instead.
    spare: Option<ir::StackSlot>,
}

impl Translator<'_> {
    fn shape(&self, var: Var) -> Shape {
        match self.function.types[var.index()] {
            Ty::Vector(lane, lanes) => Shape { lane, lanes },
            Ty::Index => Shape { lane: Lane::I64, lanes: 1 },
        }
    }

    fn constant(&self, var: Var) -> Option<u64> {
        if let Some(&Expr::Constant(bits)) = self.usage.expr(var) { Some(bits) } else { None }
    }

    /// A constant is made anew at each use, and so never holds a register.
    fn value(&mut self, var: Var) -> Value {
        self.values[var.index()].unwrap_or_else(|| {
            let expr = self.usage.expr(var).expect("a variable is defined before it is used");
            self.expression(var, expr)
        })
    }

    fn expression(&mut self, var: Var, expr: &Expr) -> Value {
        let shape = self.shape(var);
        match *expr {
            Expr::Constant(bits) => self.lanes_of_bits(shape, |_| bits),
            Expr::LaneNumbers => self.lanes_of_bits(shape, |lane| lane as u64),
            Expr::Index(op, a, b) => self.index(op, a, b),
            Expr::LoadIndex(address) => self.load_index(address),
            Expr::ToIndex(x) | Expr::FromIndex(x) | Expr::Convert(x) => self.convert(x, shape),
            Expr::Any(mask) => {
                let any = self.any(mask);
                self.b.ins().uextend(I64, any)
            }
            Expr::Load(span) => self.load(span, shape),
            Expr::LoadMasked(address, mask) => self.load_masked(address, mask, shape),
            Expr::Splat(x) => {
                let x = self.value(x);
                self.assemble(&[x; 4][..shape.lanes], shape)
            }
            Expr::Extract(x, lane) => self.lane(x, lane),
            Expr::Assemble(ref parts) => {
                let parts: Vec<_> = parts.iter().map(|&part| self.value(part)).collect();
                self.assemble(&parts, shape)
            }
            Expr::Shuffle(x, ref pattern) => self.pick([x, x], shape, |i| (0, pattern[i].into())),
            Expr::Pick(a, b, ref pattern) => self.pick([a, b], shape, |i| {
                (usize::from(pattern[i]) / shape.lanes, usize::from(pattern[i]) % shape.lanes)
            }),
            Expr::Interleave(a, b, upper) => {
                self.pick([a, b], shape, |i| (i % 2, (i + usize::from(upper) * shape.lanes) / 2))
            }
            Expr::Half(x, upper) => {
                self.pick([x, x], shape, |i| (0, i + usize::from(upper) * shape.lanes))
            }
            Expr::Join(lower, upper) => {
                self.pick([lower, upper], shape, |i| (2 * i / shape.lanes, i % (shape.lanes / 2)))
            }
            Expr::Unary(op, x) => self.unary(op, x),
            Expr::Binary(op, a, b) => self.binary(op, a, b),
            Expr::Fma { a, b, c, negate_product, negate_addend } => {
                let [a, b, c] =
                    [(a, negate_product), (b, false), (c, negate_addend)].map(|(x, negate)| {
                        let x = self.value(x);
                        if negate { self.b.ins().fneg(x) } else { x }
                    });
                self.b.ins().fma(a, b, c)
            }
            Expr::DotHalves(a, b, sum) => self.dot_halves(a, b, sum),
            Expr::DotBytes(..) => unreachable!("the target has no dot product of bytes"),
            Expr::Compare(op, a, b) => {
                let [a, b] = [a, b].map(|x| self.value(x));
                let holds = self.compare(op, a, b);
                if shape.lanes == 1 { self.b.ins().bmask(shape.ty(), holds) } else { holds }
            }
            Expr::Select(mask, then, otherwise) => {
                let [mask, then, otherwise] = [mask, then, otherwise].map(|x| self.value(x));
                self.select(mask, then, otherwise)
            }
            Expr::Bitcast(x) => {
                let x = self.value(x);
                self.cast(x, shape.ty())
            }
            Expr::FromF16(_) | Expr::ToF16(_) => unreachable!("the target converts no f16"),
            Expr::Patch { value, mask, function, a, b } => {
                self.patch(value, mask, function, [a, b])
            }
        }
    }
}
