//! Random tangles of products, sums and views, which the general generator seldom makes.

use fastrand::Rng;
use tensure_ir::op::{Contract, Monoid, Unary};
use tensure_ir::{DType, Dim, Result, Shape, Value};
use tensure_laws::{Arguments, Proof};

use crate::*;

struct Tangle {
    b: Builder,
    rng: Rng,
    dtype: DType,
    pool: Vec<Value>,
}

impl Tangle {
    fn dims(&mut self, most: usize) -> Shape {
        (0..self.rng.usize(..=most)).map(|_| [1, 2, 5, 7, 7][self.rng.usize(..5)].into()).collect()
    }

    /// An earlier value of this shape, a constant, or a parameter.
    fn operand(&mut self, shape: &[Dim]) -> Result<Value> {
        let (ty, known) = (Type::new(self.dtype, shape), &self.pool);
        let known = known.iter().copied().rfind(|&value| *self.b.ty(value) == ty);
        match (known, self.rng.usize(..3)) {
            (Some(value), 0) => Ok(value),
            (_, 1) => self.b.constant(random_tensor(&mut self.rng, &ty).to_literal().unwrap()),
            _ => Ok(self.b.param("x", ty)),
        }
    }

    fn some_axes(&mut self, rank: usize) -> Vec<usize> {
        (0..rank).filter(|_| self.rng.bool()).collect()
    }

    fn step(&mut self, x: Value) -> Result<Value> {
        let mut shape = self.b.shape(x);
        let mut axes = self.some_axes(shape.len());
        let mut picked: Shape = axes.iter().map(|&axis| shape[axis].clone()).collect();
        match self.rng.usize(..12) {
            0 => self.b.reduce(Monoid::Sum, x, &axes),
            1 => self.b.unary(Unary::Neg, x),
            2 => {
                axes = (0..shape.len()).collect();
                self.rng.shuffle(&mut axes);
                self.b.transpose(x, &axes)
            }
            3 if shape.len() < 4 => {
                shape.insert(self.rng.usize(..=shape.len()), Dim::ONE);
                self.b.reshape(x, &shape)
            }
            kind @ 4..8 => {
                let y = self.operand(&picked)?;
                let may_be_zero = self.pool.contains(&y);
                let y = self.b.broadcast(y, &shape, &axes)?;
                match kind {
                    4 => self.b.add(y, x),
                    5 => self.b.sub(x, y),
                    6 if !may_be_zero => self.b.div(x, y),
                    _ => self.b.mul(y, x),
                }
            }
            _ => {
                let free = self.dims(2.min(4 - shape.len().min(4) + axes.len() / 2));
                let pairs = axes.into_iter().zip(free.len()..);
                picked.splice(..0, free);
                let y = self.operand(&picked)?;
                let is_swapped = self.rng.bool();
                let pairs = pairs.map(|(i, j)| if is_swapped { (j, i) } else { (i, j) });
                let (batch, summed) = pairs.partition(|_| self.rng.usize(..5) == 0);
                let operands = if is_swapped { [y, x] } else { [x, y] };
                self.b.apply(Op::Contract(Contract { batch, summed }), &operands)
            }
        }
    }
}

fn tangle(seed: u64) -> Program {
    let dtype = if seed.is_multiple_of(4) { DType::I32 } else { DType::F64 };
    let mut tangle = Tangle { b: Builder::new(), rng: Rng::with_seed(seed), dtype, pool: vec![] };
    let shape = tangle.dims(3);
    let mut last = tangle.operand(&shape).unwrap();
    let mut results = vec![];
    for _ in 0..tangle.rng.usize(2..14) {
        tangle.pool.push(last);
        if tangle.rng.usize(..6) == 0 {
            results.push(last);
            last = tangle.pool[tangle.rng.usize(..tangle.pool.len())];
        }
        last = tangle.step(last).unwrap();
    }
    results.push(last);
    tangle.b.finish(&results)
}

#[test]
fn random_networks_keep_their_values() {
    let count = std::env::var("TENSURE_SEEDS").ok().and_then(|count| count.parse().ok());
    let seeds = count.unwrap_or(200);
    let gains =
        (0..seeds).map(|seed| optimized(&tangle(seed))).map(|r| r.before.flops / r.after.flops);
    let improved = gains.filter(|&gain| gain > 1.5).count() as u64;
    assert!(improved > seeds / 10, "only {improved} were improved");
}

/// Whether the schema takes the two results of `body` for equal, with this script.
fn schema_accepts(body: &str, integers: &[i64]) -> bool {
    let source =
        parse(&format!("(def main ((a (f64 3 3)) (b (f64 3 3)) (v (f64 3))) (tuple {body}))"));
    let mut proof = Proof::new(&source).unwrap();
    let arguments = Arguments { terms: proof.roots(), integers: integers.into() };
    proof.schema("contraction-order", arguments).is_ok()
}

#[test]
fn the_schema_refuses_networks_that_differ() {
    let left = "(matmul (matmul a b) v)";
    let accepts = |right: &str, script: &[i64]| {
        schema_accepts(&format!("{left} {right}"), &[&[-1, -1, 0, 1, 2], script].concat())
    };
    assert!(accepts("(matmul a (matmul b v))", &[-1, 0, -1, 1, 2]));
    assert!(!accepts("(matmul a (matmul b v))", &[-1, 0, -1, 1, 2, 3]));
    assert!(!accepts("(matmul a (matmul b v))", &[-1, 0, -1, 1]));
    assert!(!accepts("(matmul a (matmul v b))", &[-1, 0, -1, 2, 1]));
    assert!(!accepts("(matmul b (matmul a v))", &[-1, 1, -1, 0, 2]));
    assert!(!accepts("(matmul a (neg (matmul b v)))", &[-1, 0, -1, -1, 1, 2]));
    assert!(!accepts("(matmul a (matmul b (* v v)))", &[-1, 0, -1, 1, -1, 2, 2]));
    let repeated = "(reduce sum (broadcast (matmul a (matmul b v)) (2 3)) (0))";
    assert!(!accepts(repeated, &[-1, -1, -1, 0, -1, 1, 2]));
    assert!(!schema_accepts("(* (* a b) a) (* a (* b a))", &[-1, -1, 0, 1, 2, -1, 0, -1, 1, 2]));
    let quotient = "(reduce sum (div a b)) (reduce sum (* a b))";
    assert!(!schema_accepts(quotient, &[-1, -1, 0, 1, -1, -1, 0, 1]));
}
