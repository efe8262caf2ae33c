//! The readers, and a first corpus for each.

mod readers;

use std::fs;
use std::path::Path;

pub use readers::*;

/// Puts the reader's seeds where cargo-fuzz looks for its corpus.
pub fn sow(reader: &str) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(reader);
    fs::create_dir_all(&corpus).unwrap();
    for (number, seed) in seeds(reader).iter().enumerate() {
        fs::write(corpus.join(format!("seed{number}")), seed).unwrap();
    }
}
