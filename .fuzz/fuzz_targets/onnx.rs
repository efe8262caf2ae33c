#![no_main]

libfuzzer_sys::fuzz_target!(init: tensure_fuzz_targets::sow("onnx"), |bytes: &[u8]| {
    tensure_fuzz_targets::onnx(bytes);
});
