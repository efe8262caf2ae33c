//! Exported models against the interpreter: each passes `onnx.checker`, and runs on ONNX Runtime.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use tensure_fuzz::{Case, Flavour, Focus, Math, envelopes};
use tensure_ir::op::{Binary, Compare, Elementwise, Unary};
use tensure_ir::{Builder, DType, Op, Scalar};
use tensure_runtime::Tensor;

use crate::batching::batched;
use crate::derivatives::gradient;
use crate::{Verdict, sweep, within};

/// `onnx_runtime.py`, which describes its messages.
struct Runtime(Mutex<Child>);

impl Runtime {
    fn start() -> Option<Self> {
        let mut python = Command::new("python");
        python.args(["-c", include_str!("onnx_runtime.py")]).env("OPENBLAS_NUM_THREADS", "1");
        let child = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok();
        let runtime =
            child.map(|child| Self(Mutex::new(child))).filter(|runtime| runtime.receive().is_ok());
        let is_required = std::env::var_os("TENSURE_REQUIRE_TOOLS").is_some();
        assert!(runtime.is_some() || !is_required, "python lacks onnx or onnxruntime");
        runtime
    }

    fn send(&self, blobs: &[&[u8]]) -> io::Result<()> {
        let mut message = (blobs.len() as u64).to_le_bytes().to_vec();
        for blob in blobs {
            message.extend((blob.len() as u64).to_le_bytes());
            message.extend(*blob);
        }
        self.0.lock().unwrap().stdin.as_mut().unwrap().write_all(&message)
    }

    fn receive(&self) -> io::Result<Vec<Vec<u8>>> {
        let mut child = self.0.lock().unwrap();
        let mut read = |length: u64| {
            let mut bytes = vec![0; length as usize];
            child.stdout.as_mut().unwrap().read_exact(&mut bytes).map(|()| bytes)
        };
        let number = |bytes: Vec<u8>| u64::from_le_bytes(bytes.try_into().unwrap());
        (0..number(read(8)?)).map(|_| read(8).and_then(|length| read(number(length)))).collect()
    }

    fn run(&self, case: &Case) -> Result<Vec<Tensor>, String> {
        let model = tensure_onnx::export::export(&case.program, &[]).map_err(|e| e.to_string())?;
        let request: Vec<_> =
            [&model[..]].into_iter().chain(case.args.iter().map(Tensor::bytes)).collect();
        let reply = self.send(&request).and_then(|()| self.receive()).unwrap();
        if !reply[0].is_empty() {
            return Err(String::from_utf8_lossy(&reply[0]).into());
        }
        let outputs = case.program.result_types().into_iter().zip(&reply[1..]);
        Ok(outputs
            .map(|(ty, bytes)| Tensor::from_bytes(ty.dtype, &ty.sizes().unwrap(), bytes).unwrap())
            .collect())
    }

    fn agrees(&self, case: &Case) -> Verdict {
        if case.program.results().is_empty() {
            return Ok(0.0);
        }
        let Some(expected) = envelopes(case, Math::Foreign) else { return Ok(0.0) };
        match (expected, self.run(case)) {
            (Ok(envelopes), Ok(results)) => within(&envelopes, &results),
            (Err(expected), Err(found)) if found.contains(expected.code().name()) => Ok(1.0),
            (expected, found) => {
                Err(format!("the error is {:?}, not {:?}", found.err(), expected.err()))
            }
        }
    }
}

impl Drop for Runtime {
    /// Forked trials of other tests hold the pipe open, so its end cannot tell the script to stop.
    fn drop(&mut self) {
        drop(self.send(&[]));
        drop(self.0.get_mut().unwrap().wait());
    }
}

fn exported(seeds: u64, volume: usize, focus: Focus, derive: impl Fn(Case) -> Case) {
    let Some(runtime) = Runtime::start() else { return };
    sweep(seeds, Flavour { volume, focus }, derive, |case| runtime.agrees(case));
}

#[test]
fn exported_programs_match_the_interpreter() {
    exported(100, 60, Focus::Everything, |case| case);
}

#[test]
fn exported_products_match_the_interpreter() {
    exported(30, 200, Focus::Products, |case| case);
}

#[test]
fn exported_loops_match_the_interpreter() {
    exported(25, 60, Focus::Loops, |case| case);
}

#[test]
fn exported_gradients_match_the_interpreter() {
    exported(25, 60, Focus::Smooth, gradient);
}

#[test]
fn exported_batches_match_the_interpreter() {
    exported(20, 60, Focus::Everything, batched);
}

/// The values at which ops are most often wrong, in both signs.
fn corners(dtype: DType) -> Vec<Scalar> {
    let floats = [
        0.0,
        1e-310,
        1e-40,
        1e-20,
        1e-7,
        0.001,
        0.1,
        0.3,
        0.5,
        0.75,
        0.999,
        1.0,
        1.001,
        1.5,
        2.0,
        2.5,
        3.0,
        5.3,
        7.0,
        8.0,
        9.7,
        26.1,
        31.0,
        32.0,
        63.0,
        64.0,
        88.0,
        127.0,
        128.0,
        255.5,
        464.0,
        470.0,
        480.0,
        709.9,
        1000.0,
        61440.0,
        65520.0,
        2147483648.0,
        1e19,
        1e30,
        1e200,
        f64::INFINITY,
        f64::NAN,
    ];
    let signed = floats.into_iter().flat_map(|x| [x, -x]).map(|x| Scalar::from_f64(dtype, x));
    let mut values: Vec<_> = signed.chain([Scalar::greatest_finite(dtype)]).collect();
    values.extend(dtype.is_integer().then(|| Scalar::from_int(dtype, (1 << 62) + 5)));
    values.sort_by_key(|value| value.bits());
    values.dedup();
    values
}

#[test]
fn every_elementwise_op_matches_at_the_corners_of_every_dtype() {
    let Some(runtime) = Runtime::start() else { return };
    let mut faults = vec![];
    for &dtype in DType::ALL {
        let values = corners(dtype);
        let pairs = || values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b]));
        let column = |side: usize| {
            Tensor::from_scalars(dtype, &[values.len().pow(2)], pairs().map(|pair| pair[side]))
        };
        let all = Tensor::from_scalars(dtype, &[values.len()], values.iter().copied());
        let args = [all, column(0), column(1)].map(Result::unwrap).to_vec();

        let unary = Unary::ALL.iter().map(|&op| Elementwise::Unary(op));
        let binary = Binary::ALL.iter().map(|&op| Elementwise::Binary(op));
        let compare = Compare::ALL.iter().map(|&op| Elementwise::Compare(op));
        let casts =
            DType::ALL.iter().flat_map(|&to| [Elementwise::Cast(to), Elementwise::Bitcast(to)]);
        let ops: Vec<_> = unary
            .chain(binary)
            .chain(compare)
            .chain(casts)
            .filter(|op| op.result(dtype).is_some())
            .collect();
        let mut builder = Builder::new();
        let params = builder.params(args.iter().map(Tensor::ty));
        let apply = |&op: &Elementwise| {
            let mut args = params[op.arity() - 1..][..op.arity()].to_vec();
            // Past the greatest factorial, the interpreter too has only a few digits.
            if op == Elementwise::Binary(Binary::Polygamma) {
                let most = builder.full_like(args[0], 128.0)?;
                args[0] = builder.binary(Binary::Min, args[0], most)?;
            }
            builder.apply(Op::Elementwise(op), &args)
        };
        let results: Vec<_> = ops.iter().map(apply).map(Result::unwrap).collect();
        let case = Case { program: builder.finish(&results), args };

        let expected = envelopes(&case, Math::Foreign).unwrap().unwrap();
        let found = runtime.run(&case).unwrap_or_else(|error| panic!("{dtype}: {error}"));
        for ((op, envelope), found) in ops.iter().zip(expected).zip(found) {
            let Err(fault) = envelope.check(&found) else { continue };
            let position: usize = fault.split(' ').nth(1).unwrap().parse().unwrap();
            let operands = case.args[op.arity() - 1..][..op.arity()]
                .iter()
                .map(|arg| arg.get(position).to_f64());
            faults.push(format!("{op:?} of {dtype} {:?}: {fault}", operands.collect::<Vec<_>>()));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
