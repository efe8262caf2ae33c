//! The choice of what runs a concrete program.

use tensure_codegen::outline::Outline;
use tensure_codegen::{Executable, Isa};
use tensure_ir::{Lazy, Program, Result, error};
use tensure_mlir::{Footprint, Iree, Library};
use tensure_runtime::Tensor;

use crate::nans::Watched;
use crate::{Backend, Math, Options, Stats};

/// Read once, since compiled programs are cached without regard to it.
static ISA: Lazy<Result<Isa>> = Lazy::new(Isa::detect);

/// A program made ready for one back end.
#[derive(Debug)]
pub(crate) enum Engine {
    Interpreter(Program),
    Native(Box<Executable>),
    Mlir(Box<Library>),
    Iree(Program, Box<Iree>),
    /// Another engine, under `debug_nans`.
    Watched(Box<Watched>),
}

impl Engine {
    pub fn new(program: &Program, options: &Options) -> Result<Self> {
        Ok(match (options.backend, native(options)?) {
            (_, Some(options)) => Self::Native(Box::new(Executable::compile(program, &options)?)),
            (Backend::Native | Backend::Reference, None) => Self::Interpreter(program.clone()),
            (Backend::Mlir, None) => Self::Mlir(Box::new(Library::compile(program)?)),
            (Backend::Iree(device), None) => {
                Self::Iree(program.clone(), Box::new(Iree::compile(program, device)?))
            }
        })
    }

    /// The kernels that [`Engine::new`] makes, if it generates machine code itself.
    pub fn describe(program: &Program, options: &Options) -> Result<Option<Outline>> {
        native(options)?.map(|options| Executable::describe(program, &options)).transpose()
    }

    pub fn run(&self, args: &[Tensor]) -> Result<Vec<Tensor>> {
        match self {
            Self::Interpreter(program) => tensure_interp::run(program, args),
            Self::Native(code) => code.run(args),
            Self::Mlir(library) => library.run(args),
            Self::Iree(_, module) => module.run(args),
            Self::Watched(watched) => watched.run(args),
        }
    }

    /// # Safety
    /// As for [`Compiled::run_raw`](crate::Compiled::run_raw).
    #[allow(unsafe_code)]
    pub unsafe fn run_raw(&self, args: &[*const u8], results: &[*mut u8]) -> Result<()> {
        match self {
            // SAFETY: the caller's promise is the same.
            Self::Interpreter(program) | Self::Iree(program, _) => unsafe {
                self.run_copying(program, args, results)
            },
            // SAFETY: as above.
            Self::Mlir(library) => unsafe { library.run_raw(args, results) },
            // SAFETY: as above.
            Self::Watched(watched) => unsafe { self.run_copying(&watched.program, args, results) },
            // SAFETY: as above.
            Self::Native(code) => unsafe { code.run_raw(args, results) },
        }
    }

    /// Runs `program` by way of tensors.
    ///
    /// # Safety
    /// As for [`Compiled::run_raw`](crate::Compiled::run_raw).
    #[allow(unsafe_code)]
    unsafe fn run_copying(
        &self,
        program: &Program,
        args: &[*const u8],
        results: &[*mut u8],
    ) -> Result<()> {
        let borrow = |(ty, &start): (tensure_ir::Type, &*const u8)| {
            let shape = ty.sizes().expect("a compiled program is concrete");
            // SAFETY: the caller vouches for the argument, and no tensor outlives this call.
            unsafe { Tensor::foreign(ty.dtype, &shape, start, ()) }
        };
        let args: Vec<_> = program.param_types().into_iter().zip(args).map(borrow).collect();
        for (tensor, &target) in self.run(&args)?.iter().zip(results) {
            // SAFETY: the caller gave room for each result, apart from the arguments.
            unsafe { tensor.as_ptr().copy_to_nonoverlapping(target, tensor.byte_len()) };
        }
        Ok(())
    }

    pub fn stats(&self) -> Stats {
        match self {
            Self::Interpreter(program) => interpreter_stats(program),
            Self::Mlir(library) => outside_stats(library.footprint()),
            Self::Iree(_, module) => outside_stats(module.footprint()),
            Self::Watched(watched) => watched.compiled.stats(),
            Self::Native(code) => {
                Stats { kernels: code.kernels(), temporary_bytes: code.temporary_bytes() }
            }
        }
    }

    pub fn disassemble(&self) -> Result<String> {
        match self {
            Self::Interpreter(_) => Err(error!(
                Unsupported,
                "the interpreter runs this program: it has no machine code"
            )
            .with_help("use the native backend, on a CPU with AVX2 and FMA")),
            Self::Mlir(_) | Self::Iree(..) => {
                Err(error!(Unsupported, "an outside compiler makes this program's machine code")
                    .with_help("use the native backend, or print the program as MLIR"))
            }
            Self::Native(code) => Ok(code.disassemble()),
            Self::Watched(watched) => watched.compiled.disassemble(),
        }
    }

    /// The memory that the engine holds beyond its program.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Interpreter(_) => 0,
            Self::Native(code) => code.held_bytes(),
            Self::Mlir(library) => library.footprint().held_bytes,
            Self::Iree(_, module) => module.footprint().held_bytes,
            Self::Watched(watched) => watched.compiled.bytes,
        }
    }
}

/// How to generate code, if the back end is the native one.
fn native(options: &Options) -> Result<Option<tensure_codegen::Options>> {
    let isa = match options.backend {
        Backend::Native => Some(ISA.clone()?),
        Backend::Reference | Backend::Mlir | Backend::Iree(_) => None,
    };
    let (contract_fma, fuse) = (options.math != Math::Exact, options.fuse);
    Ok(isa.map(|isa| tensure_codegen::Options { isa, contract_fma, fuse }))
}

fn outside_stats(Footprint { kernels, temporary_bytes, .. }: Footprint) -> Stats {
    Stats { kernels, temporary_bytes }
}

/// The interpreter runs each op by itself and stores each value.
fn interpreter_stats(program: &Program) -> Stats {
    let ops = program.nodes().iter().filter(|node| !node.args.is_empty());
    let stored = ops.clone().flat_map(|node| node.results());
    let temporaries = stored.filter(|value| !program.results().contains(value));
    Stats {
        kernels: ops.count(),
        temporary_bytes: temporaries.filter_map(|value| program.ty(value).bytes()).sum(),
    }
}
