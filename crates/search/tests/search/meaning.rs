//! What optimization must leave as it is.

use tensure_ir::op::{Monoid, Region, Rule, RuleKind};
use tensure_ir::{Code, Program};
use tensure_transform::value_and_grad;

use crate::*;

fn of_matrices(body: &str) -> Program {
    parse(&format!("(def main ((a (f64 20 20)) (b (f64 20 20)) (v (f64 20)))\n{body})"))
}

#[test]
fn scalar_arithmetic_is_not_regrouped() {
    for body in [
        "(- (- (+ a b) a) b)",
        "(* (* a 1e300) 1e-300)",
        "(* (* (matmul a b) 1e300) 1e-300)",
        "(reduce sum (div a 1e300))",
        "(reduce sum (* a 1e-300))",
        "(let ((y (div a (reduce max a)))) (reduce sum (* y y)))",
        "(softmax a)",
    ] {
        assert_unchanged(&of_matrices(body));
    }
}

#[test]
fn a_scale_that_may_guard_the_range_stays_where_it_is() {
    for body in [
        "(matmul (div x (reduce max (abs x))) (transpose w))",
        "(matmul (* x s) (transpose w))",
        "(matmul (* x 1e-30) (transpose w))",
        "(div (matmul y w) s)",
        "(* (matmul y w) s)",
        "(* (+ (matmul y w) (reduce sum w (0))) s)",
        "(div (matmul y w) 0.0)",
        "(div (* (+ (matmul y w) (reduce sum w (0))) 1e-30) s)",
    ] {
        let source = parse(&format!(
            "(def main ((x (f32 2000 96)) (y (f32 2000 8)) (s (f32 96)) (w (f32 8 96))) {body})"
        ));
        assert_unchanged(&source);
        assert_unchanged(&with_weights(&source, 3));
    }
}

#[test]
fn a_sum_of_squares_is_not_expanded() {
    let source = parse(
        "(def main ((v (f64 3)) (a (f64 500 3))) (let ((r (matmul a v))) (reduce sum (* r r))))",
    );
    let result = optimized(&with_weights(&source, 1));
    assert!(result.after.flops >= 2.0 * 500.0 * 3.0);
}

#[test]
fn narrow_floats_get_no_new_intermediates() {
    assert_unchanged(&parse(
        "(def main ((a (f16 20 20)) (b (f16 20 20)) (v (f16 20))) (matmul (matmul a b) v))",
    ));
}

#[test]
fn checks_survive_and_see_optimized_values() {
    let body = r#"(let ((_ (check (isnan (reduce sum (matmul a b))) INVALID_ARGUMENT "no"))) v)"#;
    let result = certified(&of_matrices(body), &settings(Arithmetic::Reorder));
    assert!(result.before.flops > 10.0 * result.after.flops);
    let error = tensure_interp::run(&result.program, &arguments(&result.program)).unwrap_err();
    assert_eq!((error.code(), error.location().unwrap().line), (Code::InvalidArgument, 2));
}

#[test]
fn nothing_crosses_a_checkpoint_but_its_inside_is_optimized() {
    assert_unchanged(&of_matrices("(matmul ((checkpoint (fn (a b) (matmul a b))) a b) v)"));
    let inside = of_matrices("((checkpoint (fn (a b v) (matmul (matmul a b) v))) a b v)");
    assert_eq!(count(&assert_saves(&inside, 10.0).program, "checkpoint"), 1);
}

#[test]
fn an_optimized_program_has_the_same_gradients() {
    for body in [
        "(reduce sum (matmul (matmul (stop_gradient a) b) v))",
        "(reduce sum (matmul (stop_gradient (matmul a b)) (matmul (matmul a b) v)))",
        "(reduce sum (+ (+ (matmul a b) (matmul a a)) (matmul (stop_gradient a) b)))",
    ] {
        let source = of_matrices(body);
        let result = optimized(&source);
        assert!(result.program != source);
        let [old, new] = [&source, &result.program].map(|p| value_and_grad(p, &[0, 1, 2]).unwrap());
        assert_same_values(&old, &new);
    }
}

#[test]
fn a_custom_rule_stays_with_its_function() {
    let body = of_matrices("(reduce sum (matmul (matmul a b) v))");
    let mut b = Builder::new();
    let types = body.param_types();
    let args = b.params(types.iter().chain(&types).cloned());
    let value = b.inline(&body, &args[..3]).unwrap()[0];
    let slope = b.reduce(Monoid::Sum, args[5], &[0]).unwrap();
    let rule = Rule::traced(RuleKind::Jvp, b.finish(&[value, slope]));

    let mut b = Builder::new();
    let args = b.params(types);
    let results = b.apply_all(Op::Region(Region::Custom { body, captures: 0, rule }), &args);
    let source = b.finish(&results.unwrap());
    let result = assert_saves(&source, 10.0);
    let [old, new] = [&source, &result.program].map(|p| value_and_grad(p, &[0, 1, 2]).unwrap());
    assert_same_values(&old, &new);
}

#[test]
fn new_work_and_the_laws_used_point_into_the_source() {
    let result = optimized(&of_matrices("(tanh\n(matmul (matmul a b) v))"));
    let products = result.program.nodes().iter().filter(|node| node.op.name() == "contract");
    let places = products.map(|node| node.location.clone());
    let places = places.chain(result.certificate.uses().into_iter().map(|(_, place)| place));
    assert_eq!(places.map(|place| place.unwrap().line).collect::<Vec<_>>(), [3, 3, 3]);
}
