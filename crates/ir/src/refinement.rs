//! Refinements: what the elements of a parameter must satisfy.
//!
//! A refinement lives in the program as an ordinary [`Op::Check`] on the parameter. So every back
//! end enforces it and every transform keeps it, with no rule of their own, and the interval
//! analysis learns it by reading the check back.

use std::fmt;
use std::sync::Arc;

use crate::op::{Compare, Monoid, Unary};
use crate::{Builder, Code, DType, Dim, Op, Result, Scalar, Type, Value};

/// A type, and the bounds that all its elements meet.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub ty: Type,
    pub refinement: Vec<Bound>,
}

/// One demand on an element. NaN meets only `!=`.
#[derive(Clone, Debug, PartialEq)]
pub enum Bound {
    Compare(Compare, Limit),
    Finite,
}

/// What an element is compared with.
#[derive(Clone, Debug, PartialEq)]
pub enum Limit {
    /// Rounded to the dtype if that is a float, as a bare number in an expression is.
    Real(f64),
    Size(Dim),
}

impl From<Type> for Spec {
    fn from(ty: Type) -> Self {
        Self { ty, refinement: vec![] }
    }
}

impl Builder {
    /// Adds the next parameter, and the checks of its refinement.
    pub fn refined_param(&mut self, name: impl Into<Arc<str>>, spec: &Spec) -> Result<Value> {
        let name = name.into();
        let limits = spec.ty.within_limits(format_args!("parameter {name} has"));
        limits.map_err(|error| error.at(self.location()))?;
        let value = self.param(name.clone(), spec.ty.clone());
        for bound in &spec.refinement {
            let each = self.meets(value, bound)?;
            let all = self.reduce(Monoid::Min, each, &Vec::from_iter(0..spec.ty.rank()))?;
            // A name must not be taken for the place of a witness.
            let message = format!("every element of {name} must be {bound}").replace("{}", "{ }");
            self.apply_all(Op::Check { code: Code::RequiresViolated, message }, &[all])?;
        }
        Ok(value)
    }

    fn meets(&mut self, x: Value, bound: &Bound) -> Result<Value> {
        let Type { dtype, shape } = self.ty(x).clone();
        let (relation, x, limit) = match bound {
            Bound::Finite if !dtype.is_float() => {
                return self.fill(Scalar::from_int(DType::Bool, 1), &shape);
            }
            Bound::Finite => {
                let greatest = self.constant(Scalar::greatest_finite(dtype))?;
                (Compare::Le, self.unary(Unary::Abs, x)?, greatest)
            }
            Bound::Compare(relation, Limit::Real(limit)) => {
                let fits = limit.abs() <= Scalar::greatest_finite(dtype).to_f64();
                let common = if dtype.is_float() && fits { dtype } else { DType::F64 };
                (*relation, self.cast(x, common)?, self.constant(Scalar::from_f64(common, *limit))?)
            }
            Bound::Compare(relation, Limit::Size(limit)) => {
                // The narrowest common dtype in which the comparison is exact.
                let known = limit.as_constant().map(i128::from);
                let fits = known.is_some_and(|limit| {
                    let stored = Scalar::from_int(dtype, limit);
                    stored.to_int().map_or(stored.to_f64() == limit as f64, |held| held == limit)
                });
                let common = match dtype {
                    _ if fits => dtype,
                    DType::U64 if limit.at_least(0) => dtype,
                    _ if dtype.is_float() || dtype == DType::U64 => DType::F64,
                    _ => DType::I64,
                };
                let limit = self.size(limit)?;
                (*relation, self.cast(x, common)?, self.cast(limit, common)?)
            }
        };
        let limit = self.broadcast(limit, &shape, &[])?;
        self.compare(relation, x, limit)
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finite => f.write_str("finite"),
            Self::Compare(op, Limit::Real(limit)) => write!(f, "{} {limit:?}", op.operator()),
            Self::Compare(op, Limit::Size(limit)) => write!(f, "{} {limit}", op.operator()),
        }
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.ty)?;
        let mut bounds = self.refinement.iter().enumerate();
        bounds.try_for_each(|(at, bound)| write!(f, "{} {bound}", if at > 0 { " and" } else { "" }))
    }
}
