//! From MLIR to a shared library, through `mlir-opt`, `mlir-translate`, `opt`, `llc` and `cc`.
//!
//! The library is the same whether it is shipped or loaded here; only the C function in front of
//! it differs.

mod header;

use std::cell::Cell;

use once_cell::race::OnceBox;
use tensure_ir::{Error, Program, Result, Symbol, ensure, error};
use tensure_runtime::{Tensor, interrupt};

use self::header::{Interface, OUT_OF_MEMORY};
use crate::Footprint;
use crate::print::{Failure, Module, Target, identifier, list, outcome, print, size_parameters};
use crate::tools::{Tool, Workshop};

/// Nothing is canonicalized before the buffers are chosen, since that would undo the printer's
/// plan for what is updated in place. `math` goes to the C library, because LLVM's own `expm1` and
/// `log1p` are the naive formulas.
const PASSES: [&str; 18] = [
    "--one-shot-bufferize=allow-return-allocs-from-loops",
    "--canonicalize",
    "--buffer-loop-hoisting",
    "--buffer-deallocation-pipeline",
    "--convert-bufferization-to-memref",
    "--convert-linalg-to-loops",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-math-to-libm",
    "--convert-scf-to-cf",
    "--convert-arith-to-llvm",
    "--finalize-memref-to-llvm=use-aligned-alloc use-generic-functions",
    "--convert-func-to-llvm",
    "--convert-cf-to-llvm",
    "--reconcile-unrealized-casts",
    "program.mlir",
    "-o",
    "lowered.mlir",
];

const ALLOCATOR: &str = "ptr @_mlir_memref_to_llvm_aligned_alloc";

/// The processor to compile for: this one, unless `TENSURE_ISA` asks for less.
fn processor() -> Option<&'static str> {
    match std::env::var("TENSURE_ISA").as_deref() {
        Ok("portable") => None,
        Ok("avx2") if cfg!(target_arch = "x86_64") => Some("-mcpu=x86-64-v3"),
        _ => Some("-mcpu=native"),
    }
}

/// Without it `opt` knows of no vectors.
fn triple(workshop: &Workshop) -> Result<&'static str> {
    static TRIPLE: OnceBox<String> = OnceBox::new();
    let triple = TRIPLE.get_or_try_init(|| {
        let version = workshop.run(Tool::Llc, ["--version"])?;
        let found = version.lines().find_map(|line| line.trim().strip_prefix("Default target: "));
        let found =
            found.ok_or_else(|| error!(Unsupported, "llc does not name its default target"))?;
        Ok(Box::new(format!("-mtriple={found}")))
    });
    triple.map(String::as_str)
}

/// Leaves `library.so` in the workshop. `front` is the C that exports a function.
fn link(
    workshop: &Workshop,
    (module, program): (&Module, &Program),
    sizes: usize,
    front: &str,
) -> Result<()> {
    [Tool::MlirOpt, Tool::MlirTranslate, Tool::Opt, Tool::Llc, Tool::Cc]
        .into_iter()
        .try_for_each(|tool| tool.find().map(drop))?;
    workshop.write("program.mlir", &module.text)?;
    workshop.run(Tool::MlirOpt, PASSES)?;
    let code = workshop.run(Tool::MlirTranslate, ["--mlir-to-llvmir", "lowered.mlir"])?;
    // Fresh memory aliases nothing, which lets LLVM vectorize and keep sums in registers.
    let (plain, fresh) =
        (format!("declare {ALLOCATOR}"), format!("declare noalias align 64 {ALLOCATOR}"));
    workshop.write("program.ll", code.replace(&plain, &fresh))?;
    let machine = || [Some(triple(workshop)), processor().map(Ok)].into_iter().flatten();
    let machine = machine().collect::<Result<Vec<_>>>()?;
    let passes = ["-passes=internalize,default<O3>", "-internalize-public-api-list=tensure_entry"];
    workshop
        .run(Tool::Opt, [&machine, &passes[..], &["program.ll", "-o", "program.bc"]].concat())?;
    let output = ["-filetype=obj", "-relocation-model=pic", "program.bc", "-o", "program.o"];
    workshop.run(Tool::Llc, [&machine, &output[..]].concat())?;

    let pointers = program.params().len() + program.results().len() + 1 + module.constants.len();
    let types = list((0..sizes).map(|_| "int64_t").chain((0..pointers).map(|_| "void *")));
    let sizes = (0..sizes).map(|at| format!("sizes[{at}]"));
    let args = list(sizes.chain((0..pointers).map(|at| format!("pointers[{at}]"))));
    let source = format!(
        "{}\nHIDDEN void tensure_entry({types});\n\n\
         static void enter(const int64_t *sizes, void *const *pointers) {{\n    \
         tensure_entry({args});\n}}\n\n{front}",
        include_str!("shim.c")
    );
    workshop.write("library.c", source)?;
    let flags = ["-O1", "-shared", "-fPIC", "library.c", "program.o", "-lm", "-o", "library.so"];
    let is_complete = cfg!(target_os = "linux").then_some("-Wl,--no-undefined");
    workshop.run(Tool::Cc, flags.into_iter().chain(is_complete)).map(drop)
}

/// A library that stands alone.
pub struct Built {
    pub library: Vec<u8>,
    pub header: String,
}

/// Compiles `program`, for all its sizes, to the C function `NAME_call`.
pub fn build(program: &Program, name: &str) -> Result<Built> {
    let (module, sizes) =
        (print(program, Target::Library { polls: false })?, size_parameters(program)?);
    let interface =
        Interface { name: &format!("{}_call", identifier(name)), program, sizes: &sizes };
    let (workshop, header) = (Workshop::new()?, interface.header());
    workshop.write("library.h", &header)?;
    for (at, constant) in module.constants.iter().enumerate() {
        workshop.write(&format!("constant{at}"), constant.bytes())?;
    }
    link(&workshop, (&module, program), sizes.len(), &interface.source(&module))?;
    Ok(Built { library: workshop.read("library.so")?, header })
}

/// Gives an `enum outcome` of `shim.c`.
type Entry = unsafe extern "C" fn(*const i64, *const *const u8, extern "C" fn() -> i32) -> i32;

const FRONT: &str = "\
EXPORTED int tensure_run(const int64_t *sizes, void *const *pointers, int (*should_stop)(void)) {
    return guarded(sizes, pointers, should_stop);
}
";

thread_local! {
    /// Why the host has stopped this thread's call.
    static INTERRUPTION: Cell<Option<Error>> = const { Cell::new(None) };
}

extern "C" fn should_stop() -> i32 {
    interrupt::poll().map_err(|error| INTERRUPTION.set(Some(error))).is_err().into()
}

/// A program that is compiled and loaded into this process. Any number of threads may run it.
#[derive(Debug)]
pub struct Library {
    program: Program,
    sizes: Vec<Symbol>,
    entry: Entry,
    constants: Vec<Tensor>,
    failures: Vec<Failure>,
    status_width: usize,
    footprint: Footprint,
    /// Keeps `entry` mapped.
    _library: libloading::Library,
}

#[allow(unsafe_code)]
impl Library {
    pub fn compile(program: &Program) -> Result<Self> {
        let (module, sizes) =
            (print(program, Target::Library { polls: true })?, size_parameters(program)?);
        let workshop = Workshop::new()?;
        link(&workshop, (&module, program), sizes.len(), FRONT)?;
        let unloadable = |cause: libloading::Error| {
            let cause =
                std::error::Error::source(&cause).map_or(cause.to_string(), ToString::to_string);
            error!(Unsupported, "cannot load the compiled library: {cause}")
                .with_help("set TMPDIR to a folder from which programs may run")
        };
        // SAFETY: the library was just built from `shim.c` and `FRONT`. It has no initializers, and
        // its function has the type `Entry`.
        let (entry, library) = unsafe {
            let library =
                libloading::Library::new(workshop.path("library.so")).map_err(unloadable)?;
            (*library.get::<Entry>("tensure_run").map_err(unloadable)?, library)
        };
        Ok(Self {
            program: program.clone(),
            sizes,
            entry,
            constants: module.constants.iter().map(Tensor::from_literal).collect::<Result<_>>()?,
            footprint: module.footprint(workshop.read("library.so")?.len()),
            failures: module.failures,
            status_width: module.status_width,
            _library: library,
        })
    }

    pub fn footprint(&self) -> Footprint {
        self.footprint
    }

    /// Runs on arguments of any sizes that the program admits, into tensors from the heap.
    pub fn run(&self, args: &[Tensor]) -> Result<Vec<Tensor>> {
        let sizes = self.program.sizes_for(&args.iter().map(Tensor::shape).collect::<Vec<_>>())?;
        for (arg, ty) in args.iter().zip(self.program.param_types()) {
            ensure!(
                arg.dtype() == ty.dtype,
                DType,
                "an argument is {}, but must be {ty}",
                arg.ty()
            );
        }
        let fresh = |ty: &tensure_ir::Type| {
            // A size below zero breaks an obligation, which the library reports before it writes.
            let shape = ty.substitute(&sizes).sizes().unwrap_or_default();
            // SAFETY: a run that succeeds writes every element, and otherwise none is read.
            unsafe { Tensor::uninit(ty.dtype, &shape) }
        };
        let results = self.program.result_types().iter().map(fresh).collect::<Result<Vec<_>>>()?;
        let values = self.sizes.iter().map(|symbol| sizes[symbol].as_constant().unwrap_or(0));
        let pointers = args.iter().chain(&results).map(Tensor::as_ptr);
        // SAFETY: each tensor is dense, and has its type at these sizes.
        unsafe { self.call(&values.collect::<Vec<_>>(), pointers) }.map(|()| results)
    }

    /// # Safety
    /// The program is concrete. There is a pointer for each parameter and each result, to a dense,
    /// aligned array of its type, and a result overlaps no other array.
    pub unsafe fn run_raw(&self, args: &[*const u8], results: &[*mut u8]) -> Result<()> {
        let results = results.iter().map(|result| result.cast_const());
        // SAFETY: the caller's promise is the same.
        unsafe { self.call(&[], args.iter().copied().chain(results)) }
    }

    unsafe fn call(&self, sizes: &[i64], arrays: impl Iterator<Item = *const u8>) -> Result<()> {
        let mut status = vec![0_i64; self.status_width];
        let rest = [status.as_mut_ptr().cast_const().cast()].into_iter();
        let pointers: Vec<_> =
            arrays.chain(rest).chain(self.constants.iter().map(Tensor::as_ptr)).collect();
        // SAFETY: the caller vouches for the sizes and the arrays, and the rest are as printed.
        if unsafe { (self.entry)(sizes.as_ptr(), pointers.as_ptr(), should_stop) } != 0 {
            return Err(INTERRUPTION.take().unwrap_or_else(|| error!(Limit, "{OUT_OF_MEMORY}")));
        }
        outcome(&self.failures, &status)
    }
}
