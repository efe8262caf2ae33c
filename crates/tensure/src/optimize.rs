//! The optimizer by itself: a cheaper equal program, and a certificate that anyone can replay.

use std::fmt;
use std::time::Duration;

use tensure_driver::{self as driver, Certified};

use crate::error::here;
use crate::{Options, Program, Result, Tensor, Tree};

/// The optimizer's estimate for one call. Work on constants alone is not counted. The figures may
/// change between releases.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cost {
    /// The arithmetic operations.
    pub flops: f64,
    /// The traffic to and from memory.
    pub bytes: f64,
}

/// A source and its optimized program, run on the same made-up arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    /// The best call of the source.
    pub before: Duration,
    /// The best call of the optimized program.
    pub after: Duration,
    /// The greatest relative Frobenius distance between a result and the source's.
    pub difference: f64,
}

/// What [`Program::optimize`] finds.
#[derive(Clone)]
#[non_exhaustive]
pub struct Optimized<A = Vec<Tensor>, B = Vec<Tensor>> {
    /// Equal to the source, at all sizes.
    pub program: Program<A, B>,
    /// JSON text, for [`verify`].
    pub certificate: String,
    /// The names of the laws that the certificate uses. They may change between releases.
    pub laws: Vec<String>,
    /// The estimate for the source.
    pub before: Cost,
    /// The estimate for `program`.
    pub after: Cost,
    /// Under [`Options::measure`], if the program can run on made-up arguments.
    pub measurement: Option<Measurement>,
}

pub(crate) fn named_sizes(sizes: &[(&str, usize)]) -> Vec<(String, i64)> {
    sizes.iter().map(|&(name, size)| (name.into(), size.try_into().unwrap_or(i64::MAX))).collect()
}

impl<A: Tree, B: Tree> Program<A, B> {
    /// Finds the cheaper equal program that [`jit`](fn@crate::jit) would run, and a certificate
    /// for it. `sizes` are the typical values of symbols; the others count as 256.
    ///
    /// ```
    /// # use tensure::{Options, Tensor, spec, trace, verify};
    /// let twice = |(a, v): (Tensor, Tensor)| a.matmul(&a).matmul(&v);
    /// let source = trace(twice, (spec("f32[n, n]"), spec("f32[n]")))?;
    /// let found = source.optimize(&[("n", 1000)], Options::new())?;
    /// assert!(found.before.flops > 100.0 * found.after.flops);
    /// verify(&found.certificate, &source, &found.program, Options::new())?;
    /// # Ok::<(), tensure::Error>(())
    /// ```
    #[track_caller]
    pub fn optimize(&self, sizes: &[(&str, usize)], options: Options) -> Result<Optimized<A, B>> {
        here(|| {
            let Certified { program, certificate, report } =
                self.checked.optimize(&named_sizes(sizes), options.chosen()?)?;
            let [before, after] = [report.before, report.after]
                .map(|cost| Cost { flops: cost.flops, bytes: cost.bytes });
            Ok(Optimized {
                program: Program { checked: program, trees: self.trees.clone() },
                certificate,
                laws: report.laws.into_iter().map(|(name, _)| name).collect(),
                before,
                after,
                measurement: report.measurement.map(
                    |driver::Measurement { before, after, difference }| Measurement {
                        before,
                        after,
                        difference,
                    },
                ),
            })
        })
    }
}

/// Replays the certificate that `optimized` equals `source`, or fails with `CERTIFICATE_REJECTED`.
/// A step is rejected too if it needs more than the math, the tolerance and the laws of `options`.
#[track_caller]
pub fn verify<A, B, C, D>(
    certificate: &str,
    source: &Program<A, B>,
    optimized: &Program<C, D>,
    options: Options,
) -> Result<()> {
    here(|| driver::verify(certificate, &source.checked, &optimized.checked, options.chosen()?))
}

impl<A: Tree, B: Tree> fmt::Debug for Optimized<A, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Optimized")
            .field("laws", &self.laws)
            .field("before", &self.before)
            .field("after", &self.after)
            .field("measurement", &self.measurement)
            .finish_non_exhaustive()
    }
}
