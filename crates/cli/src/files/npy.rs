//! NumPy's `.npy` format: a signature, a header in Python's notation, and the raw elements.
//!
//! The header is searched and never evaluated, and arrays of objects are refused unread.

use std::io::{self, Read, Write};

use tensure_ir::{DType, Kind, Type};
use tensure_runtime::{Heap, Tensor};

use super::{invalid, refused};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy pads the header so that the elements begin at a multiple of this.
const ALIGNMENT: usize = 64;
/// A header for the most axes takes under 2 KiB, but a compressed one could be of any length.
const MAX_HEADER: usize = 1 << 20;

/// NumPy's code for `dtype`, such as `f4`, if it has one without `ml_dtypes`.
fn code(dtype: DType) -> Option<String> {
    let letter = match dtype.kind() {
        _ if matches!(dtype, DType::I4 | DType::F8E4M3FN | DType::F8E5M2 | DType::BF16) => {
            return None;
        }
        Kind::Bool => 'b',
        Kind::Signed => 'i',
        Kind::Unsigned => 'u',
        Kind::Float => 'f',
    };
    Some(format!("{letter}{}", dtype.bytes()))
}

/// Reads `count` bytes. The buffer grows only as they arrive.
fn take(input: &mut dyn Read, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![];
    input.take(count as u64).read_to_end(&mut bytes)?;
    if bytes.len() < count {
        return Err(invalid(format!(
            "it is cut short: {count} bytes are due, and {} follow",
            bytes.len()
        )));
    }
    Ok(bytes)
}

struct Header {
    dtype: DType,
    is_big_endian: bool,
    is_column_major: bool,
    shape: Vec<usize>,
}

impl Header {
    fn parse(text: &str, expected: DType) -> io::Result<Self> {
        let text = text.replace('"', "'").replace(char::is_whitespace, "");
        let malformed = || invalid("its header is malformed");
        let after = |key: &str| text.split_once(key).map(|parts| parts.1).ok_or_else(malformed);
        let between = |key: &str, end: char| {
            after(key)?.split_once(end).map(|parts| parts.0).ok_or_else(malformed)
        };
        if after("'descr':")?.starts_with('[') {
            return Err(invalid("it holds records; save one field, as a plain array"));
        }
        let descr = between("'descr':'", '\'')?;
        let name = descr.trim_start_matches(['<', '>', '|', '=']);
        let dtype = match DType::ALL.iter().find(|&&dtype| code(dtype).as_deref() == Some(name)) {
            Some(&dtype) => dtype,
            None if name == "f1" => DType::F8E5M2,
            // NumPy saves the other dtypes of `ml_dtypes` as untyped bytes.
            None if code(expected).is_none() && name == format!("V{}", expected.bytes()) => {
                expected
            }
            None if name.starts_with('O') => {
                return Err(invalid("it holds pickled objects, which are never loaded"));
            }
            None => {
                return Err(invalid(format!(
                    "its dtype {descr} is not one that converts to {expected}"
                )));
            }
        };
        let is_column_major = match after("'fortran_order':")? {
            order if order.starts_with("True") => true,
            order if order.starts_with("False") => false,
            _ => return Err(malformed()),
        };
        // Python 2 wrote `3L`.
        let sizes = between("'shape':(", ')')?
            .split_terminator(',')
            .map(|size| size.trim_end_matches('L').parse());
        let shape = sizes.collect::<Result<_, _>>().map_err(|_| malformed())?;
        Ok(Self { dtype, is_big_endian: descr.starts_with('>'), is_column_major, shape })
    }
}

/// Reads one array, to the end of `input`. `expected` tells what untyped bytes hold.
pub(crate) fn read(input: &mut dyn Read, expected: DType) -> io::Result<Tensor> {
    let width = match take(input, MAGIC.len() + 2).unwrap_or_default().strip_prefix(MAGIC) {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        Some(_) => return Err(invalid("its version of the .npy format is unknown")),
        None => return Err(invalid("it lacks the signature of a .npy file")),
    };
    let length =
        take(input, width)?.iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
    let header = take(input, length.min(MAX_HEADER))?;
    if length > MAX_HEADER {
        return Err(invalid(format!("its header is damaged: it declares {length} bytes")));
    }
    let header = Header::parse(&String::from_utf8_lossy(&header), expected)?;
    let ty = Type::concrete(header.dtype, &header.shape);
    ty.within_limits("it declares").map_err(|error| invalid(error.message()))?;
    let mut bytes = take(input, ty.bytes().unwrap_or_default())?;
    // Reaching the end is also what makes an archive verify its checksum.
    if input.read(&mut [0])? > 0 {
        return Err(invalid(format!("more bytes follow its {ty}")));
    }
    if header.is_big_endian {
        bytes.chunks_exact_mut(ty.dtype.bytes()).for_each(<[u8]>::reverse);
    }
    if header.is_column_major {
        bytes = to_row_major(&bytes, &header.shape, ty.dtype.bytes()).map_err(refused)?;
    }
    Tensor::from_bytes(ty.dtype, &header.shape, &bytes).map_err(refused)
}

fn to_row_major(bytes: &[u8], shape: &[usize], width: usize) -> tensure_ir::Result<Vec<u8>> {
    let mut rows = Heap::vector(bytes.len())?;
    rows.resize(bytes.len(), 0);
    for (mut position, element) in bytes.chunks_exact(width).enumerate() {
        let target = shape.iter().fold(0, |target, &size| {
            let index = position % size;
            position /= size;
            target * size + index
        });
        rows[target * width..][..width].copy_from_slice(element);
    }
    Ok(rows)
}

/// Writes `tensor`. A dtype that NumPy lacks is widened, exactly, to `f32` or `i8`.
pub(super) fn write(out: &mut dyn Write, tensor: &Tensor) -> io::Result<()> {
    let Some(code) = code(tensor.dtype()) else {
        let wider = if tensor.dtype().is_float() { DType::F32 } else { DType::I8 };
        let widened = Tensor::from_scalars(wider, tensor.shape(), tensor.elements());
        return write(out, &widened.map_err(refused)?);
    };
    let shape: String = tensor.shape().iter().map(|size| format!("{size},")).collect();
    let header = format!("{{'descr': '<{code}', 'fortran_order': False, 'shape': ({shape}), }}");
    let prefix = MAGIC.len() + 4;
    let length = (prefix + header.len() + 1).next_multiple_of(ALIGNMENT) - prefix;
    out.write_all(&[MAGIC, &[1, 0], &(length as u16).to_le_bytes()].concat())?;
    writeln!(out, "{header:width$}", width = length - 1)?;
    out.write_all(tensor.bytes())
}
