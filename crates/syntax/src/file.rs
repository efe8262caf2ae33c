//! Reading and writing whole files, for every format and every door. A file that is written holds
//! either all of its new contents or all of its old ones.

use std::fmt::Display;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use tensure_ir::{Code, Error, Result, ensure, error};

/// The most bytes in a file of text: a program, laws, a certificate or a table.
pub const MAX_TEXT_BYTES: usize = 256 << 20;

/// The error for a file that does not hold what it should.
pub fn damaged(path: &Path, cause: impl Display) -> Error {
    error!(BadFile, "cannot read {}: {cause}", path.display())
}

/// The error for a failure to read, which is not the file's fault if memory ran out.
pub fn unreadable(path: &Path, cause: io::Error) -> Error {
    let code = if cause.kind() == io::ErrorKind::OutOfMemory { Code::Limit } else { Code::BadFile };
    Error::new(code, damaged(path, cause).message())
}

pub fn open(path: &Path) -> Result<fs::File> {
    fs::File::open(path).map_err(|cause| unreadable(path, cause))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| unreadable(path, cause))
}

pub fn read_text(path: &Path) -> Result<String> {
    let file = open(path)?;
    within_text_limit(path, file.metadata().map_or(0, |file| file.len()))?;
    let mut bytes = vec![];
    let outcome = file.take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes);
    outcome.map_err(|cause| unreadable(path, cause))?;
    decode(path, bytes)
}

/// Refuses a text of this many bytes if it is too long.
pub fn within_text_limit(path: &Path, bytes: u64) -> Result<()> {
    let (name, most) = (path.display(), MAX_TEXT_BYTES >> 20);
    ensure!(
        bytes <= MAX_TEXT_BYTES as u64,
        Limit,
        "{name} is past the limit of {most} MiB for text"
    );
    Ok(())
}

/// Text as editors and spreadsheets save it: UTF-8, or UTF-16 with its mark, or else Latin-1.
/// Every line ends in `\n`.
pub fn decode(path: &Path, bytes: Vec<u8>) -> Result<String> {
    within_text_limit(path, bytes.len() as u64)?;
    let wide = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let mut text = match bytes[..] {
        [0xff, 0xfe, ..] => wide(u16::from_le_bytes),
        [0xfe, 0xff, ..] => wide(u16::from_be_bytes),
        _ => String::from_utf8(bytes)
            .unwrap_or_else(|error| error.as_bytes().iter().map(|&b| char::from(b)).collect()),
    };
    // MS-DOS ended a text with Ctrl-Z.
    text.truncate(text.trim_end_matches('\u{1a}').len());
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    if text.contains(|c: char| c < ' ' && !c.is_whitespace()) {
        return Err(damaged(path, "it is not text"));
    }
    if text.contains('\r') {
        text = text.replace("\r\n", "\n");
        text = text.replace('\r', "\n");
    }
    Ok(text)
}

/// Writes a file so that `path` holds either all of it or what it held before.
pub fn replace(path: &Path, write: impl FnOnce(&mut fs::File) -> io::Result<()>) -> Result<()> {
    Draft::new(path, write)?.commit()
}

/// A file that is written in full, and has not yet taken the place of `path`.
pub struct Draft<'a> {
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
pub fn coincide(a: &Path, b: &Path) -> bool {
    let is_device = fs::metadata(a).is_ok_and(|existing| !existing.is_file());
    !is_device && resolve(a).is_ok_and(|a| resolve(b).is_ok_and(|b| a == b))
}

fn unwritable(path: &Path, cause: io::Error) -> Error {
    error!(BadFile, "cannot write {}: {cause}", path.display())
}
