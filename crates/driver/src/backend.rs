//! The choice of what runs a concrete program.

use tensure_codegen::outline::Outline;
use tensure_codegen::{Executable, Isa};
use tensure_ir::{Lazy, Program, Result, error};
use tensure_runtime::Tensor;

use crate::nans::Watched;
use crate::{Backend, Math, Options, Stats};

/// Read once, since compiled programs are cached without regard to it.
static ISA: Lazy<Result<Option<Isa>>> = Lazy::new(Isa::detect);

/// A program made ready for one back end.
#[derive(Debug)]
pub(crate) enum Engine {
    Interpreter(Program),
    Native(Box<Executable>),
    /// Another engine, under `debug_nans`.
    Watched(Box<Watched>),
}

impl Engine {
    pub fn new(program: &Program, options: &Options) -> Result<Self> {
        Ok(match native(options)? {
            Some(options) => Self::Native(Box::new(Executable::compile(program, &options)?)),
            None => Self::Interpreter(program.clone()),
        })
    }

    /// The kernels that [`Engine::new`] makes, unless it chooses the interpreter.
    pub fn describe(program: &Program, options: &Options) -> Result<Option<Outline>> {
        native(options)?.map(|options| Executable::describe(program, &options)).transpose()
    }

    pub fn run(&self, args: &[Tensor]) -> Result<Vec<Tensor>> {
        match self {
            Self::Interpreter(program) => tensure_interp::run(program, args),
            Self::Native(code) => code.run(args),
            Self::Watched(watched) => watched.run(args),
        }
    }

    /// # Safety
    /// As for [`Compiled::run_raw`](crate::Compiled::run_raw).
    #[allow(unsafe_code)]
    pub unsafe fn run_raw(&self, args: &[*const u8], results: &[*mut u8]) -> Result<()> {
        match self {
            // SAFETY: the caller's promise is the same.
            Self::Interpreter(program) => unsafe { self.run_copying(program, args, results) },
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
            Self::Native(code) => Ok(code.disassemble()),
            Self::Watched(watched) => watched.compiled.disassemble(),
        }
    }

    /// The memory that the engine holds beyond its program.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Interpreter(_) => 0,
            Self::Native(code) => code.held_bytes(),
            Self::Watched(watched) => watched.compiled.bytes,
        }
    }
}

/// How to generate code, if at all: a processor that has no code generator runs the interpreter.
fn native(options: &Options) -> Result<Option<tensure_codegen::Options>> {
    let isa = match options.backend {
        Backend::Native => ISA.clone()?,
        Backend::Reference => None,
    };
    let (contract_fma, fuse) = (options.math != Math::Exact, options.fuse);
    Ok(isa.map(|isa| tensure_codegen::Options { isa, contract_fma, fuse }))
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
