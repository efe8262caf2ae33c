//! Imports an ONNX model for the inputs that a command is given.

use tensure_driver::{Array, Loaded, Model};
use tensure_ir::{Builder, DType, Result, Type};
use tensure_runtime::Tensor;

use crate::arguments::Call;
use crate::inputs;

/// The model's program for `call`, and the arguments of it that `call` gives. Without any, it is
/// the program for all sizes.
pub(crate) fn load(model: &Model, call: &Call) -> Result<(Loaded, Vec<Option<Tensor>>)> {
    let mut signature = Builder::new();
    for input in model.inputs() {
        let open = || Type::scalar(input.dtype.unwrap_or(DType::F32));
        signature.param(&*input.name, input.ty().unwrap_or_else(open));
    }
    let given = inputs::read(&signature.finish(&[]), call)?;
    let pairs = || model.inputs().iter().zip(&given);
    let types = pairs().map(|(input, tensor)| match tensor {
        Some(tensor) => Some(tensor.ty()),
        None => input.ty().filter(|_| !input.is_optional),
    });
    let args: Vec<_> = given.iter().map(|tensor| tensor.clone().map(Array::from)).collect();
    let checked = model.instance(&types.collect::<Vec<_>>(), &args)?;
    let taken = pairs().filter(|(input, tensor)| tensor.is_some() || !input.is_optional);
    Ok((Loaded::imported(checked), taken.map(|(_, tensor)| tensor.clone()).collect()))
}
