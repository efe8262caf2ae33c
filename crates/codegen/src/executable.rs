//! A program as machine code, and the host's side of running it.
//!
//! Generated code holds all the control flow. It calls back here to spread tiles over the
//! threads, to run a library routine and to fail. Each time, and between tiles, the host polls for
//! an interrupt. A call allocates nothing but its arena.

#![allow(unsafe_code)]

use std::any::Any;
use std::fmt;
use std::mem::transmute;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;
use tensure_ir::{Dim, Error, Program, Result, Sizes, Symbol, Type, ensure, error};
use tensure_lower::outline::Outline;
use tensure_lower::{Failure, Frame, Home, HostCall, Job, Kernel, Phase};
use tensure_runtime::{CacheLock, Routine, Tensor, interrupt, parallel_for, with_scratch};

use crate::constants::{Constants, Order};
use crate::{Code, Isa};

type StepsFunction = unsafe extern "C" fn(*const Frame, *mut u8, *mut Call, HostFunction) -> usize;
type TileFunction = unsafe extern "C" fn(*const Frame, *mut u8, usize) -> usize;
type HostFunction = unsafe extern "C" fn(*mut Call, usize) -> usize;

/// How many sizes of one run-time dimension keep their code.
const MOST_BOUND_SIZES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub isa: Isa,
    /// Whether a product that only one sum uses may skip its own rounding.
    pub contract_fma: bool,
    /// Whether to compute values again rather than keep any in a tensor-sized temporary.
    pub fuse: bool,
}

impl Options {
    fn lowering(&self) -> tensure_lower::Options {
        let &Self { isa, contract_fma, fuse } = self;
        tensure_lower::Options { target: isa.target(), contract_fma, fuse }
    }
}

/// A compiled program. Any number of threads may run it at once.
pub struct Executable {
    code: Code,
    tasks: Vec<Task>,
    call: Phase,
    constants: Constants,
    params: Vec<Type>,
    results: Vec<Type>,
    kernels: usize,
}

/// A [`Job`] that is ready to run.
enum Task {
    Tiles(Vec<Kernel>),
    Call { callee: Callee, operands: Vec<Home>, results: Vec<Home> },
    Fail { failure: Failure, witnesses: usize },
}

enum Callee {
    Routine(Routine),
    Bind(Bind),
}

/// A region that is compiled for each size that it meets, the most recent last.
struct Bind {
    symbol: Symbol,
    body: Program,
    options: Options,
    compiled: CacheLock<Vec<(i64, Arc<Executable>)>>,
}

/// One run of a phase, as the host sees it.
struct Call<'a> {
    executable: &'a Executable,
    frame: &'a Frame,
    scratch: *mut u8,
    /// A panic cannot unwind through generated code, so it waits here, as an error does.
    outcome: Result<Result<()>, Box<dyn Any + Send>>,
}

impl Executable {
    /// Compiles a program without symbols, and computes what depends on its constants alone.
    pub fn compile(program: &Program, options: &Options) -> Result<Self> {
        let isa = options.isa;
        ensure!(isa.runs_here(), Unsupported, "this processor lacks {}", isa.name());
        let (params, results) = (program.param_types(), program.result_types());
        ensure!(
            params.iter().all(|ty| ty.sizes().is_some()),
            Internal,
            "sizes must be known to compile"
        );
        let mut orders = vec![];
        let plan = tensure_lower::lower(program, options.lowering(), &mut |recipe, bytes| {
            orders.push(Order::new(isa, recipe, bytes));
            orders.last().is_some_and(Order::is_filled)
        })?;
        let constants = Constants::new(&plan, orders)?;
        let tasks =
            plan.jobs.into_iter().map(|job| Task::new(job, options)).collect::<Result<_>>()?;
        let code = Code::compile(&plan.functions, isa)?;
        let executable = Self {
            code,
            tasks,
            call: plan.call,
            constants,
            params,
            results,
            kernels: plan.kernels,
        };
        // SAFETY: the prologue touches no input or output, and no call can read the persistent memory yet.
        unsafe { executable.run_phase(&plan.prologue, &[], &[]) }?;
        executable.constants.publish();
        Ok(executable)
    }

    /// Describes the kernels that [`Executable::compile`] makes of the program.
    pub fn describe(program: &Program, options: &Options) -> Result<Outline> {
        tensure_lower::describe(program, options.lowering())
    }

    pub fn run(&self, args: &[Tensor]) -> Result<Vec<Tensor>> {
        let planned = args.iter().map(Tensor::ty).eq(self.params.iter().cloned());
        ensure!(planned, Internal, "the program was compiled for other arguments");
        // SAFETY: the arguments have the planned types, and the run fills the fresh results.
        unsafe {
            let fresh = |ty: &Type| {
                Tensor::uninit(
                    ty.dtype,
                    &ty.sizes().ok_or_else(|| error!(Internal, "{ty} has unknown sizes"))?,
                )
            };
            let results = self.results.iter().map(fresh).collect::<Result<Vec<_>>>()?;
            let inputs: Vec<_> = args.iter().map(Tensor::as_ptr).collect();
            self.run_raw(&inputs, &results.iter().map(Tensor::as_mut_ptr).collect::<Vec<_>>())?;
            Ok(results)
        }
    }

    /// # Safety
    /// There is one pointer for each parameter and result, to a dense, element-aligned buffer of
    /// its type. No result overlaps another buffer.
    pub unsafe fn run_raw(&self, inputs: &[*const u8], outputs: &[*mut u8]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.run_phase(&self.call, inputs, outputs) }
    }

    /// How many loops over data a call runs; those that share their tiles count as one.
    pub fn kernels(&self) -> usize {
        self.kernels
    }

    /// The memory that a call needs beside its arguments and results, on one thread.
    pub fn temporary_bytes(&self) -> usize {
        let tile_bytes = |task: &Task| match task {
            Task::Tiles(kernels) => kernels.iter().map(|kernel| kernel.scratch_bytes).max(),
            Task::Call { .. } | Task::Fail { .. } => None,
        };
        self.call.arena_bytes
            + self.call.scratch_bytes
            + self.tasks.iter().filter_map(tile_bytes).max().unwrap_or(0)
    }

    /// The memory that the code and its precomputed constants hold, but for those that an
    /// earlier program made.
    pub fn held_bytes(&self) -> usize {
        self.code.size() + self.constants.added_bytes()
    }

    pub fn disassemble(&self) -> String {
        self.code.disassemble()
    }

    /// # Safety
    /// As for [`Executable::run_raw`], for the buffers that the phase uses.
    unsafe fn run_phase(
        &self,
        phase: &Phase,
        inputs: &[*const u8],
        outputs: &[*mut u8],
    ) -> Result<()> {
        let (inputs, outputs) = (inputs.as_ptr(), outputs.as_ptr());
        let (literals, persistent) = (self.constants.table(), self.constants.persistent());
        with_scratch(phase.arena_bytes + phase.scratch_bytes, |arena| {
            let frame = Frame { inputs, outputs, literals, persistent, arena };
            let scratch = arena.wrapping_add(phase.arena_bytes);
            let mut call = Call { executable: self, frame: &frame, scratch, outcome: Ok(Ok(())) };
            for &function in &phase.functions {
                // SAFETY: this is the plan's convention for a phase, and the frame is as planned.
                let status = unsafe {
                    transmute::<*const u8, StepsFunction>(self.code.entry(function))(
                        &frame, scratch, &mut call, host,
                    )
                };
                if status != 0 {
                    break;
                }
            }
            call.outcome.unwrap_or_else(|panic| resume_unwind(panic))
        })?
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Executable({} kernels, {} bytes of code)", self.kernels, self.code.size())
    }
}

/// # Safety
/// `call` is what generated code was given, and `job` is one of its plan's.
unsafe extern "C" fn host(call: *mut Call, job: usize) -> usize {
    // SAFETY: the call outlives the generated code, which does not itself look into it.
    let call = unsafe { &mut *call };
    call.outcome = catch_unwind(AssertUnwindSafe(|| {
        // SAFETY: the plan asks for a job only when its operands are ready.
        unsafe { call.perform(&call.executable.tasks[job]) }.and_then(|()| interrupt::poll())
    }));
    usize::from(!matches!(call.outcome, Ok(Ok(()))))
}

/// A frame, shared by tiles that each write a part of their own.
struct SharedFrame<'a>(&'a Frame);

// SAFETY: tiling guarantees that no tile writes what another reads or writes.
unsafe impl Sync for SharedFrame<'_> {}

impl SharedFrame<'_> {
    fn get(&self) -> &Frame {
        self.0
    }
}

impl Call<'_> {
    /// # Safety
    /// The buffers that the task reads hold their values.
    unsafe fn perform(&self, task: &Task) -> Result<()> {
        match task {
            // SAFETY: the caller's promise.
            Task::Tiles(kernels) => unsafe { self.tiles(kernels) },
            // SAFETY: each home is a buffer of the planned type, and results overlap nothing.
            Task::Call { callee, operands, results } => unsafe {
                let operands: SmallVec<[_; 4]> =
                    operands.iter().map(|&home| self.pointer(home).cast_const()).collect();
                let results: SmallVec<[_; 4]> =
                    results.iter().map(|&home| self.pointer(home)).collect();
                match callee {
                    Callee::Routine(routine) => routine.run(&operands, &results),
                    Callee::Bind(bind) => bind
                        .compiled(operands[0].cast::<i64>().read_unaligned())?
                        .run_raw(&operands[1..], &results),
                }
            },
            Task::Fail { failure, witnesses } => {
                // SAFETY: the code wrote its witnesses at the start of the aligned scratch.
                let witnesses = (0..*witnesses)
                    .map(|position| unsafe { self.scratch.cast::<i64>().add(position).read() });
                Err(Error::of_check(failure.code, &failure.message, witnesses)
                    .at(failure.location.as_ref()))
            }
        }
    }

    /// # Safety
    /// As for [`Call::perform`].
    unsafe fn tiles(&self, kernels: &[Kernel]) -> Result<()> {
        let (frame, code, failure) =
            (SharedFrame(self.frame), &self.executable.code, OnceLock::new());
        parallel_for(kernels.iter().map(|kernel| kernel.tiles).sum(), &|mut tile| {
            if failure.get().is_some() {
                return;
            }
            for kernel in kernels {
                if let Some(later) = tile.checked_sub(kernel.tiles) {
                    tile = later;
                    continue;
                }
                // SAFETY: this is the plan's convention for a kernel, with the scratch that it asks for.
                let run = |scratch| unsafe {
                    transmute::<*const u8, TileFunction>(code.entry(kernel.function))(
                        frame.get(),
                        scratch,
                        tile,
                    )
                };
                if let Err(error) =
                    with_scratch(kernel.scratch_bytes, run).and_then(|_| interrupt::poll())
                {
                    failure.get_or_init(|| error);
                }
                return;
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }

    /// # Safety
    /// The home is one of the plan's.
    unsafe fn pointer(&self, home: Home) -> *mut u8 {
        let frame = self.frame;
        // SAFETY: the frame's tables and blocks cover every home of the plan.
        unsafe {
            match home {
                Home::Input(position) => frame.inputs.add(position).read().cast_mut(),
                Home::Output(position) => frame.outputs.add(position).read(),
                Home::Literal(position) => frame.literals.add(position).read().cast_mut(),
                Home::Persistent(offset) => frame.persistent.add(offset),
                Home::Arena(offset) => frame.arena.add(offset),
                Home::Unplaced | Home::Scratch(_) | Home::Registers => {
                    unreachable!("the host is given only whole buffers in memory")
                }
            }
        }
    }
}

impl Task {
    fn new(job: Job, options: &Options) -> Result<Self> {
        Ok(match job {
            Job::Tiles(kernels) => Task::Tiles(kernels),
            Job::Fail { failure, witnesses } => Task::Fail { failure, witnesses },
            Job::Call { call, operands, results } => {
                let callee = match call {
                    HostCall::Routine { op, types, places } => {
                        let types: Vec<_> = types.iter().collect();
                        Callee::Routine(Routine::partial(&op, &types, places)?)
                    }
                    HostCall::Bind { symbol, body } => Callee::Bind(Bind {
                        symbol,
                        body,
                        options: *options,
                        compiled: CacheLock::default(),
                    }),
                };
                Task::Call { callee, operands, results }
            }
        })
    }
}

impl Bind {
    fn compiled(&self, size: i64) -> Result<Arc<Executable>> {
        let (size, cache) = (size.max(1), || self.compiled.lock());
        let known = {
            let mut cache = cache();
            cache.iter().rposition(|entry| entry.0 == size).map(|position| {
                cache[position..].rotate_left(1);
                cache[cache.len() - 1].1.clone()
            })
        };
        if let Some(executable) = known {
            return Ok(executable);
        }
        let body = self.body.specialize(&Sizes::from([(self.symbol.clone(), Dim::from(size))]))?;
        let executable = Arc::new(Executable::compile(&body, &self.options)?);
        let mut cache = cache();
        if cache.len() >= MOST_BOUND_SIZES {
            cache.remove(0);
        }
        cache.push((size, executable.clone()));
        Ok(executable)
    }
}
