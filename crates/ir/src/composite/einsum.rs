//! Einstein summation, in NumPy's notation, as a sequence of two-operand contractions.

use std::collections::BTreeMap;

use super::arg::Rest;
use super::array::Array;
use super::catalogue::functions;
use super::contract::Labelled;
use super::promote::{common_dtype, convert_all};
use super::reduce::on_dtype;
use super::take::diagonal;
use crate::op::Monoid;
use crate::{Dim, Result, Type, ensure, error};

functions! {
    einsum(subscripts: String, operands: Rest<Array>) => einsum(&subscripts, operands.0);
    multi_dot(matrices);
}

/// A letter's label is its code. The axes of an ellipsis have the labels that end just below this
/// one, so that they line up from the right and sort before the letters.
const LETTERS: usize = b'A' as usize;

/// One operand's subscripts: the letters, and where among them the ellipsis stands.
struct Term {
    letters: Vec<usize>,
    ellipsis: Option<usize>,
}

impl Term {
    fn parse(text: &str) -> Result<Self> {
        let (before, after) = text.split_once("...").unwrap_or((text, ""));
        let letters: Vec<_> = before.chars().chain(after.chars()).collect();
        if let Some(stray) = letters.iter().find(|letter| !letter.is_ascii_alphabetic()) {
            return Err(error!(
                InvalidArgument,
                "`{stray}` cannot stand in the subscripts `{text}`"
            )
            .with_help("use letters and at most one `...` for each operand"));
        }
        let letters = letters.into_iter().map(|letter| letter as usize).collect();
        Ok(Self { letters, ellipsis: text.contains("...").then_some(before.len()) })
    }

    /// The labels, where the ellipsis stands for `unnamed` axes.
    fn labels(mut self, unnamed: usize) -> Result<Vec<usize>> {
        const { assert!(Type::MAX_RANK <= LETTERS) };
        let problem = "axes without a letter need `...`";
        ensure!(unnamed == 0 || self.ellipsis.is_some(), InvalidArgument, "{problem}");
        let position = self.ellipsis.unwrap_or(0);
        self.letters.splice(position..position, LETTERS - unnamed..LETTERS);
        Ok(self.letters)
    }
}

/// The labels of each operand and of the result.
fn parse(subscripts: &str, operands: &[Array]) -> Result<(Vec<Vec<usize>>, Vec<usize>)> {
    let subscripts = subscripts.replace(' ', "");
    let (inputs, output) = match subscripts.split_once("->") {
        Some((inputs, output)) => (inputs, Some(output)),
        None => (&subscripts[..], None),
    };
    let (named, given) = (inputs.split(',').count(), operands.len());
    ensure!(named == given, InvalidArgument, "the subscripts name {named} operands, not {given}");
    let (mut labels, mut unnamed) = (vec![], 0);
    for (text, x) in inputs.split(',').zip(operands) {
        let term = Term::parse(text)?;
        let surplus = x.rank().checked_sub(term.letters.len());
        let surplus = surplus.filter(|&surplus| surplus == 0 || term.ellipsis.is_some());
        let surplus = surplus.ok_or_else(|| {
            error!(ShapeMismatch, "`{text}` does not name the axes of {}", x.ty())
        })?;
        unnamed = unnamed.max(surplus);
        labels.push(term.labels(surplus)?);
    }
    let uses = |label: usize| labels.iter().flatten().filter(|&&own| own == label).count();
    let output = match output {
        Some(text) => Term::parse(text)?,
        None => {
            let once = (LETTERS..=b'z' as usize).filter(|&label| uses(label) == 1);
            Term { letters: once.collect(), ellipsis: Some(0) }
        }
    };
    for (position, &label) in output.letters.iter().enumerate() {
        let (letter, is_new) = (label as u8 as char, !output.letters[..position].contains(&label));
        ensure!(uses(label) > 0, InvalidArgument, "no operand has the result's `{letter}`");
        ensure!(is_new, InvalidArgument, "the result has `{letter}` twice");
    }
    let output = output.labels(unnamed)?;
    Ok((labels, output))
}

fn einsum<'s>(subscripts: &str, operands: Vec<Array<'s>>) -> Result<Array<'s>> {
    let (inputs, output) = parse(subscripts, &operands)?;
    sum_of_products(operands, inputs, &output)
}

/// A chain of matrices, of which the first and the last may be vectors.
fn multi_dot(matrices: Vec<Array>) -> Result<Array> {
    let count = matrices.len();
    ensure!(count >= 2, InvalidArgument, "it needs at least two arrays");
    let labels = |(position, x): (usize, &Array)| match x.rank() {
        2 => Ok(vec![position, position + 1]),
        1 if position == 0 => Ok(vec![1]),
        1 if position + 1 == count => Ok(vec![position]),
        _ => Err(error!(ShapeMismatch, "{} is not a matrix", x.ty())),
    };
    let inputs = matrices.iter().enumerate().map(labels).collect::<Result<_>>()?;
    for pair in matrices.windows(2) {
        pair[0].scope.same_size(&pair[0].size(pair[0].rank() - 1), &pair[1].size(0))?;
    }
    sum_of_products(matrices, inputs, &[0, count])
}

fn sum_of_products<'s>(
    mut operands: Vec<Array<'s>>,
    inputs: Vec<Vec<usize>>,
    output: &[usize],
) -> Result<Array<'s>> {
    let dtype = common_dtype(&operands);
    convert_all(&mut operands, dtype)?;
    if operands.len() > 2 {
        convert_all(&mut operands, dtype.accumulator())?;
    }
    let mut sizes = BTreeMap::new();
    for (x, labels) in operands.iter().zip(&inputs) {
        for (label, size) in labels.iter().zip(x.shape()) {
            match sizes.entry(*label).or_insert(Dim::ONE) {
                known if *known == Dim::ONE => *known = size,
                known if size != Dim::ONE => x.scope.same_size(&size, known)?,
                _ => {}
            }
        }
    }
    let distinct = |(x, labels)| without_repeats(x, labels, &sizes);
    let mut factors = operands.into_iter().zip(inputs).map(distinct).collect::<Result<Vec<_>>>()?;
    let is_needed = |label: usize, others: &[Labelled]| {
        output.contains(&label) || others.iter().any(|other| other.labels.contains(&label))
    };
    for position in 0..factors.len() {
        let factor = factors.remove(position);
        factors.insert(position, summed(factor, |label| is_needed(label, &factors))?);
    }
    while let Some((first, second)) = cheapest_pair(&factors, &sizes) {
        let (right, left) = (factors.remove(second), factors.remove(first));
        factors.insert(first, left.times(right, |label| is_needed(label, &factors))?);
    }
    factors[0].arranged(output)?.cast(dtype)
}

/// Takes the diagonal for each repeated label, and drops the axes that only broadcast.
fn without_repeats<'s>(
    mut array: Array<'s>,
    mut labels: Vec<usize>,
    sizes: &BTreeMap<usize, Dim>,
) -> Result<Labelled<'s>> {
    let repeat = |labels: &[usize]| {
        (0..labels.len()).find_map(|j| Some((labels[..j].iter().position(|&x| x == labels[j])?, j)))
    };
    while let Some((first, second)) = repeat(&labels) {
        array.scope.same_size(&array.size(first), &array.size(second))?;
        array = diagonal(array, None, Some(first as i64), Some(second as i64))?;
        labels.remove(second);
        labels[first..].rotate_left(1);
    }
    for axis in (0..labels.len()).rev() {
        if array.size(axis) == Dim::ONE && sizes[&labels[axis]] != Dim::ONE {
            array = array.remove_axis(axis)?;
            labels.remove(axis);
        }
    }
    Ok(Labelled { array, labels })
}

/// Sums over the labels that are not `kept`.
fn summed<'s>(factor: Labelled<'s>, kept: impl Fn(usize) -> bool) -> Result<Labelled<'s>> {
    let Labelled { array, mut labels } = factor;
    let axes: Vec<_> = (0..labels.len()).filter(|&axis| !kept(labels[axis])).collect();
    labels.retain(|&label| kept(label));
    Ok(Labelled { array: array.fold(on_dtype(Monoid::Sum, array.dtype()), &axes)?, labels })
}

/// The two factors whose product takes the fewest multiplications, preferring two that share a
/// label. A symbolic size counts as a middling one.
fn cheapest_pair(factors: &[Labelled], sizes: &BTreeMap<usize, Dim>) -> Option<(usize, usize)> {
    let cost = |&(first, second): &(usize, usize)| {
        let (left, right) = (&factors[first].labels, &factors[second].labels);
        let new: Vec<_> = right.iter().filter(|label| !left.contains(label)).collect();
        let is_outer = new.len() == right.len() && !left.is_empty() && !right.is_empty();
        let each = left.iter().chain(new).map(|label| sizes[label].as_usize().unwrap_or(64));
        (is_outer, each.fold(1, usize::saturating_mul))
    };
    let pairs = (0..factors.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
    pairs.min_by_key(cost)
}
