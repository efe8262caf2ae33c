//! Compiles one op between loads and a store, and runs it.

use tensure_codegen::{Code, Isa};
use tensure_ir::op::Elementwise;
use tensure_ir::{DType, Scalar};
use tensure_lower::kernel::{Address, Builder, Expr, Function, Span, Structure, Ty, Var};
use tensure_lower::scalar;

/// Operands are padded to a multiple of every number of lanes.
const PADDING: usize = 16;

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Each(&'a [Scalar]),
    /// One lane that the compiler does not know.
    Shared(Scalar),
    Constant(Scalar),
}

impl Operand<'_> {
    pub fn at(self, position: usize) -> Scalar {
        match self {
            Operand::Each(values) => values[position % values.len()],
            Operand::Shared(value) | Operand::Constant(value) => value,
        }
    }

    fn dtype(self) -> DType {
        self.at(0).dtype()
    }

    fn bytes(self, count: usize) -> Vec<u8> {
        let size = self.dtype().bytes();
        let mut bytes = Vec::with_capacity(count * size);
        (0..count).for_each(|i| bytes.extend_from_slice(&self.at(i).bits().to_le_bytes()[..size]));
        bytes
    }
}

/// The arguments of the op at one position.
pub fn arguments(operands: &[Operand], position: usize) -> Vec<Scalar> {
    operands.iter().map(|operand| operand.at(position)).collect()
}

/// Whether the bits are equal, or both are NaN.
pub fn same(a: Scalar, b: Scalar) -> bool {
    a == b || (a.to_f64().is_nan() && b.to_f64().is_nan())
}

/// Applies `op` at full, half and one-lane width on each instruction set, which must all agree.
pub fn run(op: Elementwise, operands: &[Operand]) -> Vec<Scalar> {
    let length = |operand: &Operand| if let Operand::Each(all) = operand { all.len() } else { 1 };
    let count = operands.iter().map(length).max().unwrap();
    let padded = count.next_multiple_of(PADDING);
    let result = op.result(operands[operands.len() - 1].dtype()).unwrap();
    let dtypes = operands.iter().map(|operand| operand.dtype()).chain([result]);
    let widest = dtypes.map(|dtype| scalar::lane(dtype).bytes()).max().unwrap();
    let inputs: Vec<_> = operands.iter().map(|operand| operand.bytes(padded)).collect();
    let input = |position: usize| inputs[position % inputs.len()].as_ptr();

    let mut outputs = vec![];
    for isa in Isa::available() {
        let full = isa.target().vector_bytes / widest;
        for lanes in [full, full / 2, 1] {
            let code = Code::compile(&[kernel(isa, op, operands, padded, lanes)], isa).unwrap();
            let mut output = vec![0; padded * result.bytes()];
            type Entry = extern "C" fn(*mut u8, *const u8, *const u8, *const u8) -> u64;
            // SAFETY: the kernel has this signature, and each buffer holds `padded` elements.
            let entry = unsafe { std::mem::transmute::<*const u8, Entry>(code.entry(0)) };
            assert_eq!(entry(output.as_mut_ptr(), input(0), input(1), input(2)), 0);
            outputs.push((isa, lanes, output));
        }
    }

    let element = |output: &[u8], position: usize| {
        let mut bits = [0; 8];
        bits[..result.bytes()]
            .copy_from_slice(&output[position * result.bytes()..][..result.bytes()]);
        let scalar = Scalar::from_bits(result, u64::from_le_bytes(bits));
        assert_eq!(scalar.bits().to_le_bytes(), bits, "{op:?} stored stray bits");
        scalar
    };
    let first = &outputs.first().expect("these tests need AVX2").2;
    for (isa, lanes, output) in outputs.iter().filter(|(.., output)| output != first) {
        for position in 0..count {
            let (a, b) = (element(first, position), element(output, position));
            assert!(
                same(a, b),
                "{op:?} of {:x?} is {a:x?}, but {b:x?} in {lanes} lanes of {isa:?}",
                arguments(operands, position)
            );
        }
    }
    (0..count).map(|position| element(first, position)).collect()
}

fn kernel(isa: Isa, op: Elementwise, operands: &[Operand], count: usize, lanes: usize) -> Function {
    let mut b = Builder::new(isa.target(), 4);
    let dtype = operands[operands.len() - 1].dtype();
    let span = |base: Var, counter: Option<Var>, dtype: DType| Span {
        address: Address { base, index: counter.map(|at| (at, dtype.bytes() as u8)), offset: 0 },
        bytes: dtype.bytes(),
        count: if counter.is_some() { lanes } else { 1 },
    };
    b.repeat((0, (count / lanes) as i64, lanes as i64), &[], |b, counter, _| {
        let load = |(position, &operand): (usize, &Operand)| {
            let counter = match operand {
                Operand::Each(_) => Some(counter),
                Operand::Shared(_) => None,
                Operand::Constant(value) => return scalar::constant(b, value),
            };
            let span = span(b.param(position + 1), counter, operand.dtype());
            let ty = Ty::Vector(scalar::stored_lane(operand.dtype()), span.count);
            let raw = b.define(Expr::Load(span), ty);
            scalar::decode(b, operand.dtype(), raw)
        };
        let args: Vec<_> = operands.iter().enumerate().map(load).collect();
        let (value, result) = (scalar::apply(b, op, dtype, &args), op.result(dtype).unwrap());
        let value = scalar::encode(b, result, value);
        b.store(span(b.param(0), Some(counter), result), value);
        vec![]
    });
    b.finish()
}

/// Demands the interpreter's bits, but for the payload of a NaN.
pub fn assert_matches_interpreter(op: Elementwise, operands: &[Operand]) {
    for (position, actual) in run(op, operands).into_iter().enumerate() {
        let args = arguments(operands, position);
        let expected = tensure_interp::elementwise(op, &args);
        assert!(same(actual, expected), "{op:?} of {args:x?} is {actual:x?}, not {expected:x?}");
    }
}
