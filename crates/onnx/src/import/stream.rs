//! Decodes a model straight from its file. Each tensor's bytes are read once, into the allocation
//! that its constant keeps, so loading needs no more memory than the weights do.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Take};

use bytes::{Buf, Bytes};

/// A file as a buffer of the length that it had when it was opened.
pub struct Stream {
    reader: BufReader<Take<Endless>>,
    remaining: usize,
}

/// A buffer cannot fail, so a file that does, or that ends early, goes on with zeros.
struct Endless {
    file: File,
    failure: Option<io::Error>,
}

impl Read for Endless {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.failure.is_none() && !buffer.is_empty() {
            match self.file.read(buffer) {
                Ok(0) => self.failure = Some(io::ErrorKind::UnexpectedEof.into()),
                Ok(count) => return Ok(count),
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => self.failure = Some(cause),
            }
        }
        buffer.fill(0);
        Ok(buffer.len())
    }
}

const INFALLIBLE: &str = "the reader gives every byte of its length";

impl Stream {
    pub fn new(file: File, length: usize) -> Self {
        let mut reader = BufReader::new(Endless { file, failure: None }.take(length as u64));
        reader.fill_buf().expect(INFALLIBLE);
        Self { reader, remaining: length }
    }

    /// Whether all that was decoded came from the file.
    pub fn finish(self) -> io::Result<()> {
        self.reader.into_inner().into_inner().failure.map_or(Ok(()), Err)
    }
}

impl Buf for Stream {
    fn remaining(&self) -> usize {
        self.remaining
    }

    fn chunk(&self) -> &[u8] {
        self.reader.buffer()
    }

    fn advance(&mut self, count: usize) {
        let rest = self.remaining - count;
        while self.remaining > rest {
            let step = self.chunk().len().min(self.remaining - rest);
            self.reader.consume(step);
            self.remaining -= step;
            self.reader.fill_buf().expect(INFALLIBLE);
        }
    }

    /// The decoder has checked `length` against what remains.
    fn copy_to_bytes(&mut self, length: usize) -> Bytes {
        let mut bytes = vec![0; length];
        self.reader.read_exact(&mut bytes).expect(INFALLIBLE);
        self.remaining -= length;
        self.reader.fill_buf().expect(INFALLIBLE);
        bytes.into()
    }
}
