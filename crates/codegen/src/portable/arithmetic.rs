//! Arithmetic, comparisons and conversions, on scalars and vectors alike.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{I8X16, I16X8, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use tensure_lower::kernel::{BinaryOp, Compare, IndexOp, Lane, UnaryOp, Var};

use super::{Shape, Translator};

impl Translator<'_> {
    pub(super) fn index(&mut self, op: IndexOp, a: Var, b: Var) -> Value {
        let op = match op {
            IndexOp::Add => BinaryOp::Add,
            IndexOp::Sub => BinaryOp::Sub,
            IndexOp::Mul => BinaryOp::Mul,
            IndexOp::Min => BinaryOp::Min,
            IndexOp::Max => BinaryOp::Max,
            IndexOp::Clamp => {
                let [a, b] = [a, b].map(|x| self.value(x));
                let zero = self.b.ins().iconst(I64, 0);
                let lifted = self.b.ins().smax(a, zero);
                return self.b.ins().smin(lifted, b);
            }
            IndexOp::Div => {
                let shift = self.constant(b).filter(|divisor| divisor.is_power_of_two());
                let [a, b] = [a, b].map(|x| self.value(x));
                let Some(divisor) = shift else { return self.b.ins().udiv(a, b) };
                return self.shift_by(BinaryOp::ShrLogical, a, divisor.ilog2().into());
            }
        };
        self.binary(op, a, b)
    }

    pub(super) fn unary(&mut self, op: UnaryOp, x: Var) -> Value {
        let x = self.value(x);
        match op {
            UnaryOp::Sqrt => self.b.ins().sqrt(x),
            UnaryOp::Floor => self.b.ins().floor(x),
            UnaryOp::Ceil => self.b.ins().ceil(x),
            UnaryOp::Trunc => self.b.ins().trunc(x),
            UnaryOp::Round => self.b.ins().nearest(x),
            UnaryOp::Exponent | UnaryOp::Mantissa => unreachable!("the target splits no floats"),
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: Var, right: Var) -> Value {
        let shape = self.shape(left);
        if matches!(op, BinaryOp::Shl | BinaryOp::ShrLogical | BinaryOp::ShrArithmetic) {
            let Some(count) = self.constant(right) else {
                return self.each_lane([left, right], shape, |this, [x, n]| this.shift(op, x, n));
            };
            let x = self.value(left);
            return self.shift_by(op, x, count);
        }
        let ([a, b], float) = ([left, right].map(|x| self.value(x)), shape.lane.is_float());
        match op {
            BinaryOp::Add if float => self.b.ins().fadd(a, b),
            BinaryOp::Sub if float => self.b.ins().fsub(a, b),
            BinaryOp::Mul if float => self.b.ins().fmul(a, b),
            BinaryOp::Div => self.b.ins().fdiv(a, b),
            BinaryOp::Add => self.b.ins().iadd(a, b),
            BinaryOp::Sub => self.b.ins().isub(a, b),
            BinaryOp::Mul => self.b.ins().imul(a, b),
            BinaryOp::Min if shape.lane == Lane::I32 => self.b.ins().smin(a, b),
            BinaryOp::Max if shape.lane == Lane::I32 => self.b.ins().smax(a, b),
            BinaryOp::Min | BinaryOp::Max => {
                let (lesser, greater) = if op == BinaryOp::Min { (a, b) } else { (b, a) };
                let keeps_first = self.compare(Compare::Lt, lesser, greater);
                self.select(keeps_first, a, b)
            }
            BinaryOp::And => self.b.ins().band(a, b),
            BinaryOp::Or => self.b.ins().bor(a, b),
            BinaryOp::Xor => self.b.ins().bxor(a, b),
            BinaryOp::AndNot => {
                let others = self.b.ins().bnot(b);
                self.b.ins().band(a, others)
            }
            BinaryOp::Shl | BinaryOp::ShrLogical | BinaryOp::ShrArithmetic | BinaryOp::Scale => {
                unreachable!("shifts are done, and the target splits no floats")
            }
        }
    }

    fn shift_by(&mut self, op: BinaryOp, x: Value, count: u64) -> Value {
        let count = self.b.ins().iconst(I32, count as i64);
        self.shift(op, x, count)
    }

    fn shift(&mut self, op: BinaryOp, x: Value, count: Value) -> Value {
        match op {
            BinaryOp::Shl => self.b.ins().ishl(x, count),
            BinaryOp::ShrLogical => self.b.ins().ushr(x, count),
            _ => self.b.ins().sshr(x, count),
        }
    }

    pub(super) fn dot_halves(&mut self, a: Var, b: Var, sum: Var) -> Value {
        let halves = [a, b].map(|x| {
            let x = self.value(x);
            let x = self.widened(x);
            self.cast(x, I16X8)
        });
        let [a_low, b_low] = halves.map(|x| self.b.ins().swiden_low(x));
        let [a_high, b_high] = halves.map(|x| self.b.ins().swiden_high(x));
        let (low, high) = (self.b.ins().imul(a_low, b_low), self.b.ins().imul(a_high, b_high));
        let products = self.b.ins().iadd_pairwise(low, high);
        let (products, sum) = (self.narrowed(products, self.shape(sum)), self.value(sum));
        self.b.ins().iadd(sum, products)
    }

    /// A mask for vectors, and 0 or 1 for scalars.
    pub(super) fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        let (float, integer) = match op {
            Compare::Eq => (FloatCC::Equal, IntCC::Equal),
            Compare::Ne => (FloatCC::NotEqual, IntCC::NotEqual),
            Compare::Lt => (FloatCC::LessThan, IntCC::SignedLessThan),
            Compare::Le => (FloatCC::LessThanOrEqual, IntCC::SignedLessThanOrEqual),
            Compare::Gt => (FloatCC::GreaterThan, IntCC::SignedGreaterThan),
            Compare::Ge => (FloatCC::GreaterThanOrEqual, IntCC::SignedGreaterThanOrEqual),
        };
        if self.type_of(a).lane_type().is_float() {
            self.b.ins().fcmp(float, a, b)
        } else {
            self.b.ins().icmp(integer, a, b)
        }
    }

    pub(super) fn select(&mut self, mask: Value, then: Value, otherwise: Value) -> Value {
        let ty = self.type_of(then);
        if !ty.is_vector() {
            return self.b.ins().select(mask, then, otherwise);
        }
        let mask = self.cast(mask, ty);
        self.b.ins().bitselect(mask, then, otherwise)
    }

    /// 1 if any lane of the mask is set, else 0.
    pub(super) fn any(&mut self, mask: Var) -> Value {
        let (shape, mut set) = (self.shape(mask), self.value(mask));
        if shape.lanes == 1 {
            let zero = self.lanes_of_bits(shape, |_| 0);
            return self.compare(Compare::Ne, set, zero);
        }
        if shape.lanes * shape.lane.bytes() < 16 {
            let used = self.lanes_of_bits(shape, |lane| if lane < shape.lanes { !0 } else { 0 });
            set = self.b.ins().band(set, used);
        }
        let bytes = self.cast(set, I8X16);
        self.b.ins().vany_true(bytes)
    }

    pub(super) fn convert(&mut self, x: Var, to: Shape) -> Value {
        let from = self.shape(x);
        let (is_float, sizes) =
            ([from, to].map(|s| s.lane.is_float()), [from, to].map(|s| s.lane.bytes()));
        if to.lanes == 1 || is_float[0] != is_float[1] && sizes != [4, 4] {
            return self.each_lane([x], to, |this, [x]| this.convert_lanes(x, to.element()));
        }
        let x = self.value(x);
        match (sizes, is_float[0]) {
            ([4, 8], true) => self.b.ins().fvpromote_low(x),
            ([8, 4], true) => self.b.ins().fvdemote(x),
            ([4, 8], false) => self.b.ins().swiden_low(x),
            ([8, 4], false) => {
                let lower_halves = self.shuffle_bytes([x, x], |byte| byte / 4 * 8 + byte % 4);
                self.cast(lower_halves, to.ty())
            }
            _ => self.convert_lanes(x, to.ty()),
        }
    }

    /// Converts a scalar, or a vector that keeps the width of its lanes.
    fn convert_lanes(&mut self, x: Value, to: Type) -> Value {
        let from = self.type_of(x);
        let (widens, ins) = (to.bits() > from.bits(), self.b.ins());
        match [from, to].map(|ty| ty.lane_type().is_float()) {
            _ if from == to => x,
            [true, true] if widens => ins.fpromote(to, x),
            [true, true] => ins.fdemote(to, x),
            [false, false] if widens => ins.sextend(to, x),
            [false, false] => ins.ireduce(to, x),
            [false, true] => ins.fcvt_from_sint(to, x),
            [true, false] => ins.fcvt_to_sint_sat(to, x),
        }
    }
}
