//! The law library, its language, and the checker.

mod atoms;
mod certificates;
mod language;
mod library;
mod random;

use tensure_ir::{Op, Program, Value};
use tensure_laws::{Arithmetic, Certificate, Library, Policy, Proof};

const EXACT: Policy = Policy { math: Arithmetic::Exact, tolerance: None };
const REORDER: Policy = Policy { math: Arithmetic::Reorder, tolerance: None };
const REAL: Policy = Policy { math: Arithmetic::Real, tolerance: None };

fn parse(text: &str) -> Program {
    tensure_syntax::parse(text, "test.tsr").unwrap()
}

fn reparsed(program: &Program) -> Program {
    parse(&tensure_syntax::print(program).unwrap())
}

/// Rewrites each node, operands first, by each law that `policy` allows, whatever it costs.
fn rewrite(source: &Program, library: &Library, policy: Policy) -> (Program, Certificate) {
    let mut proof = Proof::new(source).unwrap();
    let mut new: Vec<Value> =
        source.params().iter().map(|each| proof.term_of(each.value)).collect();
    for node in &source.nodes()[new.len()..] {
        let args: Vec<_> = node.args.iter().map(|arg| new[arg.index()]).collect();
        let mut results = proof.terms_mut().apply_all(node.op.clone(), &args).unwrap();
        match (&node.op, &mut results[..]) {
            (Op::Region(region), [first, ..]) => {
                let bodies =
                    region.programs().into_iter().map(|body| rewrite(body, library, policy));
                results = proof.region(*first, bodies.collect()).unwrap();
            }
            (_, [term]) => {
                *term = proof.fold(*term).unwrap_or(*term);
                for law in library.laws().iter().filter(|law| policy.allows(law.arithmetic)) {
                    *term = proof.rewrite(law, *term).first().copied().unwrap_or(*term);
                }
            }
            _ => {}
        }
        new.extend(results);
    }
    // The proof's builder began as a copy of the source, so both number their values alike.
    let roots: Vec<_> = proof.roots().iter().map(|root| new[root.index()]).collect();
    proof.finish(&roots).unwrap()
}
mod schemas;
