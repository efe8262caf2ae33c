//! NumPy's `.npz` format: a zip archive of `.npy` files.

use std::fs::File;
use std::io::{self, BufWriter, Cursor, Write};

use tensure_ir::DType;
use tensure_runtime::Tensor;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{Arrays, npy};

pub(super) struct Npz(ZipArchive<Cursor<Vec<u8>>>);

impl Npz {
    pub fn new(bytes: Vec<u8>) -> io::Result<Self> {
        Ok(Self(ZipArchive::new(Cursor::new(bytes))?))
    }
}

impl Arrays for Npz {
    fn names(&self) -> Vec<String> {
        self.0
            .file_names()
            .flatten()
            .filter_map(|name| name.strip_suffix(".npy").map(String::from))
            .collect()
    }

    fn read(&mut self, name: &str, expected: DType) -> io::Result<Tensor> {
        npy::read(&mut self.0.by_name(&format!("{name}.npy"))?, expected)
    }
}

pub(crate) fn result_name(position: usize) -> String {
    format!("result{position}")
}

pub(crate) fn write(file: &mut File, results: &[Tensor]) -> io::Result<()> {
    let mut archive = ZipWriter::new(BufWriter::new(file));
    let options =
        SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    for (position, result) in results.iter().enumerate() {
        archive.start_file(result_name(position) + ".npy", options)?;
        npy::write(&mut archive, result)?;
    }
    archive.finish()?.flush()
}
