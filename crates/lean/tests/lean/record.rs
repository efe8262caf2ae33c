//! What is generated and what is recorded follow the laws. None of this needs Lean.

use std::collections::BTreeMap;
use std::fs;

use tensure_laws::{Entry, Library};
use tensure_lean::{STATEMENTS, cases, files, project};

use crate::{changed, stated};

#[test]
fn the_generated_statements_are_current() {
    let on_disk: BTreeMap<_, _> = (fs::read_dir(project().join(STATEMENTS)).unwrap())
        .map(Result::unwrap)
        .map(|file| {
            (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap())
        })
        .collect();
    assert!(
        on_disk == files(Library::shipped()),
        "run `cargo run -p tensure-lean --example statements`"
    );
}

#[test]
fn every_schema_and_four_laws_in_five_are_proved() {
    let entries = Library::shipped().entries();
    let (schemas, laws): (Vec<&Entry>, Vec<_>) =
        entries.iter().partition(|e| e.statement.is_empty());
    let tested: Vec<_> = schemas.iter().filter(|schema| !schema.is_proved()).collect();
    assert!(!schemas.is_empty() && tested.is_empty(), "{tested:?}");
    assert!(laws.iter().filter(|law| law.is_proved()).count() * 5 >= laws.len() * 4);
}

#[test]
fn a_proof_belongs_to_a_statement_and_not_to_a_name() {
    assert!(changed("add-neg", "sub", "sub").is_proved());
    assert!(!changed("add-neg", "(sub x y)", "(neg (sub y x))").is_proved());
    assert!(!stated(r#"(law add-neg real "" (add x (neg y)) => (sub x y))"#).is_proved());
    assert!(!changed("self-cancel", "integer bool", "integer bool float").is_proved());
}

#[test]
fn a_law_that_the_model_cannot_say_gets_no_statement() {
    for sides in [
        "(amax (neg x)) => (neg (amin x))",
        "(add x inf) => inf",
        "(mul x 0.1) => (div x 10)",
        "(sum (overlap x)) => (sum x)",
        "(add (reshape x) x) => (mul x 2)",
        "(reshape (neg x)) => (shaped (neg x))",
        "(f (f x)) => (f x) :for ((f unary))",
        "(sum (neg x)) => (sum x) :when (= (start sum) 0)",
    ] {
        let law = stated(&format!(r#"(law odd real "" {sides})"#));
        assert!(cases(&law).is_err(), "{sides}");
        let text = files(&[law].into_iter().collect()).remove("User.lean").unwrap();
        assert!(text.contains("`odd` has no statement") && !text.contains("def "), "{text}");
    }
}

#[test]
fn the_listing_tells_a_users_law_from_a_proved_one() {
    let mine = r#"(version 1) (law double exact "" (add x x) => (mul x 2))"#;
    let library = Library::shipped().extended(mine, "mine.laws").unwrap();
    let entries = library.entries();
    for (name, evidence) in [("double", "tested"), ("add-zero", "proved"), ("low-rank", "proved")] {
        let entry = entries.iter().find(|entry| entry.name == name).unwrap();
        assert_eq!(entry.row()["evidence"], evidence);
    }
}
