//! Looks over all that a model calls, before any of it is imported: for missing operators,
//! functions that call themselves, and nests of functions that would expand without bound.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use tensure_ir::{Result, ensure, error};

use super::graph::{Callee, Function, Graph, Step, dependency_order};
use super::{MAX_STEPS, OPSETS, ops};

/// The operators whose definition before the oldest opset here is the one that they still have.
const UNCHANGED: &[&str] = &["Identity", "Not", "Shape", "Size", "Transpose"];

/// Every step of `graph` and of its subgraphs.
fn all_steps(graph: &Graph) -> Vec<&Step> {
    let (mut steps, mut pending) = (vec![], vec![graph]);
    while let Some(graph) = pending.pop() {
        steps.extend(&graph.steps);
        pending.extend(graph.steps.iter().flat_map(Step::subgraphs));
    }
    steps
}

/// What a step at `opset` needs and Tensure lacks.
fn lack(callee: &Callee, opset: i64) -> Option<String> {
    let is_in_force = OPSETS.contains(&opset)
        || (1..*OPSETS.start()).contains(&opset) && UNCHANGED.contains(&callee.name.as_str());
    match ops::exists(callee) {
        false => Some(callee.to_string()),
        true => (!is_in_force).then(|| format!("opset {opset}")),
    }
}

/// Adds to `missing` what `main` needs, directly or through functions.
pub fn survey(
    (main, opset): (&Graph, i64),
    functions: &FxHashMap<Callee, Function>,
    missing: &mut BTreeSet<String>,
) -> Result<()> {
    let mut bodies = vec![(all_steps(main), opset)];
    let (mut callees, mut positions) = (vec![None], FxHashMap::default());
    let mut calls: Vec<Vec<usize>> = vec![];
    while let Some((steps, opset)) = bodies.get(calls.len()).cloned() {
        let mut called = vec![];
        for Step { callee, .. } in steps {
            let Some(function) = functions.get(callee) else {
                ensure!(
                    opset > 0 || !callee.domain.is_empty(),
                    BadFile,
                    "the model names no opset"
                );
                missing.extend(lack(callee, opset));
                continue;
            };
            called.push(*positions.entry(callee).or_insert_with(|| {
                bodies.push((all_steps(&function.body), function.opset));
                callees.push(Some(callee));
                bodies.len() - 1
            }));
        }
        calls.push(called);
    }

    let order = dependency_order(calls.len(), |body| calls[body].clone()).map_err(|body| {
        let name = callees[body].map(Callee::to_string).unwrap_or_default();
        error!(BadFile, "the function {name} calls itself")
    })?;
    let mut sizes = vec![0usize; calls.len()];
    for body in order {
        let inlined = calls[body].iter().map(|&callee| sizes[callee]);
        sizes[body] = inlined.fold(bodies[body].0.len(), usize::saturating_add);
    }
    ensure!(sizes[0] <= MAX_STEPS, Limit, "the model expands to over {MAX_STEPS} nodes");
    Ok(())
}
