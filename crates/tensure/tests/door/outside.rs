//! MLIR and IREE, as far as they need no tool.

use tensure::{Backend, Code, Device, Options, Result, Tensor, jit, jit_with, parse};

#[test]
fn a_program_prints_as_mlir_for_all_its_sizes() -> Result<()> {
    let text = parse("(def main ((x (f32 n 3))) (exp x))")?.to_mlir()?;
    assert!(text.contains("@main(%x: tensor<?x3xf32>) -> (tensor<?x3xf32>)"), "{text}");
    assert!(text.contains("math.exp"), "{text}");
    Ok(())
}

#[test]
fn only_iree_has_other_devices() {
    #[jit(backend = Mlir, device = Vulkan)]
    fn double(x: Tensor) -> Tensor {
        &x + &x
    }
    assert_eq!(double(1.0.into()).unwrap_err().code(), Code::InvalidArgument);
    let options = Options::new().backend(Backend::Native).device(Device::Cpu);
    assert!(jit_with(|x: Tensor| x.square(), options).call(1.0.into()).is_ok());
}

#[test]
fn a_library_is_not_built_for_a_device() -> Result<()> {
    let refusal = parse("(+ 1 2)")?.build("libsum.so", &[], Options::new().backend(Backend::Iree));
    assert_eq!(refusal.unwrap_err().code(), Code::InvalidArgument);
    Ok(())
}
