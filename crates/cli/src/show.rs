//! Standard output: tables, and tensors for people and as JSON.

use std::io::{self, BufWriter, Write};

use tensure_ir::{Result, Scalar, error};
use tensure_runtime::Tensor;
use tensure_syntax::write_scalar;

/// A tensor of more elements shows only the ends of its long axes.
const MAX_SHOWN: usize = 1000;
const EDGE: usize = 3;

/// Writes to standard output. A reader that has seen enough, such as `head`, is no failure.
pub(crate) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(error!(BadFile, "cannot write to standard output: {cause}"))
        }
        _ => Ok(()),
    }
}

/// Writes the rows with their columns lined up.
pub(crate) fn table<const N: usize>(
    out: &mut dyn Write,
    rows: &[[impl AsRef<str>; N]],
) -> io::Result<()> {
    let width = |column: usize| rows.iter().map(|row| row[column].as_ref().chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    rows.iter().try_for_each(|row| {
        let cells =
            row.iter().zip(widths).map(|(cell, width)| format!("{:width$}  ", cell.as_ref()));
        writeln!(out, "{}", cells.collect::<String>().trim_end())
    })
}

struct Style {
    element: fn(Scalar) -> String,
    /// Whether each row starts a line.
    has_rows: bool,
    elides: bool,
}

/// Writes the block of `tensor` that begins at `start` and lies `depth` axes in.
fn block(
    out: &mut dyn Write,
    tensor: &Tensor,
    style: &Style,
    depth: usize,
    start: usize,
) -> io::Result<()> {
    let Some((&size, inner)) = tensor.shape()[depth..].split_first() else {
        return out.write_all((style.element)(tensor.get(start)).as_bytes());
    };
    let stride: usize = inner.iter().product();
    let gap = if style.has_rows && !inner.is_empty() {
        format!(",\n{}", " ".repeat(depth + 1))
    } else {
        ", ".into()
    };
    let hidden = if style.elides && size > 2 * EDGE { EDGE..size - EDGE } else { size..size };
    out.write_all(b"[")?;
    for at in (0..hidden.start).chain(hidden.end..size) {
        if at == hidden.end {
            write!(out, "{gap}...")?;
        }
        out.write_all(if at > 0 { gap.as_bytes() } else { b"" })?;
        block(out, tensor, style, depth + 1, start + at * stride)?;
    }
    out.write_all(b"]")
}

pub(crate) fn plain(out: &mut dyn Write, tensor: &Tensor) -> io::Result<()> {
    let element = |x: Scalar| if x.to_f64().is_nan() { "nan".into() } else { write_scalar(x) };
    let style = Style { element, has_rows: true, elides: tensor.len() > MAX_SHOWN };
    if tensor.is_empty() {
        return writeln!(out, "{} = []", tensor.ty());
    }
    write!(out, "{} ={}", tensor.ty(), if tensor.shape().len() > 1 { "\n" } else { " " })?;
    block(out, tensor, &style, 0, 0)?;
    writeln!(out)
}

/// JSON has no word for a number that is not finite, so those are strings, which both Python's
/// `float` and JavaScript's `Number` read. Integers are written in full.
fn json_element(x: Scalar) -> String {
    match x.to_f64() {
        value if value.is_nan() => r#""NaN""#.into(),
        f64::INFINITY => r#""Infinity""#.into(),
        f64::NEG_INFINITY => r#""-Infinity""#.into(),
        _ => write_scalar(x),
    }
}

pub(crate) fn json(out: &mut dyn Write, tensors: &[Tensor]) -> io::Result<()> {
    let style = Style { element: json_element, has_rows: false, elides: false };
    out.write_all(b"[")?;
    for (at, tensor) in tensors.iter().enumerate() {
        out.write_all(if at > 0 { b", " } else { b"" })?;
        block(out, tensor, &style, 0, 0)?;
    }
    out.write_all(b"]\n")
}
