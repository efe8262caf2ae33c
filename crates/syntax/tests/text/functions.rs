//! Definitions, calls and transforms.

use tensure_ir::Code;

use crate::{gives, program, refusal, reparse, run};

const X: &str = "(tensor f32 (2) (1 2))";
const SQUARES: &str = "(def f ((x (f32 n))) (reduce sum (mul x x) (0)))";

#[test]
fn a_def_is_called_at_other_sizes_and_may_come_later() {
    let text = format!("(def main ((x (f32 n))) (tuple (f x) (f (concat 0 x x)))) {SQUARES}");
    gives(&text, X, "f32[] 5.0; f32[] 10.0");
}

#[test]
fn a_call_exchanges_symbols_all_at_once() {
    let text = "(def f ((a (f32 n)) (b (f32 m))) (broadcast 0 (n m)))
                (def main ((a (f32 m)) (b (f32 n))) (f a b))";
    assert_eq!(program(text).result_types()[0].to_string(), "i64[m, n]");
}

#[test]
fn a_callees_requirement_is_the_callers_obligation() {
    let pairs = "(def pairs ((x (f32 n))) (requires (= n (* 2 half)) (reshape x (half 2))))";
    let open = program(&format!("{pairs} (def main ((x (f32 k))) (pairs x))"));
    assert!(open.requires().is_empty() && !open.obligations().is_empty());
    gives(&format!("{pairs} (pairs {X})"), "", "f32[1, 2] 1.0 2.0");
    refusal(&format!("{pairs} (pairs (tensor f32 (3) (1 2 3)))"), Code::RequiresViolated);
}

#[test]
fn a_users_name_hides_a_built_in_except_within_itself() {
    gives("(def relu ((x f64)) (add (relu x) 1)) (relu -3)", "", "f64[] 1.0");
    gives("(def main ((add f64)) (add add add))", "2.0", "f64[] 4.0");
}

#[test]
fn a_local_function_sees_the_bindings_before_it() {
    gives(
        "(let ((a 1) (f (fn (x) (+ x a))) (a 10) (f (fn (x) (f (* x a))))) (f 2))",
        "",
        "i64[] 21",
    );
}

#[test]
fn transforms_nest() {
    let cube = "(def cube ((x f64) (c f64)) (* c (* x (* x x))))";
    for (function, args, results) in [
        ("(grad cube)", "2.0 1.0", "f64[] 12.0"),
        ("(grad cube 1)", "2.0 1.0", "f64[] 8.0"),
        ("(value_and_grad cube (1 0))", "2.0 1.0", "f64[] 8.0; f64[] 8.0; f64[] 12.0"),
        ("(jit (grad (grad (checkpoint cube))))", "3.0 1.0", "f64[] 18.0"),
        ("(grad (no_grad cube))", "2.0 1.0", "f64[] 0.0"),
        ("(grad (fuse cube))", "2.0 1.0", "f64[] 12.0"),
        ("(jvp cube)", "2.0 1.0 1.0 0.0", "f64[] 8.0; f64[] 12.0"),
        ("(vmap (grad cube) (0 _))", "(tensor f64 (2) (1 2)) 1.0", "f64[2] 3.0 12.0"),
        (
            "(vmap (vmap cube 0) (1 1))",
            "(tensor f64 (1 2) (1 2)) (tensor f64 (1 2) (1 2))",
            "f64[2, 1] 1.0 16.0",
        ),
    ] {
        gives(&format!("{cube} (def main {function})"), args, results);
        gives(&format!("{cube} ({function} {args})"), "", results);
    }
}

#[test]
fn jacobians_and_hessians() {
    gives(&format!("{SQUARES} (def main (hessian f))"), X, "f32[2, 2] 2.0 0.0 0.0 2.0");
    for name in ["jacfwd", "jacrev"] {
        gives(
            &format!("(({name} (fn (x) (cumulative prod x 0))) {X})"),
            "",
            "f32[2, 2] 1.0 0.0 2.0 1.0",
        );
    }
}

#[test]
fn a_transform_keeps_the_names_of_the_parameters() {
    for name in
        ["grad", "value_and_grad", "vmap", "jit", "fuse", "no_grad", "checkpoint", "hessian", "jvp"]
    {
        let program =
            program(&format!("(def f ((speed (f32 n))) (reduce sum speed)) (def main ({name} f))"));
        assert_eq!(&*program.params()[0].name, "speed", "{name}");
    }
}

#[test]
fn a_transformed_closure_holds_its_captures_constant() {
    let text = "(def main ((a f32) (x (f32 n))) ((vmap (grad (fn (x) (* a (* x x))))) x))";
    gives(text, &format!("(cast 3 f32) {X}"), "f32[2] 6.0 12.0");
}

#[test]
fn a_custom_rule_survives_printing() {
    let jvp = "(custom_jvp floor (fn (x dx) (tuple (floor x) (* c dx))))";
    let vjp = "(custom_vjp floor (fn (x g) (tuple (floor x) (* c g))))";
    for rule in [jvp, vjp] {
        let printed = reparse(&program(&format!("(def main ((x f64) (c f64)) ({rule} x))")));
        let both = tensure_transform::value_and_grad(&printed, &[0]).unwrap();
        assert_eq!(crate::show(&run(&both, "1.5 7.0").unwrap()), "f64[] 1.0; f64[] 7.0");
    }
}

#[test]
fn an_omitted_rule_is_never_replaced_by_the_body() {
    gives("((custom_jvp neg omitted) 1.0)", "", "f64[] -1.0");
    refusal("((grad (custom_jvp neg omitted)) 1.0)", Code::NotDifferentiable);
}
