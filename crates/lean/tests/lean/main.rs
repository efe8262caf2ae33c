//! The Lean proofs, and the statements that they prove.

mod build;
mod instance;
mod model;
mod record;

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use tensure_laws::{Law, Library};
use tensure_lean::project;

/// Whether `lake` succeeded, and what it printed.
fn lake(folder: &Path, arguments: &[&str]) -> (bool, String) {
    let output = Command::new("lake").args(arguments).current_dir(folder).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into();
    (output.status.success(), text)
}

/// Builds the project, once. False if Lean is missing and may be.
fn is_built() -> bool {
    static BUILT: LazyLock<bool> = LazyLock::new(|| {
        if Command::new("lake").arg("--version").output().is_err() {
            let is_required = std::env::var_os("TENSURE_REQUIRE_TOOLS").is_some();
            assert!(!is_required, "lake is missing, and TENSURE_REQUIRE_TOOLS is set");
            eprintln!("skipped: install Lean 4.33 to check the proofs");
            return false;
        }
        let (succeeded, output) = lake(&project(), &["build", "Audit", "Sample"]);
        assert!(succeeded, "{output}");
        true
    });
    *BUILT
}

/// The law that `text` states, untried.
fn stated(text: &str) -> Law {
    let library = Library::default().extended(&format!("(version 1) {text}"), "test.laws");
    library.unwrap().laws()[0].clone()
}

/// The shipped law `name`, with `old` changed to `new` in its right side.
fn changed(name: &str, old: &str, new: &str) -> Law {
    let Law { structure, arithmetic, statement, .. } = Library::shipped().law(name).unwrap();
    let (left, right) = statement.split_once("=>").unwrap();
    assert!(right.contains(old), "{statement}");
    let right = right.replacen(old, new, 1);
    stated(&format!(r#"(structure {structure} "") (law {name} {arithmetic} "" {left}=>{right})"#))
}
