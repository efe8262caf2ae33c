//! A small program around every primitive, with symbolic sizes, and the proof that none is missing.

use std::collections::BTreeSet;

use tensure_ir::op::{
    Binary, Compare, Contract, Elementwise, Factor, Layout, Monoid, Region, Rule, RuleKind, Scan,
    Source, Unary, Window,
};
use tensure_ir::{Builder, Code, DType, Dim, Op, Program, Result};

use crate::harness::{Spell, function, program, visit};

pub struct Case {
    pub name: String,
    pub program: Program,
}

/// Every case is smooth where [`Sampler`](crate::harness::Sampler) draws its arguments.
pub fn cases() -> Vec<Case> {
    let mut cases = Cases(vec![]);
    cases.elementwise();
    cases.layouts();
    cases.folds();
    cases.indexing();
    cases.algebra();
    cases.regions();
    cases.0
}

struct Cases(Vec<Case>);

impl Cases {
    fn add(&mut self, name: impl ToString, program: Program) {
        self.0.push(Case { name: name.to_string(), program });
    }

    /// The op between two curved functions, so that even a linear one has a second derivative.
    fn op(&mut self, op: Op, types: &[&str]) {
        let name = format!("{op:?} on {types:?}");
        let curve = |b: &mut Builder, x| if b.dtype(x).is_float() { b.sin(x) } else { Ok(x) };
        self.add(
            name,
            program(types, |b, x| {
                let args = x.iter().map(|&x| curve(b, x)).collect::<Result<Vec<_>>>()?;
                b.apply_all(op, &args)?.into_iter().map(|y| curve(b, y)).collect()
            }),
        );
    }

    fn elementwise(&mut self) {
        for &op in Unary::ALL {
            let apply = Op::Elementwise(Elementwise::Unary(op));
            match op {
                Unary::Not => self.op(apply, &["i64 n"]),
                Unary::Sign | Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::Round => {
                    self.add(
                        op,
                        function(&["f64 n"], |b, x| {
                            let constant = b.apply(Op::StopGradient, x)?;
                            b.unary(op, constant).and_then(|step| b.mul(step, x[0]))
                        }),
                    );
                }
                // Moved into the domain, or across the kink.
                Unary::Acosh | Unary::Abs => self.add(
                    op,
                    function(&["f64 m"], |b, x| {
                        let offset = if op == Unary::Abs { -0.5 } else { 1.0 };
                        b.with(Binary::Add, x[0], offset).and_then(|x| b.unary(op, x))
                    }),
                ),
                _ => self.op(apply, &["f64 n"]),
            }
        }
        for &op in Binary::ALL {
            let apply = Op::Elementwise(Elementwise::Binary(op));
            match op {
                Binary::Polygamma => self.add(
                    op,
                    function(&["i64 n", "f64 n"], |b, x| {
                        let shifted = b.with(Binary::Add, x[1], 1.0)?;
                        b.cast(x[0], DType::F64).and_then(|order| b.binary(op, order, shifted))
                    }),
                ),
                Binary::Copysign | Binary::Atan2 | Binary::Hypot | Binary::Rem => {
                    self.add(
                        op,
                        function(&["f64 n m"; 2], |b, x| {
                            let [u, v] = [x[0], x[1]].map(|x| b.with(Binary::Sub, x, 0.5));
                            b.binary(op, u?, v?)
                        }),
                    );
                }
                _ => self.op(apply, &[if op.admits(DType::F64) { "f64 m" } else { "i64 m" }; 2]),
            }
        }
        for exponent in [0.0, 1.0, 2.0, 3.0, 4.0, -1.0, 0.5] {
            let power = function(&["f64 n"], |b, x| b.with(Binary::Pow, x[0], exponent));
            self.add(format!("x ** {exponent}"), power);
        }
        self.add(
            "1 / x",
            function(&["f64 n"], |b, x| b.full_like(x[0], 1.0).and_then(|one| b.div(one, x[0]))),
        );
        self.add("x * x", function(&["f64 n"], |b, x| b.mul(x[0], x[0])));
        self.add(
            "x / sqrt(y)",
            function(&["f64 n"; 2], |b, x| b.sqrt(x[1]).and_then(|root| b.div(x[0], root))),
        );
        for &relation in Compare::ALL {
            self.op(Op::Elementwise(Elementwise::Compare(relation)), &["f64 m"; 2]);
        }
        self.op(Op::Elementwise(Elementwise::Select), &["bool m", "f64 m", "f64 m"]);
        self.op(Op::Elementwise(Elementwise::Cast(DType::F64)), &["f64 m"]);
        self.op(Op::Elementwise(Elementwise::Cast(DType::Bool)), &["f64 m"]);
        self.op(Op::Elementwise(Elementwise::Bitcast(DType::F64)), &["f64 m"]);
        self.add(
            "sources",
            function(&["f64 n"], |b, x| {
                let shape = b.shape(x[0]);
                let size = b.size(&shape[0]).and_then(|size| b.broadcast(size, &shape, &[]))?;
                let ramp = b.iota(&shape, 0).and_then(|ramp| b.add(ramp, size))?;
                b.cast(ramp, DType::F64).and_then(|ramp| b.mul(ramp, x[0]))
            }),
        );
    }

    fn layouts(&mut self) {
        let (n, m, one, two) = (Dim::symbol("n"), Dim::symbol("m"), Dim::ONE, Dim::from(2));
        let window = Window { axis: 1, stride: 1, dilation: 2 };
        let layouts = [
            Layout::Broadcast {
                shape: vec![n.clone(), two.clone(), m.clone(), one.clone()],
                axes: vec![0, 2],
            },
            Layout::Reshape(vec![&n * &m]),
            Layout::Transpose(vec![1, 0]),
            Layout::Reverse(1),
            Layout::Slice { axis: 1, start: one.clone(), length: two.clone(), step: 2 },
            Layout::Pad { axis: 0, start: one, length: &n * 2 + 1, step: 2 },
            Layout::Windows { window, count: &m - 2, size: two },
        ];
        layouts.into_iter().for_each(|layout| self.op(Op::Layout(layout), &["f64 n m"]));
        self.op(Op::Layout(Layout::Transpose(vec![1, 2, 0])), &["f64 n m 2"]);
        self.op(Op::Layout(Layout::Concat(1)), &["f64 n m", "f64 n 0", "f64 n 2"]);
        self.op(Op::Layout(Layout::Overlap { window, length: &m + 3 }), &["f64 n m 2"]);
        for (name, starts) in [("apart", [3, 0]), ("overlapping", [1, 0]), ("adjacent", [1, 3])] {
            self.add(
                format!("slices {name}"),
                function(&["f64 2 6"], |b, x| {
                    let [u, v] = starts.map(|start| b.slice(x[0], 1, start.into(), 2.into()));
                    b.mul(u?, v?)
                }),
            );
        }
    }

    fn folds(&mut self) {
        for &monoid in Monoid::ALL {
            for axes in [vec![1], vec![0, 2]] {
                self.op(Op::Reduce { monoid, axes }, &["f64 2 n 2"]);
            }
            for (axis, reverse) in [(0, false), (1, true)] {
                self.op(Op::Cumulative { monoid, axis, reverse }, &["f64 n m"]);
            }
        }
        self.op(Op::Reduce { monoid: Monoid::Prod, axes: vec![1] }, &["f64 n 0"]);
        self.op(Op::Cumulative { monoid: Monoid::Prod, axis: 1, reverse: true }, &["f64 n 0"]);
        self.op(Op::Argsort, &["f64 2 m"]);
        self.op(Op::Hartley { axes: vec![0, 2] }, &["f64 n 2 m"]);
    }

    fn indexing(&mut self) {
        // The operand, the updates and the indices. Those below 3 repeat, and are clamped by a 2.
        let shapes: [(usize, &[&str]); 5] = [
            (0, &["f64 n 2", "f64 m 2", "i64 m"]),
            (0, &["f64 n 2", "f64 2", "i64"]),
            (0, &["f64 2 2", "f64 3 2", "i64 3 2", "i64 3 2"]),
            (1, &["f64 n 2 2", "f64 n 3 2", "i64 n 3"]),
            (1, &["f64 2 n", "f64 2 m", "i64 2 m"]),
        ];
        for (batch, types) in shapes {
            self.op(Op::Gather { batch }, &[&types[..1], &types[2..]].concat());
            for combine in Monoid::ALL.iter().copied().map(Some).chain([None]) {
                self.op(Op::Scatter { batch, combine }, types);
            }
        }
        self.add(
            "gather through views",
            function(&["f64 2 6", "i64 m"], |b, x| {
                let view = b.reshape(x[0], &[2.into(), 2.into(), 3.into()])?;
                let view = b.transpose(view, &[2, 0, 1])?;
                let read = b.apply(Op::Gather { batch: 0 }, &[view, x[1]])?;
                let (part, all) = (b.sin(read).and_then(|y| b.sum(y))?, b.sum(x[0])?);
                b.mul(part, all)
            }),
        );
        self.add(
            "check",
            function(&["f64", "i64"], |b, x| {
                let ok = b.is(x[1], Compare::Lt, 3.0)?;
                b.apply_all(
                    Op::Check { code: Code::IndexOutOfRange, message: "{}".into() },
                    &[ok, x[1]],
                )?;
                b.sin(x[0])
            }),
        );
    }

    fn algebra(&mut self) {
        let contract = |batch: &[_], summed: &[_]| {
            Op::Contract(Contract { batch: batch.into(), summed: summed.into() })
        };
        self.op(contract(&[], &[(1, 0)]), &["f64 n m", "f64 m 2"]);
        self.op(contract(&[], &[(0, 0)]), &["f64 n", "f64 n"]);
        self.op(contract(&[], &[]), &["f64 n", "f64 m"]);
        self.op(contract(&[(2, 1)], &[(0, 2)]), &["f64 n m 2", "f64 1 2 n"]);
        self.op(contract(&[(1, 0), (0, 3)], &[(3, 1), (2, 2)]), &["f64 2 n 1 2", "f64 n 2 1 2"]);
        for &factor in Factor::ALL {
            let solves = matches!(factor, Factor::Solve | Factor::SolveLower | Factor::SolveUpper);
            for types in [["f64 n n", "f64 n 2"], ["f64 2 n n", "f64 2 n 1"]] {
                self.add(
                    factor,
                    program(&types[..1 + usize::from(solves)], |b, x| {
                        let shape = b.shape(x[0]);
                        let [row, column] = [2, 1].map(|back| b.iota(&shape, shape.len() - back));
                        let diagonal = b.compare(Compare::Eq, row?, column?)?;
                        let heavy = b.with(Binary::Add, x[0], 2.0)?;
                        let dominant = b.select(diagonal, heavy, x[0])?;
                        b.apply_all(Op::Factor(factor), &[&[dominant], &x[1..]].concat())
                    }),
                );
            }
        }
    }

    fn regions(&mut self) {
        for reverse in [false, true] {
            let (body, length) = (cell(), Dim::symbol("m"));
            let scan = Scan { body, length, captures: 1, carries: 2, reverse };
            self.op(Op::Region(Region::Scan(scan)), &["f64 n n", "f64 n", "f64", "f64 m n"]);
        }
        self.op(Op::Region(growth()), &["f64", "f64 n", "i64"]);
        self.op(Op::Region(Region::Switch(branches())), &["i64", "f64 n", "f64 n"]);
        self.op(Op::Region(Region::Checkpoint(cell())), &["f64 n n", "f64 n", "f64", "f64 n"]);
        self.op(Op::Region(sine_by_rule(0)), &["f64 n"]);
        let body = function(&["f64"], |b, x| {
            let ramp = b.iota(&[Dim::symbol("k")], 0).and_then(|ramp| b.cast(ramp, DType::F64))?;
            let spread = b.broadcast(x[0], &b.shape(ramp), &[])?;
            b.add(ramp, spread).and_then(|y| b.sin(y)).and_then(|y| b.sum(y))
        });
        self.op(Op::Region(Region::Bind { symbol: "k".into(), body }), &["i64", "f64"]);
    }
}

/// A recurrent cell: `(weights, state, total, input) → (state, total, output)`.
pub fn cell() -> Program {
    program(&["f64 n n", "f64 n", "f64", "f64 n"], |b, x| {
        let mixed = b.dot(x[0], x[1]).and_then(|mixed| b.add(mixed, x[3]))?;
        let state = b.sin(mixed)?;
        let total = b.sum(x[1]).and_then(|sum| b.mul(sum, x[2])).and_then(|y| b.sin(y))?;
        Ok(vec![state, total, b.mul(state, x[3])?])
    })
}

/// `while count > 0: state, count = sin(state) * gain + state, count - 1`.
pub fn growth() -> Region {
    let types = ["f64", "f64 n", "i64"];
    let test = function(&types, |b, x| b.is(x[2], Compare::Gt, 0.0));
    let body = program(&types, |b, x| {
        let gain = b.broadcast(x[0], &b.shape(x[1]), &[])?;
        let change = b.sin(x[1]).and_then(|sine| b.mul(sine, gain))?;
        Ok(vec![b.add(change, x[1])?, b.with(Binary::Sub, x[2], 1.0)?])
    });
    Region::While { test, body }
}

/// Three branches on two vectors: a constant, an elementwise one, and one with a contraction.
pub fn branches() -> Vec<Program> {
    let types = ["f64 n"; 2];
    vec![
        function(&types, |b, x| b.full_like(x[0], 2.0)),
        function(&types, |b, x| b.sin(x[0]).and_then(|sine| b.mul(sine, x[0]))),
        function(&types, |b, x| {
            let scale = b.dot(x[0], x[1]).and_then(|dot| b.sin(dot))?;
            b.broadcast(scale, &b.shape(x[0]), &[]).and_then(|scale| b.mul(scale, x[1]))
        }),
    ]
}

/// `sin(x + turns·π/2)`, whose body hides `x` and whose rule is the next such function.
fn sine_by_rule(turns: u32) -> Region {
    let body = function(&["f64 n"], |b, x| {
        let hidden = b.apply(Op::StopGradient, x)?;
        let phase = f64::from(turns) * std::f64::consts::FRAC_PI_2;
        b.with(Binary::Add, hidden, phase).and_then(|x| b.sin(x))
    });
    let rule = Rule::new(RuleKind::Jvp, move || {
        Ok(program(&["f64 n"; 2], |b, x| {
            let [y, slope] = [0, 1].map(|more| b.region(sine_by_rule(turns + more), &x[..1]));
            Ok(vec![y?[0], b.mul(slope?[0], x[1])?])
        }))
    });
    Region::Custom { body, captures: 0, rule }
}

/// Names the primitives. The match and the list come from the same rows, so a new primitive does not
/// compile without a row, and its row fails the test until it has a case.
macro_rules! primitives {
    ($($plain:pat,)* ; $($family:pat => $member:ident in $all:expr,)*) => {
        fn primitive(op: &Op) -> String {
            match op {
                $($plain => stringify!($plain).into(),)*
                $($family => format!("{} {}", stringify!($family), $member),)*
            }
        }

        fn every_primitive() -> BTreeSet<String> {
            let mut all = BTreeSet::from([$(stringify!($plain).to_string(),)*]);
            $(all.extend($all.iter().map(|member| format!("{} {member}", stringify!($family))));)*
            all
        }
    };
}

primitives! {
    Op::Source(Source::Param(_)),
    Op::Source(Source::Constant(_)),
    Op::Source(Source::Iota(_)),
    Op::Source(Source::Size(_)),
    Op::Elementwise(Elementwise::Select),
    Op::Elementwise(Elementwise::Cast(_)),
    Op::Elementwise(Elementwise::Bitcast(_)),
    Op::Layout(Layout::Broadcast { .. }),
    Op::Layout(Layout::Reshape(_)),
    Op::Layout(Layout::Transpose(_)),
    Op::Layout(Layout::Reverse(_)),
    Op::Layout(Layout::Slice { .. }),
    Op::Layout(Layout::Pad { .. }),
    Op::Layout(Layout::Concat(_)),
    Op::Layout(Layout::Windows { .. }),
    Op::Layout(Layout::Overlap { .. }),
    Op::Contract(_),
    Op::Gather { .. },
    Op::Scatter { combine: None, .. },
    Op::Argsort,
    Op::Hartley { .. },
    Op::Region(Region::Scan(_)),
    Op::Region(Region::While { .. }),
    Op::Region(Region::Switch(_)),
    Op::Region(Region::Checkpoint(_)),
    Op::Region(Region::Custom { .. }),
    Op::Region(Region::Bind { .. }),
    Op::StopGradient,
    Op::Check { .. },
    ;
    Op::Elementwise(Elementwise::Unary(op)) => op in Unary::ALL,
    Op::Elementwise(Elementwise::Binary(op)) => op in Binary::ALL,
    Op::Elementwise(Elementwise::Compare(op)) => op in Compare::ALL,
    Op::Reduce { monoid, .. } => monoid in Monoid::ALL,
    Op::Cumulative { monoid, .. } => monoid in Monoid::ALL,
    Op::Scatter { combine: Some(monoid), .. } => monoid in Monoid::ALL,
    Op::Factor(op) => op in Factor::ALL,
}

#[test]
fn every_primitive_has_a_case() {
    let mut missing = every_primitive();
    for case in cases() {
        visit(&case.program, &mut |_, node, _| _ = missing.remove(&primitive(&node.op)));
    }
    assert_eq!(missing, BTreeSet::new());
}
