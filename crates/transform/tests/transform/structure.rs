//! What derived programs cost: the ops that they hold and the values that they store.

use tensure_ir::op::{Binary, Compare, Layout, Monoid, Region, Unary};
use tensure_ir::{Builder, Dim, Op, Program, Result, Type, Value};
use tensure_transform::{prune, value_and_grad, vjp};

use crate::harness::{
    Sampler, Spell, assert_close, check_derivatives, concrete, count, function, grad, program,
    program_of, run, ty, visit, vmap,
};

fn elements(ty: &Type) -> usize {
    ty.volume().as_usize().unwrap()
}

/// The gradient of the sum of the first result with respect to every float parameter.
fn gradients(f: &Program) -> Program {
    let types = f.param_types();
    let wrt: Vec<_> = (0..types.len()).filter(|&at| types[at].dtype.is_float()).collect();
    let total = program_of(types, |b, x| b.inline(f, x).and_then(|y| Ok(vec![b.sum(y[0])?])));
    concrete(&value_and_grad(&total, &wrt).unwrap())
}

/// How many elements the forward scans stack on each trip.
fn stored_per_trip(program: &Program) -> usize {
    let mut stored = 0;
    visit(program, &mut |_, node, _| {
        if let Op::Region(Region::Scan(scan)) = &node.op
            && !scan.reverse
        {
            stored += scan.body.result_types()[scan.carries..].iter().map(elements).sum::<usize>();
        }
    });
    stored
}

#[test]
fn the_slope_of_a_square_is_one_product() {
    let slope = grad(&function(&["f64 n"], |b, x| b.mul(x[0], x[0])));
    assert_eq!((count(&slope, "mul"), count(&slope, "add")), (1, 0));
}

#[test]
fn slopes_reuse_the_primal_result() {
    for op in [Unary::Exp, Unary::Tanh, Unary::Sigmoid, Unary::Sqrt] {
        let both = gradients(&function(&["f64 n"], |b, x| b.unary(op, x[0])));
        assert_eq!(count(&both, op.name()), 1);
    }
    assert_eq!(count(&grad(&function(&["f64 n"], |b, x| b.unary(Unary::Exp, x[0]))), "mul"), 0);
}

#[test]
fn both_slopes_of_a_quotient_share_one_division() {
    let by_root = function(&["f64 n"; 2], |b, x| b.sqrt(x[1]).and_then(|root| b.div(x[0], root)));
    for f in [function(&["f64 n"; 2], |b, x| b.div(x[0], x[1])), by_root] {
        assert_eq!(count(&gradients(&f), "div"), 2);
    }
}

#[test]
fn a_reciprocal_is_its_own_divisor() {
    let f = function(&["f64 n"], |b, x| b.full_like(x[0], 1.0).and_then(|one| b.div(one, x[0])));
    assert_eq!(count(&gradients(&f), "div"), 1);
}

#[test]
fn the_gradients_of_a_matrix_product_transpose_nothing() {
    let f = function(&["f64 n m", "f64 m 2"], |b, x| b.dot(x[0], x[1]).and_then(|y| b.sin(y)));
    for derived in [gradients(&f), vmap(&gradients(&f), &[true, true])] {
        assert_eq!((count(&derived, "contract"), count(&derived, "transpose")), (3, 0));
    }
}

#[test]
fn slices_that_tile_an_axis_give_one_concatenation() {
    let f = function(&["f64 4"], |b, x| {
        let [low, high] = [0, 2].map(|start| b.slice(x[0], 0, start.into(), 2.into()));
        b.mul(low?, high?)
    });
    assert_eq!(["concat", "pad", "add"].map(|name| count(&grad(&f), name)), [1, 0, 0]);
}

#[test]
fn a_constant_factor_carries_no_gradient_code() {
    let f = function(&["f64 n"; 2], |b, x| b.sin(x[1]).and_then(|sine| b.mul(sine, x[0])));
    assert_eq!(["sin", "cos", "mul"].map(|name| count(&grad(&f), name)), [1, 0, 0]);
}

#[test]
fn work_that_all_lanes_share_is_done_once() {
    let f = function(&["f64 n"; 2], |b, x| b.sin(x[1]).and_then(|sine| b.mul(sine, x[0])));
    let batched = vmap(&f, &[true, false]);
    let sine = batched.nodes().iter().find(|node| node.op.name() == "sin").unwrap();
    assert_eq!(batched.ty(sine.result()), &ty("f64 n"));
}

#[test]
fn a_vjp_stores_neither_broadcasts_nor_cheap_functions_of_what_it_has() {
    let f = function(&["f64 n m", "f64"], |b, x| {
        let scaled = b.broadcast(x[1], &b.shape(x[0]), &[]).and_then(|k| b.mul(k, x[0]))?;
        b.unary(Unary::Tanh, scaled).and_then(|y| b.mul(y, y))
    });
    let mut residuals = vjp(&f, &[0], &[0]).unwrap().forward.result_types().split_off(1);
    residuals.sort_by_key(Type::rank);
    assert_eq!(residuals, ["f64", "f64 n m"].map(ty));
}

#[test]
fn a_long_chain_grows_by_a_constant_factor() {
    const STEPS: usize = 10_000;
    let f = function(&["f64"], |b, x| {
        (0..STEPS).try_fold(x[0], |x, _| {
            b.sin(x).and_then(|sine| b.with(Binary::Mul, sine, 1e-4)).and_then(|dx| b.add(x, dx))
        })
    });
    let both = value_and_grad(&f, &[0]).unwrap();
    assert!(both.nodes().len() < 8 * STEPS);
    let results = run(&both, &[[1.0]]);
    assert_close(&results[1..], &[[results[0][0].sin() / 1f64.sin()]], 1e-3, "slope");
}

type Mix = fn(&mut Builder, Value, Value) -> Result<Value>;

/// `state = tanh(mix(weights, state) + input)`, over 50 inputs. The weights are a capture, or a
/// carry that never changes.
fn recurrent(mix: Mix, carried: bool) -> Program {
    function(&["f64 8 8", "f64 8", "f64 50 8"], |b, x| {
        let body = program(&["f64 8 8", "f64 8", "f64 8"], |b, x| {
            let sum = mix(b, x[0], x[1]).and_then(|mixed| b.add(mixed, x[2]))?;
            Ok([&x[..usize::from(carried)], &[b.unary(Unary::Tanh, sum)?]].concat())
        });
        Ok(b.scan(body, if carried { [0, 2] } else { [1, 1] }, x)?[usize::from(carried)])
    })
}

#[test]
fn a_recurrence_stores_no_weights_and_contracts_their_gradient_after_the_loop() {
    let mixes: [Mix; 2] =
        [|b, w, h| b.dot(w, h), |b, w, h| b.transpose(w, &[1, 0]).and_then(|w| b.dot(h, w))];
    for (mix, carried) in mixes.into_iter().flat_map(|mix| [(mix, false), (mix, true)]) {
        let both = gradients(&recurrent(mix, carried));
        assert_eq!(stored_per_trip(&both), 2 * 8);
        let mut depths = vec![];
        visit(&both, &mut |program, node, depth| {
            if matches!(node.op, Op::Contract(_)) && program.ty(node.result()).rank() == 2 {
                depths.push(depth);
            }
        });
        assert_eq!(depths, [0]);
    }
}

#[test]
fn a_function_of_the_weights_alone_is_never_stacked() {
    let plain = |b: &mut Builder, w, h| b.unary(Unary::Exp, w).and_then(|w| b.dot(w, h));
    assert_eq!(stored_per_trip(&gradients(&recurrent(plain, false))), 2 * 8);
    let branching = recurrent(
        |b, w, h| {
            let types = ["f64 8 8", "f64 8"];
            let mix =
                function(&types, |b, x| b.unary(Unary::Exp, x[0]).and_then(|w| b.dot(w, x[1])));
            let positive = b.sum(h).and_then(|sum| b.is(sum, Compare::Gt, 0.0))?;
            Ok(b.cond(positive, [function(&types, |_, x| Ok(x[1])), mix], &[w, h])?[0])
        },
        false,
    );
    assert!(stored_per_trip(&gradients(&branching)) <= 2 * 8 + 1);
}

#[test]
fn a_scan_stores_nothing_that_its_inputs_give_cheaply() {
    let f = function(&["f64", "f64 m"], |b, x| {
        let body = function(&["f64"; 2], |b, x| {
            b.with(Binary::Add, x[1], 1.0).and_then(|k| b.mul(k, x[0]))
        });
        Ok(b.scan(body, [0, 1], x)?[0])
    });
    assert_eq!(stored_per_trip(&concrete(&grad(&f))), 0);
}

#[test]
fn a_comparison_of_floats_is_stored_rather_than_made_again() {
    let f = function(&["f64", "f64 m 64"], |b, x| {
        let body = function(&["f64", "f64 64"], |b, x| {
            let gain = b.broadcast(x[0], &b.shape(x[1]), &[])?;
            let scores = b.mul(gain, x[1]).and_then(|y| b.with(Binary::Add, y, 1.0))?;
            b.reduce(Monoid::Max, scores, &[0])
        });
        Ok(b.scan(body, [0, 1], x)?[0])
    });
    assert_eq!(count(&grad(&f), "lt"), 1);
}

const LARGE: &str = "f64 300";

/// One trip: `(table, state, index) → state`. It touches a few elements of each large tensor.
type Touch = fn(&mut Builder, &[Value]) -> Result<Value>;

fn read(b: &mut Builder, x: Value, index: Value) -> Result<Value> {
    b.apply(Op::Gather { batch: 0 }, &[x, index])
}

fn update(b: &mut Builder, x: &[Value], combine: Option<Monoid>) -> Result<Value> {
    let before = b.with(Binary::Sub, x[2], 1.0)?;
    let (factor, old) = (read(b, x[0], x[2])?, read(b, x[1], before)?);
    let new = b.mul(factor, old).and_then(|product| b.sin(product))?;
    b.apply(Op::Scatter { batch: 0, combine }, &[x[1], new, x[2]])
}

const TOUCHES: [Touch; 9] = [
    |b, x| update(b, x, None),
    |b, x| update(b, x, Some(Monoid::Sum)),
    |b, x| update(b, x, Some(Monoid::Prod)),
    |b, x| update(b, x, Some(Monoid::Max)),
    // Several elements at once.
    |b, x| {
        let base = b.broadcast(x[2], &[3.into()], &[])?;
        let run = b.iota(&[3.into()], 0).and_then(|offsets| b.add(base, offsets))?;
        update(b, &[x[0], x[1], run], None)
    },
    // Fixed slices.
    |b, x| {
        let [u, v] = [x[0], x[1]].map(|x| b.slice(x, 0, 2.into(), Dim::ONE));
        let new = b.mul(u?, v?).and_then(|product| b.reshape(product, &[]))?;
        b.apply(Op::Scatter { batch: 0, combine: None }, &[x[1], new, x[2]])
    },
    // Through views.
    |b, x| {
        let mut column = |x| {
            let matrix = b.reshape(x, &[3.into(), 100.into()])?;
            b.transpose(matrix, &[1, 0])
        };
        let [u, v] = [column(x[0])?, column(x[1])?].map(|view| read(b, view, x[2]));
        let new = b.dot(u?, v?)?;
        b.apply(Op::Scatter { batch: 0, combine: None }, &[x[1], new, x[2]])
    },
    // In a branch.
    |b, x| {
        let types = [LARGE, LARGE, "i64"];
        let sides =
            [function(&types, |_, x| Ok(x[1])), function(&types, |b, x| update(b, x, None))];
        Ok(b.is(x[2], Compare::Gt, 0.0).and_then(|inside| b.cond(inside, sides, x))?[0])
    },
    // In an inner loop.
    |b, x| {
        let indices = b.broadcast(x[2], &[2.into()], &[])?;
        let body = function(&[LARGE, LARGE, "i64"], |b, x| update(b, x, None));
        Ok(b.scan(body, [1, 1], &[x[0], x[1], indices])?[0])
    },
];

#[test]
fn a_trip_that_touches_a_few_elements_costs_a_few_in_reverse() {
    for (number, touch) in TOUCHES.into_iter().enumerate() {
        let f = function(&[LARGE, LARGE, "i64 m"], |b, x| {
            Ok(b.scan(function(&[LARGE, LARGE, "i64"], touch), [1, 1], x)?[0])
        });
        check_derivatives("a sparse loop", &f, &Sampler(3).arrays(&f.param_types()), 1);
        let both = gradients(&f);
        assert!(stored_per_trip(&both) < 20, "case {number} stores a large tensor");
        visit(&both, &mut |program, node, depth| {
            let is_large = node.results().any(|value| elements(program.ty(value)) >= 300);
            let in_place = matches!(
                node.op,
                Op::Scatter { .. }
                    | Op::Region(_)
                    | Op::Layout(Layout::Reshape(_) | Layout::Transpose(_))
            );
            let name = node.op.name();
            assert!(
                depth == 0 || !is_large || in_place || name == "param",
                "case {number}: {name}"
            );
        });
    }
}

#[test]
fn a_checkpoint_keeps_only_its_operands_and_recomputes_after_the_cotangent() {
    let body = function(&["f64 n"], |b, x| (0..5).try_fold(x[0], |x, _| b.sin(x)));
    let f = program(&["f64 n"], |b, x| b.region(Region::Checkpoint(body), x));
    let halves = vjp(&f, &[0], &[0]).unwrap();
    assert_eq!(halves.forward.results()[1..], [halves.forward.params()[0].value]);
    let [.., recomputation] = halves.backward.nodes() else { panic!("no nodes") };
    assert_eq!((recomputation.op.name(), recomputation.args.len()), ("checkpoint", 2));
    assert_eq!((count(&halves.forward, "cos"), count(&halves.backward, "cos")), (0, 5));
}

#[test]
fn pruning_drops_what_no_result_needs_from_a_loop() {
    let f = function(&["f64", "f64", "f64 m"], |b, x| {
        let body = program(&["f64"; 4], |b, x| {
            Ok(vec![b.add(x[1], x[1])?, b.mul(x[0], x[2])?, b.sin(x[3])?])
        });
        Ok(b.scan(body, [1, 2], &[x[0], x[1], x[1], x[2]])?[0])
    });
    let pruned = prune(&f).unwrap();
    let scan = pruned.producer(pruned.results()[0]);
    assert_eq!((scan.args.len(), scan.results().len()), (1, 1));
    assert_eq!(run(&pruned, &[&[0.0][..], &[1.0], &[0.0; 4]]), [[16.0]]);
}

#[test]
fn derivative_code_points_at_the_line_it_comes_from() {
    let f = function(&["f64"], |b, x| b.on_line(3).sin(x[0]).and_then(|y| b.on_line(4).sqrt(y)));
    let slope = vmap(&grad(&f), &[true]);
    let line_of = |name| {
        let node = slope.nodes().iter().find(|node| node.op.name() == name).unwrap();
        node.location.as_ref().unwrap().line
    };
    assert_eq!((line_of("cos"), line_of("div")), (3, 4));
}
