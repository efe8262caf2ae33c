//! Files of tensors. A format is known by its contents where it has a signature, and memory is
//! taken only for bytes that are really there, whatever a header declares.

pub(crate) mod literal;
pub(crate) mod npy;
pub(crate) mod npz;
mod numerals;
mod safetensors;
pub(crate) mod table;

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use tensure_ir::{Code, DType, Error, Result};
use tensure_runtime::{Heap, Tensor};
pub(crate) use tensure_syntax::file::{Draft, coincide, damaged, read_text, replace, unreadable};
use tensure_syntax::file::{decode, read};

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
        let named =
            |cause: io::Error| io::Error::new(cause.kind(), format!("in array {name}, {cause}"));
        tensor.map_err(|cause| unreadable(&self.path, named(cause)))
    }
}

/// The cause of a failure inside a format's reader.
fn invalid(cause: impl Display) -> io::Error {
    io::Error::other(cause.to_string())
}

/// The cause of a failure to make a tensor, which is the file's unless memory ran out.
fn refused(error: Error) -> io::Error {
    match error.code() {
        Code::Limit => io::Error::new(io::ErrorKind::OutOfMemory, error.message()),
        _ => invalid(error.message()),
    }
}

/// Fails unless there is memory to split `text` into rows and numbers. That takes many small
/// allocations, and one of those that failed would abort.
fn ensure_room_for(text: &str) -> Result<()> {
    let cost = |byte: u8| match byte {
        b'\n' => 256,
        b',' | b';' | b'\t' | b'|' | b' ' => 48,
        _ => 3,
    };
    let room = Heap::vector::<u8>(text.bytes().map(cost).sum());
    room.map(drop).map_err(|error| error.with_help("save so many numbers as a .npy file"))
}

impl File {
    pub fn open(path: &Path) -> Result<Self> {
        let fail = |cause| unreadable(path, cause);
        let bytes = read(path)?;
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
                let text = decode(path, bytes).map_err(|error| error.with_help(help))?;
                return ensure_room_for(&text).map(|()| Self::Text(text));
            }
        };
        Ok(Self::Archive(Archive { path: path.into(), arrays }))
    }
}
