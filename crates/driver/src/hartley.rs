//! Hartley plans. A plan is a constant: a small program of the one linear primitive and a scale, so
//! eager calls, the tape and compiled code all differentiate it by that primitive's rule.

use std::sync::Arc;

use tensure_ir::{Builder, DType, Error, Op, Result, Type, ensure, error};

use crate::batch::resolve_axis;
use crate::conform::mismatch;
use crate::scope::located;
use crate::{Array, Buffer, Options, Staged};

/// A scaled Hartley transform of arrays of one type. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Plan {
    ty: Type,
    axes: Vec<usize>,
    factor: f64,
    /// Whether the factor is also divided by the transformed size.
    inverted: bool,
    staged: Arc<Staged>,
}

impl Plan {
    /// Transforms `axes`, or every axis; the others are independent samples.
    pub fn new(shape: &[usize], dtype: DType, axes: Option<&[i64]>) -> Result<Self> {
        let ty = Type::concrete(dtype, shape);
        let resolve = |&axis: &i64| resolve_axis(axis, shape.len(), || format!("a plan for {ty}"));
        let mut axes = match axes {
            Some(axes) => axes.iter().map(resolve).collect::<Result<Vec<_>>>()?,
            None => (0..shape.len()).collect(),
        };
        axes.sort_unstable();
        Self::build(ty, axes, 1.0, false).map_err(located)
    }

    fn build(ty: Type, axes: Vec<usize>, factor: f64, inverted: bool) -> Result<Self> {
        ensure!(axes.is_sorted_by(|a, b| a < b), InvalidArgument, "the axes {axes:?} repeat");
        let mut builder = Builder::new();
        let x = builder.param("x", ty.clone());
        let mut y = builder.apply(Op::Hartley { axes: axes.clone() }, &[x])?;
        let scale = scale(&ty, &axes, factor, inverted);
        if scale != 1.0 {
            let scale = builder.full_like(y, scale)?;
            y = builder.mul(y, scale)?;
        }
        let staged = Staged::new(builder.finish(&[y]), vec![], vec![false], Options::default());
        Ok(Self { ty, axes, factor, inverted, staged: Arc::new(staged) })
    }

    pub fn ty(&self) -> &Type {
        &self.ty
    }

    pub fn axes(&self) -> &[usize] {
        &self.axes
    }

    /// What the unscaled transform is multiplied by.
    pub fn scale(&self) -> f64 {
        scale(&self.ty, &self.axes, self.factor, self.inverted)
    }

    pub fn scaled(&self, factor: f64) -> Result<Self> {
        Self::build(self.ty.clone(), self.axes.clone(), self.factor * factor, self.inverted)
    }

    pub fn inverse(&self) -> Result<Self> {
        if self.factor == 0.0 {
            return Err(located(error!(InvalidArgument, "a plan scaled by 0 has no inverse")));
        }
        Self::build(self.ty.clone(), self.axes.clone(), self.factor.recip(), !self.inverted)
    }

    /// Transforms an array of the plan's own type, traced or not.
    pub fn apply(&self, x: &Array) -> Result<Array> {
        let x = x.conform(&self.ty, || "the argument of this Hartley plan".into())?;
        Ok(self.staged.call(&[x])?.remove(0))
    }

    /// Transforms a plain array into `out`, which may be where it was read from.
    pub fn apply_into(&self, x: &Array, out: &Buffer) -> Result<()> {
        out.ensure_writable("the output of this Hartley plan")?;
        if let Some(code) = mismatch(&out.ty(), &self.ty) {
            let message = format!("a Hartley plan for {} cannot write to {}", self.ty, out.ty());
            return Err(Error::new(code, message).with_help("give the output the plan's type"));
        }
        let y = self.apply(x)?;
        out.write(y.as_tensor().filter(|_| y.is_concrete()).ok_or_else(|| {
            error!(NotSpecializable, "a traced or recorded value cannot be written to memory")
                .with_help("use the plan's result as a value")
        })?)
    }
}

fn scale(ty: &Type, axes: &[usize], factor: f64, inverted: bool) -> f64 {
    let sizes = axes.iter().filter_map(|&axis| ty.shape[axis].as_usize());
    if inverted { factor / sizes.map(|size| size.max(1) as f64).product::<f64>() } else { factor }
}
