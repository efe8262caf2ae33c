//! Each mistake has its code and its place.

use tensure_ir::Code::{self, *};

use crate::refusal;

/// The error of each text lies where `^` stands.
#[track_caller]
fn all_refused(cases: &[(Code, &str)]) {
    for &(code, marked) in cases {
        let before = marked.split_once('^').unwrap().0;
        let line = before.matches('\n').count() as u32 + 1;
        let column = before.rsplit('\n').next().unwrap().chars().count() as u32 + 1;
        let error = refusal(&marked.replace('^', ""), code);
        let place = error.location().unwrap();
        assert_eq!(
            (&*place.file, place.line, place.column),
            ("test.tsr", line, column),
            "{marked}\n{error}"
        );
    }
}

#[test]
fn malformed_text() {
    all_refused(&[
        (Syntax, "^"),
        (Syntax, "^(add 1\n (neg 2)"),
        (Syntax, "(neg 1)^)"),
        (Syntax, "(assert (= 1 1) ^\"open)"),
        (Syntax, "(neg ^1.2.3)"),
        (Syntax, "(neg ^\u{0})"),
        (Syntax, "(neg ^())"),
        (Syntax, "1 ^2"),
        (Syntax, "^(def f () 1)"),
        (Syntax, "(def f () 1)\r\n^(def f () 2)"),
        (Syntax, "(let (^x) 1)"),
        (Syntax, "^(add 1)"),
        (Syntax, "^(slice 1 0)"),
        (Syntax, "(reverse 1 0 ^0)"),
        (Syntax, "(slice (iota 3) 0 0 1 ^:stride 2)"),
        (Syntax, "(cast 1 ^float)"),
        (Syntax, "(reduce ^total (iota 3))"),
    ]);
}

#[test]
fn unknown_and_misused_names() {
    all_refused(&[
        (Syntax, "(def main ((x (f32 2)))\n  (add x ^y))"),
        (Syntax, "(def main ((é (f32 2))) (add é (^nope é)))"),
        (Syntax, "(def main ((x (f32 n))) (reshape x (^m)))"),
        (Syntax, "(def main ((x (f32 ^2*n))) x)"),
        (Syntax, "(def main ((x (f32 ^-1))) x)"),
        (Syntax, "(def main ((x f32) (^x f32)) x)"),
        (Syntax, "(def main (^x) x)"),
        (Syntax, "(def f ((x f32)) (g x)) (def g ((x f32)) (^f x)) (def main f)"),
        (Syntax, "(def f ((x f32)) x) (neg ^f)"),
        (Syntax, "(add (let ((a 1)) a) ^a)"),
    ]);
    assert_eq!(refusal("(matmlu 1 2)", Syntax).help(), Some("did you mean `matmul`?"));
}

#[test]
fn wrong_dtypes_and_shapes() {
    all_refused(&[
        (DType, "(neg ^(and 1.0 2.0))"),
        (DType, "(tensor i8 (2) (1 ^128))"),
        (DType, "(tensor i32 (1) (^1.5))"),
        (DType, "(def f ((x f32)) x) ^(f (cast 1 f64))"),
        (DType, "(if ^1 2 3)"),
        (ShapeMismatch, "^(tensor f32 (2 2) (1 2 3))"),
        (ShapeMismatch, "(neg ^(add (iota 2) (iota 3)))"),
        (ShapeMismatch, "^(slice (iota 3) 0 1 4)"),
        (ShapeMismatch, "^(slice (iota 3) 0 2 1)"),
        (ShapeMismatch, "(def f ((x (i64 n n))) x) (^f (broadcast 0 (2 3)))"),
        (ShapeMismatch, "^(for (i 3) ((x (iota 2))) (concat 0 x x))"),
        (ShapeMismatch, "((custom_jvp neg ^(fn (x dx) dx)) 1.0)"),
        (InvalidArgument, "(reduce sum (iota 3) (^1))"),
        (InvalidArgument, "(def f ((x f32)) x) (^f 1 2)"),
        (InvalidArgument, "(let ((^(a b) 1)) a)"),
        (RequiresViolated, "(def main ((x (f32 n))) (requires ^(< n 1) x))"),
    ]);
}

#[test]
fn transforms_that_cannot_keep_their_promise() {
    all_refused(&[
        (NotDifferentiable, "(def f ((x f32)) (neg ^(floor x))) (def main (grad f))"),
        (InvalidArgument, "(def f ((x f32)) x) (def main ^(grad f 1))"),
        (ShapeMismatch, "(^(vmap neg) 1.0)"),
    ]);
    refusal("(def f ((x (f32 n))) (neg x)) (def main (grad f))", NotScalar);
    refusal(
        "(def f ((x (f32 n n))) (matmul (tanh (matmul x x)) x)) (def main (fuse f))",
        NotFusible,
    );
}

/// Exchanges, drops and repeats the words of valid programs. A panic would show as `INTERNAL`.
#[test]
fn mangled_programs_are_parsed_or_refused_with_a_place() {
    let texts = [
        include_str!("../../../../examples/least_squares.tsr"),
        include_str!("../../../../examples/pendulum.tsr"),
        crate::round_trip::EVERY_OP,
    ];
    let spaced = texts.map(|text| {
        text.lines()
            .filter(|line| !line.starts_with(';'))
            .collect::<String>()
            .replace('(', " ( ")
            .replace(')', " ) ")
    });
    let is_word = |word: &&str| !matches!(*word, "(" | ")");
    let mut pool: Vec<_> =
        spaced.iter().flat_map(|text| text.split_whitespace()).filter(is_word).collect();
    pool.extend(tensure_syntax::forms().filter_map(|usage| usage.split(' ').next()));
    pool.extend(
        ["", "()", "-1", "0", "9223372036854775807", "-9223372036854775808", "(tuple)", "_"]
            .repeat(20),
    );
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..400 {
        let mut words: Vec<_> = spaced[rng.usize(..spaced.len())].split_whitespace().collect();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..words.len());
            if is_word(&words[at]) {
                words[at] = pool[rng.usize(..pool.len())];
            }
        }
        let text = words.join(" ");
        match tensure_syntax::parse(&text, "test.tsr") {
            Ok(program) => drop(crate::reparse(&program)),
            Err(error) => {
                assert!(error.code() != Internal && error.location().is_some(), "{text}\n{error}")
            }
        }
    }
}
