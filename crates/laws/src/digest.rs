//! SHA-256 digests of programs and laws, which bind a certificate to them. Printing a program and
//! parsing it back keeps its digest: names, locations and derivative rules are left out.

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};
use tensure_ir::op::{Region, Scan, Source};
use tensure_ir::{Op, Program};

use crate::Library;

/// Equal for programs that compute alike, whatever their names and locations.
pub fn of_program(program: &Program) -> String {
    memoized(program, &mut FxHashMap::default())
}

fn memoized(program: &Program, known: &mut FxHashMap<Program, String>) -> String {
    if let Some(digest) = known.get(program) {
        return digest.clone();
    }
    let mut hasher = Sha256::new();
    for node in program.nodes() {
        let attributes = match &node.op {
            Op::Source(Source::Constant(literal)) => {
                format!("{:x}", Sha256::digest(literal.bytes()))
            }
            Op::Region(region) => {
                let bodies: Vec<_> =
                    region.programs().iter().map(|body| memoized(body, known)).collect();
                format!("{} {bodies:?}", attributes(region))
            }
            op => format!("{op:?}"),
        };
        let types: Vec<_> = node.results().map(|value| program.ty(value).to_string()).collect();
        hasher.update(format!("{} {attributes} {:?} {types:?}\n", node.op.name(), node.args));
    }
    hasher.update(format!("{:?}", program.results()));
    let digest = format!("{:x}", hasher.finalize());
    known.insert(program.clone(), digest.clone());
    digest
}

fn attributes(region: &Region) -> String {
    match region {
        Region::Scan(Scan { length, captures, carries, reverse, body: _ }) => {
            format!("{length} {captures} {carries} {reverse}")
        }
        Region::Custom { captures, .. } => captures.to_string(),
        Region::Bind { symbol, .. } => format!("{symbol:?}"),
        Region::While { .. } | Region::Switch(_) | Region::Checkpoint(_) => String::new(),
    }
}

/// Covers only the laws that are named, so that a certificate outlives additions to the library.
pub(crate) fn of_laws(names: &[&str], library: &Library) -> String {
    let (mut hasher, entries) = (Sha256::new(), library.entries());
    for entry in names.iter().filter_map(|name| entries.iter().find(|entry| entry.name == *name)) {
        hasher.update(format!("{:?} {} {:?}\n", entry.name, entry.arithmetic, entry.statement));
    }
    format!("{:x}", hasher.finalize())
}
