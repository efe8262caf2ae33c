//! Shell scripts stand in for a solver that is missing, hangs, dies or lies.

use std::path::Path;
use std::process::Command;

use tensure_ir::{Code, Sizes};
use tensure_smt::Z3;

use crate::{program, sum};

/// A script that notes its process id in `starts`, and then runs `body`.
fn mock(folder: &Path, body: &str) -> Z3 {
    let script = format!("#!/bin/sh\necho $$ >> '{}/starts'\n{body}\n", folder.display());
    // Written by a child, since a file that this process has open for writing cannot be run.
    let mut writer = Command::new("sh");
    writer.args(["-c", r#"printf %s "$1" > z3 && chmod +x z3"#, "sh", &script]).current_dir(folder);
    assert!(writer.status().unwrap().success());
    Z3::at(folder.join("z3"))
}

/// A solver that gives these replies to every question.
fn replying(verdict: &str, values: &str) -> String {
    format!(
        "while read -r line; do case $line in *check-sat*) echo '{verdict}';; *get-value*) echo '{values}';; esac; done"
    )
}

#[test]
fn a_failed_solver_is_reported_killed_and_not_started_again() {
    for (body, reason) in [
        ("exec sleep 600", "Z3 stopped answering and was killed"),
        ("exit 3", "Z3 died before it answered"),
        ("exec yes '('", "and was killed"),
        (&replying("(error \"no\")", ""), "Z3 replied"),
        (&replying("sat", "((a0 x))"), "Z3 replied"),
        (&replying("unknown", ""), "Z3 gave no answer in 2 s"),
        (&replying("sat", "((a0 2) (a1 2))"), "could not be confirmed"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let (mut solver, program) = (mock(folder.path(), body), program(&sum("")));
        let error = program.check(&mut solver, true).unwrap_err();
        assert!(error.code() == Code::ShapeUnproven && error.message().contains(reason), "{error}");
        program.check(&mut solver, false).unwrap();
        drop(solver);

        let starts = std::fs::read_to_string(folder.path().join("starts")).unwrap();
        assert_eq!(starts.lines().count(), 1, "{body}");
        let probe =
            Command::new("sh").args(["-c", r#"kill -0 "$1""#, "sh", starts.trim()]).output();
        assert!(!probe.unwrap().status.success(), "{body} still runs");
    }
}

#[test]
fn without_a_true_proof_the_sizes_are_checked_at_each_call() {
    let folder = tempfile::tempdir().unwrap();
    for mut solver in
        [Z3::at(folder.path().join("absent")), mock(folder.path(), &replying("unsat", ""))]
    {
        let checked = program(&sum("")).check(&mut solver, false).unwrap();
        let at = |m: i64| {
            checked.specialize(&Sizes::from([("n".into(), 3.into()), ("m".into(), m.into())]))
        };
        assert!(at(3).is_ok());
        let error = at(4).unwrap_err();
        assert!(
            error.code() == Code::ShapeMismatch && error.message().ends_with("m = 4, n = 3"),
            "{error}"
        );
    }
}
