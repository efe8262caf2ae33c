//! ONNX models. `layer.onnx` is `y = x @ w` for `x: f32[n, 2]`, where the input `w` has the default
//! `[[2], [3]]`; `reshape.onnx` is `y = Reshape(x, shape)`.

use tensure::onnx::{self, Model};
use tensure::{Code, Result, Tensor, grad};

use crate::{assert_close, code};

fn sample(name: &str) -> String {
    format!("{}/../../tests/samples/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn a_model_loads_as_a_program() -> Result<()> {
    let x = Tensor::from([[1.0f32, 10.0]]);
    for program in [onnx::load(sample("layer.onnx"))?, tensure::load(sample("layer.onnx"))?] {
        assert_eq!(program.result_types(), ["f32[n, 1]"]);
        assert_close(&program.call(vec![x.clone()])?[0], [[32.0]]);
    }
    assert_eq!(code(onnx::load(sample("version1.tsr"))), Code::BadFile);
    Ok(())
}

#[test]
fn an_optional_input_is_given_by_name_and_differentiated() -> Result<()> {
    let model = Model::open(sample("layer.onnx"))?;
    assert_eq!((model.inputs(), model.outputs()), (vec!["x"], vec!["y"]));
    let loss = move |w: Tensor| -> Result<Tensor> {
        Ok(model.call([("w", w), ("x", [[1.0f32, 10.0]].into())])?[0].sum(..))
    };
    assert_close(&grad(loss).call([[0.0f32], [0.0]].into())?, [[1.0], [10.0]]);
    Ok(())
}

#[test]
fn an_input_that_supplies_a_shape_is_read_at_the_call() -> Result<()> {
    let model = Model::from_bytes(&std::fs::read(sample("reshape.onnx")).unwrap())?;
    assert_eq!(code(model.program()), Code::NotSpecializable);
    let x = Tensor::from([1.0f32, 2.0]);
    assert_close(&model.call([("x", x), ("shape", [-1i64, 1].into())])?[0], [[1.0], [2.0]]);
    assert_eq!(code(model.call([])), Code::InvalidArgument);
    Ok(())
}
