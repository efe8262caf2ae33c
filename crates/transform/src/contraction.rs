//! Contractions as labelled axes, in which form batching and transposing one are both trivial.

use tensure_ir::op::{Contract, Layout};
use tensure_ir::{Builder, Op, Result, Value};

use crate::lean::Lean;

/// The labels of a contraction's axes. Axes with one label run together.
#[derive(Clone)]
pub(crate) struct Labels {
    pub operands: [Vec<usize>; 2],
    pub result: Vec<usize>,
}

impl Labels {
    /// A label that [`Labels::new`] never uses.
    const LEADING: usize = usize::MAX;

    pub fn new(contract: &Contract, left_rank: usize, right_rank: usize) -> Self {
        let left: Vec<_> = (0..left_rank).collect();
        let mut right: Vec<_> = (left_rank..left_rank + right_rank).collect();
        contract.batch.iter().chain(&contract.summed).for_each(|&(i, j)| right[j] = i);
        let (left_free, right_free) = contract.free_axes(left_rank, right_rank);
        let batch = contract.batch.iter().map(|pair| pair.0);
        let result = batch.chain(left_free).chain(right_free.iter().map(|&j| right[j])).collect();
        Self { operands: [left, right], result }
    }

    /// The contraction of a cotangent with the other operand that gives the cotangent of `side`.
    pub fn transposed(self, side: usize) -> Self {
        let [left, right] = self.operands;
        match side {
            0 => Self { operands: [self.result, right], result: left },
            _ => Self { operands: [self.result, left], result: right },
        }
    }

    /// Adds one leading axis to the chosen operands, and to the result unless it is summed over.
    pub fn with_leading_axis(mut self, operands: [bool; 2], result: bool) -> Self {
        let lists = self.operands.iter_mut().zip(operands).chain([(&mut self.result, result)]);
        lists.filter(|list| list.1).for_each(|list| list.0.insert(0, Self::LEADING));
        self
    }

    /// Builds the contraction, with its operands in whichever order leaves less to transpose.
    pub fn apply(&self, b: &mut Builder, operands: [Value; 2]) -> Result<Value> {
        let (straight, swapped) = (self.plan(0), self.plan(1));
        let disorder = |permutation: &[usize]| {
            (permutation.last() != permutation.iter().max(), !permutation.is_sorted())
        };
        let ((contract, permutation), args) = if disorder(&swapped.1) < disorder(&straight.1) {
            (swapped, [operands[1], operands[0]])
        } else {
            (straight, operands)
        };
        let product = b.apply(Op::Contract(contract), &args)?;
        b.view(Layout::Transpose(permutation), product)
    }

    /// The op with operand `first` on the left, and the permutation that must follow it.
    fn plan(&self, first: usize) -> (Contract, Vec<usize>) {
        let (left, right) = (&self.operands[first], &self.operands[1 - first]);
        let axis = |labels: &[usize], label: &usize| labels.iter().position(|l| l == label);
        let pair = |label: &usize| axis(left, label).zip(axis(right, label));
        let contract = Contract {
            batch: self.result.iter().filter_map(pair).collect(),
            summed: left.iter().filter(|l| !self.result.contains(l)).filter_map(pair).collect(),
        };
        let shared = self.result.iter().filter(|label| pair(label).is_some());
        let free = left.iter().chain(right).filter(|label| pair(label).is_none());
        let produced: Vec<_> = shared.chain(free).copied().collect();
        (contract, self.result.iter().filter_map(|label| axis(&produced, label)).collect())
    }
}
