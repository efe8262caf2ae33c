//! The ops that are calls to library code on every back end: argsort, factorizations and the
//! Hartley transform. The shape alone fixes each one's arithmetic, so the thread count never
//! changes a bit of the result.

mod argsort;
mod factor;
mod hartley;
mod matrix;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use tensure_ir::{DType, Op, Result, Type, ensure, error};

use crate::{Tensor, parallel_for, with_scratch};

/// An op planned for operands of fixed types. Clones share the plan.
#[derive(Clone)]
pub struct Routine {
    kernel: Arc<dyn Kernel>,
    name: &'static str,
    operands: Vec<Type>,
    results: Vec<(DType, Vec<usize>)>,
}

trait Kernel: Send + Sync {
    /// # Safety
    /// As for [`Routine::run`].
    unsafe fn run(&self, operands: &[*const u8], results: &[*mut u8]) -> Result<()>;
}

impl Routine {
    /// Plans an `Argsort`, `Factor` or `Hartley` op for operands of concrete types.
    pub fn new(op: &Op, operands: &[&Type]) -> Result<Self> {
        Self::partial(op, operands, None)
    }

    /// As [`Routine::new`], but a sort fills only the given `places` of each row.
    pub fn partial(op: &Op, operands: &[&Type], places: Option<Range<usize>>) -> Result<Self> {
        let operands: Vec<Type> = operands.iter().map(|&ty| ty.clone()).collect();
        let concrete = |ty: &Type| {
            let sizes = ty.sizes().ok_or_else(|| error!(Internal, "{ty} has unknown sizes"))?;
            Ok((ty.dtype, sizes))
        };
        // The kernels trust their shapes, so the op's own typing rule vouches for them first.
        let mut builder = tensure_ir::Builder::new();
        let args = builder.params(operands.iter().cloned());
        let results = builder.apply_all(op.clone(), &args)?;
        let results = results.iter().map(|&value| concrete(builder.ty(value)));
        let results = results.collect::<Result<Vec<_>>>()?;
        let shapes = operands.iter().map(concrete).collect::<Result<Vec<_>>>()?;
        let kernel: Arc<dyn Kernel> = match (op, &shapes[..]) {
            (Op::Argsort, [(dtype, shape)]) => {
                Arc::new(argsort::Argsort::new(*dtype, shape, places))
            }
            (Op::Factor(factor), [(dtype, a), rest @ ..]) => {
                factor::plan(*factor, *dtype, a, rest.first().map(|b| &b.1[..]))
            }
            (Op::Hartley { axes }, [(dtype, shape)]) => hartley::plan(*dtype, shape, axes)?,
            _ => return Err(error!(Internal, "{} is not a library routine", op.name())),
        };
        Ok(Self { kernel, name: op.name(), operands, results })
    }

    /// Runs on raw buffers, through the thread pool. It fails only if memory is exhausted.
    ///
    /// # Safety
    /// Each pointer is to a dense, element-aligned buffer of the planned type. A result overlaps
    /// no other buffer, except that the result of a Hartley transform may be exactly its operand.
    pub unsafe fn run(&self, operands: &[*const u8], results: &[*mut u8]) -> Result<()> {
        if self.results.iter().all(|(_, shape)| shape.contains(&0)) {
            return Ok(());
        }
        // SAFETY: the caller's promise is the kernel's.
        unsafe { self.kernel.run(operands, results) }
    }

    /// Runs into fresh tensors.
    pub fn apply(&self, operands: &[Tensor]) -> Result<Vec<Tensor>> {
        let planned = operands.iter().map(Tensor::ty).eq(self.operands.iter().cloned());
        ensure!(planned, Internal, "{self:?} was planned for other operands");
        // SAFETY: the operands have the planned types, and the run fills the fresh results.
        unsafe {
            let fresh = self.results.iter().map(|(dtype, shape)| Tensor::uninit(*dtype, shape));
            let results = fresh.collect::<Result<Vec<_>>>()?;
            let sources: Vec<_> = operands.iter().map(Tensor::as_ptr).collect();
            self.run(&sources, &results.iter().map(Tensor::as_mut_ptr).collect::<Vec<_>>())?;
            Ok(results)
        }
    }
}

impl fmt::Debug for Routine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let types: Vec<_> = self.operands.iter().map(Type::to_string).collect();
        write!(f, "{}({})", self.name, types.join(", "))
    }
}

/// A buffer whose tasks each touch a part of their own.
struct Shared<T>(*mut T);

// SAFETY: it only carries the address; each use says why its part is private.
unsafe impl<T> Sync for Shared<T> {}

impl<T> Shared<T> {
    fn new(start: *const u8) -> Self {
        Self(start.cast_mut().cast())
    }

    fn at(&self, position: usize) -> *mut T {
        self.0.wrapping_add(position)
    }
}

/// Independent items of work.
struct Batch {
    items: usize,
    /// Roughly the arithmetic steps in each item.
    cost: usize,
    /// The bytes of scratch memory that a task needs.
    scratch: usize,
}

impl Batch {
    /// Some microseconds of work: enough to be worth another core's cache misses.
    const TASK_COST: usize = 1 << 16;

    /// Hands runs of items, each with scratch memory, to the pool.
    fn run(self, task: &(dyn Fn(Range<usize>, *mut u8) + Sync)) -> Result<()> {
        let length = Self::TASK_COST.div_ceil(self.cost.max(1));
        let failure = OnceLock::new();
        parallel_for(self.items.div_ceil(length), &|index| {
            let items = index * length..self.items.min((index + 1) * length);
            if let Err(error) = with_scratch(self.scratch, |scratch| task(items, scratch)) {
                failure.get_or_init(|| error);
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }
}

/// Runs `work`, compiled for 256-bit vectors where the CPU has them. Mark it `#[inline(always)]`.
/// Rust never fuses or reorders float arithmetic, so both versions give the same bits.
#[inline(always)]
fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn wide<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the CPU has AVX2.
        return unsafe { wide(work) };
    }
    work()
}
