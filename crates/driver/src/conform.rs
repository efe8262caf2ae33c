//! Holds an array to the type that a transform needs. Only a weak one is ever converted.

use tensure_ir::composite::{Operand, convert};
use tensure_ir::{Code, Condition, DType, Error, Kind, Result, Type, error};

use crate::Array;
use crate::scope::located;

/// Whether a weak `from` gives way to `to`: an integer to any number, a float to any float.
pub(crate) fn yields(from: DType, to: DType) -> bool {
    match from.kind() {
        Kind::Bool => true,
        Kind::Signed | Kind::Unsigned => to != DType::Bool,
        Kind::Float => to.is_float(),
    }
}

/// How two types plainly differ. Sizes that may be equal are left to become obligations.
pub(crate) fn mismatch(a: &Type, b: &Type) -> Option<Code> {
    let differ = |(a, b)| Condition::equal(a, b).decide() == Some(false);
    if a.rank() != b.rank() || a.shape.iter().zip(&b.shape).any(differ) {
        return Some(Code::ShapeMismatch);
    }
    (a.dtype != b.dtype).then_some(Code::DType)
}

impl Array {
    /// The array with `dtype` if it is weak and gives way to it, else unchanged.
    pub fn yield_to(&self, dtype: DType) -> Result<Self> {
        if !self.weak || self.dtype() == dtype || !yields(self.dtype(), dtype) {
            return Ok(self.clone());
        }
        let Some(number) = self.as_scalar() else {
            let convert =
                |builder: &mut _, value| convert(builder, Operand { value, weak: true }, dtype);
            return Ok(self.map(convert)?.weakened(false));
        };
        let cast = number.cast(dtype);
        match number.to_int().filter(|&int| !dtype.is_float() && cast.to_int() != Some(int)) {
            Some(int) => Err(located(error!(DType, "{int} is out of range for {dtype}"))),
            None => Ok(cast.into()),
        }
    }

    /// The array as a value of type `needed`, or an error that calls it `name`.
    pub(crate) fn conform(&self, needed: &Type, name: impl FnOnce() -> String) -> Result<Self> {
        let array = self.yield_to(needed.dtype)?;
        let found = array.ty();
        match mismatch(&found, needed) {
            None => Ok(array),
            Some(code) => {
                let message = format!("{} is {found}, but must be {needed}", name());
                let way = if code == Code::DType { "cast" } else { "reshape or broadcast" };
                Err(located(Error::new(code, message).with_help(format!("{way} it to match"))))
            }
        }
    }
}
