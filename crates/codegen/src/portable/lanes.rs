//! Moves lanes within and between vectors.

use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::types::I8X16;
use cranelift_codegen::ir::{ConstantData, Endianness, InstBuilder, MemFlagsData, Type, Value};
use tensure_lower::kernel::{Lane, Var};

use super::{Shape, Translator, register_of};

impl Translator<'_> {
    pub(super) fn type_of(&self, x: Value) -> Type {
        self.b.func.dfg.value_type(x)
    }

    /// The same bits as another type.
    pub(super) fn cast(&mut self, x: Value, ty: Type) -> Value {
        let order = MemFlagsData::new().with_endianness(Endianness::Little);
        if self.type_of(x) == ty { x } else { self.b.ins().bitcast(ty, order, x) }
    }

    pub(super) fn lanes_of_bits(&mut self, shape: Shape, bits: impl Fn(usize) -> u64) -> Value {
        match (shape.lanes, shape.lane) {
            (1, Lane::F32) => self.b.ins().f32const(Ieee32::with_bits(bits(0) as u32)),
            (1, Lane::F64) => self.b.ins().f64const(Ieee64::with_bits(bits(0))),
            (1, _) => self.b.ins().iconst(shape.ty(), bits(0) as i64),
            (_, lane) => {
                let size = lane.bytes();
                let bytes: Vec<_> =
                    (0..16).map(|i| bits(i / size).to_le_bytes()[i % size]).collect();
                let constant = self.b.func.dfg.constants.insert(ConstantData::from(bytes));
                self.b.ins().vconst(shape.ty(), constant)
            }
        }
    }

    /// `x` in a whole register, even if it is a scalar.
    pub(super) fn widened(&mut self, x: Value) -> Value {
        let ty = self.type_of(x);
        if ty.is_vector() { x } else { self.b.ins().scalar_to_vector(register_of(ty), x) }
    }

    /// The reverse of [`Translator::widened`], from a register of any type.
    pub(super) fn narrowed(&mut self, x: Value, shape: Shape) -> Value {
        let x = self.cast(x, shape.register());
        if shape.lanes == 1 { self.b.ins().extractlane(x, 0) } else { x }
    }

    pub(super) fn lane(&mut self, x: Var, lane: usize) -> Value {
        let (value, is_scalar) = (self.value(x), self.shape(x).lanes == 1);
        if is_scalar { value } else { self.b.ins().extractlane(value, lane as u8) }
    }

    pub(super) fn assemble(&mut self, parts: &[Value], shape: Shape) -> Value {
        if shape.lanes == 1 {
            return parts[0];
        }
        let others = parts.iter().zip(0..).filter(|(part, _)| **part != parts[0]);
        let first = self.b.ins().splat(shape.ty(), parts[0]);
        others.fold(first, |whole, (&part, lane)| self.b.ins().insertlane(whole, part, lane))
    }

    /// For an op that not every processor has on vectors.
    pub(super) fn each_lane<const N: usize>(
        &mut self,
        operands: [Var; N],
        shape: Shape,
        mut apply: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Value {
        let one = |lane| {
            let operands = operands.map(|x| self.lane(x, lane));
            apply(self, operands)
        };
        let parts: Vec<_> = (0..shape.lanes).map(one).collect();
        self.assemble(&parts, shape)
    }

    /// Byte `i` of the result is byte `source(i)` of the two registers side by side.
    pub(super) fn shuffle_bytes(
        &mut self,
        pair: [Value; 2],
        source: impl Fn(usize) -> usize,
    ) -> Value {
        let [a, b] = pair.map(|x| self.cast(x, I8X16));
        let pattern: Vec<_> = (0..16).map(|i| source(i) as u8).collect();
        let pattern = self.b.func.dfg.immediates.push(ConstantData::from(pattern));
        self.b.ins().shuffle(a, b, pattern)
    }

    /// Lane `i` of the result is the lane of the operand that `source(i)` names, as `(operand, lane)`.
    pub(super) fn pick(
        &mut self,
        operands: [Var; 2],
        shape: Shape,
        source: impl Fn(usize) -> (usize, usize),
    ) -> Value {
        if shape.lanes == 1 || self.shape(operands[0]).lanes == 1 {
            let one = |(operand, lane): (usize, usize)| self.lane(operands[operand], lane);
            let parts: Vec<_> = (0..shape.lanes).map(source).map(one).collect();
            return self.assemble(&parts, shape);
        }
        let (pair, size) = (operands.map(|x| self.value(x)), shape.lane.bytes());
        let picked = self.shuffle_bytes(pair, |byte| {
            let (operand, lane) = source(byte / size % shape.lanes);
            16 * operand + lane * size + byte % size
        });
        self.cast(picked, shape.ty())
    }
}
