//! What the checker accepts and rejects.

use serde_json::{Value as Json, json};
use tensure_ir::{Code, DType, Program, Result};
use tensure_laws::{Arguments, Library, Policy, Proof, verify};

use crate::{EXACT, REAL, REORDER, parse, reparsed, rewrite};

/// A source, its rewritten form, and the certificate's text, all read back from text.
struct Claim {
    source: Program,
    result: Program,
    json: Json,
}

impl Claim {
    fn new(text: &str, library: &Library, policy: Policy) -> Self {
        let source = parse(text);
        let (result, certificate) = rewrite(&source, library, policy);
        assert!(!certificate.laws().is_empty());
        certificate.check(&source, &result, library, policy).unwrap();
        let json = certificate.to_json(&source, &result, library).unwrap().parse().unwrap();
        let claim = Self { source: reparsed(&source), result: reparsed(&result), json };
        claim.verify(library, policy).unwrap();
        claim
    }

    fn shipped(text: &str, policy: Policy) -> Self {
        Self::new(text, Library::shipped(), policy)
    }

    fn verify(&self, library: &Library, policy: Policy) -> Result<()> {
        verify(&self.json.to_string(), &self.source, &self.result, library, policy)
    }

    #[track_caller]
    fn rejected(&self, policy: Policy, words: &str) {
        let error = self.verify(Library::shipped(), policy).unwrap_err();
        assert_eq!(error.code(), Code::CertificateRejected);
        assert!(error.message().contains(words), "{error}");
    }
}

/// Asserts that the certificate for `source` does not show it equal to `other`, digests aside.
#[track_caller]
fn does_not_fit(source: &str, other: &str, words: &str) {
    let (source, library) = (parse(source), Library::shipped());
    let certificate = rewrite(&source, library, EXACT).1;
    let error = certificate.check(&source, &parse(other), library, EXACT).unwrap_err();
    assert!(error.message().contains(words), "{error}");
}

const SIMPLE: &str = "(def main ((x (f32 3))) (exp (neg (neg (mul x 1)))))";

#[test]
fn a_symbolic_program_is_certified_under_its_own_obligations() {
    let text = "(def main ((a (f32 n m)) (b (f32 k n)) (v (f32 n)))
                  (requires (= m k) (matmul (matmul a b) v)))";
    assert!(Claim::shipped(text, REORDER).json.to_string().contains("contract-associate"));
}

#[test]
fn a_step_that_needs_more_of_the_sizes_is_declined() {
    let text = "(def main ((x (f32 n)) (y (f32 m))) (add (reduce sum x (0)) (reduce sum y (0))))";
    let source = parse(text);
    assert!(rewrite(&source, Library::shipped(), REORDER).0 == source);

    // The same step, taken where the sizes are required to be equal, is no proof here.
    let equal =
        parse(&text.replace("(add (", "(requires (= n m) (add (").replace("0))))", "0)))))"));
    let mut terms = tensure_ir::Builder::new();
    let params = terms.params(equal.param_types());
    terms.add(params[0], params[1]).unwrap();
    let results = terms.inline(&equal, &params).unwrap();
    let (_, certificate) = rewrite(&terms.finish(&results), Library::shipped(), REORDER);
    let error = certificate.check(&source, &source, Library::shipped(), REORDER).unwrap_err();
    assert!(error.message().contains("ill typed at some sizes"), "{error}");
}

#[test]
fn steps_reach_into_regions_and_keep_their_checks() {
    let text = "(def main ((xs (f32 n d)) (t (f32 4)) (i (i64 n)))
                  (scan (fn (h x j) (let ((g (add (mul h 1) (at t j)))) (tuple g (neg (neg x)))))
                        ((at t 0)) (xs i)))";
    let mut claim = Claim::shipped(text, EXACT);
    assert!(claim.result.can_fail());
    claim.json["regions"][0]["steps"][0]["name"] = json!("abs-abs");
    claim.rejected(EXACT, "inside its scan, step 0 fails");
}

#[test]
fn custom_derivatives_survive_printing() {
    Claim::shipped(
        "(def f ((x (f32 3))) (mul (sin x) 1))
         (def rule ((x (f32 3)) (t (f32 3))) (tuple (sin x) t))
         (def main ((x (f32 3))) ((custom_jvp f rule) (neg (neg x))))",
        EXACT,
    );
}

#[test]
fn a_check_can_be_neither_dropped_nor_added_nor_changed() {
    let checked = |test: &str| {
        format!(
            "(def main ((x (f32))) (let ((() (check ({test} (mul x 1) 0) REQUIRES_VIOLATED \"no\"))) x))"
        )
    };
    let plain = "(def main ((x (f32))) x)";
    Claim::shipped(&checked("gt"), EXACT);
    does_not_fit(&checked("gt"), plain, "the same checks");
    does_not_fit(plain, &checked("gt"), "the same checks");
    does_not_fit(&checked("gt"), &checked("ge"), "the same checks");
}

#[test]
fn the_signature_and_the_requirements_are_part_of_the_claim() {
    let (free, bound) =
        ("(def main ((x (f32 n))) x)", "(def main ((x (f32 n))) (requires (> n 3) x))");
    does_not_fit(free, bound, "their sizes");
    does_not_fit(bound, free, "their sizes");
    does_not_fit(free, "(def main ((x (f64 n))) x)", "different arguments");
    does_not_fit(free, "(def main ((x (f32 n))) (tuple x x))", "numbers of results");
    does_not_fit(SIMPLE, "(def main ((x (f32 3))) (exp (neg x)))", "result 0");
}

#[test]
fn a_law_weaker_than_math_is_rejected() {
    let claim = Claim::shipped("(def main ((x (f32 3))) (log (exp x)))", REAL);
    claim.rejected(REORDER, "step 0 fails: `log-exp` needs math=\"real\"");
}

#[test]
fn a_law_must_be_listed_and_unchanged() {
    let with = |guard: &str| {
        let text = format!("(version 1) (law twice exact \"\" (add x x) => (mul x 2) {guard})");
        Library::shipped().with_file(&text, "mine.laws").unwrap()
    };
    let claim = Claim::new("(def main ((x (f32 3))) (add x x))", &with(""), EXACT);
    claim.rejected(EXACT, "step 0 fails: no listed law is named \"twice\"");
    let message = |guard| claim.verify(&with(guard), EXACT).unwrap_err().message().to_owned();
    assert!(message(":when (is x integer)").contains("does not apply"));
    assert!(message(":when (is x float)").contains("other laws"));
}

#[test]
fn damage_is_named() {
    for (place, value, words) in [
        ("/version", json!(2), "version 2"),
        ("/source", json!("0"), "another source"),
        ("/result", json!(null), "another result"),
        ("/terms", json!("(def"), "terms are damaged"),
        ("/constants", json!([0]), "`constants`"),
        ("/steps", json!([]), "result 0"),
        ("/steps/1/equal/0/1", json!(999), "step 1 fails: it names a term"),
        ("/steps/1/equal", json!([]), "step 1 fails"),
        ("/steps/0/by", json!("faith"), "step 0 fails"),
        ("/steps/0", json!({"by": "congruence", "equal": [[0, 1]]}), "step 0 fails"),
        ("/steps/0", json!({"by": "fold", "equal": [[0, 1]]}), "step 0 fails"),
        ("/steps/0", json!({"by": "fold", "equal": [[0, 1]], "why": 1}), "\"why\" is unknown"),
        ("/steps/0", json!({"by": "region", "equal": [[0, 1]], "regions": []}), "step 0 fails"),
        ("/regions", json!([{"terms": "", "constants": [], "steps": []}]), "no step uses"),
    ] {
        let mut claim = Claim::shipped(SIMPLE, EXACT);
        *claim.json.pointer_mut(place).unwrap() = value;
        claim.rejected(EXACT, words);
    }
}

#[test]
fn text_that_is_no_certificate_is_rejected() {
    let program = parse(SIMPLE);
    for text in ["", "[]", "null", "{\"version\": 1}", &"[".repeat(100_000)] {
        let error = verify(text, &program, &program, Library::shipped(), EXACT).unwrap_err();
        assert_eq!(error.code(), Code::CertificateRejected);
    }
}

#[test]
fn large_constants_are_not_copied() {
    let weights: Vec<_> = (0..4000).map(|at| format!("{at}.5")).collect();
    let text = format!(
        "(def main ((x (f32))) (add x (mul (tensor f32 (4000) ({})) 1)))",
        weights.join(" ")
    );
    assert!(Claim::shipped(&text, EXACT).json.to_string().len() < 1500);
}

#[test]
fn unused_steps_are_left_out_and_unproved_claims_refused() {
    let source = parse("(def main ((x (f32 3))) (tuple (mul x 1) (neg (neg x))))");
    let (mut proof, law) =
        (Proof::new(&source).unwrap(), |name| Library::shipped().law(name).unwrap());
    let roots = proof.roots();
    let x = proof.rewrite(law("right-one"), roots[0])[0];
    assert_eq!(proof.finish(&[x, x]).unwrap_err().code(), Code::Internal);
    proof.rewrite(law("involution"), roots[1]);
    assert_eq!(proof.finish(&[roots[0], x]).unwrap().1.laws(), ["involution"]);
}

#[test]
fn a_long_program_needs_no_deep_stack() {
    let mut builder = tensure_ir::Builder::new();
    let mut x = builder.param("x", tensure_ir::Type::scalar(tensure_ir::DType::F32));
    let one = builder.full_like(x, 1.0).unwrap();
    for step in 0..20_000 {
        x = if step % 100 == 0 { builder.add(x, x) } else { builder.mul(x, one) }.unwrap();
    }
    let (source, library) = (builder.finish(&[x]), Library::shipped());
    let (mut proof, law) = (Proof::new(&source).unwrap(), library.law("right-one").unwrap());
    for node in source.nodes() {
        proof.rewrite(law, proof.term_of(node.result()));
    }
    let x = proof.term_of(source.params()[0].value);
    let root = (0..200).fold(x, |x, _| proof.terms_mut().add(x, x).unwrap());
    let (result, certificate) = proof.finish(&[root]).unwrap();
    // One product of each run needs the law; the others follow by congruence.
    assert_eq!((result.nodes().len(), certificate.uses().len()), (201, 200));
    certificate.check(&source, &result, library, EXACT).unwrap();
}

#[test]
fn an_approximated_constant_must_be_replaced_everywhere() {
    let source = parse(
        "(def main ((x (i64 2 2)))
           (tuple (cast (tensor f64 (2 2) (4000 0 0 3)) i64) (sub x x)
                  (tensor f64 (2 1) (4000 0)) (tensor f64 (1 2) (1 0))))",
    );
    let (mut proof, library) = (Proof::new(&source).unwrap(), Library::shipped());
    let [whole, zero, left, right] = proof.roots()[..] else { panic!("four results") };
    let matrix = proof.terms().producer(whole).args[0];
    let factors = Arguments { terms: vec![matrix, left, right], integers: vec![] };
    let product = proof.schema("low-rank", factors).unwrap()[0].1;

    let terms = proof.terms_mut();
    let near = terms.cast(product, DType::I64).unwrap();
    let (nothing, missed) = (terms.sub(whole, whole).unwrap(), terms.sub(whole, near).unwrap());
    for term in [zero, nothing] {
        proof.rewrite(library.law("self-cancel").unwrap(), term);
    }
    let mut check = |roots: [_; 4]| {
        let (result, certificate) = proof.finish(&roots).unwrap();
        certificate.check(&source, &result, library, Policy { tolerance: Some(1e-3), ..EXACT })
    };
    check([near, zero, left, right]).unwrap();
    // `x - x` does not depend on the matrix, yet this would make one of its elements 3.
    let error = check([near, missed, left, right]).unwrap_err();
    assert!(error.message().contains("still holds a constant"), "{error}");
}
