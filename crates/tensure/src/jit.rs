//! `jit` and `fuse`: trace once for each signature, and keep what was traced.

use std::path::Path;
use std::sync::Arc;

use tensure_driver::{self as driver, Cache, Input, Staged};
use tensure_ir as ir;

use crate::function::call_flat;
use crate::tree::flat::{Flat, Template};
use crate::{Callable, Function, Tree};

/// Which equalities of arithmetic the compiler may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Math {
    /// Each elementwise op rounds as written: no product is contracted into an FMA.
    Exact,
    /// Sums and products along axes may be regrouped. The default.
    Reorder,
    /// Anything that is true over the reals.
    Real,
}

/// What runs a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// Generated machine code. The default.
    Native,
    /// The interpreter, on the program as written.
    Reference,
    /// A shared library, made by the MLIR and LLVM tools.
    Mlir,
    /// IREE, on the chosen [`Device`].
    Iree,
}

/// Where [`Backend::Iree`] runs a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// This processor. The default, and the only device of the other back ends.
    Cpu,
    /// The first Vulkan device.
    Vulkan,
    /// The first NVIDIA GPU.
    Cuda,
}

/// How to compile: `Options::new().math(Math::Exact)`. A choice that fails, such as a law file that
/// cannot be read, is reported where the options are used.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Options(ir::Result<driver::Options>);

impl Default for Options {
    fn default() -> Self {
        Self(Ok(driver::Options::default()))
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the arithmetic.
    pub fn math(self, math: Math) -> Self {
        let math = match math {
            Math::Exact => driver::Math::Exact,
            Math::Reorder => driver::Math::Reorder,
            Math::Real => driver::Math::Real,
        };
        Self(self.0.map(|options| driver::Options { math, ..options }))
    }

    /// Chooses the back end, on the CPU.
    pub fn backend(self, backend: Backend) -> Self {
        let backend = match backend {
            Backend::Native => driver::Backend::Native,
            Backend::Reference => driver::Backend::Reference,
            Backend::Mlir => driver::Backend::Mlir,
            Backend::Iree => driver::Backend::Iree(driver::Device::Cpu),
        };
        Self(self.0.map(|options| driver::Options { backend, ..options }))
    }

    /// Moves the back end that is chosen so far to `device`.
    pub fn device(self, device: Device) -> Self {
        let device = match device {
            Device::Cpu => driver::Device::Cpu,
            Device::Vulkan => driver::Device::Vulkan,
            Device::Cuda => driver::Device::Cuda,
        };
        Self(self.0.and_then(|options| {
            Ok(driver::Options { backend: options.backend.on(device)?, ..options })
        }))
    }

    /// Lets the optimizer replace a constant by an approximation, such as low-rank factors, with
    /// at most this relative Frobenius error.
    pub fn tolerance(self, error: f64) -> Self {
        Self(self.0.and_then(|options| {
            Ok(driver::Options { tolerance: Some(driver::Tolerance::new(error)?), ..options })
        }))
    }

    /// Adds the laws in these files, which are read and tried now. A false law is refused with its
    /// counterexample.
    pub fn laws(self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        Self(self.0.and_then(|options| {
            Ok(driver::Options { laws: options.laws.with_files(paths)?, ..options })
        }))
    }

    /// Whether to time the best few equal programs on made-up arguments, and keep the fastest.
    /// Otherwise an estimate chooses, and always alike.
    pub fn measure(self, measure: bool) -> Self {
        Self(self.0.map(|options| driver::Options { measure, ..options }))
    }

    /// Whether a call whose results hold a NaN fails with [`NotFinite`](crate::Code::NotFinite),
    /// which names the line, the pass and the loop iteration that made it.
    pub fn debug_nans(self, debug_nans: bool) -> Self {
        Self(self.0.map(|options| driver::Options { debug_nans, ..options }))
    }

    pub(crate) fn chosen(&self) -> ir::Result<&driver::Options> {
        self.0.as_ref().map_err(Clone::clone)
    }
}

/// Traces and compiles `f` once for each structure, dtypes and shapes of its argument. Tensors that
/// it closes over are copied in as constants then. The traces used least recently are dropped.
pub fn jit<'f, A: Tree + 'f, F: Callable<A> + 'f>(f: F) -> Function<'f, A, F::Output> {
    jit_with(f, Options::new())
}

/// [`jit`](fn@jit) with a promise: `f` becomes staged reductions and one loop, with no tensor
/// temporary, or else the call fails with `NOT_FUSIBLE`.
///
/// ```
/// # use tensure::{Code, Tensor, fuse};
/// let standardize = fuse(|x: Tensor| (&x - x.mean(..)) / x.std(.., 0));
/// assert_eq!(standardize.call([1.0, 3.0].into())?.to_vec::<f64>()?, [-1.0, 1.0]);
///
/// let chain = fuse(|x: Tensor| x.matmul(&x).tanh().matmul(&x));
/// assert_eq!(chain.call([[1.0, 2.0], [3.0, 4.0]].into()).unwrap_err().code(), Code::NotFusible);
/// # Ok::<(), tensure::Error>(())
/// ```
pub fn fuse<'f, A: Tree + 'f, F: Callable<A> + 'f>(f: F) -> Function<'f, A, F::Output> {
    jit_with(f, Options(Ok(driver::Options { fuse: true, ..Default::default() })))
}

/// [`jit`](fn@jit) with options.
pub fn jit_with<'f, A: Tree + 'f, F: Callable<A> + 'f>(
    f: F,
    options: Options,
) -> Function<'f, A, F::Output> {
    let kept = Cache::<_, Arc<(Staged, Template<F::Output>)>>::new(driver::VERSIONS_BUDGET);
    Function::new(move |args: A| {
        let flat = Flat::of(&args);
        let arrays = flat.arrays()?;
        let types: Vec<_> = arrays.iter().map(|array| (array.ty(), array.is_weak())).collect();
        let signature = (flat.nodes, flat.keys, types);
        let traced = match kept.get(&signature) {
            Some(traced) => traced,
            None => {
                let mut result = Template::new();
                let staged = driver::stage(&Input::like(&arrays), options.chosen()?, |arrays| {
                    call_flat(&f, (&args, arrays), &mut result)
                })?;
                let traced = Arc::new((staged, result));
                if traced.0.is_closed() {
                    let charge = traced.0.charge(kept.latest().as_ref().map(|latest| &latest.0));
                    kept.insert(signature, traced.clone(), charge);
                }
                traced
            }
        };
        Ok(traced.1.refill(&traced.0.call(&arrays)?))
    })
}
