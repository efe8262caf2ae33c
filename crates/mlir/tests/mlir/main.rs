//! The printer and both outside back ends, against the interpreter. Each run of a tool is dear, so
//! a test puts many ops in one program. Random programs are in `crates/fuzz`.

mod arrays;
mod failures;
mod scalars;
mod text;

use fastrand::Rng;
use tensure_ir::{DType, Program, Result, Scalar, Sizes, Type};
use tensure_mlir::{Device, Iree, Library, Tool};
use tensure_runtime::Tensor;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Backend {
    Mlir,
    Iree(Device),
}

const CPU: Backend = Backend::Iree(Device::Cpu);
const VULKAN: Backend = Backend::Iree(Device::Vulkan);

type Runner = Box<dyn Fn(&[Tensor]) -> Result<Vec<Tensor>>>;

impl Backend {
    fn is_here(self) -> bool {
        tensure_mlir::is_testable(match self {
            Self::Mlir => Tool::MlirOpt.find().map(drop),
            Self::Iree(device) => device.find(),
        })
    }

    /// The library is compiled once for all sizes, and IREE for those of each call.
    fn compile(self, program: &Program) -> Runner {
        let Self::Iree(device) = self else {
            let library = Library::compile(program).unwrap_or_else(|error| panic!("{error}"));
            return Box::new(move |args| library.run(args));
        };
        let program = program.clone();
        Box::new(move |args| Iree::compile(&specialized(&program, args)?, device)?.run(args))
    }
}

fn parse(text: &str) -> Program {
    tensure_syntax::parse(text, "test.tsr").unwrap_or_else(|error| panic!("{error}"))
}

fn specialized(program: &Program, args: &[Tensor]) -> Result<Program> {
    program.specialize(&program.sizes_for(&args.iter().map(Tensor::shape).collect::<Vec<_>>())?)
}

fn interpret(program: &Program, args: &[Tensor]) -> Result<Vec<Tensor>> {
    tensure_interp::run(&specialized(program, args)?, args)
}

fn tensor(dtype: DType, shape: &[usize], elements: impl IntoIterator<Item = f64>) -> Tensor {
    let elements = elements.into_iter().map(|x| Scalar::from_f64(DType::F64, x));
    Tensor::from_scalars(dtype, shape, elements).unwrap()
}

/// Arguments at these sizes, with elements between -2 and 4.
fn arguments(program: &Program, sizes: &[(&str, usize)]) -> Vec<Tensor> {
    let sizes: Sizes = sizes.iter().map(|&(name, size)| (name.into(), size.into())).collect();
    let mut rng = Rng::with_seed(7);
    let random = |ty: &Type| {
        let shape = ty.substitute(&sizes).sizes().unwrap();
        tensor(ty.dtype, &shape, (0..shape.iter().product()).map(|_| 6.0 * rng.f64() - 2.0))
    };
    program.param_types().iter().map(random).collect()
}

/// Floats may differ by `tolerance` times the greatest magnitude in their array.
fn assert_close(found: &[Tensor], expected: &[Tensor], tolerance: impl Fn(DType) -> f64) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        let finite = expected.elements().map(|x| x.to_f64().abs()).filter(|x| x.is_finite());
        let slack = finite.fold(0.0, f64::max) * tolerance(expected.dtype());
        let is_near = |(x, y): (Scalar, Scalar)| {
            let (a, b) = (x.to_f64(), y.to_f64());
            x == y || x.dtype().is_float() && ((a - b).abs() <= slack || a.is_nan() && b.is_nan())
        };
        assert!(
            found.ty() == expected.ty() && found.elements().zip(expected.elements()).all(is_near),
            "result {at} is {found:?}, not {expected:?}"
        );
    }
}

fn rounding(dtype: DType) -> f64 {
    if dtype == DType::F64 { 1e-12 } else { 2e-5 }
}
