//! Runs both sides of one binding on the interpreter, and finds in what sense they are equal.
//!
//! Over the reals, floats are computed in `f64`. How far rounding can have moved them is read from
//! a second run in `f32`, so that a small constant is no excuse and a cancellation no refutation.

use std::str::FromStr;

use fastrand::Rng;
use tensure_ir::{DType, Node, Op, Program, Result, Scalar};
use tensure_laws::parts::element;
use tensure_laws::{Arithmetic, Law, within};
use tensure_runtime::Tensor;
use tensure_syntax::write_scalar;

use super::grouping::{self, Grouping};
use super::values::Style;
use super::verdict::{Argument, Witness};
use crate::site::Opened;
use crate::vary::{recast, recast_with};

/// The error of `f64` is taken to be at most this share of that of `f32`; 2⁻²⁹ is expected.
const FINER: f64 = 1e-5;
/// The error allowed in any case, relative to the greatest value that is computed.
const FLOOR: f64 = 1e-13;

/// Arguments on which the two results of `sides` differ.
#[derive(Clone)]
pub(crate) struct Difference {
    sides: Program,
    args: Vec<Tensor>,
    style: Style,
    element: usize,
    values: [Scalar; 2],
}

impl Difference {
    /// Orders witnesses by how easy they are to follow: in a usual dtype, not empty, and small.
    pub fn obscurity(&self) -> (bool, bool, usize) {
        let is_usual = self.args.iter().any(|arg| matches!(arg.dtype(), DType::F32 | DType::F64));
        (!is_usual, self.args.iter().any(Tensor::is_empty), self.args.iter().map(Tensor::len).sum())
    }

    /// `binding` says where the terms came from.
    pub fn witness(&self, binding: &str) -> Result<Witness> {
        let argument = |(param, arg): (&tensure_ir::Param, &Tensor)| Argument {
            name: param.name.to_string(),
            dtype: arg.dtype().to_string(),
            shape: arg.shape().into(),
            elements: arg.elements().map(write_scalar).collect(),
        };
        let [left, right] = self.values.map(write_scalar);
        Ok(Witness {
            binding: binding.into(),
            values: self.style.name().into(),
            program: tensure_syntax::print(&self.sides)?,
            arguments: self.sides.params().iter().zip(&self.args).map(argument).collect(),
            element: self.element,
            left,
            right,
        })
    }
}

/// What some runs showed of one binding.
#[derive(Clone)]
pub(crate) struct Finding {
    /// The strongest sense in which the sides were equal, if any.
    pub standing: Option<Arithmetic>,
    /// Why it is not the next stronger one.
    pub objection: &'static str,
    pub difference: Option<Difference>,
    /// Whether any element had a value to compare.
    pub is_tested: bool,
}

impl Finding {
    pub fn holds(&self, arithmetic: Arithmetic) -> bool {
        self.standing.is_some_and(|standing| standing <= arithmetic)
    }
}

/// The styles to run on.
#[derive(Clone, Copy)]
pub(crate) struct Runs<'a> {
    pub real: &'a [Style],
    pub bitwise: &'a [Style],
}

pub(crate) struct Oracle {
    /// The numbers on the law's sides.
    numbers: Vec<f64>,
    /// The error that it allows itself, if it is bounded.
    error: Option<f64>,
    pub rng: Rng,
}

/// The numbers among the words of a part of a statement.
pub(super) fn numbers_in<T: FromStr>(text: &str) -> impl Iterator<Item = T> {
    text.split([' ', '(', ')']).filter_map(|word| word.parse().ok())
}

impl Oracle {
    pub fn new(law: &Law) -> Self {
        let sides = law.statement.split(":when").next().unwrap_or_default();
        Self { numbers: numbers_in(sides).collect(), ..Self::within(law.error) }
    }

    /// For sides that come from no law. They may be so far apart, if at all.
    pub fn within(error: Option<f64>) -> Self {
        Self { numbers: vec![], error, rng: Rng::with_seed(3) }
    }

    /// The law's number that `constant` is the rounding of, or else the constant.
    fn unrounded(&self, constant: Scalar) -> Scalar {
        let is_it = |&&number: &&f64| {
            constant.dtype().is_float() && element(number, constant.dtype()) == Some(constant)
        };
        let mut numbers = self.numbers.iter().filter(is_it);
        let exact = numbers.clone().find(|&&number| number == constant.to_f64());
        exact
            .or_else(|| numbers.next())
            .map_or(constant, |&number| Scalar::from_f64(DType::F64, number))
    }

    /// `sides` gives the left side and the right.
    pub fn examine(&mut self, sides: &Program, runs: Runs) -> Result<Finding> {
        let found = |standing, objection, difference, is_tested| {
            Ok(Finding { standing, objection, difference, is_tested })
        };
        let is_empty = sides.ty(sides.results()[0]).bytes() == Some(0);
        if let Some(error) = self.error {
            let differ = |results: &[Tensor]| within(&results[0], &results[1], error).err();
            let difference =
                self.in_own_dtype(sides, &[runs.real, runs.bitwise].concat(), differ)?;
            let standing = difference.is_none().then_some(Arithmetic::Bounded);
            return found(standing, "the sides are too far apart", difference, !is_empty);
        }
        let values = || sides.nodes().iter().flat_map(Node::results);
        if !values().any(|value| sides.ty(value).dtype.is_float()) {
            let difference = self.bitwise(sides, &[runs.real, runs.bitwise].concat())?;
            let standing = difference.is_none().then_some(Arithmetic::Exact);
            return found(standing, "the sides differ", difference, !is_empty);
        }
        let (difference, is_tested) = self.over_reals(sides, runs.real)?;
        if difference.is_some() {
            return found(None, "the sides differ", difference, true);
        }
        let difference = self.bitwise(sides, runs.bitwise)?;
        // A law that names an infinity is about masks and overflow, of which the reals say nothing.
        if difference.is_some() && self.numbers.iter().any(|number| number.is_infinite()) {
            return found(None, "the sides differ", difference, true);
        }
        let (standing, objection) = match grouping::of(sides) {
            Grouping::Same if difference.is_none() => (Arithmetic::Exact, ""),
            Grouping::Same => {
                (Arithmetic::Real, "the bits differ, though nothing is regrouped along an axis")
            }
            Grouping::AlongAxes => {
                (Arithmetic::Reorder, "it regroups a sum or a product along an axis")
            }
            Grouping::Scalar(objection) => (Arithmetic::Real, objection),
        };
        found(Some(standing), objection, difference, is_tested)
    }

    fn bitwise(&mut self, sides: &Program, styles: &[Style]) -> Result<Option<Difference>> {
        let differ = |[a, b]: [Scalar; 2]| a != b && !(a.to_f64().is_nan() && b.to_f64().is_nan());
        self.in_own_dtype(sides, styles, |results| pairs(results).position(|pair| differ(pair.1)))
    }

    /// `differ` finds an element at which the results are not to be taken for equal.
    fn in_own_dtype(
        &mut self,
        sides: &Program,
        styles: &[Style],
        differ: impl Fn(&[Tensor]) -> Option<usize>,
    ) -> Result<Option<Difference>> {
        for &style in styles {
            let args = style.arguments(sides, &self.numbers, &mut self.rng)?;
            let results = tensure_interp::run(sides, &args)?;
            if let Some(element) = differ(&results) {
                let values = [0, 1].map(|side| results[side].get(element));
                return Ok(Some(Difference { sides: sides.clone(), args, style, element, values }));
            }
        }
        Ok(None)
    }

    /// A difference where the left side is finite, and whether it ever was.
    pub fn over_reals(
        &mut self,
        sides: &Program,
        styles: &[Style],
    ) -> Result<(Option<Difference>, bool)> {
        let wide = recast_with(sides, floats_as(DType::F64), |constant| self.unrounded(constant));
        let (Some(wide), mut is_tested) = (wide, false) else { return Ok((None, false)) };
        for &style in styles {
            let args = style.arguments(&wide, &self.numbers, &mut self.rng)?;
            let results = tensure_interp::run(&wide, &args)?;
            let defined = || pairs(&results).filter(|(_, [left, _])| left.to_f64().is_finite());
            is_tested |= defined().next().is_some();
            let beyond = |error: f64| {
                defined().filter(move |(_, [left, right])| {
                    let gap = (left.to_f64() - right.to_f64()).abs();
                    let is_near = gap <= error + FLOOR * left.to_f64().abs();
                    left != right && !(left.dtype().is_float() && is_near)
                })
            };
            if beyond(0.0).next().is_none() {
                continue;
            }
            let Some(error) = rounding(&wide, &args, &results, style)? else { continue };
            if let Some((element, values)) = beyond(error).next() {
                return Ok((Some(Difference { sides: wide, args, style, element, values }), true));
            }
        }
        Ok((None, is_tested))
    }
}

fn floats_as(float: DType) -> impl Fn(DType) -> DType {
    move |dtype| if dtype.is_float() { float } else { dtype }
}

fn pairs(results: &[Tensor]) -> impl Iterator<Item = (usize, [Scalar; 2])> {
    results[0].elements().zip(results[1].elements()).map(Into::into).enumerate()
}

fn greatest(values: impl Iterator<Item = f64>) -> f64 {
    values.map(f64::abs).filter(|value| value.is_finite()).fold(0.0, f64::max)
}

/// How far apart rounding alone could put the `results`. There is no telling where values have
/// left the range of `f32`.
fn rounding(
    wide: &Program,
    args: &[Tensor],
    results: &[Tensor],
    style: Style,
) -> Result<Option<f64>> {
    let Some(narrow) = recast(wide, floats_as(DType::F32)) else { return Ok(None) };
    let cast = |arg: &Tensor| {
        let dtype = floats_as(DType::F32)(arg.dtype());
        Tensor::from_scalars(dtype, arg.shape(), arg.elements().map(|x| x.cast(dtype)))
    };
    let coarse = tensure_interp::run(&narrow, &args.iter().map(cast).collect::<Result<Vec<_>>>()?)?;
    let both = || {
        results
            .iter()
            .zip(&coarse)
            .flat_map(|(fine, coarse)| fine.elements().zip(coarse.elements()))
    };
    let both = || both().map(|(fine, coarse)| (fine.to_f64(), coarse.to_f64()));
    if both().any(|(fine, coarse)| fine.is_finite() && !coarse.is_finite()) {
        return Ok(None);
    }
    let gaps = both().map(|(fine, coarse)| fine - coarse);
    let computed =
        wide.nodes().iter().filter(|node| !matches!(node.op, Op::Source(_) | Op::Layout(_)));
    let computed: Vec<_> = computed.map(Node::result).collect();
    let steps = tensure_interp::run(&Opened::new(wide)?.program(&computed)?, args)?;
    let steps = || steps.iter().flat_map(Tensor::elements).map(Scalar::to_f64);
    let is_in_range = |x: f64| x == 0.0 || (1e-30..1e30).contains(&x.abs());
    let is_extreme = matches!(style, Style::Large | Style::Named) && !steps().all(is_in_range);
    Ok((!is_extreme).then(|| FINER * greatest(gaps) + FLOOR * greatest(steps())))
}
