//! States laws in Lean, in the words of `proofs/Tensure/Model.lean`.
//!
//! A statement must cover every instance that the matcher accepts. So each hypothesis is one that
//! typing, matching or the guard ensures, and what cannot be said is left out of the hypotheses.
//! A law whose sides cannot be said gets no statement.

mod case;
mod draft;
mod dtypes;
mod guard;
mod left;
mod right;
mod scalar;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use case::{Case, cases};
pub use draft::{Binder, Role};
pub use dtypes::{Carrier, Elements};
use tensure_laws::{Law, Library};

/// The folder of the generated files, within the Lake project.
pub const STATEMENTS: &str = "Tensure/Statements";

/// What a law has that the model lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unmodelled(pub &'static str);

type Result<T> = std::result::Result<T, Unmodelled>;

/// The Lake project.
pub fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../proofs")
}

/// The name and the text of one file for each structure.
pub fn files(library: &Library) -> BTreeMap<String, String> {
    const HEAD: &str = "-- Generated from laws/ by `cargo run -p tensure-lean --example statements`. Do not edit.\n\
                        import Tensure.Model\n\n\
                        set_option linter.unusedVariables false\n\n\
                        namespace Tensure.Statement\n\n\
                        open Axes Tensor\n";
    let mut files = BTreeMap::<_, String>::new();
    for law in library.laws() {
        let name = format!("{}.lean", module(&law.structure));
        *files.entry(name).or_insert_with(|| HEAD.into()) += &statement(law);
    }
    files
}

/// `affine-map` is in `AffineMap`.
pub fn module(structure: &str) -> String {
    let words = structure.split(|c: char| !c.is_ascii_alphanumeric());
    let words = words.filter_map(|word| word.split_at_checked(1));
    words.map(|(first, rest)| first.to_ascii_uppercase() + rest).collect()
}

/// Its doc comment is the law's line in `laws/proved.txt`, which is how the audit binds the two.
fn statement(law: &Law) -> String {
    let Law { name, arithmetic, statement, .. } = law;
    match cases(law) {
        Ok(cases) => {
            let cases: Vec<_> = cases.iter().map(Case::proposition).collect();
            let body = cases.join(" ∧\n");
            format!("\n/-- {name} {arithmetic} {statement} -/\ndef «{name}» : Prop :=\n{body}\n")
        }
        Err(Unmodelled(what)) => format!("\n-- `{name}` has no statement, for it has {what}.\n"),
    }
}
