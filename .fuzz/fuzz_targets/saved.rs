#![no_main]

libfuzzer_sys::fuzz_target!(init: tensure_fuzz_targets::sow("saved"), |bytes: &[u8]| {
    tensure_fuzz_targets::saved(bytes);
});
