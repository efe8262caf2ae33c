//! The options that `discover`, `mint` and `arena` share: the corpus, the known laws, and the file
//! for new ones.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tensure_discover::{Corpus, Rules};
use tensure_driver::file;
use tensure_ir::Result;
use tensure_laws::Arithmetic;

use crate::arguments::size;
use crate::overwrite::ensure_apart;

#[derive(Args)]
pub(crate) struct Ground {
    /// .onnx, .tsr and saved programs, or directories of them
    #[arg(required = true)]
    corpus: Vec<PathBuf>,
    /// The value of a symbolic size [default: 256]
    #[arg(long = "size", value_name = "NAME=N", value_parser = size)]
    sizes: Vec<(String, i64)>,
    /// Take a law away; may be repeated
    #[arg(long, value_name = "LAW", value_delimiter = ',')]
    without: Vec<String>,
    /// A file of laws to know beside the shipped ones; may be repeated
    #[arg(long, value_name = "FILE")]
    laws: Vec<PathBuf>,
    /// The weakest arithmetic that is admitted
    #[arg(long, default_value = "real")]
    #[arg(value_parser = PossibleValuesParser::new(["exact", "reorder", "real"]).try_map(|name| Arithmetic::from_name(&name).ok_or("no such math")))]
    math: Arithmetic,
    /// Admit a law only if the clock confirms its gain
    #[arg(long)]
    measure: bool,
    /// Write the admitted laws to a law file
    #[arg(long, value_name = "FILE")]
    emit: Option<PathBuf>,
}

impl Ground {
    pub fn rules(&self) -> Result<Rules> {
        let (without, math, measure) = (self.without.clone(), self.math, self.measure);
        Rules { files: vec![], without, math, measure }.with_files(&self.laws)
    }

    /// Loads the corpus, unless `--emit` would replace a file of it, a law file or one of `others`.
    pub fn corpus(&self, others: &[&Path]) -> Result<Corpus> {
        let files = Corpus::files(&self.corpus)?;
        let read =
            files.iter().chain(&self.laws).map(PathBuf::as_path).chain(others.iter().copied());
        self.emit.as_deref().map_or(Ok(()), |emit| ensure_apart(emit, read))?;
        Corpus::load(&files, &self.sizes)
    }

    pub fn emit(&self, laws: &str) -> Result<()> {
        self.emit
            .iter()
            .try_for_each(|path| file::replace(path, |file| file.write_all(laws.as_bytes())))
    }
}
