//! Functions that say how they are differentiated.

use std::sync::{Arc, OnceLock};

use tensure_driver::{self as driver, Array, Derived};
use tensure_ir as ir;

use crate::function::{call_flat, run};
use crate::tree::flat::{Template, flatten, flatten_like, refill, structure};
use crate::{Callable, Function, Returned, Tree};

/// `f`, whose intermediate values reverse mode computes again instead of keeping.
pub fn checkpoint<'f, A: Tree + 'f, F: Callable<A> + 'f>(f: F) -> Function<'f, A, F::Output> {
    Function::new(move |args: A| {
        let mut result = Template::new();
        let values = driver::checkpoint(&flatten(&args)?, |arrays| {
            call_flat(&f, (&args, arrays), &mut result)
        })?;
        Ok(result.refill(&values))
    })
}

/// The structures of one call, for a rule that is traced after it.
struct Call<A, B> {
    args: A,
    result: OnceLock<B>,
}

impl<A: Tree, B: Tree> Call<A, B> {
    fn new(args: &A) -> Arc<Self> {
        Arc::new(Self { args: structure(args), result: OnceLock::new() })
    }

    fn run(&self, f: &impl Callable<A, Output = B>, arrays: &[Array]) -> ir::Result<Vec<Array>> {
        let mut result = Template::new();
        let values = call_flat(f, (&self.args, arrays), &mut result)?;
        self.result.get_or_init(|| structure(result.tree()));
        Ok(values)
    }

    fn result(&self) -> &B {
        self.result.get().expect("the function is traced before its rule")
    }

    fn derived<D: Tree>(&self, value: &B, (derivative, like): (&D, &D)) -> ir::Result<Derived> {
        let values =
            flatten_like(value, self.result(), "the results of a function and of its rule")?;
        let derivatives = flatten_like(derivative, like, "a value and its custom derivative")?;
        Ok((values, derivatives.into_iter().map(Some).collect()))
    }
}

/// `f`, differentiated in both modes by `rule(primals, tangents) -> (result, its tangent)`.
///
/// ```
/// # use tensure::{Tensor, custom_jvp, grad};
/// // Rounds, but lets the gradient pass straight through.
/// let round = custom_jvp(|x: Tensor| x.round(), |x: Tensor, dx| (x.round(), dx));
/// assert_eq!(grad(round).call(0.3.into())?.item::<f64>()?, 1.0);
/// # Ok::<(), tensure::Error>(())
/// ```
pub fn custom_jvp<'f, A: Tree + 'static, B: Tree + 'static, R: Returned<Tree = (B, B)>>(
    f: impl Callable<A, Output = B> + 'f,
    rule: impl Fn(A, A) -> R + Send + Sync + 'static,
) -> Function<'f, A, B> {
    let rule = Arc::new(rule);
    Function::new(move |args: A| {
        let call = Call::new(&args);
        let (later, rule) = (call.clone(), rule.clone());
        let flat_rule = move |primals: &[Array], tangents: &[Array]| {
            let (value, tangent) =
                run(|| rule(refill(&later.args, primals), refill(&later.args, tangents)))?;
            later.derived(&value, (&tangent, &value))
        };
        let values =
            driver::custom_jvp(&flatten(&args)?, &[], |arrays| call.run(&f, arrays), flat_rule)?;
        Ok(refill(call.result(), &values))
    })
}

/// `f`, differentiated in reverse mode by `forward(primals) -> (result, residuals)` and
/// `backward(residuals, cotangent of the result) -> cotangents of the primals`.
///
/// ```
/// # use tensure::{Tensor, custom_vjp, grad};
/// let clip_gradient = custom_vjp(|x: Tensor| x, |x| (x, ()), |(), g: Tensor| g.clip(-1, 1));
/// let slope = grad(|x: Tensor| Ok(clip_gradient.call(x)? * 5));
/// assert_eq!(slope.call(2.0.into())?.item::<f64>()?, 1.0);
/// # Ok::<(), tensure::Error>(())
/// ```
pub fn custom_vjp<'f, A, B, S, F, G>(
    f: impl Callable<A, Output = B> + 'f,
    forward: impl Fn(A) -> F + Send + Sync + 'static,
    backward: impl Fn(S, B) -> G + Send + Sync + 'static,
) -> Function<'f, A, B>
where
    A: Tree + 'static,
    B: Tree + 'static,
    F: Returned<Tree = (B, S)>,
    G: Returned<Tree = A>,
{
    let rule = Arc::new((forward, backward));
    Function::new(move |args: A| {
        let call = Call::new(&args);
        let (later, rule) = (call.clone(), rule.clone());
        let flat_rule = move |primals: &[Array], cotangents: &[Array]| {
            let (value, residuals) = run(|| rule.0(refill(&later.args, primals)))?;
            let cotangents = run(|| rule.1(residuals, refill(later.result(), cotangents)))?;
            later.derived(&value, (&cotangents, &later.args))
        };
        let values =
            driver::custom_vjp(&flatten(&args)?, &[], |arrays| call.run(&f, arrays), flat_rule)?;
        Ok(refill(call.result(), &values))
    })
}
