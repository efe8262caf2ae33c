//! Generated code against the interpreter: on each instruction set that this CPU has, with and
//! without fused multiply-adds, and with the same bits on one thread and on two.

use tensure_codegen::{Code, Executable, Isa, Options};
use tensure_fuzz::{Case, Flavour, Focus, Math, envelopes};
use tensure_ir::Result;
use tensure_runtime::{Tensor, set_threads};

use crate::batching::batched;
use crate::derivatives::gradient;
use crate::isolation::{Edge, Guarded};
use crate::{Verdict, sweep, within};

fn any(volume: usize) -> Flavour {
    Flavour { volume, focus: Focus::Everything }
}

#[test]
fn small_programs_match_the_interpreter() {
    sweep(150, any(60), |case| case, native_agrees);
}

#[test]
fn programs_of_many_vectors_match_the_interpreter() {
    sweep(40, any(3000), |case| case, native_agrees);
}

#[test]
fn programs_of_many_tiles_match_the_interpreter() {
    sweep(4, any(150_000), |case| case, native_agrees);
}

#[test]
fn matrix_products_match_the_interpreter() {
    sweep(10, Flavour { volume: 6000, focus: Focus::Products }, |case| case, native_agrees);
}

#[test]
fn loops_and_branches_match_the_interpreter() {
    sweep(30, Flavour { volume: 200, focus: Focus::Loops }, |case| case, native_agrees);
}

#[test]
fn gradient_programs_match_the_interpreter() {
    sweep(30, Flavour { volume: 400, focus: Focus::Smooth }, gradient, native_agrees);
}

#[test]
fn batched_programs_match_the_interpreter() {
    sweep(40, any(200), batched, native_agrees);
}

/// What this CPU cannot run must at least be lowered and encoded.
fn compiles_for_other_processors(case: &Case) -> Result<()> {
    for isa in Isa::X86.into_iter().filter(|isa| !Isa::available().contains(isa)) {
        let options =
            tensure_lower::Options { target: isa.target(), contract_fma: true, fuse: false };
        let plan = tensure_lower::lower(&case.program, options, &mut |_, _| false)?;
        Code::compile(&plan.functions, isa)?;
    }
    Ok(())
}

fn native_agrees(case: &Case) -> Verdict {
    compiles_for_other_processors(case).map_err(|error| error.to_string())?;
    let mut judged = 0.0;
    for math in [Math::Exact, Math::Contracted] {
        let Some(expected) = envelopes(case, math) else { continue };
        let mut share = 1.0_f64;
        let fusings = [false, true].into_iter().filter(|&fuse| !fuse || is_fusible(case));
        for (isa, fuse) in
            fusings.flat_map(|fuse| Isa::available().into_iter().map(move |isa| (isa, fuse)))
        {
            let options = Options { isa, contract_fma: math == Math::Contracted, fuse };
            let fault = |fault: String| format!("{options:?}: {fault}");
            let executable = Executable::compile(&case.program, &options)
                .map_err(|error| fault(error.to_string()))?;
            let (one, two) =
                (run(&executable, case, 1, Edge::End), run(&executable, case, 2, Edge::Start));
            match (&expected, &one) {
                (Ok(envelopes), Ok(results)) => {
                    share = share.min(within(envelopes, results).map_err(fault)?)
                }
                // Which of several failing checks is reported is the back end's choice.
                (Err(expected), Err(found)) if expected.code() == found.code() => {}
                _ => {
                    let (expected, found) = (expected.as_ref().err(), one.err());
                    return Err(fault(format!("the error is {found:?}, not {expected:?}")));
                }
            }
            if one != two {
                return Err(fault(format!("one thread gives {one:?}, but two give {two:?}")));
            }
        }
        judged += share / 2.0;
    }
    Ok(judged)
}

fn is_fusible(case: &Case) -> bool {
    tensure_transform::check_fusible(&case.program).is_ok()
}

fn run(executable: &Executable, case: &Case, threads: usize, edge: Edge) -> Result<Vec<Tensor>> {
    set_threads(threads)?;
    // SAFETY: each buffer is separate, dense, of its type's size and aligned to its element.
    Guarded::call(case, edge, |args, results| unsafe { executable.run_raw(args, results) })
}
