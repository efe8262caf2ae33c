//! Atoms, the fence around approximate ones, bounded laws, and exported rows.

use tensure_ir::{Code, Program, Result};
use tensure_laws::{Arithmetic, Kind, Library, Policy, Proof};

use crate::parse;

const SAMPLE: &str = include_str!("../../../../tests/samples/atoms1.laws");

fn stated(text: &str) -> Result<Library> {
    Library::default().extended(SAMPLE, "sample")?.extended(&format!("(version 1)\n{text}"), "mine")
}

fn program(body: &str) -> String {
    format!("(def main ((x (f32 b n)) (w (f32 k n))) {body})")
}

fn using_atoms(text: &str) -> Result<Program> {
    tensure_syntax::parse_with(text, "test.tsr", Some(&stated("")?)).map(|main| main.program)
}

#[test]
fn the_sample_passes_its_trials() {
    let library = Library::default().with_file(SAMPLE, "sample").unwrap();
    let kinds: Vec<_> = library.atoms().iter().map(|atom| atom.kind.name()).collect();
    assert_eq!(kinds, ["definitional", "handled", "handled", "handled", "algebraic", "induced"]);
}

#[test]
fn a_program_expands_its_atoms() {
    for (with, without) in [
        ("(swish x)", "(mul x (sigmoid x))"),
        ("(energy x)", "(reduce sum (mul x x) -1)"),
        ("(project x w)", r#"(einsum "ik,jk->ij" x w)"#),
        ("((vmap energy) x)", "((vmap (fn (v) (reduce sum (mul v v) -1))) x)"),
        ("(let ((ramp (fn (v) (neg v)))) (ramp x))", "(neg x)"),
    ] {
        assert!(using_atoms(&program(with)).unwrap() == parse(&program(without)), "{with}");
    }
    let refusal = |body| using_atoms(&program(body)).unwrap_err();
    assert!(refusal("(swish x w)").message().contains("takes 1 operands"));
    assert_eq!(refusal("(energy 1.0)").code(), Code::ShapeMismatch);
}

#[test]
fn an_induced_atom_is_fenced_off_from_every_equality() {
    let wrapped = r#"(atom twice (x) "" :means (mul 2 (squash x)))"#;
    for law in [
        r#"(law a exact "" (squash x) => (squash x))"#,
        r#"(law a reorder "" (tanh x) => (neg (squash (neg x))))"#,
        r#"(law a real "" (twice x) => (twice x))"#,
    ] {
        let error = stated(&format!("{wrapped}\n{law}")).unwrap_err();
        assert!(error.message().contains("only on the right of a `bounded` law"), "{error}");
        assert_eq!(error.location().unwrap().line, 3);
    }
    stated(r#"(law a exact "" (neg (neg (ramp x))) => (ramp x))"#).unwrap();
}

#[test]
fn a_bounded_law_is_held_to_its_error_far_from_zero_too() {
    for law in [
        "(tanh x) => (squash x) :error 0.001",
        // It is right up to 8, where ordinary trials end.
        "(min (abs x) 1000) => (abs x) :error 0.1",
        // It is wrong only from 40 to 89, where the left side overflows.
        "(exp x) => (exp (min x 40)) :error 0.01",
    ] {
        let text = format!(r#"(version 1) (law a bounded "" {law} :when (is x f32))"#);
        let error = stated("").unwrap().with_file(&text, "mine").unwrap_err();
        assert!(error.message().contains("counterexample"), "{error}");
    }
}

#[test]
fn the_checker_holds_a_bounded_law_to_the_tolerance() {
    let (library, source) = (stated("").unwrap(), parse(&program("(tuple (tanh x) (tanh x))")));
    let mut proof = Proof::new(&source).unwrap();
    let left = proof.roots()[0];
    let right = proof.rewrite(library.law("tanh-squash").unwrap(), left)[0];
    let mut check = |roots: &[_], tolerance| {
        let (result, certificate) = proof.finish(roots).unwrap();
        certificate.check(&source, &result, &library, Policy { math: Arithmetic::Real, tolerance })
    };
    check(&[right, right], Some(0.03)).unwrap();
    for (roots, tolerance, words) in [
        ([right, right], None, "no tolerance"),
        ([right, right], Some(0.01), "past the tolerance"),
        ([right, left], Some(0.03), "still holds"),
    ] {
        assert!(check(&roots, tolerance).unwrap_err().message().contains(words));
    }
}

#[test]
fn the_checker_refuses_an_approximation_within_another() {
    let law = r#"(law outer bounded "" (erf x) => (neg (tanh (mul x -1.2))) :error 0.03)"#;
    let (library, source) = (stated(law).unwrap(), parse(&program("(erf x)")));
    let mut proof = Proof::new(&source).unwrap();
    let once = proof.rewrite(library.law("outer").unwrap(), proof.roots()[0])[0];
    let top = proof.terms().producer(once).clone();
    let inner = proof.rewrite(library.law("tanh-squash").unwrap(), top.args[0])[0];
    let twice = proof.terms_mut().apply(top.op, &[inner]).unwrap();
    let mut check = |root| {
        let (result, certificate) = proof.finish(&[root]).unwrap();
        let policy = Policy { math: Arithmetic::Exact, tolerance: Some(0.03) };
        certificate.check(&source, &result, &library, policy)
    };
    check(once).unwrap();
    assert!(check(twice).unwrap_err().message().contains("add up"));
}

#[test]
fn mistakes_in_atoms_are_named() {
    let doubling: String =
        (1..12).map(|n| format!(r#"(atom a{n} (x) "" :means (a{0} (a{0} x)))"#, n - 1)).collect();
    let doubling = format!(r#"(atom a0 (x) "" :means (neg x)) {doubling}"#);
    for (text, words) in [
        (r#"(atom add (x) "" :means x)"#, "no meaning yet"),
        (r#"(atom a (x x) "" :means x)"#, "another name"),
        (r#"(atom a (x y) "" :means (neg x))"#, "does not use"),
        (r#"(atom a (x) "" :means (a x))"#, "an earlier atom"),
        (r#"(atom a (x) "" :means (neg y))"#, "a parameter"),
        (r#"(atom a (x) "" :means (sum))"#, "does not take 0"),
        (r#"(atom a (x) "" :is x)"#, "`:means BODY`"),
        (r#"(atom a (x) "" :handler (elementwise (sum x)))"#, "an elementwise op"),
        (r#"(atom a (x y) "" :handler (contraction "ii,i->i"))"#, "repeated"),
        (r#"(atom a (x y) "" :handler (contraction "i,j"))"#, "subscripts"),
        (r#"(atom a (x) "" :laws (tanh-squash) :model (neg x))"#, "no law about it"),
        (r#"(atom swish (x) "" :means (neg x))"#, "already an atom"),
        (r#"(law a real "" (exp x) => (centre x))"#, "only on the left"),
        (r#"(law a real "" (swish x x) => x)"#, "does not take 2"),
        (r#"(law a bounded "" (sum x) => (amax x) :error 1)"#, "only elementwise"),
        (&doubling, "more than 256 ops"),
    ] {
        let error = stated(text).unwrap_err();
        assert!(error.message().contains(words), "{text}: {error}");
        assert_eq!(error.location().unwrap().line, 2, "{text}");
    }
}

#[test]
fn a_derivation_may_cite_a_later_law_but_not_go_round() {
    let laws = |by| {
        stated(&format!(
            r#"(law a exact "" (neg (neg x)) => x :by (b)) (law b exact "" (neg (neg y)) => y {by})"#
        ))
    };
    assert_eq!(laws("").unwrap().law("a").unwrap().kind, Kind::Lemma);
    assert!(laws(":by (a)").unwrap_err().message().contains("no derivation from axioms"));
}

#[test]
fn rows_and_law_files_give_back_all_that_was_stated() {
    let library = Library::shipped().extended(SAMPLE, "sample").unwrap();
    let rows = library.rows().unwrap();
    for text in [serde_json::to_string(&rows).unwrap(), library.export()] {
        let again = Library::default().extended(&text, "again").unwrap();
        assert!(again == library && again.rows().unwrap() == rows);
    }
    let row = rows.iter().find(|row| row["name"] == "mul-zero").unwrap();
    assert_eq!([&row["left"], &row["guards"][0]], ["(?f ?x 0)", "(is ?x integer bool)"]);
    assert_eq!(row["ops"]["?f"], serde_json::json!(["mul", "and"]));
}

#[test]
fn rows_of_the_first_release_load_unless_they_are_damaged() {
    let rows = include_str!("../../../../tests/samples/rows1.json");
    let load = |text: &str| Library::default().with_file(text, "rows.json");
    assert_eq!(load(rows).unwrap().laws()[0].statement, "(abs (cosh x)) => (cosh x)");
    for (old, new, code) in [
        (r#""(cosh ?x)""#, r#""?x""#, Code::BadFile),
        (r#""version":1"#, r#""version":2"#, Code::Unsupported),
        (r#""record""#, r#""text""#, Code::BadFile),
        ("}\n]", "", Code::BadFile),
    ] {
        assert_eq!(load(&rows.replace(old, new)).unwrap_err().code(), code, "{old}");
    }
}
