//! Atoms of each kind from small corpora. The Python tests mint from the whole corpus.

use tensure_discover::mint::{Minted, Order, law_file, mint};
use tensure_discover::{Corpus, Rules, Stage};
use tensure_driver::Checked;
use tensure_laws::AtomKind;

/// Each body is a program of its own, with a scale that no other has.
fn minted_under(rules: &Rules, kind: AtomKind, error: f64, bodies: &[&str]) -> Vec<Minted> {
    let program = |(at, body): (usize, &&str)| {
        let size = 32 + at;
        let text = format!("(def main ((a (f32 {size} 64)) (b (f32 {size} 64))) {body})");
        let program = tensure_syntax::parse(&text, "test.tsr").unwrap();
        (format!("p{at}"), Checked::new(&program, false).unwrap())
    };
    let corpus = Corpus::new(bodies.iter().enumerate().map(program), &[]).unwrap();
    mint(&corpus, rules, &Order { kinds: vec![kind], most: 1, error }, &mut |_| ()).unwrap()
}

fn minted(kind: AtomKind, bodies: &[&str]) -> Vec<Minted> {
    minted_under(&Rules::default(), kind, 0.01, bodies)
}

#[test]
fn anti_unification_keeps_what_terms_share_and_repeats_a_variable() {
    let gate = |x: &str, k: &str| format!("(let ((v {x})) (sub (mul v (erf (mul v 0.7))) {k}))");
    let bodies = [gate("(sin a)", "b"), gate("(add a b)", "(cos b)"), gate("b", "a")];
    let bodies = bodies.each_ref().map(String::as_str);
    let atoms = minted(AtomKind::Definitional, &bodies);
    assert_eq!((&*atoms[0].pattern, atoms[0].sites), ("(sub (mul x (erf (mul x 0.7))) y)", 3));
    assert!(atoms[0].fell.is_none() && atoms[0].saved > 0);

    let rules = Rules { files: vec![("minted".into(), law_file(&atoms))], ..Rules::default() };
    assert!(minted_under(&rules, AtomKind::Definitional, 0.01, &bodies).is_empty());
    assert!(minted(AtomKind::Definitional, &bodies[..1]).is_empty());
}

#[test]
fn a_definition_keeps_the_axis_of_its_fold() {
    let scaled = |axis| format!("(div (exp a) (reduce_keep sum (abs (sin a)) {axis}))");
    let atoms = minted(AtomKind::Definitional, &[&scaled(1), &scaled(1), &scaled(0), &scaled(1)]);
    assert_eq!(
        (&*atoms[0].pattern, atoms[0].sites),
        ("(div (exp x) (broadcast (sum (abs (sin x)))))", 3)
    );
    assert!(atoms[0].fell.is_none());
}

#[test]
fn a_handler_is_shorter_than_its_pattern_and_brings_the_law_that_says_so() {
    let atoms = minted(AtomKind::Handled, &["(mul (div 1 a) (mul b 0.5))"; 4]);
    assert!(atoms[0].record.contains(":handler (elementwise (div "), "{}", atoms[0].record);
    assert!(atoms[0].fell.is_none() && atoms[0].laws[0].is_admitted());
}

#[test]
fn an_algebraic_atom_has_just_the_laws_that_its_model_obeys() {
    let atoms = minted(AtomKind::Algebraic, &["(sub (cosh (mul a 3)) 1)"; 3]);
    let laws = ":laws (sub-cosh-mul-even sub-cosh-mul-positive)";
    assert!(atoms[0].fell.is_none() && atoms[0].record.contains(laws), "{}", atoms[0].record);
}

#[test]
fn an_induced_atom_must_be_close_and_must_pay() {
    let induced =
        |error, body| minted_under(&Rules::default(), AtomKind::Induced, error, &[body; 2]);
    let atom = &induced(0.01, "(tanh a)")[0];
    assert!(atom.fell.is_none() && atom.record.contains("near-tanh-fit bounded"), "{atom:?}");
    assert_eq!(induced(1e-5, "(tanh a)")[0].fell.as_ref().unwrap().stage, Stage::Gain);
    assert!(induced(0.01, "(exp a)").is_empty());
}
