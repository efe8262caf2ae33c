//! The Lean build passes, and fails on a changed law or a dishonest proof.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tensure_laws::{Law, Library};
use tensure_lean::{STATEMENTS, files, module, project};

use crate::{changed, is_built, lake};

const RECORD: &str = "../laws/proved.txt";

/// A copy of the built project and of its record, in a folder that lives as long as the `TempDir`.
fn copied() -> (TempDir, PathBuf) {
    fn copy(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let (from, to) = (entry.path(), to.join(entry.file_name()));
            if from.is_dir() {
                copy(&from, &to);
            } else {
                fs::copy(from, to).unwrap();
            }
        }
    }
    let root = tempfile::tempdir().unwrap();
    let proofs = root.path().join("proofs");
    copy(&project(), &proofs);
    copy(&project().join("../laws"), &root.path().join("laws"));
    (root, proofs)
}

fn edit(path: &Path, change: impl FnOnce(String) -> String) {
    fs::write(path, change(fs::read_to_string(path).unwrap())).unwrap();
}

#[test]
fn changing_a_right_side_breaks_the_proof_of_that_law() {
    if !is_built() {
        return;
    }
    let wrong = [
        changed("add-neg", "(sub x y)", "(sub y x)"),
        changed("exp-sub", "sub", "add"),
        changed("slice-binary", "(slice y)", "y"),
        changed("max-max", "amax", "amin"),
        changed("sum-neg", "(neg (s x))", "(s x)"),
        changed("contract-factor", "(f a b)", "(f b a)"),
    ];
    let swap = |law: &Law| wrong.iter().find(|other| other.name == law.name).unwrap_or(law).clone();
    let (_root, proofs) = copied();
    for (name, text) in files(&Library::shipped().laws().iter().map(swap).collect()) {
        fs::write(proofs.join(STATEMENTS).join(name), text).unwrap();
    }
    let (succeeded, output) = lake(&proofs, &["build"]);
    assert!(!succeeded);

    // Each error is `error: FILE:LINE:…`, and belongs to the last theorem that starts by that line.
    let mut broken: Vec<_> = (output.lines())
        .filter_map(|line| {
            let (file, rest) = line.strip_prefix("error: ")?.split_once(':')?;
            let line = rest.split(':').next()?.parse().ok()?;
            let text = fs::read_to_string(proofs.join(file)).unwrap();
            let names = text.lines().take(line).filter_map(|line| line.strip_prefix("theorem «"));
            Some((
                file.to_string(),
                names.last().map(|rest| rest.split('»').next().unwrap().to_string()),
            ))
        })
        .collect();
    let file = |law: &Law| format!("Tensure/Laws/{}.lean", module(&law.structure));
    let mut expected: Vec<_> =
        wrong.iter().map(|law| (file(law), Some(law.name.clone()))).collect();
    broken.sort();
    broken.dedup();
    expected.sort();
    assert_eq!(broken, expected, "{output}");
}

#[test]
fn the_build_refuses_sorry_new_axioms_and_a_record_that_drifts() {
    if !is_built() {
        return;
    }
    let (_root, proofs) = copied();
    let fails_with = |complaints: &[&str]| {
        let (succeeded, output) = lake(&proofs, &["build"]);
        assert!(!succeeded && complaints.iter().all(|each| output.contains(each)), "{output}");
    };
    edit(&proofs.join("Tensure.lean"), |text| text + "theorem lazy : 1 = 2 := sorry\n");
    fails_with(&["sorry"]);

    edit(&proofs.join("Tensure.lean"), |text| {
        text.replace("theorem lazy : 1 = 2 := sorry", "axiom wish : 1 = 2")
            + "theorem native : 2 + 2 = 4 := by native_decide\n"
            + "theorem granted : 1 = 2 := wish\n"
    });
    fs::write(proofs.join("Tensure/Stray.lean"), "").unwrap();
    edit(&proofs.join(RECORD), |text| {
        text.replace("(neg y)) => (sub x y)", "(neg y)) => (sub y x)")
    });
    fails_with(&[
        "granted rests on the axiom wish",
        "native rests on the axiom",
        "must import Tensure.Stray",
        "add this line to laws/proved.txt:\nadd-neg exact (add x (neg y)) => (sub x y)",
        "nothing proves this line of laws/proved.txt:\nadd-neg exact (add x (neg y)) => (sub y x)",
    ]);
}
