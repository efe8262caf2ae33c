//! Turns stored tensors into constants. Memory is taken for the bytes that are really there, and
//! only then compared with the declared shape.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use rustc_hash::FxHashMap;
use tensure_ir::{DType, Literal, Result, Type, ensure, error};

use crate::proto::{self, Entry};

/// Tensors may share external data, but a small model must not multiply a file without end.
const MOST_READS_OF_A_FILE: u64 = 16;

/// Where external data may lie.
#[derive(Default)]
pub struct Store {
    /// The model's folder, and that of the file that it links to, if it is a link. There are none
    /// for a model in memory.
    folders: Vec<PathBuf>,
    bytes_read: FxHashMap<PathBuf, u64>,
}

pub fn shape(dims: &[i64], dtype: DType) -> Result<Vec<usize>> {
    let shape: Result<Vec<usize>, _> = dims.iter().map(|&size| size.try_into()).collect();
    let shape = shape.ok().filter(|shape| Type::concrete(dtype, shape).within_limits("").is_ok());
    shape.ok_or_else(|| error!(BadFile, "no tensor has the shape {:?}", &dims[..dims.len().min(8)]))
}

impl Store {
    pub fn beside(model: &Path) -> Self {
        let named = std::path::absolute(model).ok();
        let paths = named.into_iter().chain(model.canonicalize());
        let folders = paths.filter_map(|path| path.parent()?.canonicalize().ok()).collect();
        Self { folders, ..Self::default() }
    }

    pub fn literal(&mut self, tensor: proto::Tensor, dtype: DType) -> Result<Literal> {
        let shape = shape(&tensor.dims, dtype)?;
        let count: usize = shape.iter().product();
        let needed = if dtype == DType::I4 { count.div_ceil(2) } else { count * dtype.bytes() };
        let mut bytes = match tensor.raw_data {
            _ if tensor.data_location == proto::EXTERNAL => {
                self.external(&tensor.external_data, needed as u64)?
            }
            Some(raw) => raw.into(),
            None => listed(&tensor, dtype),
        };
        let (ty, given) = (Type::concrete(dtype, &shape), bytes.len());
        ensure!(given == needed, BadFile, "{ty} takes {needed} bytes, but there are {given}");
        if dtype == DType::I4 {
            bytes = bytes.iter().flat_map(|pair| [pair & 15, pair >> 4]).take(count).collect();
        }
        Literal::new(dtype, &shape, bytes)
    }

    fn external(&mut self, entries: &[Entry], needed: u64) -> Result<Vec<u8>> {
        let entry = |key| entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value);
        let number = |key, default: u64| {
            let parse = |text: &String| text.parse().ok();
            let number = entry(key).map_or(Some(default), parse);
            number.ok_or_else(|| error!(BadFile, "its external data has a bad {key}"))
        };
        let name = entry("location").map_or("", String::as_str);
        let (path, offset) = (self.resolve(name)?, number("offset", 0)?);
        let length = number("length", needed)?;
        ensure!(length == needed, BadFile, "it takes {needed} bytes, but is given {length}");

        let unreadable = |cause: io::Error| error!(BadFile, "cannot read {name:?}: {cause}");
        let metadata = path.metadata().map_err(unreadable)?;
        ensure!(metadata.is_file(), BadFile, "{name:?} is not a regular file");
        let size = metadata.len();
        let fits = offset.checked_add(length).is_some_and(|end| end <= size);
        ensure!(fits, BadFile, "{name:?} has {size} bytes, too few for {length} from {offset} on");
        let mut file = File::open(&path).map_err(unreadable)?;
        let total = self.bytes_read.entry(path).or_default();
        *total += length;
        ensure!(
            *total <= size.saturating_mul(MOST_READS_OF_A_FILE),
            Limit,
            "the tensors in {name:?} add up to over {MOST_READS_OF_A_FILE} times its size"
        );

        let mut bytes = vec![];
        let room = bytes.try_reserve_exact(length as usize);
        room.map_err(|_| error!(Limit, "there is no memory for its {length} bytes"))?;
        file.seek(SeekFrom::Start(offset)).map_err(unreadable)?;
        file.take(length).read_to_end(&mut bytes).map_err(unreadable)?;
        Ok(bytes)
    }

    /// The file that `name` means, if that lies in the model's own folder or below it.
    fn resolve(&self, name: &str) -> Result<PathBuf> {
        let Some(folder) = self.folders.first() else {
            let error = error!(BadFile, "its data is in {name:?}, but the model has no folder");
            return Err(error.with_help("load the model by its path"));
        };
        let outside = || {
            error!(BadFile, "its data is in {name:?}, which is outside the model's folder")
                .with_help("put the file beside the model, and name it by a relative path")
        };
        let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !Path::new(name).components().all(descends) {
            return Err(outside());
        }
        let path = folder.join(name).canonicalize();
        let path = path.map_err(|cause| error!(BadFile, "cannot read {name:?}: {cause}"))?;
        self.folders.iter().any(|own| path.starts_with(own)).then_some(path).ok_or_else(outside)
    }
}

/// The raw form of elements that are listed in the field for their dtype.
fn listed(tensor: &proto::Tensor, dtype: DType) -> Vec<u8> {
    let width = dtype.bytes();
    match dtype {
        DType::F32 => tensor.float_data.iter().flat_map(|x| x.to_le_bytes()).collect(),
        DType::F64 => tensor.double_data.iter().flat_map(|x| x.to_le_bytes()).collect(),
        DType::I64 => tensor.int64_data.iter().flat_map(|x| x.to_le_bytes()).collect(),
        DType::U32 | DType::U64 => tensor
            .uint64_data
            .iter()
            .flat_map(|x| x.to_le_bytes().into_iter().take(width))
            .collect(),
        _ => {
            tensor.int32_data.iter().flat_map(|x| x.to_le_bytes().into_iter().take(width)).collect()
        }
    }
}
