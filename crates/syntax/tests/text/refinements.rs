//! Refinements are checked at the door, and checks that they make needless are dropped.

use fastrand::Rng;
use tensure_ir::{Code, Program};

use crate::{program, run, show};

fn checks(program: &Program) -> usize {
    tensure_syntax::print(program).unwrap().matches("(check ").count()
}

fn checks_left(text: &str) -> usize {
    checks(&program(text).without_proven_checks().unwrap())
}

#[test]
fn each_bound_admits_just_its_values() {
    for (dtype, bound, good, bad) in [
        ("f32", "(> 0)", "1e-45 inf", "0 -1 nan"),
        ("f32", "(<= 0.1)", "0.1 -inf", "0.10000001"),
        ("f16", "finite", "65504 -65504", "inf -inf nan"),
        ("f16", "(< 100000)", "65504", "inf"),
        ("f8e4m3fn", "(finite)", "448", "nan"),
        ("f64", "nonzero", "5e-324 nan", "0 -0.0"),
        ("i8", "(and (> -1000) (< 1.5))", "-128 1", "2"),
        ("i64", "(> 9007199254740992)", "9007199254740993", "9007199254740992"),
        ("u64", "(> -1) (<= (* 2 n))", "0 2", "3 18446744073709551615"),
        ("bool", "nonzero", "true", "false"),
    ] {
        let program = program(&format!("(def main ((x ({dtype} n {bound}))) x)"));
        let outcome = |value| {
            run(&program, &format!("(tensor {dtype} (1) ({value}))")).err().map(|e| e.code())
        };
        assert!(good.split(' ').all(|value| outcome(value).is_none()), "{dtype} {bound}");
        assert!(
            bad.split(' ').all(|value| outcome(value) == Some(Code::RequiresViolated)),
            "{dtype} {bound}"
        );
    }
}

#[test]
fn a_refinement_survives_transforms() {
    for (function, shape) in
        [("(grad f)", "2"), ("(vmap (value_and_grad f))", "1 2"), ("(no_grad f)", "2")]
    {
        let program =
            program(&format!("(def f ((x (f32 n (> 0)))) (reduce sum x)) (def main {function})"));
        let error = run(&program, &format!("(tensor f32 ({shape}) (1 -1))")).unwrap_err();
        assert_eq!(error.message(), "every element of x must be > 0");
    }
}

#[test]
fn an_index_within_its_bounds_needs_no_check() {
    let lookup = |bounds: &str, index: &str| {
        checks_left(&format!("(def main ((x (f32 n)) (i (i32 k {bounds}))) (at x {index}))"))
    };
    assert_eq!(lookup("", "i"), 1);
    assert_eq!(lookup("(>= 0) (< n)", "i"), 2);
    assert_eq!(lookup("(< n) (>= 0)", "i"), 2);
    assert_eq!(lookup("(>= 0) (<= n)", "i"), 3);
    assert_eq!(lookup("(>= 0) (< n)", "(- (size (- n 1)) i)"), 2);
    assert_eq!(lookup("(>= 0) (< n)", "(+ i 1)"), 3);
    assert_eq!(lookup("", "(min (max (cast i i64) 0) (size (- n 1)))"), 0);
    assert_eq!(lookup("", "(argsort x)"), 0);
    assert_eq!(checks_left("(def main ((x (f32 n))) (for (i n) ((sum 0.0)) (+ sum (at x i))))"), 0);
}

#[test]
fn bounds_are_carried_through_ops_to_a_call() {
    let call = |bounds: &str, argument: &str| {
        let callee = "(def f ((x (f32 n (> 0)))) (log x))";
        checks_left(&format!("{callee} (def main ((y (f32 n {bounds}))) (f {argument}))"))
    };
    assert_eq!(call("(>= 1)", "(sqrt y)"), 1);
    assert_eq!(call("finite", "(+ (* y y) 0.001)"), 1);
    assert_eq!(call("finite nonzero", "(abs y)"), 2);
    // A product or an exponential can underflow to zero, and NaN passes through a maximum.
    assert_eq!(call("(> 0)", "(* y y)"), 2);
    assert_eq!(call("finite", "(exp y)"), 2);
    assert_eq!(call("", "(max y 1)"), 1);
}

/// A vector of `n` elements, made from `x` and `y`.
fn expression(rng: &mut Rng, dtype: &str, depth: usize) -> String {
    let is_float = dtype.starts_with(['f', 'b']);
    if depth == 0 {
        let leaves = [
            "x",
            "x",
            "y",
            "y",
            "(iota n)",
            "(broadcast n (n))",
            &format!("(broadcast {} (n))", rng.i8(-3..4)),
        ];
        return format!("(cast {} {dtype})", leaves[rng.usize(..leaves.len())]);
    }
    let [a, b] = [depth - 1, rng.usize(..depth)].map(|depth| expression(rng, dtype, depth));
    let unary = if is_float {
        "neg abs floor round sqrt exp log log1p tanh sigmoid sin"
    } else {
        "neg abs sign not"
    };
    let binary =
        if is_float { "add sub mul div max min" } else { "add sub mul div rem max min and shr" };
    let kind = rng.usize(..12);
    let mut pick = |words: &'static str| rng.choice(words.split(' ').collect::<Vec<_>>()).unwrap();
    match kind {
        0..3 => format!("({} {a})", pick(unary)),
        3..8 => format!("({} {a} {b})", pick(binary)),
        8 => format!("(where ({} {a} {b}) {a} {b})", pick("lt le eq ne")),
        9 => format!("(cast (cast {a} {}) {dtype})", pick("i8 u8 i64 f16 f8e4m3fn f64 bool")),
        10 => format!(
            "(broadcast (reduce {} (slice {a} 0 {} n)) (n))",
            pick("max min sum"),
            pick("0 1")
        ),
        _ => format!("(pad (slice {a} 0 1 n) 0 0 1)"),
    }
}

#[test]
fn a_check_that_can_fail_is_never_dropped() {
    let (mut rng, mut dropped) = (Rng::with_seed(0), 0);
    let rounds = std::env::var("TENSURE_SEEDS").map_or(500, |count| count.parse().unwrap());
    for _ in 0..rounds {
        let dtype =
            rng.choice(["i8", "u8", "i32", "i64", "f32", "f64", "f16", "f8e4m3fn"]).unwrap();
        let values = match dtype {
            "u8" => "0 1 2 3 255",
            _ if dtype.starts_with('i') => "-128 -2 -1 0 1 2 3 127",
            _ => "-inf -400 -1 -0.0 0 1e-45 1e-7 0.5 1 2 3 400 inf nan",
        };
        let mut comparison = || {
            (
                rng.choice(["<", "<=", ">", ">=", "!="]).unwrap(),
                rng.choice(["-1", "0", "0", "1", "3", "n"]).unwrap(),
            )
        };
        let [p, q, r] = [(); 3].map(|()| comparison()).map(|(op, limit)| format!("({op} {limit})"));
        let (op, limit) = comparison();
        let depth = rng.usize(1..4);
        let text = format!(
            "(def main ((x ({dtype} n {p} {q})) (y ({dtype} n {r} finite)))
               (check (reduce all ({op} {} (size {limit}))) INDEX_OUT_OF_RANGE \"last\"))",
            expression(&mut rng, dtype, depth)
        );
        let whole = program(&text);
        let pruned = whole.without_proven_checks().unwrap();
        assert!(pruned.without_proven_checks().unwrap() == pruned, "{text}");
        if tensure_syntax::print(&pruned).unwrap().contains("last") {
            continue;
        }
        dropped += 1;
        let values = format!("(tensor {dtype} ({}) ({values}))", values.split(' ').count());
        let values = run(&program(&values), "").unwrap().remove(0);
        for length in [1, 2] {
            let sizes = whole.sizes_for(&[&[length], &[length]]).unwrap();
            let [whole, pruned] =
                [&whole, &pruned].map(|program| program.specialize(&sizes).unwrap());
            for _ in 0..40 {
                let args = [(); 2].map(|()| {
                    let elements = (0..length).map(|_| values.get(rng.usize(..values.len())));
                    tensure_runtime::Tensor::from_scalars(values.dtype(), &[length], elements)
                        .unwrap()
                });
                let outcomes = [&whole, &pruned].map(|program| tensure_interp::run(program, &args));
                assert_eq!(outcomes[0], outcomes[1], "{text}\n{}", show(&args));
            }
        }
    }
    assert!(dropped > rounds / 10, "only {dropped} checks were dropped");
}
