//! Atoms given by their laws. A function that recurs is tried against the axioms of the usual
//! structures. Those that it obeys specify the atom, and the function is their model.

use tensure_laws::{Library, screen_law};

use super::fragment::Fragment;
use super::{Draft, DraftLaw};
use crate::pattern::Pattern;

/// The name, the summary and the statement of each axiom about a function `@`.
const AXIOMS: [(&str, &str, &str); 10] = [
    ("idempotent", "Once is enough.", "(@ (@ x)) => (@ x)"),
    ("involution", "It undoes itself.", "(@ (@ x)) => x"),
    ("even", "It ignores a sign.", "(@ (neg x)) => (@ x)"),
    ("odd", "It passes a sign through.", "(@ (neg x)) => (neg (@ x))"),
    ("positive", "It is never negative.", "(abs (@ x)) => (@ x)"),
    ("gate", "Its odd part is half its operand.", "(sub (@ x) (@ (neg x))) => x"),
    ("monotone", "It keeps the order.", "(max (@ x) (@ y)) => (@ (max x y))"),
    ("pooling", "Take the maximum first.", "(amax (@ x)) => (@ (amax x)) :when (>= (size amax) 1)"),
    ("additive", "It keeps sums.", "(add (@ x) (@ y)) => (@ (add x y))"),
    ("multiplicative", "It keeps products.", "(mul (@ x) (@ y)) => (@ (mul x y))"),
];

/// A function of one float that is more than a scale or a shift.
pub(super) fn suits(fragment: &Fragment) -> bool {
    let is_affine = |part: &Pattern| {
        matches!(
            (part.head(), part.operands()),
            (None | Some("neg"), _)
                | (Some("add" | "sub" | "mul" | "div"), [_, Pattern::Word(_)])
                | (Some("add" | "sub" | "mul"), [Pattern::Word(_), _])
        )
    };
    let parts = fragment.pattern.parts();
    fragment.is_float && fragment.arity() == 1 && !parts.into_iter().all(is_affine)
}

/// Short trials choose the axioms that are worth the gauntlet's time.
pub(super) fn draft(fragment: &Fragment) -> Option<Draft> {
    let model = &fragment.pattern;
    let seems_true = |statement: &str| {
        let text = format!(
            "(version 1) (atom @ (x) \"\" :means {model}) (law a real \"\" {statement} :when (is x f64))"
        );
        let stated = Library::default().extended(&text, "axiom");
        stated.is_ok_and(|stated| stated.laws().iter().all(|law| screen_law(law).is_ok()))
    };
    // Over the reals, a function that only mends infinities is the identity, which obeys too much.
    if seems_true("(@ x) => x") {
        return None;
    }
    let laws = AXIOMS.into_iter().filter(|axiom| seems_true(axiom.2));
    let law = |(suffix, summary, statement): (_, _, &str)| DraftLaw {
        suffix,
        summary,
        statement: format!("{statement} :when (is x f32 f64)"),
        is_draft: false,
        error: None,
    };
    let laws: Vec<_> = laws.map(law).collect();
    let (summary, meaning) =
        ("A function that obeys these laws.".into(), format!(":model {model}"));
    (!laws.is_empty()).then_some(Draft { summary, meaning, laws })
}
