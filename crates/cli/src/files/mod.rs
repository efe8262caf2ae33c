//! Files of tensors. A format is known by its contents where it has a signature, and memory is
//! taken only for bytes that are really there, whatever a header declares.

pub(crate) mod literal;
pub(crate) mod npy;
pub(crate) mod npz;
mod numerals;
mod safetensors;
pub(crate) mod table;

use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use tensure_ir::{DType, Error, Result, error};
use tensure_runtime::Tensor;

pub(crate) enum File {
    Npy(Vec<u8>),
    Archive(Archive),
    Text(String),
}

/// A file of named arrays.
pub(crate) struct Archive {
    path: PathBuf,
    arrays: Box<dyn Arrays>,
}

trait Arrays {
    fn names(&self) -> Vec<String>;
    /// `expected` tells what an array of untyped bytes holds.
    fn read(&mut self, name: &str, expected: DType) -> io::Result<Tensor>;
}

impl Archive {
    pub fn names(&self) -> Vec<String> {
        self.arrays.names()
    }

    pub fn read(&mut self, name: &str, expected: DType) -> Result<Tensor> {
        let tensor = self.arrays.read(name, expected);
        tensor.map_err(|cause| damaged(&self.path, format!("in array {name}, {cause}")))
    }
}

pub(crate) fn damaged(path: &Path, cause: impl Display) -> Error {
    error!(BadFile, "cannot read {}: {cause}", path.display())
}

/// The cause of a failure inside a format's reader.
fn invalid(cause: impl Display) -> io::Error {
    io::Error::other(cause.to_string())
}

impl File {
    pub fn open(path: &Path) -> Result<Self> {
        let fail = |cause| damaged(path, cause);
        let bytes = fs::read(path).map_err(fail)?;
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let arrays: Box<dyn Arrays> = match extension.as_str() {
            _ if bytes.starts_with(npy::MAGIC) => return Ok(Self::Npy(bytes)),
            "xlsx" | "xls" | "ods" => {
                return Err(damaged(path, "it is a spreadsheet").with_help("save it as CSV"));
            }
            "safetensors" => Box::new(safetensors::Safetensors::new(bytes).map_err(fail)?),
            _ if extension == "npz" || bytes.starts_with(b"PK\x03\x04") => {
                Box::new(npz::Npz::new(bytes).map_err(fail)?)
            }
            "npy" => return Ok(Self::Npy(bytes)),
            _ => {
                let help = "an input is a .npy, .npz, .safetensors or .csv file";
                return decode(path, bytes).map(Self::Text).map_err(|error| error.with_help(help));
            }
        };
        Ok(Self::Archive(Archive { path: path.into(), arrays }))
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    decode(path, fs::read(path).map_err(|cause| damaged(path, cause))?)
}

/// Text as editors and spreadsheets save it: UTF-8, or UTF-16 with its mark, or else Latin-1.
/// Every line ends in `\n`.
fn decode(path: &Path, bytes: Vec<u8>) -> Result<String> {
    let wide = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let text = match bytes[..] {
        [0xff, 0xfe, ..] => wide(u16::from_le_bytes),
        [0xfe, 0xff, ..] => wide(u16::from_be_bytes),
        _ => String::from_utf8(bytes)
            .unwrap_or_else(|error| error.as_bytes().iter().map(|&b| char::from(b)).collect()),
    };
    // MS-DOS ended a text with Ctrl-Z.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    if text.contains(|c: char| c < ' ' && !c.is_whitespace()) {
        return Err(damaged(path, "it is not text"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Writes a file so that `path` holds either all of it or what it held before.
pub(crate) fn replace(
    path: &Path,
    write: impl FnOnce(&mut fs::File) -> io::Result<()>,
) -> Result<()> {
    Draft::new(path, write)?.commit()
}

/// A file that is written in full, and has not yet taken the place of `path`.
pub(crate) struct Draft<'a> {
    path: &'a Path,
    contents: Contents,
}

enum Contents {
    /// In the folder of its target, which it is renamed to.
    Beside(NamedTempFile, PathBuf),
    /// For a pipe or a device, which is not ours to replace, and cannot seek.
    Aside(fs::File, fs::File),
}

impl<'a> Draft<'a> {
    pub fn new(
        path: &'a Path,
        write: impl FnOnce(&mut fs::File) -> io::Result<()>,
    ) -> Result<Self> {
        let attempt = || -> io::Result<Contents> {
            let existing = fs::metadata(path).ok();
            if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
                let (target, mut draft) = (fs::File::create(path)?, tempfile::tempfile()?);
                write(&mut draft)?;
                io::Seek::rewind(&mut draft)?;
                return Ok(Contents::Aside(draft, target));
            }
            let target = resolve(path)?;
            let folder = target.parent().unwrap_or(&target);
            // Created as any other file is, and not private as a temporary one.
            let mut draft =
                tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
            existing
                .map(|existing| draft.as_file().set_permissions(existing.permissions()))
                .transpose()?;
            write(draft.as_file_mut())?;
            draft.as_file().sync_all()?;
            Ok(Contents::Beside(draft, target))
        };
        Ok(Self { path, contents: attempt().map_err(|cause| unwritable(path, cause))? })
    }

    pub fn commit(self) -> Result<()> {
        let outcome = match self.contents {
            Contents::Beside(draft, target) => {
                draft.persist(target).map(drop).map_err(|failure| failure.error)
            }
            Contents::Aside(mut draft, mut target) => {
                io::copy(&mut draft, &mut target).and_then(|_| target.flush())
            }
        };
        outcome.map_err(|cause| unwritable(self.path, cause))
    }
}

/// The file that `path` leads to, whether or not it exists.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| std::path::absolute(path))
}

/// Whether writing to one path would replace the file of the other.
pub(crate) fn coincide(a: &Path, b: &Path) -> bool {
    let is_device = fs::metadata(a).is_ok_and(|existing| !existing.is_file());
    !is_device && resolve(a).is_ok_and(|a| resolve(b).is_ok_and(|b| a == b))
}

fn unwritable(path: &Path, cause: io::Error) -> Error {
    error!(BadFile, "cannot write {}: {cause}", path.display())
}
