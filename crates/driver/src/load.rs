//! Programs in files. What a file holds is told by its contents.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read};
use std::path::{Path, PathBuf};

use tensure_ir::{Location, Program, Result, Spec, error};
use tensure_syntax::file::{self, MAX_TEXT_BYTES};
use tensure_syntax::saved::{self, Image, Notes};

use crate::{Backend, Checked, Laws, Model, Options};

/// The note that tells how Python calls the program.
const CALLING: &str = "calling";

/// A file that holds a program: `.tsr` text, a saved program or an ONNX model.
pub struct ProgramFile {
    path: PathBuf,
    contents: Contents,
    laws: Laws,
}

enum Contents {
    Text(String),
    /// Read as it is loaded, so that its weights are in memory once.
    Saved {
        file: File,
        length: u64,
    },
    /// A saved program from a pipe, which tells no length.
    Piped(Vec<u8>),
    /// An ONNX model, with its bytes if it came from a pipe.
    Onnx(Option<Vec<u8>>),
}

/// How a door arranges the flat arguments and results of a program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Calling {
    /// One result comes alone, and several as a tuple.
    #[default]
    Flat,
    /// The results are always a tuple.
    Tuple,
    /// Python's own description of both.
    Python(String),
}

/// A program, and what its file says besides.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub checked: Checked,
    /// The type of each parameter, with its refinement if the file is text.
    pub specs: Vec<Spec>,
    /// Where text defines `main`.
    pub location: Option<Location>,
    pub calling: Calling,
}

/// A model has no signature, but it begins with the tag of its version or of its producer, which
/// no text does. The name counts too, so that a damaged model is reported as one.
fn is_onnx(path: &Path, start: &[u8]) -> bool {
    matches!(start, [0x08 | 0x12, ..])
        || path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("onnx"))
}

impl ProgramFile {
    pub fn open(path: &Path) -> Result<Self> {
        let (mut file, mut bytes) = (file::open(path)?, vec![]);
        let fail = |cause| file::unreadable(path, cause);
        let length = file.metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
        file.by_ref().take(saved::MAGIC.len() as u64).read_to_end(&mut bytes).map_err(fail)?;
        // A saved program that is cut off within its signature is still no text.
        let is_saved = bytes.first() == saved::MAGIC.first() && saved::MAGIC.starts_with(&bytes);
        let contents = match length {
            Some(length) if is_saved => Contents::Saved { file, length },
            None if is_saved => {
                file.read_to_end(&mut bytes).map_err(fail)?;
                Contents::Piped(bytes)
            }
            Some(_) if is_onnx(path, &bytes) => Contents::Onnx(None),
            None if is_onnx(path, &bytes) => {
                file.take(i32::MAX as u64).read_to_end(&mut bytes).map_err(fail)?;
                Contents::Onnx(Some(bytes))
            }
            _ if bytes.is_empty() => return Err(file::damaged(path, "it is empty")),
            _ => {
                file::within_text_limit(path, length.unwrap_or(0))?;
                file.take(MAX_TEXT_BYTES as u64).read_to_end(&mut bytes).map_err(fail)?;
                let help = "a program is .tsr text, a saved program or an ONNX model";
                Contents::Text(file::decode(path, bytes).map_err(|error| error.with_help(help))?)
            }
        };
        Ok(Self { path: path.into(), contents, laws: Laws::default() })
    }

    /// Lets text call the atoms of these law files.
    pub fn with_laws(self, paths: &[PathBuf]) -> Result<Self> {
        Ok(Self { laws: self.laws.with_files(paths)?, ..self })
    }

    /// What locations and messages call the file.
    pub fn name(&self) -> String {
        self.path.display().to_string()
    }

    /// The source, if the file is text.
    pub fn text(&self) -> Option<&str> {
        if let Contents::Text(text) = &self.contents { Some(text) } else { None }
    }

    /// Whether a program made from this one goes to `path` as text. If its name does not say, text
    /// stays text, and all else is saved.
    pub fn is_text_for(&self, path: &Path) -> bool {
        match path.extension().and_then(|ending| ending.to_str()) {
            Some("tsr") => true,
            Some("tsp") => false,
            _ => self.text().is_some(),
        }
    }

    /// The model, if the file is one. It serves more calls than the program that it loads as.
    pub fn model(&self) -> Result<Option<Model>> {
        let Contents::Onnx(piped) = &self.contents else { return Ok(None) };
        self.import(piped).map(Some)
    }

    /// The bytes of the file, if it is an ONNX model.
    pub fn model_bytes(&self) -> Result<Option<Vec<u8>>> {
        let Contents::Onnx(piped) = &self.contents else { return Ok(None) };
        piped.clone().map_or_else(|| file::read(&self.path), Ok).map(Some)
    }

    /// Whether a program made from this one goes to `path` as an ONNX model. If its name does not
    /// say, a model stays a model.
    pub fn is_onnx_for(&self, path: &Path) -> bool {
        let is_ours = path.extension().is_some_and(|ending| ending == "tsr" || ending == "tsp");
        is_onnx(path, &[]) || !is_ours && matches!(self.contents, Contents::Onnx(_))
    }

    fn import(&self, piped: &Option<Vec<u8>>) -> Result<Model> {
        piped.as_deref().map_or_else(|| Model::open(&self.path), Model::decode)
    }

    /// Reads and checks the program. If `strict`, a claim that the solver cannot decide is an error.
    pub fn load(&self, strict: bool) -> Result<Loaded> {
        match &self.contents {
            Contents::Text(text) => {
                let main = self.laws.parse(text, &self.name())?;
                let checked = Checked::new(&main.program, strict);
                let checked = checked.map_err(|error| error.at(Some(&main.location)))?;
                let location = Some(main.location);
                Ok(Loaded { checked, specs: main.specs, location, calling: Calling::Flat })
            }
            Contents::Saved { file, length } => {
                let mut file = BufReader::new(file);
                io::Seek::rewind(&mut file).map_err(|cause| file::unreadable(&self.path, cause))?;
                Loaded::saved(saved::read(&mut file, *length, &self.name())?, strict)
            }
            Contents::Piped(bytes) => Loaded::from_bytes(bytes, &self.name(), strict),
            Contents::Onnx(piped) => Ok(Loaded::imported(self.import(piped)?.program()?.clone())),
        }
    }
}

impl Loaded {
    /// Reads what [`Checked::image`] wrote; `name` stands for it in errors.
    pub fn from_bytes(mut bytes: &[u8], name: &str, strict: bool) -> Result<Self> {
        let length = bytes.len() as u64;
        Self::saved(saved::read(&mut bytes, length, name)?, strict)
    }

    /// A program of a [`Model`].
    pub fn imported(checked: Checked) -> Self {
        Self::new(checked, Calling::Tuple)
    }

    fn new(checked: Checked, calling: Calling) -> Self {
        let specs = checked.program().param_types().into_iter().map(Spec::from).collect();
        Self { checked, specs, location: None, calling }
    }

    fn saved((program, mut notes): (Program, Notes), strict: bool) -> Result<Self> {
        let calling = match notes.remove(CALLING) {
            None => Calling::Flat,
            Some(word) if word == "tuple" => Calling::Tuple,
            Some(description) => Calling::Python(description),
        };
        let demands = demands(&notes).map_err(|cause| {
            error!(BadFile, "a saved program's options are damaged: {}", cause.message())
        })?;
        Ok(Self::new(Checked::new(&program, strict)?.demanding(demands), calling))
    }
}

/// The options that functions inlined into a saved program had asked for.
fn demands(notes: &Notes) -> Result<Options> {
    let mut options = Options::default();
    for (name, value) in notes {
        match name.as_str() {
            "math" => options.math = value.parse()?,
            "backend" => options.backend = value.parse()?,
            "iree" => options.backend = Backend::Iree(value.parse()?),
            "fuse" => options.fuse = true,
            "debug_nans" => options.debug_nans = true,
            _ => return Err(error!(BadFile, "the option {name:.40?} is unknown")),
        }
    }
    Ok(options)
}

impl Checked {
    /// The program in the form that [`ProgramFile`] loads, with the guarantees of its parts.
    pub fn image(&self, calling: &Calling) -> Result<Image> {
        let (demands, plain) = (self.options(&Options::default()), Options::default());
        let name = |choice: &dyn std::fmt::Debug| format!("{choice:?}").to_lowercase();
        let calling = match calling {
            Calling::Flat => None,
            Calling::Tuple => Some("tuple".into()),
            Calling::Python(description) => Some(description.clone()),
        };
        let notes = [
            (CALLING, calling),
            ("math", (demands.math != plain.math).then(|| name(&demands.math))),
            match demands.backend {
                Backend::Native => ("backend", None),
                Backend::Reference | Backend::Mlir => ("backend", Some(name(&demands.backend))),
                Backend::Iree(device) => ("iree", Some(device.name().into())),
            },
            ("fuse", demands.fuse.then(String::new)),
            ("debug_nans", demands.debug_nans.then(String::new)),
        ];
        let notes = notes.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
        Image::new(self.program(), &notes.collect())
    }

    pub fn save(&self, path: &Path, calling: &Calling) -> Result<()> {
        let image = self.image(calling)?;
        file::replace(path, |file| image.write(&mut BufWriter::new(file)))
    }
}
