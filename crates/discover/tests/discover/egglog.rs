//! egglog, given the export, builds exactly the terms that Tensure does.

use std::io::Write;
use std::process::{Command, Stdio};

use tensure_discover::egglog::{constructor, export};
use tensure_ir::op::{Layout, Source};
use tensure_ir::{Builder, Op, Program, Value};
use tensure_laws::parts::Family;
use tensure_laws::{Law, Library, Proof, generate};

/// Each law meets this many of its instances, and of terms that merely have its left side's form.
const INSTANCES: usize = 12;
const LOOKALIKES: usize = 8;

/// Forms that no shipped law has.
const FURTHER: &str = r#"(version 1)
(law |odd name| exact "" (max (neg x) (neg y)) => (neg (min x y)) :when (or (is x f32) (is x f16)))
(law compare exact "" (where (lt x y) true false) => (lt x y))
(law transposed exact "" (neg (transpose x)) => (neg x))
(law running real "" (amax (exp x)) => (exp (amax x)))
(law padded exact "" (pad (abs x)) => (abs (pad x)))
(law reversed exact "" (cummax (neg (neg x))) => (cummax x))"#;

/// `None` for a term with a view that changes nothing, which no front end builds. The shapes name
/// the `case`, so that no two cases share a class.
fn encode(terms: &Builder, term: Value, case: usize) -> Option<String> {
    let (node, ty) = (terms.producer(term), terms.ty(term));
    let (dtype, shape) = (ty.dtype, format!("\"{case}: {:?}\"", ty.sizes()?));
    if let Some(number) = terms.as_uniform(term) {
        return Some(format!(
            "(Full \"{}\" \"{dtype}\" {shape})",
            tensure_syntax::write_scalar(number)
        ));
    }
    if let Op::Source(Source::Param(at)) = node.op {
        return Some(format!("(Var \"{at}\" \"{dtype}\" {shape})"));
    }
    let (family, keeps_type) = (Family::of(&node.op)?, terms.ty(node.args[0]) == ty);
    let attributes = match (family, &node.op) {
        (Family::Scalar(_), _) => String::new(),
        (Family::Cast, _) => format!("\"{dtype}\""),
        (Family::Reshape, _) => format!("\"\" {shape}"),
        (Family::Broadcast | Family::Slice | Family::Reduce(_), _) if keeps_type => return None,
        (_, Op::Layout(Layout::Transpose(order))) if order.is_sorted() => return None,
        (_, op) => format!("\"{op:?}\" {shape}"),
    };
    let operands = node.args.iter().map(|&arg| encode(terms, arg, case));
    let operands = operands.collect::<Option<Vec<_>>>()?.join(" ");
    Some(format!("({} {attributes} {operands})", constructor(family)))
}

/// Left sides, each with all that Tensure makes of it.
fn cases(law: &Law) -> Vec<(String, Vec<String>)> {
    let mut rng = fastrand::Rng::with_seed(5);
    let lookalikes = (0..1000).filter_map(|_| generate(&law.sites, &mut rng));
    let lookalikes = lookalikes.map(|(terms, made)| terms.finish(&made[..1]));
    let case = |(at, program): (usize, Program)| {
        let mut proof = Proof::new(&program).unwrap();
        let left = proof.roots()[0];
        let rights = proof.rewrite(law, left);
        let rights = rights.iter().map(|&right| encode(proof.terms(), right, at));
        encode(proof.terms(), left, at).zip(rights.collect())
    };
    let programs = law.instances().take(INSTANCES).chain(lookalikes.take(LOOKALIKES));
    programs.enumerate().filter_map(case).collect()
}

/// How many terms each `extract` found, or `None` where egglog is missing and need not be there.
fn run_egglog(program: &str) -> Option<Vec<usize>> {
    let find = "import importlib.util as u; raise SystemExit(not u.find_spec('egglog'))";
    if !Command::new("python3").args(["-c", find]).status().is_ok_and(|status| status.success()) {
        let is_required = std::env::var_os("TENSURE_REQUIRE_TOOLS").is_some();
        assert!(!is_required, "the package egglog is missing, and TENSURE_REQUIRE_TOOLS is set");
        eprintln!("skipped: the package egglog is missing");
        return None;
    }
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("fire.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = python.spawn().unwrap();
    child.stdin.take().unwrap().write_all(program.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "egglog failed");
    Some(String::from_utf8(output.stdout).unwrap().lines().map(|n| n.parse().unwrap()).collect())
}

#[test]
fn egglog_fires_each_expressible_law_and_builds_exactly_our_terms() {
    let library = Library::shipped().extended(FURTHER, "further.laws").unwrap();
    let exported = export(&library);
    let (mut program, mut expected) = (exported.program.clone(), vec![]);
    for (entry, ruleset) in &exported.rulesets {
        let Ok(ruleset) = ruleset else { continue };
        let cases = cases(library.law(entry.name).unwrap());
        assert!(cases.iter().any(|case| !case.1.is_empty()), "{} never fires", entry.name);
        program += "(push)\n";
        cases.iter().for_each(|(left, _)| program += &format!("{left}\n"));
        program += &format!("(run-schedule (saturate types) (run {ruleset}))\n");
        for (left, rights) in cases {
            // A check adds nothing, so the rule must have built the right side.
            rights.iter().for_each(|right| program += &format!("(check (= {left} {right}))\n"));
            program += &format!("(extract {left} 9)\n\n");
            expected.push((entry.name, left, 1 + rights.len()));
        }
        program += "(pop)\n";
    }
    let Some(counts) = run_egglog(&program) else { return };
    assert_eq!(counts.len(), expected.len());
    for (count, (law, left, terms)) in counts.into_iter().zip(expected) {
        assert_eq!(count, terms, "{law} gives other terms for {left}");
    }
}

#[test]
fn the_export_says_why_a_law_is_not_expressible() {
    let exported = export(Library::shipped());
    let reason = |name| exported.rulesets.iter().find(|row| row.0.name == name).unwrap().1.clone();
    assert_eq!(reason("sum-add"), Ok("law-sum-add".into()));
    for (name, words) in [
        ("contract-associate", "contraction"),
        ("hartley-single", "guard"),
        ("transpose-transpose", "infers"),
        ("low-rank", "schema"),
    ] {
        let reason = reason(name).unwrap_err();
        assert!(reason.contains(words), "{name}: {reason}");
        assert!(exported.program.contains(&format!("; {name} is not expressible: {reason}.")));
    }
    let scalars =
        ["identity", "idempotent", "group", "strength", "choice", "embedding", "exponential"];
    let mut rows = exported.rulesets.iter().filter(|row| scalars.contains(&row.0.structure));
    assert!(rows.all(|row| row.1.is_ok()));
}
