//! The laws in force: those shipped, and those from the user's files once they pass their trials.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tensure_ir::composite::Operand;
use tensure_ir::{Builder, Lazy, Result, error};
use tensure_syntax::Vocabulary;
use tensure_syntax::reader::{is_name, quote};

use crate::rows::Rows;
use crate::schema::SCHEMAS;
use crate::{Arithmetic, Atom, Direction, Kind, Law, Schema, check_law, law};

macro_rules! shipped {
    ($($name:literal),*) => {
        &[$((concat!("laws/", $name, ".laws"), include_str!(concat!("../../../laws/", $name, ".laws")))),*]
    };
}

const SHIPPED: &[(&str, &str)] =
    shipped!["scalars", "views", "reductions", "contractions", "weights", "hartley", "reals"];

/// Laws by name. Clones are cheap, and libraries that state the same laws are equal.
#[derive(Clone, Debug, Default)]
pub struct Library(Arc<Contents>);

#[derive(Clone, Debug, Default)]
struct Contents {
    laws: Vec<Law>,
    positions: FxHashMap<String, usize>,
    atoms: Vec<Arc<Atom>>,
}

/// One row of `tensure laws list`: a law or a schema.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub name: &'a str,
    pub structure: &'a str,
    pub kind: Kind,
    pub arithmetic: Arithmetic,
    pub derivation: &'a [String],
    pub summary: &'a str,
    /// Empty for a schema, which is code.
    pub statement: &'a str,
}

impl Library {
    /// The laws in `laws/`, parsed at the first call. Tests hold them to their trials.
    pub fn shipped() -> &'static Library {
        static LIBRARY: Lazy<Library> = Lazy::new(|| {
            let add = |library: Library, (file, text): &(&str, &str)| library.stating(text, file);
            let library = SHIPPED.iter().try_fold(Library::default(), add);
            library.and_then(Library::resolved).expect("the shipped laws load")
        });
        &LIBRARY
    }

    /// Adds the laws of a user's file, which `file` names in errors. Each is tried first, and a
    /// false one is refused with its counterexample.
    pub fn with_file(&self, text: &str, file: &str) -> Result<Library> {
        let library = self.extended(text, file)?;
        for law in &library.laws()[self.laws().len()..] {
            check_law(&library, law)?;
        }
        Ok(library)
    }

    /// Adds the laws of a law file, or of exported rows, without trying them.
    pub fn extended(&self, text: &str, file: &str) -> Result<Library> {
        let Some(rows) = Rows::read(text, file)? else {
            return self.clone().stating(text, file)?.resolved();
        };
        let (text, alone) = (rows.text()?, self.keeping(|_| false));
        rows.agree_with(&alone.stating(&text, file)?)?;
        self.clone().stating(&text, file)?.resolved()
    }

    /// The same atoms, and the laws that `keep` accepts. A law that loses a premise is an axiom.
    pub fn keeping(&self, keep: impl FnMut(&&Law) -> bool) -> Library {
        let mut library: Library = self.laws().iter().filter(keep).cloned().collect();
        let Contents { laws, positions, atoms } = Arc::make_mut(&mut library.0);
        for law in laws {
            if !law.derivation.iter().all(|name| positions.contains_key(name)) {
                (law.kind, law.derivation) = (Kind::Axiom, vec![]);
            }
        }
        for atom in self.atoms() {
            let laws = atom.laws.iter().filter(|name| positions.contains_key(*name)).cloned();
            atoms.push(Atom::clone(atom).given_by(laws.collect()).into());
        }
        library
    }

    fn stating(mut self, text: &str, file: &str) -> Result<Library> {
        for law in law::read(text, file, &mut Arc::make_mut(&mut self.0).atoms)? {
            let name = &law.name;
            // Its kind is a measurement, which may differ in the release that exported it.
            let is_same = |known: &Law| {
                (known.arithmetic, &known.statement) == (law.arithmetic, &law.statement)
            };
            if self.law(name).is_some_and(is_same) {
                continue;
            }
            if self.law(name).is_some() || schema(name).is_some() {
                let error = error!(Syntax, "there is already a law named `{name}`");
                return Err(error.with_help("choose another name").at(Some(&law.location)));
            }
            let contents = Arc::make_mut(&mut self.0);
            contents.positions.insert(name.clone(), contents.laws.len());
            contents.laws.push(law);
        }
        Ok(self)
    }

    /// Checks that every law that is cited exists, and that none rests on itself.
    fn resolved(self) -> Result<Library> {
        let mut open: Vec<_> = self.laws().iter().filter(|law| law.kind != Kind::Axiom).collect();
        while let Some(&first) = open.first() {
            let waiting: FxHashSet<_> = open.iter().map(|law| &law.name).collect();
            let is_open = |name: &&String| self.law(name).is_none() || waiting.contains(name);
            let count = open.len();
            open.retain(|law| law.derivation.iter().any(|name| is_open(&name)));
            if let Some(premise) =
                first.derivation.iter().find(is_open).filter(|_| open.len() == count)
            {
                let name = &first.name;
                let error = error!(
                    Syntax,
                    "`{name}` is derived from `{premise}`, which is unknown or has no derivation from axioms"
                );
                let help = "state that law in this file or an earlier one";
                return Err(error.with_help(help).at(Some(&first.location)));
            }
        }
        for atom in self.atoms() {
            let is_about = |law: &Law| law.atoms.contains(&atom.name);
            if let Some(law) = atom.laws.iter().find(|name| !self.law(name).is_some_and(is_about)) {
                let name = &atom.name;
                let error =
                    error!(Syntax, "`{name}` is given by `{law}`, which is no law about it");
                return Err(error
                    .with_help("state that law in this file")
                    .at(Some(&atom.location)));
            }
        }
        Ok(self)
    }

    pub fn atoms(&self) -> &[Arc<Atom>] {
        &self.0.atoms
    }

    pub fn atom(&self, name: &str) -> Option<&Atom> {
        self.atoms().iter().map(Arc::as_ref).find(|atom| atom.name == name)
    }

    pub fn laws(&self) -> &[Law] {
        &self.0.laws
    }

    pub fn law(&self, name: &str) -> Option<&Law> {
        self.0.positions.get(name).map(|&position| &self.0.laws[position])
    }

    /// A law file that states every law, and that [`Library::with_file`] reads.
    pub fn export(&self) -> String {
        let (mut text, mut structure) = (String::from("(version 1)\n"), None);
        self.atoms().iter().for_each(|atom| text += &format!("\n{}\n", atom.record));
        for law in self.laws() {
            let own = law.structure_record();
            if structure.as_ref() != Some(&own) {
                text += &format!("\n{}\n", structure.insert(own));
            }
            text += &format!("\n{}\n", law.record("\n  "));
        }
        text
    }

    /// The laws, then the schemas.
    pub fn entries(&self) -> Vec<Entry<'_>> {
        let laws = self.laws().iter().map(|law| Entry {
            name: &law.name,
            structure: &law.structure,
            kind: law.kind,
            arithmetic: law.arithmetic,
            derivation: &law.derivation,
            summary: &law.summary,
            statement: &law.statement,
        });
        let schemas = SCHEMAS.iter().map(|schema| Entry {
            name: schema.name,
            structure: schema.structure,
            kind: Kind::Axiom,
            arithmetic: schema.arithmetic,
            derivation: &[],
            summary: schema.summary,
            statement: "",
        });
        laws.chain(schemas).collect()
    }
}

fn word(name: &str) -> String {
    if is_name(name) { name.into() } else { quote(name, '|') }
}

pub(crate) fn schema(name: &str) -> Option<&'static Schema> {
    SCHEMAS.iter().find(|schema| schema.name == name)
}

impl Vocabulary for Library {
    fn has(&self, name: &str) -> bool {
        self.atom(name).is_some()
    }

    fn apply(&self, name: &str, builder: &mut Builder, operands: &[Operand]) -> Result<Operand> {
        let atom = self.atom(name).ok_or_else(|| error!(Internal, "no atom is named `{name}`"))?;
        atom.apply(builder, operands)
    }
}

impl Law {
    /// The `(structure …)` form that this law follows. Its options are in each law's record.
    pub fn structure_record(&self) -> String {
        format!("(structure {} {})", word(&self.structure), quote(&self.structure_summary, '"'))
    }

    /// The whole `(law …)` form, with `gap` before its sides.
    pub fn record(&self, gap: &str) -> String {
        let Law { arithmetic, written, .. } = self;
        let (name, summary) = (word(&self.name), quote(&self.summary, '"'));
        let mut text = format!("(law {name} {arithmetic} {summary}{gap}{written}");
        text += &self.kind_options();
        text += if self.direction == Direction::Simplifies { " :simplifies" } else { "" };
        text + ")"
    }

    /// The options that state its kind and derivation, each after a blank.
    pub fn kind_options(&self) -> String {
        let names: Vec<_> = self.derivation.iter().map(|name| word(name)).collect();
        match self.kind {
            Kind::Axiom => String::new(),
            Kind::Lemma => format!(" :by ({})", names.join(" ")),
            Kind::Redundant => format!(" :by ({}) :redundant", names.join(" ")),
        }
    }

    fn identity(&self) -> impl Eq + '_ {
        (&self.name, self.arithmetic, self.kind, self.direction, &self.statement)
    }
}

/// Takes the laws as they are, without trials. Their names must differ.
impl FromIterator<Law> for Library {
    fn from_iter<Laws: IntoIterator<Item = Law>>(laws: Laws) -> Self {
        let laws: Vec<_> = laws.into_iter().collect();
        let positions = laws.iter().map(|law| law.name.clone()).zip(0..).collect();
        Self(Arc::new(Contents { laws, positions, atoms: vec![] }))
    }
}

impl PartialEq for Library {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || self.laws().iter().map(Law::identity).eq(other.laws().iter().map(Law::identity))
                && (self.atoms().iter().map(|atom| &atom.record))
                    .eq(other.atoms().iter().map(|atom| &atom.record))
    }
}

impl Eq for Library {}

impl Hash for Library {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.laws().len(), self.laws().last().map(|law| &law.statement)).hash(state);
    }
}
