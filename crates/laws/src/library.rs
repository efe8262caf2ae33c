//! The laws in force: those shipped, and those from the user's files once they pass their trials.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;
use tensure_ir::{Result, error};
use tensure_syntax::reader::{is_name, quote};

use crate::schema::SCHEMAS;
use crate::{Arithmetic, Direction, Kind, Law, Schema, check_law, law};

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
        static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
            let add = |library: Library, (file, text): &(&str, &str)| library.extended(text, file);
            SHIPPED.iter().try_fold(Library::default(), add).expect("the shipped laws load")
        });
        &LIBRARY
    }

    /// Adds the laws of a user's file, which `file` names in errors. Each is tried first, and a
    /// false one is refused with its counterexample.
    pub fn with_file(&self, text: &str, file: &str) -> Result<Library> {
        let library = self.clone().extended(text, file)?;
        for law in &library.laws()[self.laws().len()..] {
            check_law(&library, law)?;
        }
        Ok(library)
    }

    fn extended(mut self, text: &str, file: &str) -> Result<Library> {
        for law in law::read(text, file)? {
            let name = &law.name;
            if self.law(name).is_some_and(|known| known.identity() == law.identity()) {
                continue;
            }
            if self.law(name).is_some() || schema(name).is_some() {
                let error = error!(Syntax, "there is already a law named `{name}`");
                return Err(error.with_help("choose another name").at(Some(&law.location)));
            }
            if let Some(unknown) = law.derivation.iter().find(|name| self.law(name).is_none()) {
                let error =
                    error!(Syntax, "`{name}` is derived from `{unknown}`, which is unknown");
                return Err(error.with_help("state that law first").at(Some(&law.location)));
            }
            let contents = Arc::make_mut(&mut self.0);
            contents.positions.insert(name.clone(), contents.laws.len());
            contents.laws.push(law);
        }
        Ok(self)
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
        for law in self.laws() {
            if structure.replace(&law.structure) != Some(&law.structure) {
                text += &format!("\n(structure {} \"\")\n", word(&law.structure));
            }
            let Law { arithmetic, statement, .. } = law;
            let (name, summary) = (word(&law.name), quote(&law.summary, '"'));
            text += &format!("\n(law {name} {arithmetic} {summary}\n  {statement}");
            if !law.derivation.is_empty() {
                let names: Vec<_> = law.derivation.iter().map(|name| word(name)).collect();
                text += &format!(" :by ({})", names.join(" "));
            }
            text += if law.kind == Kind::Redundant { " :redundant" } else { "" };
            text += if law.direction == Direction::Simplifies { " :simplifies)\n" } else { ")\n" };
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

impl Law {
    fn identity(&self) -> impl Eq + '_ {
        (&self.name, self.arithmetic, self.kind, self.direction, &self.statement)
    }
}

/// Takes the laws as they are, without trials. Their names must differ.
impl FromIterator<Law> for Library {
    fn from_iter<Laws: IntoIterator<Item = Law>>(laws: Laws) -> Self {
        let laws: Vec<_> = laws.into_iter().collect();
        let positions = laws.iter().map(|law| law.name.clone()).zip(0..).collect();
        Self(Arc::new(Contents { laws, positions }))
    }
}

impl PartialEq for Library {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || self.laws().iter().map(Law::identity).eq(other.laws().iter().map(Law::identity))
    }
}

impl Eq for Library {}

impl Hash for Library {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.laws().len(), self.laws().last().map(|law| &law.statement)).hash(state);
    }
}
