//! Random programs, rewritten by every exact law that matches.

use tensure_fuzz::{Flavour, Focus, generate};
use tensure_laws::{Library, verify};
use tensure_runtime::Tensor;

use crate::{EXACT, REAL, reparsed, rewrite};

fn cases() -> impl Iterator<Item = (u64, tensure_fuzz::Case)> {
    (0..150).map(|seed| (seed, generate(seed, Flavour { volume: 24, focus: Focus::Everything })))
}

fn same_bits(a: &Tensor, b: &Tensor) -> bool {
    a.elements()
        .zip(b.elements())
        .all(|(a, b)| a == b || a.to_f64().is_nan() && b.to_f64().is_nan())
}

#[test]
fn exact_rewrites_keep_every_bit() {
    let mut rewritten = 0;
    for (seed, case) in cases() {
        let (result, certificate) = rewrite(&case.program, Library::shipped(), EXACT);
        rewritten += usize::from(!certificate.laws().is_empty());
        match (case.interpret(), tensure_interp::run(&result, &case.args)) {
            (Ok(old), Ok(new)) => {
                assert!(old.iter().zip(&new).all(|(a, b)| same_bits(a, b)), "seed {seed}")
            }
            (old, new) => assert_eq!(old.err(), new.err(), "seed {seed}"),
        }
    }
    assert!(rewritten > 40, "only {rewritten} programs were rewritten");
}

#[test]
fn certificates_verify_against_programs_read_back_from_text() {
    let library = Library::shipped();
    for (seed, case) in cases() {
        let (result, certificate) = rewrite(&case.program, library, REAL);
        let json = certificate.to_json(&case.program, &result, library).unwrap();
        let verdict = verify(&json, &reparsed(&case.program), &reparsed(&result), library, REAL);
        verdict.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
}
