//! Reads terms of a square matrix as functions of the lag, `query − key`.

use tensure_ir::op::{Binary, Compare, Elementwise, Source, Unary};
use tensure_ir::{Builder, DType, Literal, Op};

use crate::schema::fallback::precision;
use crate::schema::labelled::{Label, Labelled, UNIT};

/// How deep the arithmetic on positions may be. It bounds the work of a match.
const MOST_DEPTH: usize = 8;
/// How many roundings an entry of a table may lie from the power that it stands for.
const TABLE_SLACK: f64 = 4.0;

/// Two axes of one length. The lag is the position along `late` less that along `early`.
#[derive(Clone, Copy)]
pub struct Square {
    pub late: Label,
    pub early: Label,
    pub length: usize,
}

/// `line[0]·late + line[1]·early + line[2]`.
type Line = [i64; 3];

impl Square {
    pub fn varies(self, term: &Labelled) -> bool {
        term.has(self.late) || term.has(self.early)
    }

    /// The term as a function of the positions, if its dtype holds that exactly throughout.
    fn line(self, b: &Builder, term: &Labelled, depth: usize) -> Option<Line> {
        let (op, args) = term.parts(b);
        let operand = |side: usize| self.line(b, &args[side], depth.checked_sub(1)?);
        let along = |step: i64, start: i64| match term.labels_but(&[])[..] {
            [label] if label == self.late => Some([step, 0, start]),
            [label] if label == self.early => Some([0, step, start]),
            _ => None,
        };
        let sum = |x: Line, y: Line, sign: i64| [0, 1, 2].map(|i| x[i] + sign * y[i]);
        let line = match op {
            Op::Source(Source::Iota(_)) => along(1, 0)?,
            Op::Source(Source::Constant(literal)) => {
                let mut numbers = literal.elements().map(|element| element.to_f64());
                let start = numbers.next().filter(|n| n.fract() == 0.0 && n.abs() < 1e9)?;
                if literal.uniform().is_some() {
                    [0, 0, start as i64]
                } else {
                    let counts = numbers.zip(1u32..).all(|(n, i)| n == start + f64::from(i));
                    along(1, start as i64).filter(|_| counts)?
                }
            }
            Op::Elementwise(Elementwise::Cast(_)) => operand(0)?,
            Op::Elementwise(Elementwise::Unary(Unary::Neg)) => sum([0; 3], operand(0)?, -1),
            Op::Elementwise(Elementwise::Binary(op)) => match (op, operand(0)?, operand(1)?) {
                (Binary::Add, x, y) => sum(x, y, 1),
                (Binary::Sub, x, y) => sum(x, y, -1),
                (Binary::Mul, x, [0, 0, sign @ (1 | -1)])
                | (Binary::Mul, [0, 0, sign @ (1 | -1)], x) => sum([0; 3], x, sign),
                _ => return None,
            },
            _ => return None,
        };
        let exact: i64 = match b.dtype(term.value) {
            DType::F32 => 1 << 24,
            DType::I32 | DType::I64 | DType::F64 => (1 << 31) - 1,
            _ => return None,
        };
        let reach = (line[0].abs() + line[1].abs()).checked_mul(self.length as i64)?;
        (reach <= exact - line[2].abs()).then_some(line)
    }

    /// `(sign, clamped)`, if the term is `sign · lag` wherever the lag is not negative. A clamped
    /// term takes no new values elsewhere.
    pub fn multiple(self, b: &Builder, term: &Labelled) -> Option<(f64, bool)> {
        let mut term = term.clone();
        let sign = |term: &Labelled| match self.line(b, term, MOST_DEPTH)? {
            [1, -1, 0] => Some(1.0),
            [-1, 1, 0] => Some(-1.0),
            _ => None,
        };
        if let Some(sign) = sign(&term) {
            return Some((sign, false));
        }
        if let (Op::Elementwise(Elementwise::Cast(dtype)), args) = term.parts(b) {
            precision(dtype).filter(|_| self.length <= 1 << 24)?;
            term = args[0].clone();
        }
        let (op, args) = term.parts(b);
        let is_zero = |side: usize| is_uniform(b, &args[side], 0.0);
        let sign = match op {
            Op::Elementwise(Elementwise::Unary(Unary::Abs)) => sign(&args[0])?.abs(),
            Op::Elementwise(Elementwise::Binary(Binary::Max)) => {
                let side = (0..2).find(|&side| is_zero(1 - side))?;
                sign(&args[side]).filter(|&sign| sign > 0.0)?
            }
            Op::Elementwise(Elementwise::Select) => sign(self.masked(b, &args, 0.0)?.1)?,
            _ => return None,
        };
        Some((sign, true))
    }

    /// The least lag that a `where` with these operands keeps, and what it keeps, if it gives
    /// `filler` at all lesser lags.
    pub fn masked<'t>(
        self,
        b: &Builder,
        args: &'t [Labelled],
        filler: f64,
    ) -> Option<(usize, &'t Labelled)> {
        let kept = [1, 2].into_iter().find(|&side| is_uniform(b, &args[3 - side], filler))?;
        Some((self.least_lag(b, &args[0], kept == 1)?, &args[kept]))
    }

    /// The `n`, 0 or 1, such that the term's truth is `truth` just where the lag is at least `n`.
    pub fn least_lag(self, b: &Builder, term: &Labelled, mut truth: bool) -> Option<usize> {
        let mut term = term.clone();
        for _ in 0..MOST_DEPTH {
            let (op, args) = term.parts(b);
            let is_mask = |side: usize| b.dtype(args[side].value) == DType::Bool;
            match op {
                Op::Elementwise(Elementwise::Unary(Unary::Not)) if is_mask(0) => truth = !truth,
                // What is left of a cast from `bool` and back, as in `tril(ones) == 0`.
                Op::Elementwise(Elementwise::Compare(relation @ (Compare::Eq | Compare::Ne)))
                    if is_uniform(b, &args[1], 0.0) =>
                {
                    truth ^= relation == Compare::Eq;
                }
                Op::Elementwise(Elementwise::Cast(dtype)) if is_mask(0) || dtype == DType::Bool => {
                }
                Op::Elementwise(Elementwise::Select)
                    if is_uniform(b, &args[1], 1.0) && is_uniform(b, &args[2], 0.0) => {}
                Op::Elementwise(Elementwise::Compare(relation)) => {
                    let [x, y] = [0, 1].map(|side| self.line(b, &args[side], MOST_DEPTH));
                    let (x, y) = (x?, y?);
                    let relation = if truth { relation } else { relation.negated() };
                    // The term says `lag relation bound`.
                    let (relation, bound) = match [0, 1, 2].map(|i| x[i] - y[i]) {
                        [1, -1, constant] => (relation, -constant),
                        [-1, 1, constant] => (relation.mirrored(), constant),
                        _ => return None,
                    };
                    let least = match relation {
                        Compare::Ge => bound,
                        Compare::Gt => bound + 1,
                        Compare::Eq | Compare::Ne | Compare::Lt | Compare::Le => return None,
                    };
                    return usize::try_from(least).ok().filter(|&least| least <= 1);
                }
                Op::Source(Source::Constant(literal)) => {
                    return (0..2).find(|&least| {
                        self.holds(&term, &literal, |_, lag, entry| {
                            ((entry != 0.0) == truth) == (lag >= least as i64)
                        })
                    });
                }
                _ => return None,
            }
            term = args[0].clone();
        }
        None
    }

    /// The ratio of each matrix of a table that is `ratio^lag`, to rounding, and 0 at negative lags.
    pub fn ratios(self, term: &Labelled, table: &Literal) -> Option<Vec<f64>> {
        let (epsilon, least) = precision(table.dtype())?;
        // The farthest entry that has all its digits fixes the ratio best.
        let mut farthest = vec![(0, 0.0); table.elements().len() / self.length / self.length];
        self.holds(term, table, |matrix, lag, entry| {
            if entry >= least && lag > farthest[matrix].0 {
                farthest[matrix] = (lag, entry);
            }
            lag >= 0 || entry == 0.0
        })
        .then_some(())?;
        let ratio = |(lag, entry): (i64, f64)| libm::pow(entry, 1.0 / lag.max(1) as f64);
        let ratios: Vec<_> = farthest.into_iter().map(ratio).collect();
        let powers =
            |ratio: &f64| (0..self.length).map(|lag| libm::pow(*ratio, lag as f64)).collect();
        let powers: Vec<Vec<f64>> = ratios.iter().map(powers).collect();
        self.holds(term, table, |matrix, lag, entry| {
            let Ok(lag) = usize::try_from(lag) else { return true };
            // The ratio's own rounding grows with the lag.
            let slack = TABLE_SLACK * epsilon + lag as f64 * f64::EPSILON;
            (entry - powers[matrix][lag]).abs() <= slack * powers[matrix][lag] + least
        })
        .then_some(ratios)
    }

    /// Whether the last two axes of a table are these, and `test(matrix, lag, entry)` holds in it.
    fn holds(
        self,
        term: &Labelled,
        table: &Literal,
        mut test: impl FnMut(usize, i64, f64) -> bool,
    ) -> bool {
        let mut last = term.labels.iter().rev().filter(|&&label| label != UNIT).copied();
        let sign = match (last.next(), last.next()) {
            axes if axes == (Some(self.early), Some(self.late)) => 1,
            axes if axes == (Some(self.late), Some(self.early)) => -1,
            _ => return false,
        };
        table.elements().enumerate().all(|(position, entry)| {
            let (row, column) = (position / self.length, position % self.length);
            test(
                row / self.length,
                sign * ((row % self.length) as i64 - column as i64),
                entry.to_f64(),
            )
        })
    }
}

pub fn is_uniform(b: &Builder, term: &Labelled, value: f64) -> bool {
    b.as_uniform(term.value).is_some_and(|scalar| scalar.to_f64() == value)
}
