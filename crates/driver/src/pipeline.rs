//! From a concrete program to something that runs. Equal programs share what is compiled.

use std::sync::Arc;

use tensure_ir::op::Region;
use tensure_ir::{Builder, Code, Error, Location, Op, Program, Result, Sizes, Type, ensure, error};
use tensure_runtime::Tensor;

use crate::backend::Engine;
use crate::cache::{Cache, constants};
use crate::nans::Watched;
use crate::optimize::choose;
use crate::{Backend, Options};

/// Makes each first use that a library guards with a lock, or waits for the thread that is at it.
/// The child of a `fork` would wait for that thread for ever.
pub fn before_fork() {
    tensure_search::start_clock();
    tensure_codegen::build_tables();
}

/// Compiles a checked and transformed program whose sizes are all known.
pub fn compile(program: &Program, options: &Options) -> Result<Arc<Compiled>> {
    let program = erase_rules(program)?;
    if options.debug_nans {
        let engine = Engine::Watched(Box::new(Watched::new(&program, options)?));
        return Ok(Arc::new(Compiled::new(&program, engine)));
    }
    let key = (program.clone(), options.clone(), check_locations(&program));
    if let Some(compiled) = COMPILED.get(&key) {
        return Ok(compiled);
    }
    ensure_concrete(&program)?;
    let chosen = match options.backend {
        Backend::Reference => program.clone(),
        _ if options.fuse => program.without_proven_checks()?,
        Backend::Native | Backend::Mlir | Backend::Iree(_) => {
            choose(&program.without_proven_checks()?, &Sizes::new(), options)?.program
        }
    };
    let compiled = Arc::new(Compiled::new(&program, Engine::new(&chosen, options)?));
    let bytes = compiled.bytes + constants(&program).values().sum::<usize>();
    COMPILED.insert(key, compiled.clone(), bytes.max(BUDGET / MOST_PROGRAMS));
    Ok(compiled)
}

const BUDGET: usize = 256 << 20;
/// Each program takes a mapping, of which a process has only so many.
const MOST_PROGRAMS: usize = 1024;

/// Locations are no part of a program's identity, but compiled checks report theirs.
type Key = (Program, Options, Vec<Option<Location>>);

static COMPILED: Cache<Key, Arc<Compiled>> = Cache::new(BUDGET);

/// Calls `visit` on each node of the program and of its regions.
pub(crate) fn each_node<'p>(program: &'p Program, visit: &mut impl FnMut(&'p tensure_ir::Node)) {
    for node in program.nodes() {
        visit(node);
        if let Op::Region(region) = &node.op {
            region.programs().into_iter().for_each(|inner| each_node(inner, visit));
        }
    }
}

fn check_locations(program: &Program) -> Vec<Option<Location>> {
    let mut locations = vec![];
    if program.can_fail() {
        each_node(program, &mut |node| {
            locations.extend(matches!(node.op, Op::Check { .. }).then(|| node.location.clone()));
        });
    }
    locations
}

/// Inlines the functions that have custom derivatives. Their rules are of no more use, and would
/// keep equal programs apart and the user's closures alive.
pub(crate) fn erase_rules(program: &Program) -> Result<Program> {
    let mut found = false;
    each_node(program, &mut |node| found |= matches!(node.op, Op::Region(Region::Custom { .. })));
    if !found {
        return Ok(program.clone());
    }
    let mut builder = Builder::new();
    builder.inherit(program);
    let args = builder.params_of(program, Type::clone);
    let results = builder.rewrite(program, &args, |builder, node, args| {
        let Op::Region(region) = &node.op else { return builder.apply_all(node.op.clone(), args) };
        match region.map_programs(erase_rules)? {
            Region::Custom { body, .. } => builder.inline(&body, args),
            region => builder.apply_all(Op::Region(region), args),
        }
    })?;
    Ok(builder.finish(&results))
}

/// A symbol can only get this far by being kept from a trace that has ended.
fn ensure_concrete(program: &Program) -> Result<()> {
    program.symbols().first().map_or(Ok(()), |symbol| {
        Err(error!(LeakedTracer, "the symbolic size {symbol} is used outside its trace")
            .with_help("read sizes from the function's own arguments"))
    })
}

/// What one call costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stats {
    pub kernels: usize,
    /// The memory that a call needs besides its arguments and results.
    pub temporary_bytes: usize,
}

/// A program that is ready to run, on any number of threads at once.
#[derive(Debug)]
pub struct Compiled {
    engine: Engine,
    params: Vec<Type>,
    results: Vec<Type>,
    /// Roughly the memory that it holds, apart from the program's own constants.
    pub(crate) bytes: usize,
}

impl Compiled {
    fn new(program: &Program, engine: Engine) -> Self {
        /// A node with its type and its share of the tables, roughly.
        const NODE_BYTES: usize = 256;
        let bytes = engine.bytes() + NODE_BYTES * program.total_nodes();
        Self { engine, params: program.param_types(), results: program.result_types(), bytes }
    }

    pub fn param_types(&self) -> &[Type] {
        &self.params
    }

    pub fn result_types(&self) -> &[Type] {
        &self.results
    }

    /// A result may share its memory with an argument or with another result.
    pub fn run(&self, args: &[Tensor]) -> Result<Vec<Tensor>> {
        let (given, needed) = (args.len(), self.params.len());
        ensure!(given == needed, InvalidArgument, "the program takes {needed} arrays, not {given}");
        for (position, (arg, ty)) in args.iter().zip(&self.params).enumerate() {
            let fits = arg
                .shape()
                .iter()
                .map(|&size| Some(size))
                .eq(ty.shape.iter().map(|d| d.as_usize()));
            if !fits || arg.dtype() != ty.dtype {
                let code = if fits { Code::DType } else { Code::ShapeMismatch };
                let message = format!("argument {position} is {}, but must be {ty}", arg.ty());
                return Err(Error::new(code, message));
            }
        }
        self.engine.run(args)
    }

    /// Runs without checking the arguments or allocating the results.
    ///
    /// # Safety
    /// There is a pointer for each parameter and each result, to a dense row-major array of its
    /// type that is aligned to its element. A result overlaps no other array, and nothing else
    /// writes to any of them during the call.
    #[allow(unsafe_code)]
    #[inline]
    pub unsafe fn run_raw(&self, args: &[*const u8], results: &[*mut u8]) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.engine.run_raw(args, results) }
    }

    pub fn stats(&self) -> Stats {
        self.engine.stats()
    }

    /// The machine code, as text.
    pub fn disassemble(&self) -> Result<String> {
        self.engine.disassemble()
    }
}
