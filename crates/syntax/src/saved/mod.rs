//! Saved programs: a binary form that keeps what text does not, such as source locations, and that
//! stores each constant once, as it lies in memory.
//!
//! | Bytes | Contents |
//! |---|---|
//! | 8 | [`MAGIC`] |
//! | 4 | the version |
//! | 8 | the length of the description |
//! | | the description: the type of each array, the notes, and the programs, `main` last |
//! | | the elements of each array; one of 4 KiB or more starts at a multiple of 64 in the file |
//! | 4 | the CRC-32 of all that comes before |
//!
//! Numbers are little-endian. The checksum detects damage, and nothing relies on it for safety:
//! reading builds the program anew, so each op is typed again, and it takes memory only for bytes
//! that are really there.

mod codec;
mod ops;
mod programs;

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use tensure_ir::{Code, DType, Error, Literal, Program, Result, Type, ensure, error};

use codec::{Decoder, Encoder, damaged};

/// Not text in any encoding, and changed by a transfer that rewrites line ends.
pub const MAGIC: &[u8; 8] = b"\x89TSP\r\n\x1a\n";
const VERSION: u32 = 1;
/// The most bytes in a description. A million ops take about ten million.
const MAX_DESCRIPTION: u64 = 256 << 20;

/// What a caller wants kept beside a program, by name.
pub type Notes = BTreeMap<String, String>;

/// A program that is ready to be written.
pub struct Image {
    description: Vec<u8>,
    arrays: Vec<Literal>,
}

/// The zeros that come before an array of `bytes` bytes at `offset`.
fn padding(offset: u64, bytes: usize) -> usize {
    if bytes < 4096 { 0 } else { (offset.next_multiple_of(64) - offset) as usize }
}

/// A file, with the length and the checksum of what has passed.
struct Summed<F> {
    file: F,
    offset: u64,
    checksum: crc32fast::Hasher,
}

impl<F> Summed<F> {
    fn new(file: F) -> Self {
        Self { file, offset: 0, checksum: crc32fast::Hasher::new() }
    }

    fn pass(&mut self, bytes: &[u8]) {
        self.offset += bytes.len() as u64;
        self.checksum.update(bytes);
    }
}

impl Summed<&mut dyn Write> {
    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.pass(bytes);
        self.file.write_all(bytes)
    }
}

impl Summed<io::Take<&mut dyn Read>> {
    fn take(&mut self, count: usize) -> Result<Vec<u8>> {
        let cut_short = || damaged("it is cut short");
        if count as u64 > self.file.limit() {
            return Err(cut_short());
        }
        let mut bytes = Vec::new();
        let reserved = bytes.try_reserve_exact(count);
        reserved.map_err(|_| error!(Limit, "out of memory: cannot allocate {count} bytes"))?;
        let read =
            self.file.by_ref().take(count as u64).read_to_end(&mut bytes).map_err(damaged)?;
        self.pass(&bytes);
        if read == count { Ok(bytes) } else { Err(cut_short()) }
    }

    fn number(&mut self, width: usize) -> Result<u64> {
        Ok(self.take(width)?.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    }
}

impl Image {
    /// Custom derivative rules are traced for it, as they are for [`print`](crate::print).
    pub fn new(program: &Program, notes: &Notes) -> Result<Self> {
        let mut body = Encoder::default();
        body.put(&Vec::from_iter(notes.clone()));
        programs::write(&mut body, program);
        let mut head = Encoder::default();
        let types = body.arrays.iter().map(|array| (array.dtype(), array.shape().to_vec()));
        head.put(&Vec::from_iter(types));
        let description = [head.bytes, body.bytes].concat();
        within_limit(description.len() as u64)?;
        Ok(Self { description, arrays: body.arrays })
    }

    /// How many bytes [`Image::write`] writes.
    pub fn size(&self) -> u64 {
        let start = (MAGIC.len() + 4 + 8 + self.description.len()) as u64;
        let sizes = self.arrays.iter().map(|array| array.bytes().len());
        sizes.fold(start, |offset, size| offset + (padding(offset, size) + size) as u64) + 4
    }

    pub fn write(&self, file: &mut dyn Write) -> io::Result<()> {
        let mut out = Summed::new(file);
        out.put(MAGIC)?;
        out.put(&VERSION.to_le_bytes())?;
        out.put(&(self.description.len() as u64).to_le_bytes())?;
        out.put(&self.description)?;
        for array in &self.arrays {
            out.put(&[0; 64][..padding(out.offset, array.bytes().len())])?;
            out.put(array.bytes())?;
        }
        out.file.write_all(&out.checksum.finalize().to_le_bytes())?;
        out.file.flush()
    }
}

fn within_limit(description: u64) -> Result<()> {
    let most = MAX_DESCRIPTION >> 20;
    ensure!(
        description <= MAX_DESCRIPTION,
        Limit,
        "its ops take more than the limit of {most} MiB"
    );
    Ok(())
}

/// Reads a saved program of `length` bytes, which `name` stands for in errors. Its obligations are
/// still open: see [`Program::check`].
pub fn read(file: &mut dyn Read, length: u64, name: &str) -> Result<(Program, Notes)> {
    contents(Summed::new(file.take(length))).map_err(|error| {
        // An op that does not type is damage too, since no program that was saved has one.
        let code = if error.code() == Code::Limit { Code::Limit } else { Code::BadFile };
        Error::new(code, format!("cannot read {name}: {}", error.message()))
    })
}

fn contents(mut input: Summed<io::Take<&mut dyn Read>>) -> Result<(Program, Notes)> {
    ensure!(input.take(MAGIC.len())? == MAGIC, BadFile, "it is not a saved program");
    let version = input.number(4)?;
    ensure!(
        version == u64::from(VERSION),
        BadFile,
        "it has format version {version}, and this Tensure reads version {VERSION}: it is \
         damaged, or needs a newer Tensure"
    );
    let length = input.number(8)?;
    ensure!(length <= input.file.limit(), BadFile, "it is cut short");
    within_limit(length)?;
    let description = input.take(length as usize)?;

    let (mut head, mut arrays) = (Decoder::new(&description, vec![]), vec![]);
    // Until the checksum is known, a size past a limit is more likely damage.
    let types: Vec<(DType, Vec<usize>)> = head.take().map_err(|error| damaged(error.message()))?;
    for (dtype, shape) in types {
        let ty = Type::concrete(dtype, &shape);
        ty.within_limits("it has an array of").map_err(|error| damaged(error.message()))?;
        let size = ty.bytes().unwrap_or_default();
        input.take(padding(input.offset, size))?;
        arrays.push(Literal::new(dtype, &shape, input.take(size)?)?);
    }
    let checksum = input.checksum.clone().finalize();
    ensure!(
        input.number(4)? == u64::from(checksum),
        BadFile,
        "it is damaged: its checksum is wrong"
    );
    ensure!(input.file.limit() == 0, BadFile, "more bytes follow its end");

    let mut body = Decoder::new(head.rest, arrays);
    let notes: Vec<(String, String)> = body.take()?;
    Ok((programs::read(&mut body)?, notes.into_iter().collect()))
}
