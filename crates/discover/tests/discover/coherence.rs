//! Derivations, kinds, reach, critical pairs and their mediators.

use tensure_discover::coherence::{Coherence, Pair, Status, measure, record, standings};
use tensure_discover::derive::{Budget, derive};
use tensure_laws::{Arithmetic, Kind, Law, Library, Policy, verify};

/// Laws of these names and sides, with nothing shipped beside them.
fn library(laws: &[(&str, &str)]) -> Library {
    let rows = laws.iter().map(|(name, sides)| format!("(law {name} exact \"\" {sides})\n"));
    let text = format!("(version 1)\n{}", rows.collect::<String>());
    Library::default().extended(&text, "test.laws").unwrap()
}

fn pair<'a>(measured: &'a Coherence, outer: &str, inner: &str) -> Option<&'a Pair> {
    measured.pairs.iter().find(|pair| pair.outer == outer && pair.inner == inner)
}

const TWICE: (&str, &str) = ("twice", "(neg (neg x)) => x :simplifies");
const EVEN: (&str, &str) = ("even", "(cos (neg x)) => (cos x) :simplifies");
const SUBTRACT: (&str, &str) = ("subtract", "(sub x (neg y)) => (add x y)");

#[test]
fn the_recorded_kinds_and_derivations_are_the_measured_ones() {
    let shipped = Library::shipped();
    let measured = standings(shipped).unwrap();
    let row = |law: &Law| format!("{}{}", law.name, law.kind_options());
    let rows = shipped.laws().iter().zip(&measured).map(|(law, own)| (row(law), row(&own.law)));
    let stale: Vec<_> = rows.filter(|(recorded, measured)| recorded != measured).collect();
    assert!(stale.is_empty(), "run `tensure laws coherence --record laws/*.laws`: {stale:#?}");
}

#[test]
fn a_derivation_is_minimal_and_its_certificates_replay_from_text() {
    let shipped = Library::shipped();
    let goal = library(&[("goal", "(cos (mul (neg (neg (neg x))) 1)) => (cos x)")]);
    let premises: Vec<_> = shipped.laws().iter().collect();
    let derivation = derive(&goal.laws()[0], &premises, Budget::default()).unwrap().unwrap();
    assert_eq!(derivation.laws, ["right-one", "even"]);
    let policy = Policy { math: Arithmetic::Exact, tolerance: None };
    for proof in &derivation.proofs[..5] {
        let text = proof.certificate.to_json(&proof.source, &proof.result, shipped).unwrap();
        verify(&text, &proof.source, &proof.result, shipped, policy).unwrap();
        let fewer = shipped.keeping(|law| law.name != "even");
        assert!(verify(&text, &proof.source, &proof.result, &fewer, policy).is_err());
    }
    assert!(derive(&goal.laws()[0], &premises, Budget { rounds: 1, terms: 1 }).unwrap().is_none());
}

#[test]
fn a_law_follows_only_from_laws_as_strong_and_as_general() {
    let premises: Vec<_> = Library::shipped().laws().iter().collect();
    let follows = |sides| {
        derive(&library(&[("goal", sides)]).laws()[0], &premises, Budget::default())
            .unwrap()
            .is_some()
    };
    assert!(!follows("(log (exp x)) => x"));
    assert!(follows("(sub x x) => 0 :when (is x i32)"));
    assert!(!follows("(sub x x) => 0 :when (is x i32 f32)"));
}

#[test]
fn derivable_does_not_mean_disposable() {
    let measured = measure(
        &library(&[
            ("thrice", "(neg (neg (neg x))) => (neg x) :simplifies"),
            TWICE,
            ("twin", "(neg (neg y)) => y :simplifies"),
            ("odd", "(sin (neg x)) => (neg (sin x))"),
            // It is `odd` from right to left, which search cannot apply.
            ("back", "(neg (sin x)) => (sin (neg x))"),
        ]),
        &[],
    )
    .unwrap();
    let rows: Vec<_> = (measured.laws.iter())
        .map(|(own, reach)| (own.law.kind, own.law.derivation.join(" "), reach.unreached > 0))
        .collect();
    let expected = [
        (Kind::Redundant, "twice", false),
        (Kind::Axiom, "", true),
        (Kind::Redundant, "twice", false),
        (Kind::Axiom, "", true),
        (Kind::Lemma, "odd", true),
    ];
    assert_eq!(rows, expected.map(|(kind, by, is_lost)| (kind, by.to_owned(), is_lost)));
}

#[test]
fn a_diverging_pair_names_the_mediator_that_joins_it() {
    let laws = library(&[TWICE, EVEN, SUBTRACT]);
    let measured = measure(&laws, &[]).unwrap();
    let rejoining = pair(&measured, "even", "twice").unwrap();
    assert!(rejoining.divergence.is_none() && rejoining.path == [0] && rejoining.by == ["even"]);
    assert!(pair(&measured, "even", "subtract").is_none());

    let diverging = pair(&measured, "subtract", "twice").unwrap();
    let mediator = &diverging.divergence.as_ref().unwrap().mediator;
    assert_eq!(
        (&*mediator.statement, mediator.status),
        ("(add a (neg b)) => (sub a b)", Status::Holds)
    );
    let completed =
        laws.with_file(&format!("(version 1) {}", mediator.record("new")), "new").unwrap();
    let measured = measure(&completed, &["subtract".into()]).unwrap();
    assert!(pair(&measured, "subtract", "twice").unwrap().divergence.is_none());
    assert_eq!((measured.laws.len(), measured.pairs_needing("new")), (1, 1));
}

#[test]
fn a_mediator_that_is_false_of_other_terms_needs_a_guard() {
    let laws =
        Library::shipped().keeping(|law| ["sqrt-square", "square-sqrt"].contains(&&*law.name));
    let measured = measure(&laws, &[]).unwrap();
    let divergence = pair(&measured, "sqrt-square", "square-sqrt").unwrap().divergence.as_ref();
    let mediator = &divergence.unwrap().mediator;
    assert!(
        mediator.statement.starts_with("(abs a) => a") && mediator.status == Status::NeedsGuard
    );
}

#[test]
fn overlaps_respect_commuting_operands_repeated_variables_and_guards() {
    let measured = measure(
        &library(&[
            ("one", "(mul x 1) => x"),
            ("signs", "(mul (neg x) (neg y)) => (mul x y)"),
            ("floats", "(mul (abs x) y) => (mul y (abs x)) :when (is x f32)"),
            ("integers", "(mul x (abs y)) => (mul (abs y) x) :when (is x i32)"),
            ("same", "(max x x) => x"),
            ("nested", "(max x (abs x)) => (abs x)"),
        ]),
        &[],
    )
    .unwrap();
    assert!(pair(&measured, "one", "floats").is_some());
    for (outer, inner) in [("one", "signs"), ("floats", "integers"), ("same", "nested")] {
        assert!(pair(&measured, outer, inner).is_none(), "{outer} {inner}");
    }
}

#[test]
fn recording_changes_only_kinds_and_derivations() {
    let text = |thrice: &str, twice: &str| {
        format!(
            "\u{feff}(version 1)\r\n; (law twice :by (x))\r\n\
             (law thrice exact \"é \\\" ) :by\" (neg (neg (neg x))) => (neg x) :simplifies{thrice})\r\n\
             (law |twice| exact \"\" (neg (neg x)) => x{twice} :simplifies ; why\r\n)\r\n"
        )
    };
    let (wrong, right) =
        (text("", "\r\n :redundant :by (thrice)"), text(" :by (twice) :redundant", ""));
    let measured = standings(&Library::default().extended(&wrong, "a.laws").unwrap()).unwrap();
    assert_eq!(record(&wrong, "a.laws", &measured).unwrap(), right);
    assert_eq!(record(&right, "a.laws", &measured).unwrap(), right);
    assert_eq!(record(&text(" :by (twice)", ""), "a.laws", &measured).unwrap(), right);
}
