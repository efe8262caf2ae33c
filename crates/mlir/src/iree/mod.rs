//! Runs a program through IREE. It is compiled once; each call then starts only IREE's runtime, as
//! a child process, so that a fault in a driver cannot take this process with it.

mod device;
mod trial;

pub use device::Device;
use tensure_ir::{DType, Error, Program, Result, Type, ensure, error};
use tensure_runtime::Tensor;

use crate::Footprint;
use crate::print::{Failure, Target, outcome, print};
use crate::tools::{Tool, Workshop};

/// IREE would otherwise narrow `f64` without a word. And where it hoists work on constants, a loop
/// with two results gives wrong values.
const FLAGS: [&str; 8] = [
    "--iree-input-demote-f64-to-f32=false",
    "--iree-input-demote-i64-to-i32=false",
    "--iree-opt-const-eval=false",
    "--iree-opt-const-expr-hoisting=false",
    "--mlir-print-op-on-diagnostic=false",
    "program.mlir",
    "-o",
    "program.vmfb",
];

/// A concrete program, compiled for a device.
#[derive(Debug)]
pub struct Iree {
    device: Device,
    bytecode: Vec<u8>,
    params: Vec<Type>,
    results: Vec<Type>,
    failures: Vec<Failure>,
    status_width: usize,
    /// Each machine type that the code uses, with the dtypes that it stands for.
    types: Vec<(DType, Vec<DType>)>,
    footprint: Footprint,
}

impl Iree {
    /// The device need not be present.
    pub fn compile(program: &Program, device: Device) -> Result<Self> {
        let (module, workshop) = (print(program, Target::Iree(device))?, Workshop::new()?);
        workshop.write("program.mlir", &module.text)?;
        workshop.run(Tool::IreeCompile, device.flags().iter().copied().chain(FLAGS))?;
        let bytecode = workshop.read("program.vmfb")?;
        Ok(Self {
            device,
            footprint: module.footprint(bytecode.len()),
            bytecode,
            types: trial::machine_types(program, &module.types),
            params: program.param_types(),
            results: program.result_types(),
            failures: module.failures,
            status_width: module.status_width,
        })
    }

    pub fn footprint(&self) -> Footprint {
        self.footprint
    }

    /// The first run on a GPU tries the device.
    pub fn run(&self, args: &[Tensor]) -> Result<Vec<Tensor>> {
        trial::admit(self.device, &self.types)?;
        self.launch(args)
    }

    fn launch(&self, args: &[Tensor]) -> Result<Vec<Tensor>> {
        let fits = args.iter().map(Tensor::ty).eq(self.params.iter().cloned());
        ensure!(fits, InvalidArgument, "the program was compiled for other arguments");
        let (workshop, driver) = (Workshop::new()?, self.device.driver());
        workshop.write("program.vmfb", &self.bytecode)?;
        let mut flags = vec![
            format!("--device={driver}"),
            "--module=program.vmfb".into(),
            "--function=main".into(),
        ];
        for (at, arg) in args.iter().enumerate().filter(|(_, arg)| !arg.is_empty()) {
            workshop.write(&format!("in{at}.bin"), arg.bytes())?;
            let shape: String = arg.shape().iter().map(|size| format!("{size}x")).collect();
            let kind = if matches!(arg.dtype(), DType::F32 | DType::F64) { "f" } else { "i" };
            flags.push(format!("--input={shape}{kind}{}=@in{at}.bin", 8 * arg.dtype().bytes()));
        }
        let status = std::iter::repeat_n(Type::scalar(DType::I64), self.status_width);
        let types: Vec<_> = self.results.iter().cloned().chain(status).collect();
        let written = types.iter().enumerate().filter(|(_, ty)| ty.bytes() != Some(0));
        flags.extend(written.map(|(at, _)| format!("--output=@out{at}.bin")));
        workshop.run(Tool::IreeRun, flags).map_err(|error| self.explained(error))?;

        let read = |(at, ty): (usize, &Type)| {
            let bytes = if ty.bytes() == Some(0) {
                vec![]
            } else {
                workshop.read(&format!("out{at}.bin"))?
            };
            Tensor::from_bytes(ty.dtype, &ty.sizes().unwrap_or_default(), &bytes)
        };
        let mut results = types.iter().enumerate().map(read).collect::<Result<Vec<_>>>()?;
        let status = results.split_off(self.results.len());
        outcome(&self.failures, &Vec::from_iter(status.iter().map(|it| it.get(0).bits() as i64)))?;
        Ok(results)
    }

    /// Names the two causes of a failed run that a user can mend.
    fn explained(&self, error: Error) -> Error {
        match self.device.find() {
            Err(absent) => absent,
            Ok(()) if error.message().contains("RESOURCE_EXHAUSTED") => {
                error!(
                    Limit,
                    "the {} device has not enough memory: {}",
                    self.device,
                    error.message()
                )
            }
            Ok(()) => error,
        }
    }
}
