//! Tensors written out, as in JSON or Python: `2.5`, `[1, 2]`, `[[true], [false]]`.
//!
//! Each number is read from its digits to the parameter's dtype, so 64-bit integers are exact.

use tensure_ir::{Error, Result, Scalar, Type, ensure, error};
use tensure_runtime::Tensor;

use crate::convert::Conversion;

/// Whether `value` is meant as a literal, and not as the name of a file.
pub(crate) fn begins(value: &str) -> bool {
    let word = value.trim().to_lowercase();
    word.starts_with('[') || word.parse::<f64>().is_ok() || word.parse::<bool>().is_ok()
}

/// Reads `text`. An empty list says nothing of its inner axes, so it is given `rank` of them.
pub(crate) fn read(text: &str, rank: usize, conversion: &mut Conversion) -> Result<Tensor> {
    let mut reader = Reader { text, rest: text.trim(), elements: vec![], conversion };
    let mut shape = reader.block(0)?;
    if !reader.rest.is_empty() {
        return Err(reader.expected("the end"));
    }
    if reader.elements.is_empty() && shape.len() < rank {
        shape.resize(rank, 0);
    }
    Tensor::from_scalars(reader.conversion.dtype, &shape, reader.elements)
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
    elements: Vec<Scalar>,
    conversion: &'a mut Conversion,
}

impl Reader<'_> {
    fn position(&self) -> usize {
        self.text[..self.text.trim_end().len() - self.rest.len()].chars().count() + 1
    }

    fn expected(&self, wanted: &str) -> Error {
        error!(Syntax, "expected {wanted} at character {}", self.position())
            .with_help("write rows as in '[[1, 2], [3, 4]]', in quotes")
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    /// Reads a number or a list, and gives its shape.
    fn block(&mut self, depth: usize) -> Result<Vec<usize>> {
        if !self.eat('[') {
            let (word, rest) =
                self.rest.split_at(self.rest.find([',', '[', ']']).unwrap_or(self.rest.len()));
            let word = word.trim().trim_matches('"').to_lowercase();
            if word.is_empty() {
                return Err(self.expected("a number"));
            }
            self.elements.push(self.conversion.word(&word)?);
            self.rest = rest;
            return Ok(vec![]);
        }
        ensure!(depth < Type::MAX_RANK, Limit, "it has more than {} axes", Type::MAX_RANK);
        let (mut count, mut inner) = (0, None);
        while !self.eat(']') {
            let row = self.block(depth + 1)?;
            let first = inner.get_or_insert_with(|| row.clone());
            ensure!(
                *first == row,
                ShapeMismatch,
                "it is ragged: one row has shape {first:?}, and another {row:?}"
            );
            count += 1;
            if !self.eat(',') && !self.rest.starts_with(']') {
                return Err(self.expected("`,` or `]`"));
            }
        }
        Ok([count].into_iter().chain(inner.into_iter().flatten()).collect())
    }
}
