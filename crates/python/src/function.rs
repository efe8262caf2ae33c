//! A traced function with the structure of its result, and the shortest way to run it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use pyo3::prelude::*;
use smallvec::SmallVec;
use tensure_driver::{Backend, Compiled, Input, Laws, Staged, Tolerance, is_tracing};
use tensure_ir::{DType, Op, Program};
use tensure_runtime::Tensor;

use crate::failure::Fallible;
use crate::leaf::{self, Hold, Leaf};
use crate::memory::Ndarray;
use crate::node::{call_back, returned};
use crate::source;
use crate::tree::{Objects, Structure};

/// A program that computes fewer elements than this ends sooner than another thread could start.
const BRIEF: usize = 1 << 14;

/// How a function is compiled.
#[pyclass(frozen, module = "tensure._native")]
pub struct Options(pub tensure_driver::Options);

#[pymethods]
impl Options {
    #[new]
    fn new(
        py: Python<'_>,
        math: &str,
        place: (String, String),
        fuse: bool,
        tolerance: Option<f64>,
        laws: Vec<PathBuf>,
        flags: (bool, bool),
    ) -> Fallible<Self> {
        let (measure, debug_nans) = flags;
        let (backend, device) = place;
        let (math, backend) = (math.parse()?, backend.parse::<Backend>()?.on(device.parse()?)?);
        if matches!(backend, Backend::Iree(_)) {
            offer_packages(py)?;
        }
        let tolerance = tolerance.map(Tolerance::new).transpose()?;
        let laws = py.detach(|| Laws::default().with_files(laws))?;
        Ok(Self(tensure_driver::Options {
            math,
            backend,
            fuse,
            tolerance,
            laws,
            measure,
            debug_nans,
        }))
    }
}

/// Lets IREE be found among the installed packages, whose scripts need not be on the path.
pub fn offer_packages(py: Python<'_>) -> PyResult<()> {
    let folders = py.import("sys")?.getattr("path")?.try_iter()?.flatten();
    tensure_driver::add_python_folders(folders.filter_map(|it| it.extract().ok()).collect());
    Ok(())
}

#[pyclass(frozen, module = "tensure._native")]
pub struct Function {
    pub staged: Staged,
    pub inputs: Vec<Input>,
    results: Py<Structure>,
    runnable: OnceLock<Runnable>,
}

struct Runnable {
    compiled: Arc<Compiled>,
    results: Vec<(DType, Vec<usize>)>,
    is_brief: bool,
}

fn is_brief(program: &Program) -> bool {
    let nodes = program.nodes().iter();
    let values = nodes.clone().flat_map(|node| node.results());
    let volumes = values.map(|value| program.ty(value).volume().as_usize().unwrap_or(BRIEF));
    volumes.fold(0, usize::saturating_add) < BRIEF
        && nodes.into_iter().all(|node| !matches!(node.op, Op::Region(_)))
}

/// Where compiled code finds an argument.
enum Address {
    Borrowed(*const u8),
    /// Little-endian, so a narrower value comes first.
    Number(u64),
    Copied(Tensor),
}

#[pymethods]
impl Function {
    /// Traces `flat` for arguments like `leaves`. Once called, it knows the structure of its
    /// `results`.
    #[new]
    fn new(
        flat: &Bound<'_, PyAny>,
        leaves: Vec<Bound<'_, PyAny>>,
        options: &Options,
    ) -> Fallible<Self> {
        let input = |(position, leaf)| {
            let leaf = Leaf::read(leaf)?;
            Ok(Input::new(format!("x{position}"), leaf.ty(), leaf.is_weak()))
        };
        let inputs = leaves.iter().enumerate().map(input).collect::<Fallible<Vec<_>>>()?;
        source::locate(flat.py());
        let trace = |args: &[_]| call_back(flat.as_unbound(), &[args], returned);
        let staged = tensure_driver::stage(&inputs, &options.0, trace)?;
        let results = flat.getattr("results")?.cast::<Structure>()?.clone().unbind();
        Ok(Self { staged, inputs, results, runnable: OnceLock::new() })
    }

    /// The number of kernels and the bytes of temporaries.
    fn stats(&self, py: Python<'_>) -> Fallible<(usize, usize)> {
        let stats = self.runnable(py)?.compiled.stats();
        Ok((stats.kernels, stats.temporary_bytes))
    }
}

impl Function {
    fn runnable(&self, py: Python<'_>) -> Fallible<&Runnable> {
        if let Some(runnable) = self.runnable.get() {
            return Ok(runnable);
        }
        source::locate(py);
        let compiled = py.detach(|| self.staged.compile().cloned())?;
        let types = compiled.result_types().iter();
        let results = types.map(|ty| (ty.dtype, ty.sizes().expect("compiled types are concrete")));
        let (results, is_brief) = (results.collect(), is_brief(self.staged.program()));
        Ok(self.runnable.get_or_init(|| Runnable { compiled, results, is_brief }))
    }

    /// Whether it was traced for these arguments.
    pub fn takes(&self, leaves: &[Leaf]) -> bool {
        let fits = |(input, leaf): (&Input, &Leaf)| {
            let has_type = match leaf {
                Leaf::Ndarray(array) => {
                    let sizes = input.ty.shape.iter().map(|dim| dim.as_usize());
                    input.ty.dtype == array.dtype
                        && sizes.eq(array.shape().iter().map(|&n| Some(n)))
                }
                _ => input.ty == leaf.ty(),
            };
            has_type && input.weak == leaf.is_weak()
        };
        self.inputs.len() == leaves.len() && self.inputs.iter().zip(leaves).all(fits)
    }

    /// Calls the function on arguments that it [takes](Self::takes).
    pub fn call<'py>(&self, py: Python<'py>, leaves: &[Leaf<'py>]) -> Fallible<Bound<'py, PyAny>> {
        let is_data = |leaf: &Leaf| matches!(leaf, Leaf::Ndarray(_) | Leaf::Number(_));
        let results = if leaves.iter().all(is_data) && self.staged.is_closed() && !is_tracing() {
            self.run(py, leaves)?
        } else {
            let args = leaves.iter().map(|leaf| leaf.array(Hold::Snapshot));
            let args = args.collect::<Fallible<Vec<_>>>()?;
            source::locate(py);
            let call = || self.staged.call(&args);
            leaf::export(py, if is_tracing() { call() } else { py.detach(call) }?)?.into()
        };
        Ok(self.results.get().0.fill(py, results)?)
    }

    /// Runs on the arguments' own memory, straight into that of the results.
    fn run<'py>(&self, py: Python<'py>, leaves: &[Leaf<'py>]) -> Fallible<Objects<'py>> {
        struct Pointers(SmallVec<[*const u8; 8]>, SmallVec<[*mut u8; 8]>);
        // SAFETY: they stay on this thread; `detach` only asks for `Send` to keep Python objects out.
        unsafe impl Sync for Pointers {}

        let runnable = self.runnable(py)?;
        let mut addresses = SmallVec::<[Address; 8]>::new();
        for leaf in leaves {
            addresses.push(match leaf {
                Leaf::Ndarray(array) if array.is_dense() => Address::Borrowed(array.data()),
                Leaf::Ndarray(array) => Address::Copied(array.copy()?),
                Leaf::Number(number) => Address::Number(number.bits()),
                Leaf::Node(_) | Leaf::Size(_) => unreachable!("only data is run on"),
            });
        }
        let args = addresses.iter().map(|address| match address {
            Address::Borrowed(start) => *start,
            Address::Number(bits) => std::ptr::from_ref(bits).cast(),
            Address::Copied(tensor) => tensor.as_ptr(),
        });
        let (mut pointers, mut results) =
            (Pointers(args.collect(), SmallVec::new()), Objects::new());
        for (dtype, shape) in &runnable.results {
            // SAFETY: the program fills it, or fails and it is dropped unread.
            let result = unsafe { Ndarray::uninit(py, *dtype, shape) }?;
            pointers.1.push(result.data());
            results.push(result.into_any());
        }
        let pointers = &pointers;
        // SAFETY: the arguments are dense and of the traced types, the results are fresh, and all
        // are held until the call ends.
        let run = move || unsafe { runnable.compiled.run_raw(&pointers.0, &pointers.1) };
        if runnable.is_brief { run() } else { py.detach(run) }?;
        Ok(results)
    }
}
