//! Rewriting by the library, and by a user's laws.

use tensure_fuzz::{Flavour, Focus, generate};
use tensure_ir::Program;
use tensure_laws::Arithmetic;

use crate::*;

fn of_x(body: &str) -> Program {
    parse(&format!("(def main ((x (f64 8 4))) {body})"))
}

#[test]
fn identities_vanish_even_under_exact_math() {
    let source = of_x("(neg (neg (* (transpose (transpose x)) (- 3.0 (* 2.0 1.0)))))");
    assert!(optimized_with(&source, &settings(Arithmetic::Exact)).program == of_x("x"));
}

#[test]
fn cancellation_needs_real_math() {
    let source = of_x("(log (exp x))");
    assert_unchanged(&source);
    assert!(optimized_with(&source, &settings(Arithmetic::Real)).program == of_x("x"));
}

#[test]
fn two_hartley_transforms_are_a_scale() {
    let result = optimized_with(&of_x("(hartley (hartley x))"), &settings(Arithmetic::Real));
    assert_eq!(count(&result.program, "hartley"), 0);
}

#[test]
fn a_sum_of_hartley_transforms_is_one() {
    let result = optimized(&of_x("(+ (hartley x) (hartley (sin x)))"));
    assert_eq!(count(&result.program, "hartley"), 1);
}

fn with_laws(laws: &str) -> Settings {
    let text = format!(r#"(version 1) (structure mine "A user's laws.") {laws}"#);
    let library = Library::shipped().with_file(&text, "mine.laws").unwrap();
    Settings { library, ..settings(Arithmetic::Real) }
}

#[test]
fn a_users_law_is_used_where_it_pays() {
    let settings = with_laws(
        r#"(law tangent real "A tangent is a quotient." (div (sin x) (cos x)) => (tan x))"#,
    );
    let result = optimized_with(&of_x("(div (sin x) (cos x))"), &settings);
    assert_eq!(result.certificate.laws(), ["tangent"]);
    let shared = of_x("(tuple (div (sin x) (cos x)) (sin x) (cos x))");
    assert!(optimized_with(&shared, &settings).program == shared);
}

#[test]
fn laws_that_circle_or_grow_come_to_an_end() {
    for mark in ["", ":simplifies"] {
        let settings = with_laws(&format!(
            r#"(law swap exact "Addition commutes." (add x y) => (add y x) {mark})
               (law grow exact "It holds itself." (abs x) => (max (abs (abs x)) (abs x)) {mark})"#
        ));
        optimized_with(&of_x("(+ (abs (+ x (sin x))) (cos x))"), &settings);
    }
}

#[test]
fn a_deep_graph_needs_no_deep_stack() {
    let mut b = Builder::new();
    let [mut x, a, c] =
        [(); 3].map(|()| b.param("x", Type::concrete(tensure_ir::DType::F64, &[3])));
    for _ in 0..3000 {
        let one = b.full_like(x, 1.0).unwrap();
        x = b.mul(x, one).and_then(|x| b.mul(x, a)).and_then(|x| b.add(x, c)).unwrap();
        x = b.unary(tensure_ir::op::Unary::Sin, x).unwrap();
    }
    let source = b.finish(&[x]);
    assert_eq!(count(&optimized(&source).program, "mul"), 3000);
}

#[test]
fn a_bounded_law_is_used_only_within_the_tolerance() {
    let text = r#"(version 1) (law line bounded "" (tanh x) => (max (min x 1) -1)
        :when (is x f64) :error 0.25)"#;
    let library = Library::shipped().with_file(text, "mine.laws").unwrap();
    let source = of_x("(+ (tanh (sin (tanh x))) (tanh (* x 1)))");
    for (tolerance, kept) in [(None, 2), (Some(0.1), 2), (Some(0.25), 0)] {
        let mut settings = Settings { library: library.clone(), ..settings(Arithmetic::Real) };
        settings.policy.tolerance = tolerance;
        let result = tensure_search::optimize(&source, &settings).unwrap();
        assert_eq!(count(&result.program, "tanh"), kept, "{tolerance:?}");
    }
}

#[test]
fn no_part_of_an_approximation_is_approximated_in_turn() {
    let text = r#"(version 1)
        (law inner bounded "" (tanh x) => (max (min x 1) -1) :when (is x f64) :error 0.25)
        (law outer bounded "" (erf (erf x)) => (mul 0.85 (tanh (mul x 1.6)))
          :when (is x f64) :error 0.25)"#;
    let library = Library::shipped().with_file(text, "mine.laws").unwrap();
    let mut settings = Settings { library, ..settings(Arithmetic::Exact) };
    settings.policy.tolerance = Some(0.25);
    let result = certified(&of_x("(+ (erf (erf x)) (tanh (sin x)))"), &settings);
    assert_eq!(["erf", "tanh", "min"].map(|op| count(&result.program, op)), [0, 1, 1]);
}

#[test]
fn nothing_is_approximated_if_a_law_has_looked_into_the_term() {
    let text = r#"(version 1)
        (law line bounded "" (tanh x) => (max (min x 1) -1) :when (is x f64) :error 0.25)
        (law unsigned real "" (abs (tanh (abs x))) => (tanh (abs x)) :when (is x f64) :simplifies)"#;
    let library = Library::shipped().with_file(text, "mine.laws").unwrap();
    let mut settings = Settings { library, ..settings(Arithmetic::Real) };
    settings.policy.tolerance = Some(0.25);
    let body = "(abs (tanh (abs x)))";
    for source in [of_x(body), of_x(&format!("(+ x (sin {body}))"))] {
        let result = optimized_with(&source, &settings);
        assert_eq!(["abs", "tanh"].map(|op| count(&result.program, op)), [1, 1]);
    }
}

#[test]
fn the_checker_accepts_random_programs_under_a_tolerance() {
    // These laws are not tried, since only the form of the steps matters.
    let law = |op| format!(r#"(law rough-{op} bounded "" ({op} x) => (mul x 0.9) :error 0.25)"#);
    let text = ["tanh", "sin", "cos", "exp", "sigmoid", "atan", "erf"].map(law).join(" ");
    let library = Library::shipped().extended(&format!("(version 1) {text}"), "mine.laws").unwrap();
    let mut settings = Settings { library, ..settings(Arithmetic::Real) };
    settings.policy.tolerance = Some(0.25);
    let mut approximated = 0;
    for focus in [Focus::Smooth, Focus::Loops] {
        for seed in 0..300 {
            let source = generate(seed, Flavour { volume: 60, focus }).program;
            let result = optimize(&source, &settings);
            let result = result.unwrap_or_else(|error| panic!("{error}\n{}", print(&source)));
            let is_rough = |law: &&str| law.starts_with("rough");
            approximated += usize::from(result.certificate.laws().iter().any(is_rough));
        }
    }
    assert!(approximated > 10, "only {approximated} programs are approximated");
}
