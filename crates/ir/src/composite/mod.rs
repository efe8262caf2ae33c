//! The array library: NumPy's functions and their neighbours, written once over the primitives.
//!
//! Every front end reaches it by name, through [`call`]. Promotion and broadcasting happen here,
//! and leave explicit casts and broadcasts in the program.

mod arg;
mod arrange;
mod array;
mod catalogue;
mod contract;
mod create;
mod einsum;
mod elementwise;
mod hartley;
mod index;
mod linalg;
mod nn;
mod numeric;
mod order;
mod pad;
mod promote;
mod random;
mod reduce;
mod selection;
mod shape;
mod sign;
mod special;
mod statistics;
mod take;
#[cfg(test)]
mod tests;
mod window;

pub use arg::Arg;
pub use array::{Array, Scope, Term};
pub use catalogue::{names, parameters};
pub use promote::{in_floats, result_type};

use crate::op::Elementwise;
use crate::{Builder, DType, Result, Value, error};

/// A value as the library sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub value: Value,
    /// Whether it stands for a host number, held as `f64`, `i64` or `bool`, which takes on the
    /// dtype of the arrays that it meets.
    pub weak: bool,
}

impl Operand {
    pub fn strong(value: Value) -> Self {
        Self { value, weak: false }
    }
}

/// Applies the library function `name`. Arguments left off the end are [`Arg::None`].
pub fn call(builder: &mut Builder, name: &str, args: &[Arg]) -> Result<Vec<Operand>> {
    let Some(function) = catalogue::find(name) else {
        return Err(error!(InvalidArgument, "no function is named `{name}`").at(builder.location()));
    };
    Scope::enter(builder, name, args, |scope| function.apply(scope, args))
}

/// Promotes and broadcasts `args`, then applies the primitive as it is defined.
pub fn elementwise(builder: &mut Builder, op: Elementwise, args: &[Arg]) -> Result<Operand> {
    Scope::enter(builder, op.name(), args, |scope| {
        let arrays = args.iter().map(|arg| scope.array(arg)).collect::<Result<Vec<_>>>()?;
        Ok(elementwise::primitive(op, &arrays)?.operand())
    })
}

/// The array that `arg` stands for. A number or a dimension is weak.
pub fn operand(builder: &mut Builder, arg: &Arg) -> Result<Operand> {
    Scope::enter(builder, "asarray", std::slice::from_ref(arg), |scope| {
        Ok(scope.array(arg)?.operand())
    })
}

/// Casts `x` as promotion does: a weak integer must fit in `dtype`.
pub fn convert(builder: &mut Builder, x: Operand, dtype: DType) -> Result<Value> {
    Scope::enter(builder, "cast", &[x.into()], |scope| Ok(scope.wrap(x).convert(dtype)?.value))
}
