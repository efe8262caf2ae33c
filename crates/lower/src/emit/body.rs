//! Generates the terms of a nest at its innermost level.

use smallvec::SmallVec;
use tensure_ir::DType;
use tensure_ir::op::{Elementwise, Monoid};

use super::Emitter;
use super::loops::Addend;
use super::memory::{Timing, decided};
use super::point::Point;
use crate::kernel::{Compare, Expr, Lane, Ty, Var};
use crate::nest::{Nest, Output, Term, TermId};
use crate::scalar;

impl Emitter<'_> {
    /// For each point, the value of each output.
    pub(super) fn evaluate(&mut self, nest: &Nest, points: &[Point]) -> Vec<Vec<Addend>> {
        let mut runs = vec![];
        let values = points.iter().map(|point| {
            runs.push(self.b.mark());
            self.evaluate_at(nest, point)
        });
        let values = values.collect();
        self.b.interleave_since(&runs);
        values
    }

    fn evaluate_at(&mut self, nest: &Nest, point: &Point) -> Vec<Addend> {
        // Away from a pad's edge, only one side of it is computed.
        let chosen = |term: &Term| {
            let Term::Apply(Elementwise::Select, args) = term else { return None };
            let Term::Within(index, len) = nest.term(args[0]) else { return None };
            decided(index, *len, point).map(|inside| args[if inside { 1 } else { 2 }])
        };
        let mut needed = vec![false; nest.terms().len()];
        nest.outputs.iter().flat_map(Output::terms).for_each(|id| needed[id.index()] = true);
        for (id, term) in nest.terms().rev() {
            match chosen(term) {
                _ if !needed[id.index()] => {}
                Some(side) => needed[side.index()] = true,
                None => term.args().iter().for_each(|arg| needed[arg.index()] = true),
            }
        }
        let mut values = vec![None; needed.len()];
        let of =
            |values: &[Option<Var>], id: TermId| values[id.index()].expect("operands come first");
        for (id, term) in nest.terms().filter(|(id, _)| needed[id.index()]) {
            values[id.index()] = Some(match (term, chosen(term)) {
                (_, Some(side)) => of(&values, side),
                (Term::Constant(value), _) => scalar::constant(&mut self.b, *value),
                (Term::Position(index), _) => {
                    self.position(index, scalar::lane(nest.dtype(id)), point)
                }
                (Term::Within(index, len), _) => self.within(index, *len, point),
                (Term::Load(from), _) => self.load(from, point, Timing::Anytime),
                (Term::Apply(op, args), _) => {
                    let operands: SmallVec<[Var; 3]> =
                        args.iter().map(|&arg| of(&values, arg)).collect();
                    scalar::apply(&mut self.b, *op, nest.dtype(args[args.len() - 1]), &operands)
                }
                (Term::Fma { args, negate_product, negate_addend }, _) => self.b.signed_fma(
                    args.map(|arg| of(&values, arg)),
                    *negate_product,
                    *negate_addend,
                ),
            });
        }
        let addend = |output: &Output| Addend {
            value: of(&values, output.value),
            factor: output.factor.map(|id| of(&values, id)),
        };
        nest.outputs.iter().map(addend).collect()
    }

    /// The mask of the first `count` lanes.
    pub(super) fn first_lanes(&mut self, count: usize, lanes: usize) -> Var {
        let numbers = self.b.define(Expr::LaneNumbers, Ty::Vector(Lane::I32, lanes));
        let count = self.b.bits(Lane::I32, count as u64);
        self.b.compare(Compare::Lt, numbers, count)
    }

    /// Folds the lanes of `x` into one.
    pub(super) fn across_lanes(
        &mut self,
        x: Var,
        lanes: usize,
        monoid: Monoid,
        dtype: DType,
    ) -> Var {
        if dtype == DType::Bool {
            let cast = |emitter: &mut Self, x, from, to| {
                scalar::apply(&mut emitter.b, Elementwise::Cast(to), from, &[x])
            };
            let numbers = cast(self, x, dtype, DType::I32);
            let folded = self.across_lanes(numbers, lanes, monoid, DType::I32);
            return cast(self, folded, DType::I32, dtype);
        }
        let mut x = self.b.splat(x, lanes);
        while self.b.lanes(x) > 1 {
            let half = Ty::Vector(self.b.lane(x), self.b.lanes(x) / 2);
            let halves = [false, true].map(|upper| self.b.define(Expr::Half(x, upper), half));
            x = scalar::apply(&mut self.b, Elementwise::Binary(monoid.binary()), dtype, &halves);
        }
        x
    }
}
