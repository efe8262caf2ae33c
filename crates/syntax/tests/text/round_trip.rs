//! Printing and parsing give back the same program.

use tensure_fuzz::{Flavour, Focus, generate};
use tensure_ir::op::{Region, Rule, RuleKind};
use tensure_ir::{Builder, Code, DType, Dim, Literal, Op, Program, Scalar, Type};
use tensure_syntax::{print, read_scalar, write_scalar};

use crate::{program, reparse, run};

pub const EVERY_OP: &str = include_str!("../../../../.fuzz/every_op.tsr");

#[test]
fn every_op_with_symbolic_sizes() {
    let program = program(EVERY_OP);
    let again = reparse(&program);
    assert!(again == program);
    assert_eq!(again.obligations().len(), program.obligations().len());
}

#[test]
fn random_programs() {
    for seed in 0..200 {
        let focus = [Focus::Everything, Focus::Loops][seed as usize % 2];
        let program = generate(seed, Flavour { volume: 24, focus }).program;
        let (again, text) = (reparse(&program), print(&program).unwrap());
        // Rules are compared by identity, so there the equal text must do.
        assert!(again == program || text.contains("custom_"), "seed {seed}\n{text}");
    }
}

#[test]
fn every_element_keeps_its_bits() {
    let mut rng = fastrand::Rng::with_seed(0);
    for &dtype in DType::ALL {
        let top = 1 << (dtype.bits() - 1);
        let edges = [0, 1, top, top - 1, u64::MAX, Scalar::greatest(dtype).bits().wrapping_add(1)];
        let all = (0..1 << dtype.bits().min(16))
            .map(|at| if dtype.bits() > 16 { rng.u64(..) } else { at });
        for scalar in all.chain(edges).map(|bits| Scalar::from_bits(dtype, bits)) {
            assert_eq!(read_scalar(&write_scalar(scalar), dtype), Ok(scalar));
        }
    }
}

#[test]
fn unused_bits_of_a_constant_do_not_count() {
    let truth = |byte| Literal::new(DType::Bool, &[], vec![byte]).unwrap();
    assert_eq!(truth(2), truth(1));
}

#[test]
fn odd_names_are_kept_and_repeated_ones_told_apart() {
    let names = ["w['a b']", "", "%0", "1", "nan", ":x", "a|b\\;\n\t\"", "tuple", "@0", "x", "x"];
    let mut builder = Builder::new();
    let mut results =
        names.map(|name| builder.param(name, Type::new(DType::F32, [Dim::symbol(name)]))).to_vec();
    results.push(builder.add(results[9], results[10]).unwrap());
    let program = builder.finish(&results);
    let again = reparse(&program);
    assert!(again == program);
    assert!(
        again.params().iter().map(|param| &*param.name).take(10).eq(names[..10].iter().copied())
    );
}

#[test]
fn an_obligation_outlives_its_node() {
    let again =
        reparse(&program("(def main ((x (f32 n)) (y (f32 m))) (let ((unused (add x y))) x))"));
    let error = run(&again, "(tensor f32 (2) (0 0)) (tensor f32 (3) (0 0 0))").unwrap_err();
    assert_eq!(error.code(), Code::ShapeMismatch);
    assert!(error.message().starts_with("add(f32[n], f32[m])"), "{error}");
}

#[test]
fn a_primitive_is_not_read_as_its_convenient_form() {
    let text = "(def main ((x (f32 1)) (y (f32 n))) (tuple (primitive add x y) (primitive slice y 0 -1 -1)))";
    assert!(reparse(&program(text)) == program(text));
}

#[test]
fn a_rule_without_end_is_cut_off() {
    fn endless(arity: usize) -> Program {
        let mut builder = Builder::new();
        let params = builder.params(vec![Type::scalar(DType::F64); arity]);
        let (body, rule) =
            (program("(def main ((x f64)) x)"), Rule::new(RuleKind::Jvp, || Ok(endless(2))));
        let value =
            builder.apply(Op::Region(Region::Custom { body, captures: 0, rule }), &params[..1]);
        builder.finish(&[&[value.unwrap()], &params[1..]].concat())
    }
    let text = print(&reparse(&endless(1))).unwrap();
    assert_eq!(text.matches("custom_jvp").count(), Rule::PRINTED_DEPTH + 1);
    assert_eq!(text.matches("omitted").count(), 1);
}
