//! Runs equal programs on made-up arguments, to time them and to compare their results.
//!
//! A timing only chooses among programs that the checker has accepted, and a comparison is only
//! reported. Neither decides that two programs are equal.

use std::time::{Duration, Instant};

use tensure_ir::op::Region;
use tensure_ir::{Code, Op, Program, Result, Scalar, Type, error};
use tensure_runtime::Tensor;

use crate::Options;
use crate::backend::Engine;
use crate::pipeline::each_node;

/// How long each program is timed, unless its calls take longer.
const TIME_EACH: Duration = Duration::from_millis(20);

/// An optimized program beside its source, on the same made-up arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measurement {
    /// The best call of the source.
    pub before: Duration,
    /// The best call of the optimized program.
    pub after: Duration,
    /// The greatest relative Frobenius distance between a result and the source's.
    pub difference: f64,
}

impl Measurement {
    /// Runs a concrete program and an equal one just as they are, if they can be run.
    pub fn of(programs: &[Program; 2], options: &Options) -> Result<Option<Self>> {
        let Some(contest) = Contest::new(programs, options)? else { return Ok(None) };
        let [expected, found] = [0, 1].map(|at| contest.engines[at].run(&contest.args));
        let difference = expected?.iter().zip(&found?).map(distance).fold(0.0, f64::max);
        let times = contest.times()?;
        let [before, after] = [times[0], times[1]].map(Duration::from_secs_f64);
        Ok(Some(Self { before, after, difference }))
    }
}

/// Values that most ops and refinements accept: floats spread over (0, 1), and ones otherwise.
/// A square matrix is divided by its size, so that a recurrence on it stays finite.
pub fn made_up(ty: &Type) -> Result<Tensor> {
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let shape = ty.sizes().ok_or_else(|| error!(Internal, "{ty} has no sizes"))?;
    let divisor = match shape[..] {
        [.., rows, columns] if rows == columns => rows as f64,
        _ => 1.0,
    };
    let mut tensor = Tensor::zeros(ty.dtype, &shape)?;
    for (at, element) in tensor.make_mut::<u8>()?.chunks_exact_mut(ty.dtype.bytes()).enumerate() {
        let spread = 0.1 + 0.8 * (at as f64 * GOLDEN).fract();
        let value = if ty.dtype.is_float() { spread / divisor } else { 1.0 };
        let bits = Scalar::from_f64(ty.dtype, value).bits();
        element.copy_from_slice(&bits.to_le_bytes()[..element.len()]);
    }
    Ok(tensor)
}

/// Times calls one sample at a time. Short ones go in batches, so that the clock does not count.
pub struct Stopwatch<F> {
    call: F,
    batch: u32,
}

impl<F: Fn() -> Result<Vec<Tensor>>> Stopwatch<F> {
    /// Warms the call up, and sizes a batch to about 0.1 ms.
    pub fn new(call: F) -> Result<Self> {
        let single = Self { call, batch: 1 };
        let seconds = single.sample()?.min(single.sample()?);
        Ok(Self { batch: (1e-4 / seconds).clamp(1.0, 1e4) as u32, ..single })
    }

    /// The calls in each sample.
    pub fn batch(&self) -> u32 {
        self.batch
    }

    /// The seconds that one call takes.
    pub fn sample(&self) -> Result<f64> {
        let start = Instant::now();
        (0..self.batch).try_for_each(|_| (self.call)().map(drop))?;
        Ok(start.elapsed().as_secs_f64() / f64::from(self.batch))
    }
}

/// Concrete programs of one signature, compiled just as they are, and arguments for them.
struct Contest {
    engines: Vec<Engine>,
    args: Vec<Tensor>,
}

impl Contest {
    /// Gives `None` if made-up arguments will not do: a check refuses them, or the data decides
    /// how long a loop runs, which might be for ever.
    fn new(programs: &[Program], options: &Options) -> Result<Option<Self>> {
        let mut is_open_ended = false;
        each_node(&programs[0], &mut |node| {
            is_open_ended |=
                matches!(node.op, Op::Region(Region::While { .. } | Region::Bind { .. }));
        });
        if is_open_ended {
            return Ok(None);
        }
        let args = programs[0].param_types().iter().map(made_up).collect::<Result<Vec<_>>>()?;
        let engines = programs.iter().map(|program| Engine::new(program, options));
        let engines = engines.collect::<Result<Vec<_>>>()?;
        if programs[0].can_fail()
            && let Err(error) = engines[0].run(&args)
        {
            return if matches!(error.code(), Code::Limit | Code::Internal) {
                Err(error)
            } else {
                Ok(None)
            };
        }
        Ok(Some(Self { engines, args }))
    }

    /// The best time of each program. They take turns, so that a busy moment is shared.
    fn times(&self) -> Result<Vec<f64>> {
        let watches = self.engines.iter().map(|engine| Stopwatch::new(|| engine.run(&self.args)));
        let watches = watches.collect::<Result<Vec<_>>>()?;
        let (start, mut best) = (Instant::now(), vec![f64::INFINITY; watches.len()]);
        for round in 0.. {
            if round >= 2 && start.elapsed() >= TIME_EACH * watches.len() as u32 {
                break;
            }
            for (watch, best) in watches.iter().zip(&mut best) {
                *best = best.min(watch.sample()?);
            }
        }
        Ok(best)
    }
}

/// The position of the fastest program, if they can be timed.
pub(crate) fn fastest(programs: &[Program], options: &Options) -> Result<Option<usize>> {
    let Some(contest) = Contest::new(programs, options)? else { return Ok(None) };
    let times = contest.times()?;
    Ok((0..times.len()).min_by(|&a, &b| times[a].total_cmp(&times[b])))
}

/// Relative to the finite part of `expected`; infinite if the two differ in what is not finite.
fn distance((expected, found): (&Tensor, &Tensor)) -> f64 {
    let (mut error, mut norm) = (0.0_f64, 0.0_f64);
    for (a, b) in expected.elements().zip(found.elements()) {
        let (a, b) = (a.to_f64(), b.to_f64());
        if a.is_finite() && b.is_finite() {
            (error, norm) = (error.hypot(a - b), norm.hypot(a));
        } else if a != b && !(a.is_nan() && b.is_nan()) {
            return f64::INFINITY;
        }
    }
    if error == 0.0 { 0.0 } else { error / norm }
}

#[cfg(test)]
mod tests {
    use tensure_ir::{Builder, DType};

    use super::*;

    #[test]
    fn a_distance_is_relative_and_never_hides_a_nan() {
        let between = |a: [f64; 3], b: [f64; 3]| {
            let [a, b] = [a, b].map(|x| Tensor::from_slice(DType::F64, &[3], &x).unwrap());
            distance((&a, &b))
        };
        assert_eq!(between([3.0, 4.0, f64::NAN], [3.0, 5.0, f64::NAN]), 0.2);
        assert_eq!(between([0.0; 3], [0.0; 3]), 0.0);
        assert_eq!(between([1.0; 3], [1.0, 1.0, f64::NAN]), f64::INFINITY);
    }

    #[test]
    fn a_copy_beats_a_hundred_sines() {
        let sines = |count| {
            let mut builder = Builder::new();
            let x = builder.param("x", Type::concrete(DType::F64, &[4096]));
            let sine = |x, _| builder.unary(tensure_ir::op::Unary::Sin, x);
            let y = (0..count).try_fold(x, sine).unwrap();
            builder.finish(&[y])
        };
        let winner = fastest(&[sines(100), sines(0), sines(101)], &Options::default());
        assert_eq!(winner, Ok(Some(1)));
    }
}
