//! Finds by trial which number types a GPU really has. A driver that lacks one may narrow it, or
//! give zeros, without a word; so each type is tried once in a process, against the interpreter.

use std::collections::BTreeSet;

use once_cell::race::OnceBox;
use tensure_ir::op::Binary;
use tensure_ir::{Builder, Code, DType, Op, Program, Result, Scalar, Type, error};
use tensure_runtime::Tensor;

use super::{Device, Iree};
use crate::print::Ty;

/// Every dtype is stored and computed in these.
const MACHINE_TYPES: [(Ty, DType); 6] = [
    (Ty::Int(8), DType::I8),
    (Ty::Int(16), DType::I16),
    (Ty::I32, DType::I32),
    (Ty::I64, DType::I64),
    (Ty::F32, DType::F32),
    (Ty::F64, DType::F64),
];

fn collect_dtypes(program: &Program, dtypes: &mut BTreeSet<DType>) {
    for node in program.nodes() {
        dtypes.extend(node.results().map(|value| program.ty(value).dtype));
        if let Op::Region(region) = &node.op {
            region.programs().into_iter().for_each(|inner| collect_dtypes(inner, dtypes));
        }
    }
}

/// The machine types among `used`, each with those dtypes of `program` that are stored in it.
pub fn machine_types(program: &Program, used: &BTreeSet<Ty>) -> Vec<(DType, Vec<DType>)> {
    let mut dtypes = BTreeSet::new();
    collect_dtypes(program, &mut dtypes);
    let with_dtypes = |&(_, machine): &(Ty, DType)| {
        let is_stored = |dtype: &DType| {
            let is_wide_float = matches!(dtype, DType::F32 | DType::F64);
            dtype.bytes() == machine.bytes() && is_wide_float == machine.is_float()
        };
        (machine, dtypes.iter().copied().filter(is_stored).collect())
    };
    MACHINE_TYPES.iter().filter(|(ty, _)| used.contains(ty)).map(with_dtypes).collect()
}

/// Whether the device gets arithmetic right that needs every bit of these types.
fn passes(device: Device, dtypes: &[DType]) -> Result<bool> {
    let (mut b, mut args, mut results) = (Builder::new(), vec![], vec![]);
    for &dtype in dtypes {
        let element = |k: u64| match k.wrapping_mul(0x9e37_79b9_7f4a_7c15) {
            bits if dtype.is_float() => Scalar::from_f64(dtype, bits as i64 as f64 / 3e18),
            bits => Scalar::from_bits(dtype, bits),
        };
        args.push(Tensor::from_scalars(dtype, &[37], (1..=37).map(element))?);
        let x = b.params([Type::concrete(dtype, &[37])])[0];
        let square = b.mul(x, x)?;
        let sum = b.add(square, x)?;
        results.push(b.binary(Binary::Max, sum, x)?);
    }
    let program = b.finish(&results);
    match Iree::compile(&program, device).and_then(|compiled| compiled.launch(&args)) {
        Ok(found) => Ok(found == tensure_interp::run(&program, &args)?),
        Err(error) if error.code() == Code::Unsupported => device.find().map(|()| false),
        Err(error) => Err(error),
    }
}

/// The machine types that a GPU fails at.
fn faults(device: Device) -> Result<&'static [DType]> {
    static KNOWN: [OnceBox<Vec<DType>>; Device::ALL.len()] = [const { OnceBox::new() }; _];
    let known = KNOWN[device as usize].get_or_try_init(|| {
        device.find()?;
        let (all, mut faults) = (MACHINE_TYPES.map(|(_, dtype)| dtype), vec![]);
        if !passes(device, &all)? {
            for dtype in all {
                faults.extend((!passes(device, &[dtype])?).then_some(dtype));
            }
        }
        Ok(Box::new(faults))
    });
    known.map(Vec::as_slice)
}

/// Refuses code that uses a type which the device gets wrong.
pub fn admit(device: Device, types: &[(DType, Vec<DType>)]) -> Result<()> {
    let faults = if device == Device::Cpu { &[] } else { faults(device)? };
    let Some((machine, dtypes)) = types.iter().find(|(machine, _)| faults.contains(machine)) else {
        return Ok(());
    };
    let names: Vec<_> = dtypes.iter().map(|dtype| dtype.name()).collect();
    let error = match &names[..] {
        [] => error!(Unsupported, "the {device} device gets {machine} wrong, which an op works in"),
        _ => error!(Unsupported, "the {device} device gets {} wrong", names.join(" and ")),
    };
    Err(error.with_help(r#"cast to another dtype, or use the device "cpu""#))
}
