//! Borrows the native back end's formula for a transcendental function, and prints its kernel IR
//! for one lane.
//!
//! Native code leaves some rare arguments to the host. A device has none, so the callers here keep
//! those arguments away from the formula.

use rustc_hash::FxHashMap;
use tensure_ir::DType;
use tensure_ir::op::Elementwise;
use tensure_lower::kernel::{self, Address, BinaryOp, Builder, Expr, Lane, Span, Stmt, UnaryOp};

use super::float::{function, layout};
use crate::Device;
use crate::print::Target;
use crate::print::var::{Ty, Var};

/// Has room for a lane of any width, and none of the optional operations.
const PLAIN: kernel::Target = kernel::Target {
    vector_bytes: 32,
    vector_registers: 16,
    splits_floats: false,
    converts_f16: false,
    dots_bytes: false,
};

pub fn formula<'w>(op: Elementwise, args: &[Var<'w>]) -> Var<'w> {
    let (w, ty) = (args[0].w, args[0].ty);
    let (dtype, lane) =
        if ty == Ty::F32 { (DType::F32, Lane::F32) } else { (DType::F64, Lane::F64) };
    let (mut b, mut values) = (Builder::new(PLAIN, 1), FxHashMap::default());
    let source = Span { address: Address::new(b.param(0), 0), bytes: lane.bytes(), count: 1 };
    let mut operand = |&arg: &Var<'w>| match arg.bits_if_constant() {
        Some(bits) => b.bits(lane, bits),
        None => {
            let var = b.define_here(Expr::Load(source), kernel::Ty::Vector(lane, 1));
            values.insert(var, arg);
            var
        }
    };
    let operands: Vec<_> = args.iter().map(&mut operand).collect();
    let result = tensure_lower::scalar::apply(&mut b, op, dtype, &operands);
    let function = b.finish();
    for stmt in &function.body {
        if let Stmt::Let(var, expr) = stmt
            && let kernel::Ty::Vector(lane, _) = function.types[var.index()]
            && !values.contains_key(var)
        {
            let ty = match lane {
                Lane::I32 => Ty::I32,
                Lane::I64 => Ty::I64,
                Lane::F32 => Ty::F32,
                Lane::F64 => Ty::F64,
                Lane::M32 | Lane::M64 => Ty::BOOL,
            };
            let value = match *expr {
                Expr::Constant(bits) => w.constant(ty, bits),
                _ => compute(expr, ty, |var| values[&var]),
            };
            values.insert(*var, value);
        }
    }
    values[&result]
}

fn compute<'w>(expr: &Expr, ty: Ty, value: impl Fn(kernel::Var) -> Var<'w>) -> Var<'w> {
    use tensure_ir::op::Unary;
    match *expr {
        Expr::Unary(UnaryOp::Sqrt, x) => function(Unary::Sqrt, value(x)),
        Expr::Unary(UnaryOp::Floor, x) => function(Unary::Floor, value(x)),
        Expr::Unary(UnaryOp::Ceil, x) => function(Unary::Ceil, value(x)),
        Expr::Unary(UnaryOp::Trunc, x) => function(Unary::Trunc, value(x)),
        Expr::Unary(UnaryOp::Round, x) => function(Unary::Round, value(x)),
        Expr::Binary(op, a, b) => binary(op, value(a), value(b)),
        Expr::Fma { a, b, c, negate_product, negate_addend } => {
            let signed = |x: Var<'w>, is_negated| if is_negated { -x } else { x };
            let (a, c) = (signed(value(a), negate_product), signed(value(c), negate_addend));
            let fused = || a.w.scalar(ty, format!("math.fma {a}, {}, {c} : {ty}", value(b)));
            match a.w.target {
                // Vulkan's own `fma` may round twice. Only the steps that cancel mind that.
                Target::Iree(Device::Vulkan) if negate_product || negate_addend => {
                    compensated(a, value(b), c)
                }
                Target::Iree(Device::Vulkan) => fused().opaque(),
                _ => fused(),
            }
        }
        Expr::Compare(relation, a, b) => value(a).compare(relation, value(b), true),
        Expr::Select(mask, then, otherwise) => value(otherwise).unless(value(mask), value(then)),
        Expr::Convert(x) => value(x).to(ty),
        Expr::Bitcast(x) => value(x).reinterpret(ty),
        Expr::Patch { value: usual, .. } => value(usual),
        _ => unreachable!("{expr:?} is in no formula for one lane"),
    }
}

/// `a * b + c` with both rounding errors added back, after Dekker and Knuth.
fn compensated<'w>(a: Var<'w>, b: Var<'w>, c: Var<'w>) -> Var<'w> {
    let halves = |x: Var<'w>| {
        let dropped = layout(x.ty).0 / 2 + 1;
        let high = ((x.bits() + (1 << (dropped - 1))) & -1 << dropped).reinterpret(x.ty);
        (high, x - high)
    };
    let ((a1, a0), (b1, b0), product) = (halves(a), halves(b), a * b);
    let (sum, lost) = (product + c, a1 * b1 - product + a1 * b0 + a0 * b1 + a0 * b0);
    let taken = sum - product;
    let error = lost + ((product - (sum - taken)) + (c - taken));
    sum.unless(error.abs().gt(0.0) & error.abs().lt(f64::INFINITY), sum + error)
}

fn binary<'w>(op: BinaryOp, a: Var<'w>, b: Var<'w>) -> Var<'w> {
    match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::Div => a / b,
        BinaryOp::Min => b.unless(a.lt(b), a),
        BinaryOp::Max => b.unless(a.gt(b), a),
        BinaryOp::And => (a.bits() & b.bits()).reinterpret(a.ty),
        BinaryOp::Or => (a.bits() | b.bits()).reinterpret(a.ty),
        BinaryOp::Xor => (a.bits() ^ b.bits()).reinterpret(a.ty),
        BinaryOp::AndNot => (a.bits() & !b.bits()).reinterpret(a.ty),
        BinaryOp::Shl => a << b,
        BinaryOp::ShrLogical => a >> b,
        BinaryOp::ShrArithmetic => a.binary("arith.shrsi", b),
        _ => unreachable!("{op:?} is in no formula here"),
    }
}
