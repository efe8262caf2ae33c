//! A model's weights, on their way into a trace and out of a program.

use tensure_ir::Result;
use tensure_ir::composite::Operand;
use tensure_runtime::Tensor;

use crate::scope::located;
use crate::{Array, Checked, apply};

/// A copy of `tensor` in the function that is being traced: the weight `name`, or without one a
/// constant that [`Checked::open_weights`] leaves where it is.
pub fn constant(tensor: &Tensor, name: Option<&str>) -> Result<Array> {
    let literal = tensor.to_literal()?;
    let literal = if let Some(name) = name { literal.into_weight(name) } else { literal };
    Ok(apply(&[], |builder, _| Ok(vec![Operand::strong(builder.constant(literal)?)]))?.remove(0))
}

impl Checked {
    /// The program that takes the weights before its other arguments, and the weights with their
    /// keys. Both are in the order of the keys.
    pub fn open_weights(&self) -> Result<(Self, Vec<(String, Tensor)>)> {
        let (program, weights) = self.program().open_weights().map_err(located)?;
        let tensor = |(key, literal)| Ok((key, Tensor::from_literal(&literal)?));
        // The sizes and the obligations are those that were checked.
        Ok((self.with_equal(program), weights.into_iter().map(tensor).collect::<Result<_>>()?))
    }
}
