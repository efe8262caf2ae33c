//! The Hartley transform: Re F − Im F of the n-dimensional DFT, for `f32` and `f64` and any size.
//! It is linear and its own adjoint, so it differentiates and batches like any other op.

use std::ops::Mul;

use tensure_driver as driver;

use crate::argument::library;
use crate::error::here;
use crate::{Buffer, Callable, DType, Error, Result, Tensor};

/// The transform over `axes`, or over all.
#[track_caller]
pub fn fht(x: impl Into<Tensor>, axes: Option<&[isize]>) -> Tensor {
    library!("fht", x.into(), axes)
}

/// The inverse of [`fht`]: the same transform, divided by the transformed size.
#[track_caller]
pub fn ifht(x: impl Into<Tensor>, axes: Option<&[isize]>) -> Tensor {
    library!("ifht", x.into(), axes)
}

/// The circular convolution of `x` with any real `kernel`, over `axes` or over all.
#[track_caller]
pub fn convolve(x: impl Into<Tensor>, kernel: impl Into<Tensor>, axes: Option<&[isize]>) -> Tensor {
    library!("hartley_convolve", x.into(), kernel.into(), axes)
}

/// A scaled transform of tensors of one type. It is a constant to every transform, and `2.0 * plan`
/// scales it. Clones are cheap.
///
/// ```
/// # use tensure::{DType, hartley};
/// let plan = hartley::plan(&[4], DType::F64, None)?;
/// let spectrum = plan.apply([1.0, 2.0, 3.0, 4.0]);
/// assert_eq!(spectrum.to_vec::<f64>()?, [10.0, -4.0, -2.0, 0.0]);
/// assert_eq!(plan.inverse().apply(spectrum).to_vec::<f64>()?, [1.0, 2.0, 3.0, 4.0]);
/// # Ok::<(), tensure::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Plan(Result<driver::hartley::Plan>);

/// Plans the transform over `axes`, or over all; the other axes are independent samples.
#[track_caller]
pub fn plan(shape: &[usize], dtype: DType, axes: Option<&[isize]>) -> Result<Plan> {
    let axes: Option<Vec<_>> = axes.map(|axes| axes.iter().map(|&axis| axis as i64).collect());
    here(|| Ok(Plan(Ok(driver::hartley::Plan::new(shape, dtype.internal(), axes.as_deref())?))))
}

impl Plan {
    fn get(&self) -> tensure_ir::Result<&driver::hartley::Plan> {
        self.0.as_ref().map_err(|error| error.0.clone())
    }

    /// Transforms a tensor of the plan's own type, traced or not.
    #[track_caller]
    pub fn apply(&self, x: impl Into<Tensor>) -> Tensor {
        let x = x.into();
        Tensor::attempt(|| self.get()?.apply(x.array()?))
    }

    /// Transforms `x` into a slice or an `ndarray` view of any strides.
    #[track_caller]
    pub fn apply_into<'a>(&self, x: impl Into<Tensor>, out: impl Into<Buffer<'a>>) -> Result<()> {
        let (x, out) = (x.into(), out.into());
        here(|| self.get()?.apply_into(x.array()?, &out.0))
    }

    /// Replaces the contents of a slice or an `ndarray` view by their transform.
    #[track_caller]
    pub fn apply_in_place<'a>(&self, buffer: impl Into<Buffer<'a>>) -> Result<()> {
        let buffer = buffer.into().0;
        here(|| self.get()?.apply_into(&buffer.read()?.into(), &buffer))
    }

    /// The plan that undoes this one. That of a plan scaled by 0 poisons what it is applied to.
    #[track_caller]
    pub fn inverse(&self) -> Plan {
        Plan(here(|| self.get()?.inverse()))
    }
}

impl Mul<&Plan> for f64 {
    type Output = Plan;

    #[track_caller]
    fn mul(self, plan: &Plan) -> Plan {
        Plan(here(|| plan.get()?.scaled(self)))
    }
}

impl Mul<Plan> for f64 {
    type Output = Plan;

    #[track_caller]
    fn mul(self, plan: Plan) -> Plan {
        self * &plan
    }
}

impl Callable<Tensor> for Plan {
    type Output = Tensor;

    fn invoke(&self, x: Tensor) -> Result<Tensor> {
        self.get().and_then(|plan| plan.apply(x.array()?)).map(Tensor::wrap).map_err(Error)
    }
}
