//! The shipped laws.

use tensure_laws::{Library, check_law};

#[test]
fn every_shipped_law_survives_its_trials() {
    let library = Library::shipped();
    let mut failures = vec![];
    for law in library.laws() {
        match check_law(library, law) {
            Ok(trials) if trials.bindings >= 20 => {}
            Ok(trials) => failures.push(format!("{}: only {trials:?}", law.name)),
            Err(error) => failures.push(error.to_string()),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}
