//! Properties of random programs. `docs/testing.md` says how to run more of them.
#![cfg(unix)]
#![allow(unsafe_code)]

mod batching;
mod derivatives;
mod isolation;
mod native;
mod onnx;
mod optimizer;
mod oracle;
mod outside;

use std::ops::Range;

use tensure_fuzz::{Case, Envelope, Flavour, generate, shrink};
use tensure_runtime::Tensor;

use crate::isolation::isolated;

/// How much of a case a property could judge, from 0 to 1, or what went wrong.
type Verdict = Result<f64, String>;

/// `TENSURE_SEEDS` is a number of seeds, or a range such as `17..18`.
fn seeds(usual: u64) -> Range<u64> {
    let Ok(setting) = std::env::var("TENSURE_SEEDS") else { return 0..usual };
    let (first, end) = setting.split_once("..").unwrap_or(("0", &setting));
    let number = |text: &str| text.parse().expect("TENSURE_SEEDS is COUNT or FIRST..END");
    number(first)..number(end)
}

/// Tests `property` on what `derive` makes of each random program, and shrinks the first failures.
fn sweep(
    usual_seeds: u64,
    flavour: Flavour,
    derive: impl Fn(Case) -> Case,
    property: impl Fn(&Case) -> Verdict,
) {
    let (seeds, mut judged, mut failures) = (seeds(usual_seeds), 0.0, vec![]);
    let verdict = |case: &Case| isolated(|| property(case));
    for seed in seeds.clone() {
        let case = derive(generate(seed, flavour));
        match verdict(&case) {
            Ok(share) => judged += share,
            Err(_) => {
                failures.push(minimal(seed, case, verdict));
                if failures.len() == 4 {
                    break;
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    let share = judged / seeds.clone().count() as f64;
    println!("judged {:.0}% of the results", 100.0 * share);
    assert!(share > 0.75 || seeds.count() < 20, "the property judges too little to be a test");
}

/// Shrinks a case that fails, and describes what is left.
fn minimal(seed: u64, case: Case, verdict: impl Fn(&Case) -> Verdict) -> String {
    let small = shrink(case, |case| verdict(case).is_err());
    let fault = verdict(&small).err().unwrap_or_default();
    let text = tensure_syntax::print(&small.program).unwrap();
    format!("seed {seed}: {fault}\n{text}\nwith {:?}", small.args)
}

/// Holds each result to its envelope.
fn within(envelopes: &[Envelope], results: &[Tensor]) -> Verdict {
    assert_eq!(envelopes.len(), results.len());
    let mut judged = 0.0;
    for (position, (envelope, result)) in envelopes.iter().zip(results).enumerate() {
        envelope.check(result).map_err(|fault| format!("result {position}: {fault}"))?;
        judged += if result.is_empty() {
            1.0
        } else {
            envelope.tight_elements() as f64 / result.len() as f64
        };
    }
    Ok(judged / results.len().max(1) as f64)
}
