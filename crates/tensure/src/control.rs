//! Loops and branches on traced values. All of them batch, and differentiate in both modes.

use tensure_driver::{self as driver, Array};
use tensure_ir as ir;

use crate::error::here;
use crate::function::run;
use crate::tree::flat::{Template, flatten, flatten_like, refill};
use crate::{Dim, Result, Returned, Tensor, Tree};

const CARRIES: &str = "the initial carry and the next";

/// Runs `f(carry, x) -> (carry, y)` along the first axis of `xs`. Gives the last carry and the
/// `y`s, stacked. A weak initial carry takes the dtype that `f` gives it.
///
/// ```
/// # use tensure::{Tensor, scan};
/// let running = |total: Tensor, x: Tensor| (&total + &x, total + x);
/// let (total, totals) = scan(running, 0.0.into(), Tensor::from([1.0f32, 2.0, 3.0]))?;
/// assert_eq!(total.item::<f32>()?, 6.0);
/// assert_eq!(totals.to_vec::<f32>()?, [1.0, 3.0, 6.0]);
/// # Ok::<(), tensure::Error>(())
/// ```
#[track_caller]
pub fn scan<C: Tree, X: Tree, Y: Tree, R: Returned<Tree = (C, Y)>>(
    f: impl FnMut(C, X) -> R,
    init: C,
    xs: X,
) -> Result<(C, Y)> {
    scan_with(f, init, xs, None, false)
}

/// [`scan`] for a `length`, which `xs` need not have if it is `()`, and from the far end if
/// `reverse`.
#[track_caller]
pub fn scan_with<C: Tree, X: Tree, Y: Tree, R: Returned<Tree = (C, Y)>>(
    mut f: impl FnMut(C, X) -> R,
    init: C,
    xs: X,
    length: Option<Dim>,
    reverse: bool,
) -> Result<(C, Y)> {
    let length = length.map(|length| length.0).transpose()?;
    here(|| {
        let mut ys = Template::new();
        let step = |carries: &[Array], slices: &[Array]| {
            let (next, y) = run(|| f(refill(&init, carries), refill(&xs, slices)))?;
            Ok::<_, ir::Error>((flatten_like(&next, &init, CARRIES)?, ys.keep(y)?))
        };
        let (last, stacked) =
            driver::scan(&flatten(&init)?, &flatten(&xs)?, length, reverse, step)?;
        Ok((refill(&init, &last), ys.refill(&stacked)))
    })
}

/// Replaces the carry by `body` of it for as long as `condition` of it, a `bool` scalar, holds.
///
/// ```
/// # use tensure::{Tensor, grad, while_loop};
/// let grow = |x: Tensor| while_loop(|y: Tensor| y.less(20), |y| y * &x, x.clone());
/// assert_eq!(grad(grow).call(2.0.into())?.item::<f64>()?, 80.0);
/// # Ok::<(), tensure::Error>(())
/// ```
#[track_caller]
pub fn while_loop<C: Tree, P: Returned<Tree = Tensor>, R: Returned<Tree = C>>(
    condition: impl FnOnce(C) -> P,
    mut body: impl FnMut(C) -> R,
    init: C,
) -> Result<C> {
    here(|| {
        let last = driver::while_loop(
            &flatten(&init)?,
            |carries| run(|| condition(refill(&init, carries)))?.array().cloned(),
            |carries| flatten_like(&run(|| body(refill(&init, carries)))?, &init, CARRIES),
        )?;
        Ok(refill(&init, &last))
    })
}

/// Replaces the carry by `body(i, carry)` for each `i` in `lower..upper`. The bounds may be traced.
#[track_caller]
pub fn fori_loop<C: Tree, R: Returned<Tree = C>>(
    lower: impl Into<Tensor>,
    upper: impl Into<Tensor>,
    mut body: impl FnMut(Tensor, C) -> R,
    init: C,
) -> Result<C> {
    let (lower, upper) = (lower.into(), upper.into());
    here(|| {
        let last =
            driver::fori_loop(lower.array()?, upper.array()?, &flatten(&init)?, |i, carries| {
                let next = run(|| body(Tensor::wrap(i.clone()), refill(&init, carries)))?;
                flatten_like(&next, &init, CARRIES)
            })?;
        Ok(refill(&init, &last))
    })
}

/// Runs `then` if the scalar `predicate` holds, else `otherwise`. Both are traced.
#[track_caller]
pub fn cond<B: Tree, R: Returned<Tree = B>, S: Returned<Tree = B>>(
    predicate: impl Into<Tensor>,
    mut then: impl FnMut() -> R,
    mut otherwise: impl FnMut() -> S,
) -> Result<B> {
    let predicate = predicate.into();
    here(|| {
        let mut result = Template::new();
        let values = driver::cond(predicate.array()?, &[], |holds, _| {
            let value = if holds { run(&mut then) } else { run(&mut otherwise) };
            result.keep_alike(value?, "the results of the branches")
        })?;
        Ok(result.refill(&values))
    })
}

/// Runs the branch at `index`, which is clamped into range.
///
/// ```
/// # use tensure::{Tensor, switch};
/// let x = Tensor::from(3.0);
/// assert_eq!(switch(7, &[&|| -&x, &|| x.square()])?.item::<f64>()?, 9.0);
/// # Ok::<(), tensure::Error>(())
/// ```
#[track_caller]
pub fn switch<R: Returned>(
    index: impl Into<Tensor>,
    branches: &[&dyn Fn() -> R],
) -> Result<R::Tree> {
    let index = index.into();
    here(|| {
        let mut result = Template::new();
        let values = driver::switch(index.array()?, branches.len(), &[], |position, _| {
            result.keep_alike(run(branches[position])?, "the results of the branches")
        })?;
        Ok(result.refill(&values))
    })
}

/// The running results of the associative `f` along `axis`, from the far end if `reverse`. The
/// tensors that `f` gets keep that axis.
#[track_caller]
pub fn associative_scan<T: Tree, R: Returned<Tree = T>>(
    f: impl FnOnce(T, T) -> R,
    elements: T,
    reverse: bool,
    axis: isize,
) -> Result<T> {
    here(|| {
        let results =
            driver::associative_scan(&flatten(&elements)?, axis as i64, reverse, |a, b| {
                let combined = run(|| f(refill(&elements, a), refill(&elements, b)))?;
                flatten_like(&combined, &elements, "the elements and their combination")
            })?;
        Ok(refill(&elements, &results))
    })
}
