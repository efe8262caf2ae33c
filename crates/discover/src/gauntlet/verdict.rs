//! What goes into the gauntlet, and what comes out. Both are plain data.

use std::fmt;

use serde::{Deserialize, Serialize};
use tensure_ir::{Result, error};
use tensure_laws::{Arithmetic, Direction, Law, Library};
use tensure_syntax::reader::{is_name, quote};

/// A law that asks to be admitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub name: String,
    pub summary: String,
    /// Both sides, the op variables and the guards, as in a law file.
    pub statement: String,
    #[serde(with = "crate::rules::arithmetic")]
    pub arithmetic: Arithmetic,
    pub simplifies: bool,
    /// Whether the gauntlet may add a guard, and choose the arithmetic. A law that someone wrote is
    /// judged as it is written.
    pub is_draft: bool,
}

/// Its atoms are expanded.
impl From<&Law> for Candidate {
    fn from(law: &Law) -> Self {
        Self {
            name: law.name.clone(),
            summary: law.summary.clone(),
            statement: law.statement.clone(),
            arithmetic: law.arithmetic,
            simplifies: law.direction == Direction::Simplifies,
            is_draft: false,
        }
    }
}

impl Candidate {
    /// The laws of a law file, whatever their derivations say. It may use the atoms of `known`.
    pub fn read(text: &str, file: &str, known: &Library) -> Result<Vec<Self>> {
        // Read alone, a law that is known already is not passed over; but it can cite no other.
        let (library, first) = match known.keeping(|_| false).extended(text, file) {
            Ok(alone) => (alone, 0),
            Err(_) => (known.extended(text, file)?, known.laws().len()),
        };
        Ok(library.laws()[first..].iter().map(Self::from).collect())
    }

    /// Its row in a law file.
    pub fn row(&self) -> String {
        let Self { name, arithmetic, statement, .. } = self;
        let name = if is_name(name) { name.clone() } else { quote(name, '|') };
        let hint = if self.simplifies { " :simplifies" } else { "" };
        format!("(law {name} {arithmetic} {}\n  {statement}{hint})", quote(&self.summary, '"'))
    }

    /// The law that it states, in this arithmetic.
    pub fn law(&self, arithmetic: Arithmetic) -> Result<Law> {
        let row = Self { arithmetic, ..self.clone() }.row();
        let alone = Library::default().extended(&format!("(version 1) {row}"), &self.name)?;
        alone
            .laws()
            .first()
            .cloned()
            .ok_or_else(|| error!(Internal, "the candidate `{}` states no law", self.name))
    }

    pub(super) fn guarded(&self, guards: &[String]) -> Self {
        let guard = match guards {
            [] => String::new(),
            [guard] => format!(" :when {guard}"),
            guards => format!(" :when (and {})", guards.join(" ")),
        };
        Self { statement: format!("{}{guard}", self.statement), ..self.clone() }
    }
}

/// The stages of the gauntlet, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// It holds where the corpus has its left side.
    Oracle,
    /// It does not follow from the known laws.
    Derivability,
    /// It holds on bindings and values that the corpus lacks.
    Witnesses,
    /// It holds in the arithmetic that it claims, and that is allowed.
    Arithmetic,
    /// With it, the optimizer makes the corpus's sites cheaper.
    Gain,
    /// A certificate that uses it replays, once it is loaded from text.
    Certificate,
}

impl Stage {
    pub const ALL: [Self; 6] = [
        Self::Oracle,
        Self::Derivability,
        Self::Witnesses,
        Self::Arithmetic,
        Self::Gain,
        Self::Certificate,
    ];
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// The candidate, with the guard and the arithmetic that the gauntlet settled on.
    pub law: Candidate,
    /// Where it fell, unless it is admitted.
    pub fell: Option<Fall>,
    /// On how many of the corpus's bindings the oracle found it to hold.
    pub sites: usize,
    /// On how many bindings it withstood the witnesses.
    pub bindings: usize,
    /// If it got so far.
    pub gain: Option<Gain>,
}

impl Verdict {
    pub fn is_admitted(&self) -> bool {
        self.fell.is_none()
    }

    /// Whether nothing refuted it. A draft that does not pay has been tried only at its sites.
    pub fn is_true(&self) -> bool {
        self.fell
            .as_ref()
            .is_none_or(|fall| matches!(fall.stage, Stage::Derivability | Stage::Gain))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fall {
    pub stage: Stage,
    pub reason: String,
    pub witness: Option<Witness>,
    /// For a law that was written down: a row that does hold, if one was found.
    pub repair: Option<String>,
}

/// Arguments on which the two sides of a law differ. Anyone can run them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    /// Where the terms came from, and what kind of values they were given.
    pub binding: String,
    pub values: String,
    /// `.tsr` text whose two results are the sides.
    pub program: String,
    pub arguments: Vec<Argument>,
    /// The position, in row-major order, of an element that differs.
    pub element: usize,
    pub left: String,
    pub right: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    pub name: String,
    pub dtype: String,
    pub shape: Vec<usize>,
    /// As text, since JSON has no NaN.
    pub elements: Vec<String>,
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { binding, values, element, left, right, .. } = self;
        writeln!(
            f,
            "on {binding}, with {values}, element {element} is {left} on the left and {right} on the right"
        )?;
        for Argument { name, dtype, shape, elements } in &self.arguments {
            writeln!(f, "{name} = {dtype}{shape:?} ({})", elements.join(" "))?;
        }
        f.write_str(self.program.trim_end())
    }
}

/// What a law adds to the optimizer, over the sites at which it was tried.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gain {
    /// The places where the optimizer used it.
    pub sites: usize,
    /// The estimated time saved, each place's as a share of its program's, summed.
    pub time: f64,
    /// The ops that no longer run, views included.
    pub ops: i64,
    /// The member in which it saves most.
    pub best: String,
    /// Under `measure`: how many times faster the clock finds that site.
    pub speedup: Option<f64>,
}
