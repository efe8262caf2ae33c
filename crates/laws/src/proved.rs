//! Which laws and schemas have a proof in `proofs/`.
//!
//! The record is `laws/proved.txt`, and the Lean build fails unless it lists exactly what that
//! build proves. A line holds all that a law says, so another law of the same name is not in it.

use rustc_hash::FxHashSet;
use tensure_ir::Lazy;

use crate::{Arithmetic, Entry, Law};

static RECORD: Lazy<FxHashSet<&str>> =
    Lazy::new(|| include_str!("../../../laws/proved.txt").lines().collect());

/// A schema has no statement, and no law may take its name, so its line is that name.
fn line(name: &str, arithmetic: Arithmetic, statement: &str) -> String {
    if statement.is_empty() { name.into() } else { format!("{name} {arithmetic} {statement}") }
}

impl Law {
    /// Whether Lean proves this law in exact arithmetic. Any other law is only tested.
    pub fn is_proved(&self) -> bool {
        RECORD.contains(&*line(&self.name, self.arithmetic, &self.statement))
    }
}

impl Entry<'_> {
    /// As [`Law::is_proved`], for schemas too.
    pub fn is_proved(&self) -> bool {
        RECORD.contains(&*line(self.name, self.arithmetic, self.statement))
    }

    /// `proved` or `tested`.
    pub fn evidence(&self) -> &'static str {
        if self.is_proved() { "proved" } else { "tested" }
    }
}
