//! What discovery takes as known, and how it counts a gain. Rules are plain data, so a worker
//! elsewhere builds the same library from them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tensure_ir::{Program, Result, Sizes, ensure, error};
use tensure_laws::{Arithmetic, Law, Library, Policy};
use tensure_search::{Optimized, Settings};

/// The laws in force, and the terms on which another is admitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// The name and the text of each law file that is used beside the shipped laws.
    pub files: Vec<(String, String)>,
    /// The laws that are taken away.
    pub without: Vec<String>,
    /// The weakest arithmetic that is admitted.
    #[serde(with = "arithmetic")]
    pub math: Arithmetic,
    /// Whether the clock must confirm a gain.
    pub measure: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self { files: vec![], without: vec![], math: Arithmetic::Real, measure: false }
    }
}

impl Rules {
    /// Sets `math` by its name.
    pub fn with_math(self, name: &str) -> Result<Self> {
        name.parse::<tensure_driver::Math>()?;
        Ok(Self { math: Arithmetic::from_name(name).unwrap_or(self.math), ..self })
    }

    /// Adds the law files at `paths`, once their laws have passed their trials.
    pub fn with_files(mut self, paths: &[PathBuf]) -> Result<Self> {
        tensure_driver::Laws::default().with_files(paths)?;
        for path in paths {
            self.files.push((path.display().to_string(), tensure_driver::file::read_text(path)?));
        }
        Ok(self)
    }

    /// The shipped laws and those of the files, less those that are taken away.
    pub fn library(&self) -> Result<Library> {
        let add = |library: Library, (file, text): &(String, String)| library.extended(text, file);
        let library = self.files.iter().try_fold(Library::shipped().clone(), add)?;
        if let Some(name) = self.without.iter().find(|name| library.law(name).is_none()) {
            let is_schema = library.entries().iter().any(|row| row.name == name);
            ensure!(
                !is_schema,
                InvalidArgument,
                "`{name}` is a schema, which cannot be taken away"
            );
            let error = error!(InvalidArgument, "there is no law named `{name}`");
            return Err(error.with_help("`tensure laws list` names them"));
        }
        Ok(library.keeping(|law| !self.without.contains(&law.name)))
    }

    /// The default policy, widened as far as `law` needs.
    pub(crate) fn policy(&self, law: Option<&Law>) -> Policy {
        let needed = law.map(|law| law.arithmetic).filter(|&own| own != Arithmetic::Bounded);
        let math = self.math.min(Arithmetic::Reorder).max(needed.unwrap_or(Arithmetic::Exact));
        Policy { math, tolerance: law.and_then(|law| law.error) }
    }

    /// What the optimizer makes of `program`. The passes that construct their results hold laws as
    /// code, and would hide the worth of a law that is taken away, so they go when any law does.
    pub(crate) fn optimize(
        &self,
        program: &Program,
        library: &Library,
        policy: Policy,
    ) -> Result<Optimized> {
        let settings = Settings { policy, library: library.clone(), sizes: Sizes::new() };
        if self.without.is_empty() || policy.tolerance.is_some() {
            tensure_search::optimize(program, &settings)
        } else {
            tensure_search::optimize_by_laws(program, &settings)
        }
    }
}

/// An [`Arithmetic`] in JSON is its name.
pub(crate) mod arithmetic {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};
    use tensure_laws::Arithmetic;

    pub fn serialize<S: Serializer>(value: &Arithmetic, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(value.name())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Arithmetic, D::Error> {
        let name = String::deserialize(from)?;
        let bounded = (name == Arithmetic::Bounded.name()).then_some(Arithmetic::Bounded);
        Arithmetic::from_name(&name).or(bounded).ok_or_else(|| Error::custom("no such arithmetic"))
    }
}
