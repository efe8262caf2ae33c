//! What a transform takes and what it gives.

use std::fmt;
use std::sync::Arc;

use tensure_driver::Array;
use tensure_ir as ir;

use crate::error::{here, watch};
use crate::tree::flat::{Template, refill};
use crate::{Result, Tree};

/// What a traced function may return: a [`Tree`], or a [`Result`] of one.
pub trait Returned {
    /// The tree.
    type Tree: Tree;

    #[doc(hidden)]
    fn into_result(self) -> Result<Self::Tree>;
}

impl<T: Tree> Returned for T {
    type Tree = T;

    fn into_result(self) -> Result<T> {
        Ok(self)
    }
}

impl<T: Tree> Returned for Result<T> {
    type Tree = T;

    fn into_result(self) -> Result<T> {
        self
    }
}

/// What can be transformed: a closure or `fn` of one tree, a [`Function`], a
/// [`Program`](crate::Program) or a Hartley [`Plan`](crate::hartley::Plan).
pub trait Callable<A>: Send + Sync {
    /// The tree that a call gives.
    type Output: Tree;

    #[doc(hidden)]
    fn invoke(&self, args: A) -> Result<Self::Output>;
}

impl<A, R: Returned, F: Fn(A) -> R + Send + Sync> Callable<A> for F {
    type Output = R::Tree;

    fn invoke(&self, args: A) -> Result<R::Tree> {
        self(args).into_result()
    }
}

/// A transformed function from the tree `A` to the tree `B`. It may borrow for `'f`, as a closure
/// inside another traced function does. Clones share their compiled code.
#[must_use = "a transform only makes a function: call it"]
pub struct Function<'f, A, B>(Arc<dyn Fn(A) -> ir::Result<B> + Send + Sync + 'f>);

impl<'f, A, B> Function<'f, A, B> {
    pub(crate) fn new(body: impl Fn(A) -> ir::Result<B> + Send + Sync + 'f) -> Self {
        Self(Arc::new(body))
    }

    /// Runs the function; inside another transform, it becomes part of the function being traced.
    #[track_caller]
    pub fn call(&self, args: A) -> Result<B> {
        here(|| self.0(args))
    }
}

impl<A, B> Clone for Function<'_, A, B> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<A, B> fmt::Debug for Function<'_, A, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Function").finish_non_exhaustive()
    }
}

impl<A, B: Tree> Callable<A> for Function<'_, A, B> {
    type Output = B;

    fn invoke(&self, args: A) -> Result<B> {
        self.0(args).map_err(crate::Error)
    }
}

/// Calls the user's closure, which fails if any op in it did.
pub(crate) fn run<R: Returned>(f: impl FnOnce() -> R) -> ir::Result<R::Tree> {
    watch(|| f().into_result())
}

/// Calls `f` on `arrays` in the structure of `args`, and keeps the structure of its result.
pub(crate) fn call_flat<A: Tree, F: Callable<A>>(
    f: &F,
    (args, arrays): (&A, &[Array]),
    result: &mut Template<F::Output>,
) -> ir::Result<Vec<Array>> {
    result.keep(watch(|| f.invoke(refill(args, arrays)))?)
}
