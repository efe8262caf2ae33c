//! Forgeries of real certificates. A forgery may happen to be true, so one that the checker accepts
//! is judged on the interpreter.
//!
//! The forger knows how to compute digests: they only tell a user who mixed up files, and it is the
//! steps that must hold.

use std::collections::HashSet;

use fastrand::Rng;
use serde_json::{Value as Json, json};
use tensure_driver::{Checked, Math, Options, Tolerance};
use tensure_ir::{Code, DType, Dim, Program, Scalar, Sizes};
use tensure_laws::{Arithmetic, Certificate, Library, Policy};
use tensure_runtime::Tensor;
use tensure_syntax::{parse, print};

const FORGERIES: u64 = 400;
const TOLERANCE: f64 = 1e-9;

/// Words that may stand for one another.
const KINDS: &[&[&str]] = &[
    &["add", "sub", "mul", "div", "max", "min"],
    &["exp", "log", "neg", "abs", "sin", "tanh", "sqrt", "cosh"],
    &["sum", "prod", "max", "min"],
    &["eq", "ne", "lt", "le", "gt", "ge"],
    &["f64", "f32", "i64"],
    &["0", "1", "2", "3"],
    &["0.0", "1.0", "2.0", "-1.0", "0.5", "0.9"],
    &["a", "b", "c", "x", "q", "k", "v"],
    &["n", "m", "d"],
];

#[derive(Clone)]
struct Claim {
    certificate: Json,
    source: String,
    result: String,
}

fn words(text: &str) -> Vec<&str> {
    let is_mark = |c: char| c.is_whitespace() || "()".contains(c);
    let pieces = text.split_inclusive(is_mark);
    pieces
        .flat_map(|piece| {
            <[_; 2]>::from(piece.split_at(piece.find(is_mark).unwrap_or(piece.len())))
        })
        .collect()
}

/// A word of `text`, and another that would still parse in its place.
fn substitution(rng: &mut Rng, text: &str) -> Option<(String, String)> {
    let words = words(text);
    (0..200).find_map(|_| {
        let old = rng.choice(&words)?;
        let new = match KINDS.iter().filter(|kind| kind.contains(old)).collect::<Vec<_>>() {
            kinds if !kinds.is_empty() => {
                let kind = *kinds[rng.usize(..kinds.len())];
                rng.choice(kind)?.to_string()
            }
            _ if old.starts_with('%') => {
                format!("%{}", rng.usize(..=old[1..].parse::<usize>().ok()?))
            }
            _ if old.contains('.') => format!("{:?}", old.parse::<f64>().ok()? + 1.0),
            _ => (old.parse::<i64>().ok()? - 1).to_string(),
        };
        (new != *old).then(|| (old.to_string(), new))
    })
}

/// Replaces `old` everywhere, or only the one that is `from_end` from the end. The table and the
/// result often end alike, so that this changes the same term in both.
fn substitute(text: &str, (old, new): &(String, String), from_end: Option<usize>) -> String {
    let mut words = words(text);
    for (count, word) in words.iter_mut().rev().filter(|word| *word == old).enumerate() {
        if from_end.is_none_or(|chosen| chosen == count) {
            *word = new;
        }
    }
    words.concat()
}

/// The certificate itself, and those of its regions.
fn each_proof(certificate: &mut Json, mut change: impl FnMut(&mut Json)) {
    certificate["regions"].as_array_mut().into_iter().flatten().for_each(&mut change);
    change(certificate);
}

/// Changes an op, a constant, an axis, an operand or a dtype in the programs and in the table.
fn reword(rng: &mut Rng, claim: &mut Claim) {
    let text = if rng.bool() { &claim.source } else { &claim.result };
    let Some(change) = substitution(rng, text) else { return };
    let (from_end, places) = (rng.bool().then(|| rng.usize(..2)), rng.u8(1..12));
    // The last few values mean all three places, which leaves only the steps to object.
    let is_in = |place: u8| places >= 7 || places & place != 0;
    for (place, text) in [(1, &mut claim.source), (2, &mut claim.result)] {
        if is_in(place) {
            *text = substitute(text, &change, from_end);
        }
    }
    if is_in(4) {
        each_proof(&mut claim.certificate, |proof| {
            proof["terms"] =
                substitute(proof["terms"].as_str().unwrap_or(""), &change, from_end).into();
        });
    }
}

/// Drops, repeats, moves or changes a step, or anything in one.
fn damage(rng: &mut Rng, json: &mut Json) {
    match json {
        Json::Array(items) if !items.is_empty() => {
            let (at, other) = (rng.usize(..items.len()), rng.usize(..items.len()));
            match rng.u8(..10) {
                0 => drop(items.remove(at)),
                1 => items.insert(at, items[other].clone()),
                2 => items.swap(at, other),
                _ => damage(rng, &mut items[at]),
            }
        }
        Json::Object(fields) => {
            let field = rng.choice(fields.values_mut()).unwrap();
            damage(rng, field);
        }
        Json::Number(number) if rng.u8(..4) > 0 => {
            *json = json!(number.as_i64().unwrap_or(0).saturating_add(rng.i64(-3..=3)))
        }
        Json::String(word)
            if ["law", "schema", "congruence", "region", "fold"].contains(&&**word) =>
        {
            *word = rng.choice(["law", "congruence", "fold"]).unwrap().into();
        }
        Json::String(name) => *name = rng.choice(Library::shipped().entries()).unwrap().name.into(),
        _ => {
            let odd = [
                json!(null),
                json!([]),
                json!([0]),
                json!(i64::MAX),
                json!(i64::MIN),
                json!(1e-300),
            ];
            *json = rng.choice(odd).unwrap();
        }
    }
}

fn forge(rng: &mut Rng, claim: &mut Claim) {
    let rewords = rng.u8(..3) > 0;
    if rewords {
        reword(rng, claim);
    }
    if !rewords || rng.u8(..4) == 0 {
        let has_regions = claim.certificate["regions"] != json!([]);
        let part = if has_regions && rng.bool() { "regions" } else { "steps" };
        damage(rng, &mut claim.certificate[part]);
    }
}

/// Whether the steps are accepted, once the digests are made to fit.
fn is_accepted(mut certificate: Json, source: &Program, result: &Program, policy: Policy) -> bool {
    let library = Library::shipped();
    let empty = Certificate::default().to_json(source, result, library).unwrap();
    let digests: Json = serde_json::from_str(&empty).unwrap();
    for field in ["source", "result", "laws"] {
        certificate[field] = digests[field].clone();
    }
    match tensure_laws::verify(&certificate.to_string(), source, result, library, policy) {
        Ok(()) => true,
        Err(error) => {
            assert_eq!(error.code(), Code::CertificateRejected, "{error}");
            // This digest is compared last, when all else has passed.
            error.message().contains("other laws of these names")
        }
    }
}

/// Runs both programs at small sizes. Where the source leaves the reals, nothing is claimed.
fn judge(rng: &mut Rng, source: &Program, result: &Program) -> Result<(), String> {
    let sizes: Sizes =
        source.symbols().into_iter().map(|name| (name, Dim::from(rng.usize(2..5)))).collect();
    let Ok(source) = source.specialize(&sizes) else { return Ok(()) };
    let result = result.specialize(&sizes).map_err(|error| error.to_string())?;
    let args = source.param_types().into_iter().map(|ty| {
        let (shape, scale) = (ty.sizes().unwrap(), if ty.dtype.is_float() { 0.6 } else { 6.0 });
        let elements = (0..shape.iter().product())
            .map(|_: usize| Scalar::from_f64(ty.dtype, scale * (rng.f64() - 0.3)));
        Tensor::from_scalars(ty.dtype, &shape, elements).unwrap()
    });
    let args: Vec<_> = args.collect();
    let (expected, found) = match [&source, &result]
        .map(|program| tensure_interp::run(program, &args))
    {
        [Ok(expected), Ok(found)] => (expected, found),
        [Err(a), Err(b)] if a.code() == b.code() => return Ok(()),
        outcomes => return Err(format!("they do not fail alike: {:?}", outcomes.map(Result::err))),
    };
    if !expected.iter().map(Tensor::ty).eq(found.iter().map(Tensor::ty)) {
        return Err("the types of their results differ".into());
    }
    let pairs = expected.iter().zip(&found).flat_map(|(a, b)| a.elements().zip(b.elements()));
    for (a, b) in pairs.filter(|(a, _)| a.to_f64().is_finite()) {
        let slack = if a.dtype() == DType::F64 { 1e-7 } else { 1e-3 } * (1.0 + a.to_f64().abs());
        if (a.to_f64() - b.to_f64()).abs() > slack || b.to_f64().is_nan() {
            return Err(format!("{} became {}", a.to_f64(), b.to_f64()));
        }
    }
    Ok(())
}

#[track_caller]
fn withstands_forgery(text: &str, math: Arithmetic) {
    let source = Checked::new(&parse(text, "source").unwrap(), false).unwrap();
    let options = Options {
        math: math.name().parse::<Math>().unwrap(),
        tolerance: Some(Tolerance::new(TOLERANCE).unwrap()),
        ..Options::default()
    };
    let (found, policy) =
        (source.optimize(&[], &options).unwrap(), Policy { math, tolerance: Some(TOLERANCE) });
    assert!(!found.report.laws.is_empty(), "nothing was optimized");
    let (source, result) = (source.program(), found.program.program());
    let certificate: Json = serde_json::from_str(&found.certificate).unwrap();
    assert!(is_accepted(certificate.clone(), source, result, policy));
    let honest =
        Claim { certificate, source: print(source).unwrap(), result: print(result).unwrap() };

    let (mut judged, mut replayed, mut rejected) = (HashSet::new(), 0, 0);
    for seed in 0.. {
        let (mut rng, mut claim) = (Rng::with_seed(seed), honest.clone());
        forge(&mut rng, &mut claim);
        let Ok(source) = parse(&claim.source, "source") else { continue };
        let Ok(result) = parse(&claim.result, "result") else { continue };
        if !is_accepted(claim.certificate.clone(), &source, &result, policy) {
            rejected += 1;
        } else if judged.insert((source.clone(), result.clone()))
            && let Err(fault) = judge(&mut rng, &source, &result)
        {
            let Claim { certificate, source, result } = claim;
            panic!(
                "seed {seed} proves a false claim: {fault}\n{source}\n{result}\n{certificate:#}"
            );
        }
        replayed += 1;
        if replayed == FORGERIES {
            break;
        }
    }
    assert!(rejected > FORGERIES / 3, "only {rejected} forgeries were rejected");
}

#[test]
fn the_judge_sees_a_false_claim() {
    let [a, b] = ["(matmul a b)", "(matmul b a)"].map(|body| {
        parse(&format!("(def main ((a (f64 n n)) (b (f64 n n))) {body})"), "p").unwrap()
    });
    assert!(judge(&mut Rng::with_seed(0), &a, &a).is_ok());
    assert!(judge(&mut Rng::with_seed(0), &a, &b).is_err());
}

const SQUARES: &str = "(a (f64 n n)) (b (f64 n n)) (x (f64 n n)) (v (f64 n))";

fn on_squares(body: &str) -> String {
    format!("(def main ({SQUARES}) {body})")
}

#[test]
fn a_chain_of_products() {
    withstands_forgery(
        &on_squares("(tanh (matmul (matmul (transpose a) b) v))"),
        Arithmetic::Reorder,
    );
}

#[test]
fn a_sum_of_a_product() {
    withstands_forgery(&on_squares("(reduce sum (matmul a b))"), Arithmetic::Reorder);
}

#[test]
fn a_common_factor() {
    withstands_forgery(&on_squares("(add (matmul x a) (matmul x b))"), Arithmetic::Reorder);
}

#[test]
fn identities_of_scalars_and_views() {
    let body = "(add (mul (neg (neg a)) (sub 3.0 2.0)) (div (transpose (transpose b)) 1.0))";
    withstands_forgery(&on_squares(body), Arithmetic::Exact);
}

#[test]
fn identities_of_the_reals() {
    withstands_forgery(
        &on_squares("(add (log (exp v)) (reduce sum (mul (exp a) (exp b)) (0)))"),
        Arithmetic::Real,
    );
}

#[test]
fn a_chain_in_a_loop_beside_a_check() {
    let body = "(tuple (for (i 3) ((h v)) (tanh (matmul (matmul a b) h)))
                       (at v (cast (mul (reduce sum (matmul x a)) 3.0) i64)))";
    withstands_forgery(&on_squares(body), Arithmetic::Reorder);
}

#[test]
fn a_gated_recurrence() {
    let text = "(def main ((a (f64 4096)) (x (f64 4096)) (c f64))
      (scan (fn (h g u) (let ((y (add (mul g h) u))) (tuple y y))) (c) (a x)))";
    withstands_forgery(text, Arithmetic::Reorder);
}

#[test]
fn a_matrix_of_low_rank() {
    let rows =
        (0..32 * 32).map(|at| format!("{:?}", f64::from((1 + at / 32) * (1 + at % 32)) / 64.0));
    let elements = rows.collect::<Vec<_>>().join(" ");
    let text = format!("(def main ((x (f64 n 32))) (matmul x (tensor f64 (32 32) ({elements}))))");
    withstands_forgery(&text, Arithmetic::Reorder);
}

/// A law whose guard, op or side is changed is either refused, or still makes equal programs.
#[test]
fn a_changed_law_is_refused_or_true() {
    let law = "(version 1) (law mine exact \"\" (max (mul x x) (abs (mul x x))) => (mul x x) :when (is x f64) :simplifies)";
    let (mut tried, mut refused) = (HashSet::new(), 0);
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let change = substitution(&mut rng, law).unwrap();
        let text = substitute(law, &change, rng.bool().then(|| rng.usize(..3)));
        if !tried.insert(text.clone()) {
            continue;
        }
        if let Err(error) = Library::shipped().with_file(&text, "mine.laws") {
            assert_ne!(error.code(), Code::Internal, "{error}");
            refused += 1;
            continue;
        }
        let (sides, guard) = text.split_once("\"\"").unwrap().1.split_once(":when (is ").unwrap();
        let [left, right] = <[_; 2]>::from(sides.split_once("=>").unwrap()).map(|side| {
            let dtype = guard.split([' ', ')']).nth(1).unwrap();
            let others = ["a", "b", "c", "q", "k", "v"]
                .map(|name| format!("({name} ({dtype} 32))"))
                .concat();
            parse(&format!("(def main ((x ({dtype} 32)) {others}) {side})"), "side").unwrap()
        });
        assert_eq!(judge(&mut rng, &left, &right), Ok(()), "{text}");
    }
    assert!((10..tried.len()).contains(&refused), "{refused} of {} were refused", tried.len());
}
