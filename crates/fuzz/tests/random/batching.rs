//! A batched program against its own lanes, run one at a time.

use fastrand::Rng;
use tensure_fuzz::{Case, Flavour, Focus, Math, envelopes, interpret, random_tensor};
use tensure_ir::op::Layout;
use tensure_ir::{Dim, Op, Result};
use tensure_runtime::Tensor;

use crate::{Verdict, sweep, within};

const LANES: usize = 3;

#[test]
fn each_lane_of_a_batch_matches_the_program() {
    sweep(300, Flavour { volume: 40, focus: Focus::Everything }, |case| case, lanes_agree);
}

/// The case over lanes of random data, along random axes; the results have their lanes first.
fn with_lanes(case: &Case) -> Result<(Case, Vec<Option<usize>>)> {
    let mut rng = Rng::with_seed(case.args.iter().map(|arg| arg.len() as u64).sum());
    let (mut args, mut axes) = (case.args.clone(), vec![]);
    for arg in &mut args {
        let axis = (rng.usize(..3) > 0).then(|| rng.usize(..=arg.shape().len()));
        if let Some(axis) = axis {
            let mut ty = arg.ty();
            ty.shape.insert(axis, LANES.into());
            *arg = random_tensor(&mut rng, &ty);
        }
        axes.push(axis);
    }
    let leading = vec![Some(0); case.program.results().len()];
    let program = tensure_transform::batch(&case.program, &LANES.into(), &axes, &leading)?;
    Ok((Case { program, args }, axes))
}

/// The case's batched program. If there is none, the test of batching says why.
pub fn batched(case: Case) -> Case {
    with_lanes(&case).map_or(case, |(batched, _)| batched)
}

fn lane(x: &Tensor, axis: usize, lane: usize) -> Tensor {
    let slice = Op::Layout(Layout::Slice { axis, start: lane.into(), length: Dim::ONE, step: 1 });
    let mut shape = x.shape().to_vec();
    shape.remove(axis);
    interpret(&slice, std::slice::from_ref(x)).unwrap().remove(0).reshape(&shape).unwrap()
}

fn lanes_agree(case: &Case) -> Verdict {
    let (batched, axes) = with_lanes(case).map_err(|error| error.to_string())?;
    let each = (0..LANES).map(|i| {
        let select = |(arg, axis): (&Tensor, &Option<usize>)| {
            axis.map_or(arg.clone(), |axis| lane(arg, axis, i))
        };
        let args = batched.args.iter().zip(&axes).map(select).collect();
        envelopes(&Case { program: case.program.clone(), args }, Math::Exact)
    });
    let Some(each) = each.collect::<Option<Vec<_>>>() else { return Ok(0.0) };
    match (each.into_iter().collect::<Result<Vec<_>>>(), batched.interpret()) {
        (Ok(each), Ok(results)) => (0..LANES).try_fold(0.0, |judged, i| {
            let results: Vec<_> = results.iter().map(|result| lane(result, 0, i)).collect();
            let share = within(&each[i], &results)
                .map_err(|fault| format!("{axes:?}, lane {i}: {fault}"))?;
            Ok(judged + share / LANES as f64)
        }),
        (Err(expected), Err(found)) if expected.code() == found.code() => Ok(1.0),
        (each, found) => {
            Err(format!("{axes:?}: lanes give {:?}, the batch {:?}", each.err(), found.err()))
        }
    }
}
