//! What a run of discovery found: as data, as text for a reader, and as a law file.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};
use tensure_laws::Arithmetic;

use crate::gauntlet::{Fall, Gain, Stage, Verdict};

/// The text lists the effects on so many programs, for each `math`.
const LISTED_EFFECTS: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub programs: usize,
    /// How many distinct patterns the census found, and the most frequent of several ops.
    pub patterns: usize,
    pub frequent: Vec<Frequency>,
    /// The admitted first, by their gain.
    pub verdicts: Vec<Verdict>,
    pub effects: Vec<Effect>,
    /// How many tasks this run had done. The store answered the rest.
    pub performed: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frequency {
    pub pattern: String,
    pub count: usize,
}

/// What all the admitted laws do for one whole program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub program: String,
    #[serde(with = "crate::rules::arithmetic")]
    pub math: Arithmetic,
    /// The share of its estimated time.
    pub saved: f64,
    pub laws: Vec<String>,
}

impl Report {
    pub fn admitted(&self) -> impl Iterator<Item = &Verdict> {
        self.verdicts.iter().filter(|verdict| verdict.is_admitted())
    }

    /// The admitted laws, as a file that `laws=` loads.
    pub fn law_file(&self) -> String {
        law_file(self.admitted(), "discovered")
    }

    /// The report for a reader. The candidates that fell are only counted, unless `in_full`.
    pub fn text(&self, in_full: bool) -> String {
        let mut text = String::new();
        self.write(&mut text, in_full).ok();
        text
    }

    fn write(&self, out: &mut String, in_full: bool) -> fmt::Result {
        let (candidates, admitted) = (self.verdicts.len(), self.admitted().count());
        writeln!(out, "programs    {}", self.programs)?;
        if self.patterns > 0 {
            writeln!(out, "patterns    {}", self.patterns)?;
        }
        for Frequency { pattern, count } in self.frequent.iter().filter(|_| in_full) {
            writeln!(out, "  {count:>8}  {pattern}")?;
        }
        writeln!(out, "candidates  {candidates}")?;
        for stage in Stage::ALL {
            let fallen = self.verdicts.iter().filter_map(|verdict| verdict.fell.as_ref());
            writeln!(
                out,
                "  {:>8}  fell at {stage}",
                fallen.filter(|fall| fall.stage == stage).count()
            )?;
        }
        writeln!(out, "admitted    {admitted}")?;
        for verdict in self.verdicts.iter().filter(|verdict| in_full || verdict.is_admitted()) {
            writeln!(out, "\n{verdict}")?;
        }
        for effects in self.effects.chunk_by(|a, b| a.math == b.math) {
            let mean =
                effects.iter().map(|effect| effect.saved).sum::<f64>() / self.programs as f64;
            let (math, count) = (effects[0].math, effects.len());
            writeln!(
                out,
                "\nunder {math} math, {count} of the programs use them, and the mean saving is {:.2}%",
                100.0 * mean
            )?;
            for Effect { program, saved, .. } in
                effects.iter().take(if in_full { count } else { LISTED_EFFECTS })
            {
                writeln!(out, "  {:>7.2}%  {program}", 100.0 * saved)?;
            }
        }
        Ok(())
    }
}

/// A law file of these admitted laws, each under a comment that gives its evidence.
pub(crate) fn law_file<'a>(verdicts: impl Iterator<Item = &'a Verdict>, structure: &str) -> String {
    let mut text = format!(
        "; These laws passed the gauntlet. They are tested, not proved: read each before you use it.\n\
         (version 1)\n\n(structure {structure} \"Found in a corpus, and only tested.\")\n"
    );
    for Verdict { law, bindings, gain, .. } in verdicts {
        let gain =
            gain.as_ref().map(Gain::to_string).unwrap_or_default().replace(char::is_control, " ");
        text += &format!("\n; tested on {bindings} bindings; {gain}\n{}\n", law.row());
    }
    text
}

impl fmt::Display for Gain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sites, time, ops, best, speedup } = self;
        write!(
            f,
            "sites {sites}, ops saved {ops}, time saved {:.2}% of a program, most in {best}",
            100.0 * time
        )?;
        speedup.map_or(Ok(()), |speedup| write!(f, ", where the clock shows {speedup:.2}x"))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, arithmetic, statement) =
            (&self.law.name, self.law.arithmetic, &self.law.statement);
        let Some(Fall { stage, reason, witness, repair }) = &self.fell else {
            write!(
                f,
                "{name}: admitted as {arithmetic}, tested on {} bindings\n  {statement}",
                self.bindings
            )?;
            return self.gain.iter().try_for_each(|gain| write!(f, "\n  {gain}"));
        };
        write!(f, "{name}: fell at {stage}: {reason}\n  {statement}")?;
        let witness = witness.iter().map(|witness| format!("witness: {witness}"));
        let notes = witness.chain(repair.iter().map(|row| format!("this holds instead: {row}")));
        notes.into_iter().try_for_each(|note| write!(f, "\n  {}", note.replace('\n', "\n    ")))
    }
}
