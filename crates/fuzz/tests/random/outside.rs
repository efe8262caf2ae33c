//! The MLIR and IREE back ends against the interpreter. A run of their tools costs far more than
//! a program does, so several programs are compiled as one.

use tensure_fuzz::{Case, Flavour, Focus, Math, envelopes, generate};
use tensure_ir::{Builder, Result};
use tensure_mlir::{Device, Iree, Library, Tool, is_testable};
use tensure_runtime::Tensor;

use crate::derivatives::gradient;
use crate::isolation::{Edge, Guarded, isolated};
use crate::{Verdict, minimal, seeds, within};

/// How many seeds are compiled together.
const BATCH: usize = 8;

#[test]
fn mlir_libraries_match_the_interpreter() {
    if is_testable(Tool::MlirOpt.find().map(drop)) {
        sweep_together(48, &|case| agrees(case, Math::Printed, run_library));
    }
}

#[test]
fn iree_matches_the_interpreter_on_the_cpu() {
    sweep_iree(8, Device::Cpu);
}

#[test]
fn iree_matches_the_interpreter_on_vulkan() {
    sweep_iree(8, Device::Vulkan);
}

fn sweep_iree(usual_seeds: u64, device: Device) {
    if is_testable(device.find()) {
        // In this process, so that its children do not each try the device again.
        let run = |case: &Case| Iree::compile(&case.program, device)?.run(&case.args);
        run(&together(&[])).unwrap();
        sweep_together(usual_seeds, &|case| agrees(case, Math::Flushed, run));
    }
}

fn case(seed: u64) -> Case {
    let draw = |volume, focus| generate(seed, Flavour { volume, focus });
    match seed % 8 {
        0 => draw(200, Focus::Loops),
        1 => gradient(draw(100, Focus::Smooth)),
        2 => draw(3000, Focus::Everything),
        3 if seed % 16 == 3 => draw(2000, Focus::Products),
        _ => draw(60, Focus::Everything),
    }
}

/// One program that runs them all, side by side.
fn together(cases: &[&Case]) -> Case {
    let (mut b, mut results) = (Builder::new(), vec![]);
    for Case { program, .. } in cases {
        let params = b.params(program.param_types());
        results.extend(b.inline(program, &params).unwrap());
    }
    Case {
        program: b.finish(&results),
        args: cases.iter().flat_map(|it| it.args.clone()).collect(),
    }
}

fn sweep_together(usual_seeds: u64, property: &dyn Fn(&Case) -> Verdict) {
    let cases: Vec<_> = seeds(usual_seeds).map(|seed| (seed, case(seed))).collect();
    // A case that must fail, or whose path rounding could change, would hide the others.
    let (plain, rest): (Vec<_>, Vec<_>) =
        cases.iter().partition(|(_, case)| matches!(envelopes(case, Math::Flushed), Some(Ok(_))));
    let (mut judged, mut failures) = (0.0, vec![]);
    for batch in plain.chunks(BATCH).chain(rest.chunks(1)) {
        let whole = together(&Vec::from_iter(batch.iter().map(|(_, case)| case)));
        let verdict = |case: &Case| isolated(|| property(case));
        match verdict(&whole) {
            Ok(share) => judged += share * batch.len() as f64,
            Err(fault) => {
                let seeds = Vec::from_iter(batch.iter().map(|(seed, _)| *seed));
                let text = tensure_syntax::print(&whole.program).unwrap();
                // Shrinking takes minutes here, so it waits until one seed is asked for.
                eprintln!(
                    "seeds {seeds:?}: {fault}\n{}",
                    if batch.len() == 1 { &text } else { "" }
                );
                if cases.len() == 1 {
                    eprintln!("{}", minimal(seeds[0], whole, verdict));
                }
                failures.push(seeds);
            }
        }
    }
    assert!(failures.is_empty(), "set TENSURE_SEEDS to one of {failures:?} to shrink it");
    let share = judged / cases.len() as f64;
    println!("judged {:.0}% of the results", 100.0 * share);
    assert!(share > 0.75 || cases.len() < BATCH, "the property judges too little to be a test");
}

fn agrees(case: &Case, math: Math, run: impl Fn(&Case) -> Result<Vec<Tensor>>) -> Verdict {
    let Some(expected) = envelopes(case, math) else { return Ok(0.0) };
    match (expected, run(case)) {
        (Ok(envelopes), Ok(results)) => within(&envelopes, &results),
        // Checks run in the interpreter's order, so the first to fail is the same one.
        (Err(expected), Err(found)) if expected == found => Ok(1.0),
        (expected, found) => {
            Err(format!("the error is {:?}, not {:?}", found.err(), expected.err()))
        }
    }
}

fn run_library(case: &Case) -> Result<Vec<Tensor>> {
    let library = Library::compile(&case.program)?;
    // SAFETY: each buffer is separate, dense, of its type's size and aligned to its element.
    Guarded::call(case, Edge::End, |args, results| unsafe { library.run_raw(args, results) })
}
