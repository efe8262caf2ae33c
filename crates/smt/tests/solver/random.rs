//! Holds verdicts on random shapes to what happens at concrete sizes.

use fastrand::Rng;
use tensure_ir::{Code, Program, Sizes};
use tensure_smt::Z3;

fn size(rng: &mut Rng, depth: usize) -> String {
    if depth == 0 {
        return rng.choice(["n", "m", "n", "m", "1", "2", "3"]).unwrap().into();
    }
    let op = rng.choice(["+", "-", "*", "div", "floor_div", "mod", "max", "min"]).unwrap();
    let [a, b] = [rng.usize(..depth), 0].map(|depth| size(rng, depth));
    format!("({op} {a} {b})")
}

fn text(rng: &mut Rng) -> String {
    let [a, b, c, d] = [(); 4].map(|()| rng.usize(..3)).map(|depth| size(rng, depth));
    let body = match rng.usize(..5) {
        0 => format!("(slice x 0 (min {c} {d}) {d})"),
        1 => format!("(reshape x ({c} (div n {c})))"),
        2 => format!("(matmul (concat 0 x y) (iota (max {c} (+ m 1))))"),
        3 => format!("(broadcast y ({c} m))"),
        _ => format!("(windows x 0 {c} :stride 2)"),
    };
    let relation = rng.choice(["=", "<", "<=", "!="]).unwrap();
    format!("(def main ((x (f32 n)) (y (f32 m))) (requires ({relation} {a} {b}) {body}))")
}

/// The code of the error at these sizes, if there is one.
fn outcome(program: &Program, n: i64, m: i64) -> Option<Code> {
    let sizes = Sizes::from([("n".into(), n.into()), ("m".into(), m.into())]);
    program.specialize(&sizes).err().map(|error| error.code())
}

#[test]
fn proofs_and_counterexamples_agree_with_concrete_sizes() {
    let (mut rng, mut solver) = (Rng::with_seed(0), Z3::new());
    let (mut proved, mut refuted, mut contradictory) = (0, 0, 0);
    for _ in 0..300 {
        let text = text(&mut rng);
        let Ok(program) = tensure_syntax::parse(&text, "test.tsr") else { continue };
        let mut grid = (0..64).map(|at| outcome(&program, at / 8 + 1, at % 8 + 1));
        match program.check(&mut solver, true) {
            Ok(_) => {
                assert!(grid.all(|code| code != Some(Code::ShapeMismatch)), "{text}");
                proved += usize::from(!program.obligations().is_empty());
            }
            Err(error) if error.code() == Code::ShapeMismatch => {
                let sizes = error.message().split_once("counterexample: n = ").unwrap().1;
                let (n, m) = sizes.split_once(", m = ").unwrap();
                let found = outcome(&program, n.parse().unwrap(), m.parse().unwrap());
                assert_eq!(found, Some(Code::ShapeMismatch), "{text}\n{error}");
                refuted += 1;
            }
            Err(error) if error.code() == Code::RequiresViolated => {
                assert!(grid.all(|code| code == Some(Code::RequiresViolated)), "{text}");
                contradictory += 1;
            }
            Err(error) => assert!(error.message().contains("no answer"), "{text}\n{error}"),
        }
    }
    assert!(
        proved >= 20 && refuted >= 20 && contradictory >= 5,
        "{proved} {refuted} {contradictory}"
    );
}
