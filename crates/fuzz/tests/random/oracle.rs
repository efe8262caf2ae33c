//! The judge itself: it must catch a planted fault, and shrink it to the op that has it.

use tensure_fuzz::{Case, Flavour, Focus, Math, envelopes, generate, shrink};
use tensure_ir::op::{Binary, Elementwise, Layout, Monoid};
use tensure_ir::{Builder, Op};

use crate::isolation::isolated;
use crate::within;

/// Whether the interpreter leaves the envelopes when `sabotage` has changed the outermost ops.
fn is_caught(case: &Case, sabotage: fn(Op) -> Op) -> bool {
    let mut b = Builder::new();
    let params = b.params(case.program.param_types());
    let results = b.rewrite(&case.program, &params, |b, node, args| {
        b.apply_all(sabotage(node.op.clone()), args)
    });
    let faulty = Case { program: b.finish(&results.unwrap()), args: case.args.clone() };
    match (envelopes(case, Math::Contracted), faulty.interpret()) {
        (Some(Ok(envelopes)), Ok(results)) => within(&envelopes, &results).is_err(),
        _ => false,
    }
}

#[test]
fn a_planted_fault_is_found_and_shrinks_to_one_op() {
    let faults: [fn(Op) -> Op; 3] = [
        |op| match op {
            Op::Elementwise(Elementwise::Binary(Binary::Sub)) => {
                Op::Elementwise(Elementwise::Binary(Binary::Add))
            }
            op => op,
        },
        |op| match op {
            Op::Reduce { monoid: Monoid::Sum, axes } => Op::Reduce { monoid: Monoid::Max, axes },
            op => op,
        },
        |op| match op {
            Op::Layout(Layout::Reverse(_)) => Op::StopGradient,
            op => op,
        },
    ];
    for fault in faults {
        let mut cases =
            (0..500).map(|seed| generate(seed, Flavour { volume: 40, focus: Focus::Everything }));
        let caught = cases.find(|case| is_caught(case, fault)).expect("some program has the op");
        let small = shrink(caught, |case| is_caught(case, fault));
        assert_eq!(small.program.nodes().iter().filter(|node| !node.args.is_empty()).count(), 1);
    }
}

#[test]
fn a_crash_or_a_panic_is_a_verdict() {
    assert_eq!(isolated(|| Ok(0.5)), Ok(0.5));
    assert!(isolated(|| panic!("planted")).unwrap_err().contains("planted"));
    assert!(isolated(|| std::process::abort()).unwrap_err().contains("signal"));
}
