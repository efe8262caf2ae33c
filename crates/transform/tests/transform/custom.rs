//! Users' own derivative rules.

use tensure_ir::op::{Binary, Compare, Region, Rule, RuleKind, Unary};
use tensure_ir::{Code, DType, Program, error};
use tensure_transform::{jvp, no_grad, pullback, value_and_grad};

use crate::harness::{Spell, function, grad, program, program_of, run, vmap};
use crate::refusals::refusal;

/// `body`, differentiated by `rule`, and called on line 9.
fn custom(body: Program, captures: usize, rule: Rule) -> Program {
    program_of(body.param_types(), |b, x| {
        b.on_line(9).region(Region::Custom { body, captures, rule }, x)
    })
}

/// `round(x) * y`, with the slopes of `x * y`, but clipped to at most 5.
fn clipped_product() -> Program {
    let body =
        function(&["f64"; 2], |b, x| b.unary(Unary::Round, x[0]).and_then(|r| b.mul(r, x[1])));
    let rule = program(&["f64"; 3], |b, x| {
        let mut results = b.inline(&body, &x[..2])?;
        for other in [x[1], x[0]] {
            results.push(b.mul(x[2], other).and_then(|ct| b.with(Binary::Min, ct, 5.0))?);
        }
        Ok(results)
    });
    custom(body, 0, Rule::traced(RuleKind::Vjp, rule))
}

#[test]
fn a_vjp_rule_replaces_the_bodys_derivative_and_need_not_be_linear() {
    let both = value_and_grad(&clipped_product(), &[0, 1]).unwrap();
    assert_eq!(run(&both, &[[2.25], [8.0]]), [[16.0], [5.0], [2.25]]);
}

#[test]
fn a_vjp_rule_is_itself_differentiable() {
    let slope = pullback(&grad(&clipped_product()), &[0, 1], &[0]).unwrap();
    assert_eq!(run(&slope, &[[2.25], [3.0], [1.0]]), [[3.0], [0.0], [1.0]]);
}

#[test]
fn a_batched_vjp_rule_applies_to_each_lane_before_the_sum() {
    let shared = vmap(&clipped_product(), &[false, true]);
    assert_eq!(run(&grad(&shared), &[&[1.0][..], &[2.0, 4.0, 9.0]]), [[11.0]]);
    let each = vmap(&grad(&clipped_product()), &[false, true]);
    assert_eq!(run(&each, &[&[1.0][..], &[2.0, 4.0, 9.0]]), [[2.0, 4.0, 5.0]]);
}

#[test]
fn a_vjp_rule_holds_inside_every_region() {
    let wrappers: [fn(Program) -> Program; 4] = [
        |f| program(&["f64"; 2], |b, x| b.region(Region::Checkpoint(f), x)),
        |f| {
            program(&["f64"; 2], |b, x| {
                b.is(x[0], Compare::Gt, 0.0).and_then(|c| b.cond(c, [f.clone(), f], x))
            })
        },
        |f| {
            program(&["f64"; 2], |b, x| {
                b.reshape(x[1], &[1.into()]).and_then(|y| b.scan(f, [0, 1], &[x[0], y]))
            })
        },
        |f| {
            program(&["f64"; 2], |b, x| {
                let test = function(&["f64"; 2], |b, x| b.is(x[1], Compare::Lt, 10.0));
                let body = program(&["f64"; 2], |b, x| b.inline(&f, &[x[1], x[0]]));
                b.region(Region::While { test, body }, &[x[1], x[0]])
            })
        },
    ];
    for wrap in wrappers {
        let both = value_and_grad(&wrap(clipped_product()), &[0, 1]).unwrap();
        assert_eq!(run(&both, &[[2.25], [8.0]]), [[16.0], [5.0], [2.25]]);
    }
}

#[test]
fn forward_mode_refuses_a_vjp_rule() {
    assert_eq!(refusal(jvp(&clipped_product(), &[0], &[0])), (Code::NotDifferentiable, Some(9)));
}

fn identity_with(rule: Rule) -> Program {
    custom(function(&["f64"], |_, x| Ok(x[0])), 0, rule)
}

#[test]
fn a_jvp_rule_may_run_its_tangent_through_loops_and_other_rules() {
    // The tangent is doubled until the primal, halved, is below 1; then passed through a rule.
    let rule = program(&["f64"; 2], |b, x| {
        let test = function(&["f64"; 2], |b, x| b.is(x[0], Compare::Ge, 1.0));
        let body = program(&["f64"; 2], |b, x| {
            Ok(vec![b.with(Binary::Div, x[0], 2.0)?, b.add(x[1], x[1])?])
        });
        let tangent = b.region(Region::While { test, body }, x)?[1];
        Ok(vec![x[0], b.inline(&identity_with(Rule::omitted(RuleKind::Jvp)), &[tangent])?[0]])
    });
    let f = identity_with(Rule::traced(RuleKind::Jvp, rule));
    assert_eq!(run(&jvp(&f, &[0], &[0]).unwrap(), &[[5.0], [1.0]]), [[5.0], [8.0]]);
    assert_eq!(run(&grad(&f), &[[5.0]]), [[8.0]]);
}

#[test]
fn reverse_mode_refuses_a_jvp_rule_that_is_not_linear() {
    let with =
        |op| program(&["f64"; 2], |b, x| Ok(vec![x[0], b.on_line(4).binary(op, x[1], x[1])?]));
    for rule in [Binary::Mul, Binary::Div, Binary::Max].map(with) {
        let f = identity_with(Rule::traced(RuleKind::Jvp, rule));
        assert_eq!(refusal(value_and_grad(&f, &[0])), (Code::NotDifferentiable, Some(4)));
    }
    let swapped = program(&["f64"; 2], |_, x| Ok(vec![x[1], x[1]]));
    let f = identity_with(Rule::traced(RuleKind::Jvp, swapped));
    assert_eq!(refusal(value_and_grad(&f, &[0])).0, Code::NotDifferentiable);
}

#[test]
fn a_rule_must_have_its_functions_types() {
    for &kind in &[RuleKind::Jvp, RuleKind::Vjp] {
        let wide = program(&["f64"; 2], |b, x| Ok(vec![x[0], b.reshape(x[1], &[1.into()])?]));
        let short = function(&["f64"; 2], |_, x| Ok(x[0]));
        let narrow = program(&["f64"; 2], |b, x| Ok(vec![x[0], b.cast(x[1], DType::F32)?]));
        let codes = [Code::ShapeMismatch, Code::InvalidArgument, Code::DType];
        for (rule, code) in [wide, short, narrow].into_iter().zip(codes) {
            let f = identity_with(Rule::traced(kind, rule));
            assert_eq!(refusal(value_and_grad(&f, &[0])), (code, Some(9)));
        }
    }
}

#[test]
fn a_closed_over_value_has_no_derivative() {
    let body = function(&["f64"; 2], |b, x| b.mul(x[0], x[1]));
    let rule = program(&["f64"; 3], |b, x| Ok(vec![b.mul(x[0], x[1])?, b.mul(x[0], x[2])?]));
    let f = custom(body, 1, Rule::traced(RuleKind::Jvp, rule));
    assert_eq!(run(&value_and_grad(&f, &[1]).unwrap(), &[[3.0], [2.0]]), [[6.0], [3.0]]);
    assert_eq!(refusal(value_and_grad(&f, &[0])), (Code::NotDifferentiable, Some(9)));
}

#[test]
fn a_rule_is_traced_only_when_a_derivative_needs_it() {
    let f = identity_with(Rule::new(RuleKind::Jvp, || Err(error!(Unsupported, "traced"))));
    assert_eq!(run(&grad(&vmap(&no_grad(&f).unwrap(), &[true])), &[[1.0; 3]]), [[0.0; 3]]);
    assert_eq!(refusal(value_and_grad(&f, &[0])).0, Code::Unsupported);
}

#[test]
fn an_omitted_rule_is_never_replaced_by_the_body() {
    let f = identity_with(Rule::omitted(RuleKind::Vjp));
    assert_eq!(refusal(value_and_grad(&f, &[0])), (Code::NotDifferentiable, Some(9)));
}
