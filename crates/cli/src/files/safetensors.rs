//! The `.safetensors` format.

use std::io;

use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};
use tensure_ir::DType;
use tensure_runtime::Tensor;

use super::{Arrays, invalid, refused};

pub(super) struct Safetensors {
    bytes: Vec<u8>,
    /// Where the elements begin. The library has checked that every array lies within them.
    start: usize,
    metadata: Metadata,
}

impl Safetensors {
    pub fn new(bytes: Vec<u8>) -> io::Result<Self> {
        let (header, metadata) = SafeTensors::read_metadata(&bytes).map_err(invalid)?;
        Ok(Self { bytes, start: size_of::<u64>() + header, metadata })
    }
}

impl Arrays for Safetensors {
    fn names(&self) -> Vec<String> {
        self.metadata.offset_keys()
    }

    fn read(&mut self, name: &str, _: DType) -> io::Result<Tensor> {
        let info = self.metadata.info(name).ok_or(io::ErrorKind::NotFound)?;
        // The other names are ours, in capitals.
        let dtype = match info.dtype {
            Dtype::F8_E4M3 => DType::F8E4M3FN,
            Dtype::F8_E5M2 => DType::F8E5M2,
            other => DType::from_name(&other.to_string().to_lowercase())
                .ok_or_else(|| invalid(format!("the dtype {other} is not supported")))?,
        };
        let bytes = self.bytes[self.start..].get(info.data_offsets.0..info.data_offsets.1);
        let tensor =
            Tensor::from_bytes(dtype, &info.shape, bytes.ok_or(io::ErrorKind::UnexpectedEof)?);
        tensor.map_err(refused)
    }
}
