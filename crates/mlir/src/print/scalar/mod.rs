//! Every elementwise op, for every dtype, with the interpreter's meaning.
//!
//! Values are in *register form*: `bool` is an `i1`, `i4` is extended to `i8`, and a narrow float
//! that the target lacks is the integer of its bits. No op is undefined on any operand.

mod angle;
mod float;
mod formula;
mod integer;
mod narrow;
mod special;

pub use angle::circular_within_turn;
pub use float::function;
use tensure_ir::op::{Binary, Elementwise};
use tensure_ir::{DType, Kind, Scalar};

use super::Target;
use super::var::{Ty, Var};
use super::writer::Writer;

impl Writer {
    pub fn register(&self, dtype: DType) -> Ty {
        match dtype {
            DType::Bool => Ty::BOOL,
            DType::F32 => Ty::F32,
            DType::F64 => Ty::F64,
            // LLVM 19 loses a NaN in the `maximum` of `f16`, and rounds to `bf16` through a function
            // that not every C runtime has. IREE gets both wrong on some devices.
            DType::F16 if self.target == Target::Text => Ty::F16,
            DType::BF16 if self.target == Target::Text => Ty::BF16,
            _ => Ty::Int(8 * dtype.bytes() as u32),
        }
    }

    /// The element type of a tensor.
    pub fn element(&self, dtype: DType) -> Ty {
        match dtype {
            DType::Bool if self.target != Target::Text => Ty::Int(8),
            _ => self.register(dtype),
        }
    }

    pub fn value(&self, value: Scalar) -> Var<'_> {
        let bits = value.to_int().map_or(value.bits(), |integer| integer as u64);
        self.constant(self.register(value.dtype()), bits)
    }

    pub fn zero(&self, dtype: DType) -> Var<'_> {
        self.constant(self.register(dtype), 0)
    }
}

/// Brings an element of a tensor into register form.
pub fn loaded(dtype: DType, element: Var) -> Var {
    match dtype {
        DType::Bool if element.ty != Ty::BOOL => element.ne(0),
        _ => integer::wrap(dtype, element),
    }
}

/// Turns register form into an element of a tensor.
pub fn stored(dtype: DType, x: Var) -> Var {
    match (dtype, x.known()) {
        (DType::Bool | DType::I4, Some(value)) => {
            x.w.constant(x.w.element(dtype), value as u64 & 0xf)
        }
        (DType::Bool, None) => x.to_unsigned(x.w.element(dtype)),
        (DType::I4, None) => x & 0xf,
        _ => x,
    }
}

/// Applies `op` to operands in register form. `dtype` is that of the last, and `op` admits it.
pub fn apply<'w>(op: Elementwise, dtype: DType, args: &[Var<'w>]) -> Var<'w> {
    let wide = |position: usize| narrow::widen(dtype, args[position]);
    match op {
        Elementwise::Unary(op) if dtype.is_float() => narrow::round(dtype, function(op, wide(0))),
        Elementwise::Unary(op) => integer::unary(op, dtype, args[0]),
        Elementwise::Binary(op) => binary(op, dtype, args[0], args[1]),
        Elementwise::Compare(op) => wide(0).compare(op, wide(1), dtype.kind() == Kind::Signed),
        Elementwise::Select => args[2].unless(args[0], args[1]),
        Elementwise::Cast(to) => cast(args[0], dtype, to),
        Elementwise::Bitcast(to) => args[0].reinterpret(args[0].w.register(to)),
    }
}

pub fn binary<'w>(op: Binary, dtype: DType, a: Var<'w>, b: Var<'w>) -> Var<'w> {
    if !dtype.is_float() {
        return integer::binary(op, dtype, a, b);
    }
    narrow::round(dtype, float::binary(op, narrow::widen(dtype, a), narrow::widen(dtype, b)))
}

/// See [`Scalar::cast`].
pub fn cast(x: Var, from: DType, to: DType) -> Var {
    if from == to {
        return x;
    }
    let (x, ty) = (narrow::widen(from, x), x.w.register(to.accumulator()));
    match (from.kind(), to.kind()) {
        (Kind::Float, Kind::Bool) => x.ne(0.0),
        (_, Kind::Bool) => x.ne(0),
        (Kind::Float, Kind::Signed | Kind::Unsigned) => saturate(x, to),
        (Kind::Float | Kind::Signed, _) => fit(to, x.to(ty)),
        (Kind::Bool | Kind::Unsigned, _) => fit(to, x.to_unsigned(ty)),
    }
}

fn fit(dtype: DType, x: Var) -> Var {
    if dtype.is_float() { narrow::round(dtype, x) } else { integer::wrap(dtype, x) }
}

/// The conversion itself is undefined out of range, so it sees only what is in range.
fn saturate(x: Var, to: DType) -> Var {
    let (least, greatest) = to.integer_range().expect("an integer type");
    let (is_low, is_high) = (x.le(least as f64), x.ge((greatest + 1) as f64));
    let inside = x.unless(is_low | is_high | x.is_nan(), 0.0);
    let wide = Ty::Int(to.bits().max(32));
    let whole = if to.kind() == Kind::Signed { inside.to(wide) } else { inside.to_unsigned(wide) };
    whole.to(x.w.register(to)).unless(is_low, least as i64).unless(is_high, greatest as i64)
}
