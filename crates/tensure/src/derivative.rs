//! Derivatives in both modes. Each is taken in the function's whole argument; a closure holds
//! whatever is not to be differentiated.

use tensure_driver::{self as driver, Array};
use tensure_ir as ir;

use crate::error::here;
use crate::function::call_flat;
use crate::tree::flat::{Flat, Template, flatten, flatten_like, refill};
use crate::{Callable, Function, Result, Tensor, Tree};

/// A function's value and its gradient.
#[derive(Clone, Debug)]
pub struct GradResult<V, G> {
    /// What the function returned.
    pub value: V,
    /// The gradient, in the structure of the argument.
    pub grads: G,
}

impl<V: Tree, G: Tree> Tree for GradResult<V, G> {
    fn describe(&self, flat: &mut Flat) {
        flat.branch(2);
        self.value.describe(flat);
        self.grads.describe(flat);
    }

    fn rebuild(&self, leaf: &mut dyn FnMut(&Tensor) -> Tensor) -> Self {
        Self { value: self.value.rebuild(leaf), grads: self.grads.rebuild(leaf) }
    }
}

/// Differentiates the first tensor that `f` returns.
fn differentiate<A: Tree, F: Callable<A>>(f: &F, args: A) -> ir::Result<GradResult<F::Output, A>> {
    let (arrays, mut result) = (flatten(&args)?, Template::new());
    let (values, grads) =
        driver::value_and_grad(&arrays, |arrays| call_flat(f, (&args, arrays), &mut result))?;
    Ok(GradResult { value: result.refill(&values), grads: refill(&args, &grads) })
}

/// The gradient of a function whose result is a scalar.
///
/// ```
/// # use tensure::{Tensor, grad};
/// let curvature = grad(grad(|x: Tensor| x.pow(3)));
/// assert_eq!(curvature.call(2.0.into())?.item::<f64>()?, 12.0);
/// # Ok::<(), tensure::Error>(())
/// ```
pub fn grad<'f, A: Tree + 'f>(f: impl Callable<A, Output = Tensor> + 'f) -> Function<'f, A, A> {
    Function::new(move |args| Ok(differentiate(&f, args)?.grads))
}

/// The value and the gradient of a function whose result is a scalar.
pub fn value_and_grad<'f, A: Tree + 'f>(
    f: impl Callable<A, Output = Tensor> + 'f,
) -> Function<'f, A, GradResult<Tensor, A>> {
    Function::new(move |args| differentiate(&f, args))
}

/// As [`value_and_grad`](fn@value_and_grad), for a function that returns more beside its scalar.
pub fn value_and_grad_with_aux<'f, A: Tree + 'f, X: Tree>(
    f: impl Callable<A, Output = (Tensor, X)> + 'f,
) -> Function<'f, A, GradResult<(Tensor, X), A>> {
    Function::new(move |args| differentiate(&f, args))
}

/// The result of `f`, and its derivative along `tangents`.
#[track_caller]
pub fn jvp<A: Tree, F: Callable<A>>(
    f: F,
    primals: A,
    tangents: A,
) -> Result<(F::Output, F::Output)> {
    here(|| {
        let tangents = flatten_like(&tangents, &primals, "the primals and the tangents")?;
        let mut result = Template::new();
        let (values, tangents) = driver::jvp(&flatten(&primals)?, &tangents, |arrays| {
            call_flat(&f, (&primals, arrays), &mut result)
        })?;
        Ok((result.refill(&values), result.refill(&tangents)))
    })
}

/// The result of `f`, and the function that takes cotangents of it to those of `primals`.
///
/// ```
/// # use tensure::{Tensor, vjp};
/// let (_, pullback) = vjp(|x: Tensor| x.square(), Tensor::from([1.0, 2.0]))?;
/// assert_eq!(pullback.call([1.0, 10.0].into())?.to_vec::<f64>()?, [2.0, 40.0]);
/// # Ok::<(), tensure::Error>(())
/// ```
#[track_caller]
pub fn vjp<'f, A: Tree + 'f, B: Tree + 'f>(
    f: impl Callable<A, Output = B>,
    primals: A,
) -> Result<(B, Function<'f, B, A>)> {
    here(|| {
        let mut result = Template::new();
        let (values, pullback) = driver::vjp(&flatten(&primals)?, |arrays| {
            Ok::<_, ir::Error>((call_flat(&f, (&primals, arrays), &mut result)?, vec![]))
        })?;
        let value = result.refill(&values);
        let pullback = Function::new(move |cotangents: B| {
            let cotangents =
                flatten_like(&cotangents, result.tree(), "the result and its cotangents")?;
            Ok(refill(&primals, &pullback.call(&cotangents)?))
        });
        Ok((value, pullback))
    })
}

fn jacobian<A: Tree>(
    f: &impl Callable<A, Output = Tensor>,
    args: A,
    reverse: bool,
) -> ir::Result<A> {
    let arrays = flatten(&args)?;
    let outputs = |arrays: &[Array]| {
        Ok::<_, ir::Error>((call_flat(f, (&args, arrays), &mut Template::new())?, vec![]))
    };
    let mode = if reverse { driver::jacrev } else { driver::jacfwd };
    Ok(refill(&args, &mode(&arrays, outputs)?.1))
}

/// The Jacobian in each tensor of the argument, with the result's axes first; by forward mode,
/// which suits few inputs.
pub fn jacfwd<'f, A: Tree + 'f>(f: impl Callable<A, Output = Tensor> + 'f) -> Function<'f, A, A> {
    Function::new(move |args| jacobian(&f, args, false))
}

/// As [`jacfwd`], by reverse mode, which suits few outputs.
pub fn jacrev<'f, A: Tree + 'f>(f: impl Callable<A, Output = Tensor> + 'f) -> Function<'f, A, A> {
    Function::new(move |args| jacobian(&f, args, true))
}

/// The second derivatives.
pub fn hessian<'f>(f: impl Callable<Tensor, Output = Tensor> + 'f) -> Function<'f, Tensor, Tensor> {
    jacfwd(jacrev(f))
}

/// `f`, whose value flows and whose gradient is zero.
pub fn no_grad<'f, A: Tree + 'f, F: Callable<A> + 'f>(f: F) -> Function<'f, A, F::Output> {
    Function::new(move |args: A| {
        let mut result = Template::new();
        let values = driver::no_grad(&flatten(&args)?, |arrays| {
            call_flat(&f, (&args, arrays), &mut result)
        })?;
        Ok(result.refill(&values))
    })
}

/// The same value, with a zero derivative.
#[track_caller]
pub fn stop_gradient(x: impl Into<Tensor>) -> Tensor {
    let x = x.into();
    Tensor::attempt(|| driver::stop_gradient(x.array()?))
}
