use tensure_ir::op::{Compare, Monoid, Region, Scan};
use tensure_ir::{Code, DType, Dim, Location, Op, Type};
use tensure_runtime::Tensor;

use crate::{apply, ints, program, try_apply};

fn scalars(count: usize) -> Vec<Type> {
    vec![Type::scalar(DType::I64); count]
}

#[test]
fn a_scan_stacks_outputs_in_the_order_of_its_inputs() {
    let body = program(scalars(3), |b, args| {
        let scaled = b.mul(args[0], args[1])?;
        Ok(vec![b.add(scaled, args[2])?, args[1]])
    });
    let scan = |reverse, xs: &Tensor| {
        let length = xs.len().into();
        let scan = Scan { body: body.clone(), length, captures: 1, carries: 1, reverse };
        try_apply(Op::Region(Region::Scan(scan)), &[&ints(&[], [10]), &ints(&[], [9]), xs]).unwrap()
    };
    let digits = ints(&[3], [1, 2, 3]);
    assert_eq!(scan(false, &digits), [ints(&[], [9123]), ints(&[3], [9, 91, 912])]);
    assert_eq!(scan(true, &digits), [ints(&[], [9321]), ints(&[3], [932, 93, 9])]);
    assert_eq!(scan(true, &ints(&[0], [])), [ints(&[], [9]), ints(&[0], [])]);
}

#[test]
fn a_while_tests_before_each_trip() {
    let test = program(scalars(3), |b, args| Ok(vec![b.compare(Compare::Lt, args[2], args[0])?]));
    let body = program(scalars(3), |b, args| Ok(vec![args[2], b.add(args[1], args[2])?]));
    let (op, one) = (Op::Region(Region::While { test, body }), ints(&[], [1]));
    let fibonacci = |bound| try_apply(op.clone(), &[&ints(&[], [bound]), &one, &one]).unwrap();
    assert_eq!(fibonacci(50), [ints(&[], [34]), ints(&[], [55])]);
    assert_eq!(fibonacci(0), [one.clone(), one.clone()]);
}

#[test]
fn a_switch_runs_one_branch_and_locates_its_failure() {
    let location = Location::new("model.py", 4, 0);
    let passing = program(scalars(1), |_, args| Ok(args.into()));
    let failing = program(scalars(1), |b, args| {
        b.locate(Some(location.clone()));
        let never = b.compare(Compare::Ne, args[0], args[0])?;
        b.apply_all(Op::Check { code: Code::RequiresViolated, message: "no".into() }, &[never])?;
        Ok(args.into())
    });
    let op = Op::Region(Region::Switch(vec![passing, failing]));
    let switch = |index| try_apply(op.clone(), &[&ints(&[], [index]), &ints(&[], [5])]);
    assert_eq!(switch(-3), Ok(vec![ints(&[], [5])]));
    assert_eq!(switch(9).unwrap_err().location(), Some(&location));
}

#[test]
fn a_bound_size_is_at_least_one() {
    let body = program([], |b, _| {
        let positions = b.iota(&[Dim::symbol("n") + 1], 0)?;
        Ok(vec![b.reduce(Monoid::Sum, positions, &[0])?])
    });
    let op = Op::Region(Region::Bind { symbol: "n".into(), body });
    assert_eq!(apply(op.clone(), &[&ints(&[], [4])]), ints(&[], [10]));
    assert_eq!(apply(op, &[&ints(&[], [-4])]), ints(&[], [1]));
}

#[test]
fn a_loop_updates_its_carry_in_place_even_if_it_reads_the_old_one_later() {
    // Copying the carry at each step would move 320 GB.
    let (size, steps) = (4_000_000_usize, 10_000_usize);
    let carry = Type::concrete(DType::I64, &[size]);
    let body = program([carry.clone(), Type::scalar(DType::I64)], |b, args| {
        let new = b.apply(Op::Scatter { batch: 0, combine: None }, &[args[0], args[1], args[1]])?;
        Ok(vec![new, b.apply(Op::Gather { batch: 0 }, args)?])
    });
    let whole = program([carry], |b, args| {
        let scan = Scan { body, length: steps.into(), captures: 0, carries: 1, reverse: false };
        let positions = b.iota(&[steps.into()], 0)?;
        b.apply_all(Op::Region(Region::Scan(scan)), &[args[0], positions])
    });
    let zeros = [Tensor::zeros(DType::I64, &[size]).unwrap()];
    let results = tensure_interp::run(&whole, &zeros).unwrap();
    assert_eq!(results[0].as_slice::<i64>()[steps - 2..=steps], [9998, 9999, 0]);
    assert_eq!(results[1], Tensor::zeros(DType::I64, &[steps]).unwrap());
    assert_eq!(zeros[0].as_slice::<i64>()[1], 0);
}
