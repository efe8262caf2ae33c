//! The laws that the optimizer may use: the shipped ones, and those of the user's files.

use std::path::Path;

use tensure_ir::Result;
use tensure_laws::Library;
use tensure_syntax::Main;

use crate::cache::Cache;

/// Laws that have all passed their trials. Two sets are equal if their contents are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Laws(
    /// `None` stands for the shipped laws, so that making options does not parse them.
    Option<Library>,
);

/// Trials take long, and a file is read again for each function that names it.
static TRIED: Cache<(Laws, String, String), Laws> = Cache::new(16 << 20);

impl Laws {
    /// These laws, and those of the files. A false law is refused with its counterexample.
    pub fn with_files(self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Self> {
        paths.into_iter().try_fold(self, |laws, path| laws.with_file(path.as_ref()))
    }

    fn with_file(self, path: &Path) -> Result<Self> {
        /// A parsed law against its text, roughly.
        const GROWTH: usize = 32;
        let file = path.display().to_string();
        let text = tensure_syntax::file::read_text(path)?;
        let key = (self, text, file);
        if let Some(laws) = TRIED.get(&key) {
            return Ok(laws);
        }
        let (known, text, file) = &key;
        let laws = Self(Some(known.library().with_file(text, file)?));
        let bytes = GROWTH * (text.len() + file.len());
        TRIED.insert(key, laws.clone(), bytes);
        Ok(laws)
    }

    /// Reads `.tsr` text that may call the atoms of the user's files.
    pub fn parse(&self, text: &str, file: &str) -> Result<Main> {
        tensure_syntax::parse_with(text, file, self.0.as_ref().map(|library| library as _))
    }

    pub fn library(&self) -> &Library {
        self.0.as_ref().unwrap_or_else(|| Library::shipped())
    }
}
