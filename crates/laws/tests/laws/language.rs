//! Users' law files: what loads, and what is refused.

use tensure_ir::{Code, Error, Result};
use tensure_laws::{Kind, Library};

use crate::{EXACT, parse, rewrite};

fn load(laws: &str) -> Result<Library> {
    Library::shipped().with_file(&format!("(version 1)\n{laws}"), "mine.laws")
}

fn refusal(laws: &str) -> Error {
    load(laws).err().unwrap_or_else(|| panic!("accepted: {laws}"))
}

#[test]
fn a_file_may_have_a_byte_order_mark_crlf_and_any_script() {
    let text = "\u{feff}(version 1)\r\n; удвоение\r\n(law двойной exact \"×2\"\r\n (add α α) => (mul α 2))\r\n";
    let library = Library::shipped().with_file(text, "é.laws").unwrap();
    let law = library.law("двойной").unwrap();
    assert_eq!((law.structure.as_str(), law.kind, law.location.line), ("user", Kind::Axiom, 3));
    let source = parse("(def main ((x (f32 3))) (add x x))");
    assert_eq!(rewrite(&source, &library, EXACT).1.laws(), ["двойной"]);
}

#[test]
fn a_false_law_is_refused_with_its_counterexample() {
    for (arithmetic, law) in [
        ("exact", "(add x 0) => x"),
        ("exact", "(sub x x) => 0"),
        ("exact", "(eq x x) => true"),
        ("exact", "(neg (sub x y)) => (sub y x)"),
        ("exact", "(mul (mul x 0.5) 2) => x :when (is x f64)"),
        ("exact", "(where (gt x y) x y) => (max x y)"),
        ("exact", "(eq x 12345) => false"),
        ("exact", "(amax (broadcast x)) => (amax x)"),
        ("exact", "(r (s x)) => x :for ((r reverse) (s reverse))"),
        ("exact", "(slice (cummax x)) => (cummax (slice x))"),
        ("reorder", "(add (add x y) z) => (add x (add y z))"),
        ("reorder", "(sum (broadcast x)) => (sum x)"),
        ("reorder", "(sum (mul x y)) => (mul (sum x) (sum y))"),
        ("real", "(sqrt (mul x x)) => x"),
        ("real", "(asin (sin x)) => x"),
        ("real", "(div (mul x y) y) => x"),
        ("real", "(exp x) => (mul (exp x) 1.000001)"),
        ("real", "(log (mul x y)) => (add (log x) (log y))"),
        ("real", "(tanh x) => x :when (is x f8e5m2)"),
    ] {
        let error = refusal(&format!("(law wrong {arithmetic} \"\" {law})"));
        assert!(error.message().contains("counterexample: with x = "), "{law}: {error}");
        assert_eq!(error.location().unwrap().to_string(), "mine.laws:2:1");
    }
}

#[test]
fn a_law_that_cannot_be_tried_is_refused() {
    for law in ["(neg x) => x :when (< (size x) 0)", "(lt x y) => x :when (is x f32)"] {
        let error = refusal(&format!("(law idle exact \"\" {law})"));
        assert!(error.message().contains("could not be tried"), "{law}: {error}");
    }
}

#[test]
fn a_derivation_is_replayed() {
    let lemma = |by: &str| format!("(law both exact \"\" (mul (neg (neg x)) 1) => x :by ({by}))");
    assert_eq!(
        load(&lemma("involution right-one")).unwrap().law("both").unwrap().kind,
        Kind::Lemma
    );
    assert!(refusal(&lemma("involution")).message().contains("does not follow"));
    assert!(refusal(&lemma("involution right-one log-exp")).message().contains("is only real"));
    assert!(refusal(&lemma("both")).message().contains("unknown"));
}

#[test]
fn mistakes_are_located() {
    for (law, column, words) in [
        ("(law a exact \"\" (neg x) => y)", 28, "`y` is not on the left side"),
        ("(law a exact \"\" (nag x) => x)", 17, "`nag` is not an op"),
        ("(law a exact \"\" (sum x (0)) => x)", 17, "does not take 2 operands"),
        ("(law a rough \"\" (neg x) => x)", 8, "`exact`, `reorder`, `real` or `bounded`"),
        ("(law a bounded \"\" (neg x) => x)", 1, "states its `:error`"),
        ("(law a exact \"\" (neg x) = x)", 25, "`=>`"),
        ("(law a exact \"\" x => x)", 17, "an op on the left side"),
        ("(law a exact \"\" (neg x) => x :when (not x))", 36, "a guard"),
        ("(law a exact \"\" (neg x) => x :when (is x f33))", 42, "a dtype"),
        ("(law a exact \"\" (pad (pad x)) => (pad x))", 34, "more than one `pad`"),
        ("(law abs-abs exact \"\" (add x x) => (mul x 2))", 1, "already a law"),
    ] {
        let error = refusal(law);
        let place = error.location().unwrap();
        assert!(error.message().contains(words), "{error}");
        assert_eq!((error.code(), place.line, place.column), (Code::Syntax, 2, column), "{error}");
    }
}

#[test]
fn a_file_states_its_version() {
    let code = |text| Library::shipped().with_file(text, "mine.laws").unwrap_err().code();
    assert_eq!(
        [code(""), code("(law)"), code("(version 2)")],
        [Code::Syntax, Code::Syntax, Code::Unsupported]
    );
}

#[test]
fn depth_and_size_are_limited() {
    let nested =
        |depth| format!("(law a exact \"\" {}x{} => x)", "(neg ".repeat(depth), ")".repeat(depth));
    let wide = format!("(law a exact \"\" (concat {}) => x)", "x ".repeat(30));
    for law in [nested(30), nested(100_000), wide] {
        assert_eq!(refusal(&law).code(), Code::Limit);
    }
}

#[test]
fn any_op_may_stand_on_either_side() {
    let ops = "neg cast sum amax cumsum hartley broadcast reshape transpose reverse slice pad windows overlap concat";
    for op in ops.split(' ') {
        let law = format!("(law same exact \"\" (f (abs x)) => (f (abs (abs x))) :for ((f {op})))");
        load(&law).unwrap_or_else(|error| panic!("{op}: {error}"));
    }
}

#[test]
fn the_manuals_example_loads() {
    let manual = include_str!("../../../../docs/laws.md");
    let example = manual.split("```").nth(1).unwrap().strip_prefix("lisp").unwrap();
    let library = Library::shipped().with_file(example, "laws.md").unwrap();
    assert_eq!(library.laws().len(), Library::shipped().laws().len() + 3);
}
