//! Tries a law on the interpreter, on generated terms that its guard accepts. Trials are seeded,
//! so a verdict repeats. They find false laws; they prove none.

mod data;
mod terms;

use fastrand::Rng;
use tensure_ir::op::{Elementwise, Source};
use tensure_ir::{Builder, DType, Literal, Op, Program, Result, Scalar, Type, ensure, error};
use tensure_runtime::Tensor;
use tensure_syntax::write_scalar;

use crate::law::{Family, SiteForm};
use crate::{Arithmetic, Budget, Law, Library, Proof};
use data::Floats;
pub use terms::generate;

/// Trials stop at this many bindings, or after this many attempts to find them.
const BINDINGS: usize = 300;
const ATTEMPTS: usize = 40_000;
/// Each binding is run on this many sets of values.
const RUNS: usize = 3;
/// A derivation is replayed on this many bindings.
const REPLAYS: usize = 30;

/// What a law was tried on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Trials {
    /// Generated left sides that the guard accepted.
    pub bindings: usize,
    /// Elements on which the two sides were compared.
    pub elements: usize,
}

/// Tries every law of `library`, and stops at the first that fails.
pub fn check_laws(library: &Library) -> Result<Vec<(&Law, Trials)>> {
    library.laws().iter().map(|law| Ok((law, check_law(library, law)?))).collect()
}

/// Tries `law`, and replays its derivation from the laws of `library`.
pub fn check_law(library: &Library, law: &Law) -> Result<Trials> {
    try_law(library, law, 1).map_err(|error| error.at(Some(&law.location)))
}

/// A tenth of the trials of an axiom, for when there are hundreds to try.
pub fn screen_law(law: &Law) -> Result<Trials> {
    try_law(&Library::default(), law, 10)
}

/// Spends one part in `parts` of the budget.
fn try_law(library: &Library, law: &Law, parts: usize) -> Result<Trials> {
    let (mut rng, mut trials, name) = (Rng::with_seed(1), Trials::default(), &law.name);
    // With nothing summed along an axis, there is nothing that `reorder` allows.
    let is_exact = law.arithmetic == Arithmetic::Exact
        || law.arithmetic == Arithmetic::Reorder && !folds_along_axes(law);
    let is_bounded = law.error.is_some();
    for _ in 0..ATTEMPTS / parts {
        let Some(sides) = terms::sides(law, &mut rng) else { continue };
        let (program, tolerance) =
            if is_exact || is_bounded { (sides.clone(), None) } else { widened(&sides)? };
        for run in 0..RUNS {
            // An approximation is tried in its own dtype, and also far from where it was fitted.
            let floats = match run {
                _ if is_exact => Floats::All,
                0 if is_bounded => Floats::All,
                1 if is_bounded => Floats::Spread,
                _ => Floats::Moderate,
            };
            let args = data::arguments(&program, law, floats, &mut rng)?;
            let results = tensure_interp::run(&program, &args)?;
            for right in &results[1..] {
                let outcome = match law.error {
                    Some(error) => within(&results[0], right, error),
                    None => compare(&results[0], right, tolerance),
                };
                match outcome {
                    Ok(compared) => trials.elements += compared,
                    Err(at) => return Err(refuted(law, &sides, &args, [&results[0], right], at)),
                }
            }
        }
        trials.bindings += 1;
        if trials.bindings == BINDINGS / parts {
            break;
        }
    }
    if trials.elements == 0 {
        let error = error!(
            InvalidArgument,
            "the law `{name}` could not be tried: it applies to no generated term with a value"
        );
        return Err(error.with_help("check that both sides have one type, and that the guard accepts axes of 4 elements or fewer"));
    }
    if !law.derivation.is_empty() {
        law.instances().take(REPLAYS).try_for_each(|sides| derive(library, law, &sides))?;
    }
    Ok(trials)
}

impl Law {
    /// Programs whose results are a generated left side and then its right sides. They are the
    /// same at each call, and end when the attempts to find them do.
    pub fn instances(&self) -> impl Iterator<Item = Program> + '_ {
        self.instances_from(2)
    }

    /// Other such programs for each `seed`.
    pub fn instances_from(&self, seed: u64) -> impl Iterator<Item = Program> + '_ {
        let mut rng = Rng::with_seed(seed);
        (0..ATTEMPTS).filter_map(move |_| terms::sides(self, &mut rng))
    }
}

fn folds_along_axes(law: &Law) -> bool {
    use Family::*;
    let folds = |family: &Family| {
        matches!(family, Contract | Reduce(_) | Cumulative(_) | Hartley | Overlap)
    };
    law.sites.iter().any(
        |site| matches!(&site.form, SiteForm::Op { families, .. } if families.iter().any(folds)),
    )
}

/// The same program with `f64` for every float, so that rounding cannot hide a false law or
/// refute a true one, and the relative error to allow it.
pub fn widened(program: &Program) -> Result<(Program, Option<f64>)> {
    let wide = |dtype: DType| if dtype.is_float() { DType::F64 } else { dtype };
    let (mut builder, mut tolerance) = (Builder::new(), 1e-9_f64);
    let params = builder.params_of(program, |ty: &Type| ty.with_dtype(wide(ty.dtype)));
    let results = builder.rewrite(program, &params, |builder, node, args| {
        let op = match &node.op {
            Op::Elementwise(Elementwise::Cast(to)) => Op::Elementwise(Elementwise::Cast(wide(*to))),
            Op::Source(Source::Constant(literal)) => {
                // A number such as 0.1 was rounded to the narrow dtype already.
                for number in literal.elements().filter(|x| (x.to_f64() * 4.0).fract().abs() > 0.0)
                {
                    let next = Scalar::from_bits(number.dtype(), number.bits() ^ 1);
                    tolerance = tolerance.max(8.0 * (next.to_f64() / number.to_f64() - 1.0).abs());
                }
                let literal = Literal::from_scalars(
                    wide(literal.dtype()),
                    literal.shape(),
                    literal.elements(),
                );
                Op::Source(Source::Constant(literal?))
            }
            op => op.clone(),
        };
        builder.apply_all(op, args)
    })?;
    Ok((builder.finish(&results), Some(tolerance)))
}

/// How many elements were compared, or the position of one that differs. Under a tolerance, an
/// element where the left side is not finite has no value over the reals, and is passed over.
fn compare(left: &Tensor, right: &Tensor, tolerance: Option<f64>) -> Result<usize, usize> {
    let finite = left.elements().map(|x| x.to_f64().abs()).filter(|x| x.is_finite());
    let (scale, mut compared) = (finite.fold(1.0, f64::max), 0);
    for (at, (a, b)) in left.elements().zip(right.elements()).enumerate() {
        let (x, y) = (a.to_f64(), b.to_f64());
        let agree = match tolerance.filter(|_| a.dtype().is_float()) {
            Some(_) if !x.is_finite() => continue,
            Some(tolerance) => (x - y).abs() <= tolerance * scale,
            None => a == b || x.is_nan() && y.is_nan(),
        };
        if !agree {
            return Err(at);
        }
        compared += 1;
    }
    Ok(compared)
}

/// Holds `right` to the `error` of a bounded law, wherever `left` is finite. It gives how many
/// elements were compared, or the position of one that is too far off.
pub fn within(left: &Tensor, right: &Tensor, error: f64) -> Result<usize, usize> {
    let pairs = left.elements().zip(right.elements()).map(|(a, b)| (a.to_f64(), b.to_f64()));
    let mut finite = pairs.enumerate().filter(|(_, (x, _))| x.is_finite());
    finite.try_fold(0, |compared, (at, (x, y))| {
        if (x - y).abs() <= error * x.abs().max(1.0) { Ok(compared + 1) } else { Err(at) }
    })
}

fn refuted(
    law: &Law,
    sides: &Program,
    args: &[Tensor],
    results: [&Tensor; 2],
    at: usize,
) -> tensure_ir::Error {
    let bindings = sides.params().iter().zip(args).map(|(param, arg)| {
        let elements: Vec<_> = arg.elements().map(write_scalar).collect();
        format!("{} = {} ({})", param.name, sides.ty(param.value), elements.join(" "))
    });
    let bindings = bindings.collect::<Vec<_>>().join(", ");
    let [left, right] = results.map(|side| write_scalar(side.get(at)));
    let (name, arithmetic, terms) =
        (&law.name, law.arithmetic, tensure_syntax::print(sides).unwrap_or_default());
    let help = match arithmetic {
        Arithmetic::Exact | Arithmetic::Reorder => {
            "mend it, narrow it with `:when`, or mark it `real` if it holds only over the reals"
        }
        Arithmetic::Real | Arithmetic::Bounded => "mend it, or narrow it with `:when`",
    };
    error!(
        InvalidArgument,
        "the law `{name}` is false in {arithmetic} arithmetic; counterexample: with {bindings}, element {at} \
         is {left} on the left and {right} on the right, where the sides are\n{}",
        terms.trim_end()
    )
    .with_help(help)
}

/// Applies the laws of the derivation to both sides until they meet.
fn derive(library: &Library, law: &Law, sides: &Program) -> Result<()> {
    let name = &law.name;
    let used: Vec<_> = law.derivation.iter().filter_map(|name| library.law(name)).collect();
    for Law { name: weaker, arithmetic, .. } in &used {
        let strong_enough = *arithmetic <= law.arithmetic;
        ensure!(
            strong_enough,
            InvalidArgument,
            "the law `{name}` is {}, but `{weaker}` is only {arithmetic}",
            law.arithmetic
        );
    }
    let mut proof = Proof::new(sides)?;
    let roots = proof.roots();
    if proof.join(&roots, &roots, &used, Budget::default()) {
        return Ok(());
    }
    let terms = tensure_syntax::print(sides)?;
    Err(error!(
        InvalidArgument,
        "the law `{name}` does not follow from its derivation, where the sides are\n{}",
        terms.trim_end()
    )
    .with_help("name the missing laws after `:by`, or leave it out to state an axiom"))
}
