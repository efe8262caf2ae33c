//! Each elementwise op at the edges of each dtype.

use tensure_ir::op::{Binary, Compare, Elementwise, Unary};
use tensure_ir::{Builder, DType, Op, Scalar, Type};
use tensure_runtime::Tensor;

use crate::{Backend, CPU, VULKAN};

fn edges(dtype: DType) -> Vec<Scalar> {
    let top = Scalar::greatest_finite(dtype);
    let mut values = vec![top, Scalar::least(dtype), Scalar::greatest(dtype)];
    let plain = [0.0, 1.0, 2.0, 3.0, 4.0, 7.0, 8.0, 31.0, 64.0, 127.5, 256.0, 2049.0, 65520.0];
    let wide = [2147483648.0, 16777217.0, 9007199254740993.0, 1.8446744073709552e19];
    let real = [0.5, 0.999, 1.5, 2.5, 0.3, 17.3, 464.0, 1e-3, 3e-6, 1e-20, 1e22, 1e300, f64::NAN];
    let magnitudes =
        plain.iter().chain(&wide).chain(if dtype.is_float() { &real[..] } else { &[] });
    values.extend(magnitudes.flat_map(|&x| [x, -x]).map(|x| Scalar::from_f64(dtype, x)));
    // The least subnormal, and an integer that two roundings would get wrong.
    values.extend([1, 0x4000_0040_0000_0001].map(|bits| Scalar::from_bits(dtype, bits)));
    values.sort_by_key(|value| value.bits());
    values.dedup();
    values
}

fn all_ops() -> impl Iterator<Item = Elementwise> {
    let (unary, binary) = (Unary::ALL.iter().copied(), Binary::ALL.iter().copied());
    let casts = DType::ALL.iter().flat_map(|&to| [Elementwise::Cast(to), Elementwise::Bitcast(to)]);
    let compare = Compare::ALL.iter().copied().map(Elementwise::Compare);
    unary.map(Elementwise::Unary).chain(binary.map(Elementwise::Binary)).chain(compare).chain(casts)
}

/// The ulps that an op may be off by, and the magnitude below which they stop shrinking.
fn freedom(op: Elementwise) -> (f64, f64) {
    use {Binary::*, Elementwise as E, Unary::*};
    match op {
        E::Unary(Neg | Abs | Sign | Not | Floor | Ceil | Trunc | Round | Sqrt | Rsqrt) => {
            (0.0, 0.0)
        }
        E::Unary(Lgamma) => (6.0, 4.0),
        // A high order goes through `exp(lgamma(n))`, which magnifies one ulp of the latter.
        E::Binary(Polygamma) => (4000.0, 4.0),
        E::Unary(_) | E::Binary(Pow | Atan2 | Hypot) => (6.0, 0.0),
        _ => (0.0, 0.0),
    }
}

fn is_subnormal(x: Scalar) -> bool {
    let least = if x.dtype() == DType::F64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
    x.to_f64() != 0.0 && x.to_f64().abs() < least
}

fn agrees(backend: Backend, op: Elementwise, args: &[Scalar], found: Scalar) -> bool {
    let expected = tensure_interp::elementwise(op, args);
    let (dtype, x, y) = (found.dtype(), found.to_f64(), expected.to_f64());
    if backend != Backend::Mlir && args.iter().copied().chain([expected]).any(is_subnormal) {
        return true;
    }
    if !dtype.is_float() || found == expected || x.is_nan() && y.is_nan() {
        return found == expected || dtype.is_float();
    }
    let (ulps, floor) = freedom(op);
    let at = Scalar::from_f64(dtype, y.abs().max(floor));
    let ulp = Scalar::from_bits(dtype, at.bits() + 1).to_f64() - at.to_f64();
    let ulps = if dtype.bits() < 32 { ulps.min(1.0) } else { ulps };
    x != y && (x - y).abs() <= ulps * ulp
}

/// Runs the chosen ops of each dtype on every pair of its edges, all in one program. With
/// `TENSURE_SWEEP` set, it runs every op.
fn sweep(backend: Backend, is_chosen: impl Fn(DType, Elementwise) -> bool) {
    if !backend.is_here() {
        return;
    }
    let is_thorough = std::env::var_os("TENSURE_SWEEP").is_some();
    let (mut b, mut args, mut results, mut trials) = (Builder::new(), vec![], vec![], vec![]);
    for &dtype in DType::ALL {
        let (values, first) = (edges(dtype), args.len());
        let count = values.len() * values.len();
        for stride in [1, values.len()] {
            let elements = (0..count).map(|at| values[at / stride % values.len()]);
            args.push(Tensor::from_scalars(dtype, &[count], elements).unwrap());
        }
        let params = b.params(vec![Type::concrete(dtype, &[count]); 2]);
        for op in all_ops().filter(|op| op.result(dtype).is_some()) {
            if is_thorough || is_chosen(dtype, op) {
                results.push(b.apply(Op::Elementwise(op), &params[..op.arity()]).unwrap());
                trials.push((op, first));
            }
        }
    }
    let found =
        backend.compile(&b.finish(&results))(&args).unwrap_or_else(|error| panic!("{error}"));
    let mut faults = vec![];
    for ((op, first), found) in trials.into_iter().zip(found) {
        let operands = |at| Vec::from_iter(args[first..][..op.arity()].iter().map(|x| x.get(at)));
        let mut wrong =
            (0..found.len()).filter(|&at| !agrees(backend, op, &operands(at), found.get(at)));
        if let Some(at) = wrong.next() {
            let (given, expected) = (operands(at), tensure_interp::elementwise(op, &operands(at)));
            let given: Vec<_> = given.into_iter().map(Tensor::scalar).collect();
            let [found, expected] = [found.get(at), expected].map(Tensor::scalar);
            faults.push(format!(
                "{op:?} of {given:?} is {found:?}, not {expected:?}; {} more",
                wrong.count()
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// What a device has a formula or a bridge for, in part: each costs its compiler a tenth of a second.
fn sample(dtype: DType, op: Elementwise) -> bool {
    use {Binary::*, DType::*, Elementwise as E, Unary::*};
    match op {
        E::Cast(F16 | F8E4M3FN | U64 | I4) | E::Unary(Exp | Round) | E::Binary(Max | Rem) => {
            dtype == F32
        }
        E::Cast(F32) => matches!(dtype, F16 | BF16 | U64),
        E::Unary(Sin | Lgamma) => dtype == F64,
        E::Binary(Div | Shr) => dtype == I64,
        _ => false,
    }
}

#[test]
fn the_library_computes_the_ops_as_the_interpreter_does() {
    use DType::*;
    sweep(Backend::Mlir, |dtype, op| match op {
        Elementwise::Cast(to) | Elementwise::Bitcast(to) => [dtype, to].contains(&F32) || to == I4,
        Elementwise::Binary(Binary::Add | Binary::Max) | Elementwise::Compare(Compare::Lt) => true,
        _ => matches!(dtype, F32 | F64 | Bool | I4 | I64 | U8),
    });
}

#[test]
fn iree_computes_the_ops_on_the_cpu() {
    sweep(CPU, sample);
}

#[test]
fn iree_computes_the_ops_on_vulkan() {
    sweep(VULKAN, sample);
}
