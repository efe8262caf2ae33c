//! Names the revision of the code that evidence depends on, so that none outlives a change to it.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

/// What means, finds, prices and judges a law.
const CRATES: [&str; 5] = ["ir", "interp", "laws", "search", "discover"];

fn main() -> std::io::Result<()> {
    let mut pending: Vec<_> =
        CRATES.iter().map(|name| PathBuf::from(format!("../{name}/src"))).collect();
    // In a published crate its neighbours are not beside it, and the version says what they are.
    pending.retain(|directory| directory.is_dir());
    pending
        .iter()
        .for_each(|directory| println!("cargo::rerun-if-changed={}", directory.display()));
    let mut hasher = DefaultHasher::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            let entries = fs::read_dir(&path)?.map(|entry| Ok(entry?.path()));
            pending.extend(entries.collect::<std::io::Result<std::collections::BTreeSet<_>>>()?);
        } else {
            fs::read(&path)?.hash(&mut hasher);
        }
    }
    println!("cargo::rustc-env=TENSURE_SOURCES={:016x}", hasher.finish());
    Ok(())
}
