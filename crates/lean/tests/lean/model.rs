//! Holds the statements to the real matcher and interpreter. On instances that the matcher accepts,
//! a statement's hypotheses must hold, so it is not vacuous, and each side must have the
//! interpreter's elements, so it is about the right ops.

use std::fs;

use fastrand::Rng;
use tensure_ir::op::{Binary, Elementwise, Unary};
use tensure_laws::parts::{Family, SiteForm};
use tensure_laws::{Law, Library};
use tensure_lean::{Carrier, Case, Role, cases, project};

use crate::instance::{Instance, instance, words};
use crate::{changed, is_built, lake, stated};

const HEAD: &str = "import Sample\nset_option linter.unusedVariables false\n\
                    set_option synthInstance.maxSize 4096\n\
                    namespace Tensure.Sample\nopen Axes Tensor\n";

/// The rationals have no `exp` and the like to compute with.
fn is_rational(case: &Case) -> bool {
    let names = ["exp", "log", "sqrt", "sin", "cos", "tan", "sigmoid", "other"];
    !names.iter().any(|name| case.definitions.concat().contains(&format!("Reals.{name}")))
}

/// Instances of a case, most of them not empty. Its function of any kind is `neg` or `sub`.
fn instances(case: &mut Case, count: usize) -> Vec<Instance> {
    for site in &mut case.law.sites {
        if let SiteForm::Op { families, operands } = &mut site.form
            && families.len() > 1
        {
            let ops = [Elementwise::Unary(Unary::Neg), Elementwise::Binary(Binary::Sub)];
            *families = vec![Family::Scalar(ops[operands.len() - 1])];
        }
    }
    let (mut rng, mut found) = (Rng::with_seed(7), vec![]);
    for program in case.law.instances() {
        found.extend(
            instance(case, &program, &mut rng)
                .filter(|each| !each.is_empty || found.len() % 4 == 3),
        );
        if found.len() == count {
            break;
        }
    }
    assert!(!found.is_empty(), "`{}` has no instance of {:?}", case.law.name, case.definitions);
    found
}

/// The command that prints a verdict on each instance.
fn command(case: &Case, instances: &[Instance]) -> String {
    let formats = words(case)
        .into_iter()
        .map(|site| format!("let {} ← format", case.elements[site].format()));
    let binders = case.binders.iter().map(|(binder, ty)| {
        let value = match binder.role {
            Role::Term | Role::Before | Role::After => "← tensor",
            Role::Filled | Role::Added => "← shape",
            Role::Axes => "← Sample.axes",
            Role::Axis | Role::Inner => "← label",
            Role::Backwards => "← bool",
            Role::Run => "← run",
            Role::Window => "← window",
            Role::Layout => "← layout",
            Role::Circle => ":= Circle.quarters",
            Role::Function if ty.matches('→').count() == 1 => ":= (- ·)",
            Role::Function => ":= (· - ·)",
        };
        format!("let {} : {ty} {value}", binder.name)
    });
    let verdict =
        format!("verdict (decide ({})) (decide ({})) L0 {}", case.given, case.each, case.right);
    let lines: Vec<_> =
        formats.chain(binders).chain(case.definitions.iter().cloned()).chain([verdict]).collect();
    let mut body = lines.join("\n  ");
    for elements in &case.elements {
        match elements.carrier {
            Carrier::Any | Carrier::Ring => body = body.replace(&elements.name(), "Rat"),
            Carrier::Chain => body = body.replace(&elements.name(), "Ordered"),
            Carrier::Float | Carrier::Word | Carrier::Bool => {}
        }
    }
    let stream =
        |each: &Instance| each.stream.iter().map(i128::to_string).collect::<Vec<_>>().join(" ");
    let streams: Vec<_> = instances.iter().map(stream).collect();
    format!("#eval check (instances := \"{}\") do\n  {body}\n", streams.join(","))
}

/// Has Lean judge `count` instances of each case of each law, and gives those of each law.
fn judged<'l>(laws: impl Iterator<Item = &'l Law>, count: usize) -> Vec<Vec<Instance>> {
    let (mut text, mut expected, mut all) = (String::from(HEAD), vec![], vec![]);
    for law in laws {
        let mut of_law = vec![];
        for mut case in cases(law).unwrap().into_iter().filter(is_rational) {
            let instances = instances(&mut case, count);
            let command = command(&case, &instances);
            text += &command;
            expected.push((vec!["ok"; instances.len()].join(" "), command));
            of_law.extend(instances);
        }
        all.push(of_law);
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("Instances.lean");
    fs::write(&file, text).unwrap();
    let (succeeded, output) = lake(&project(), &["env", "lean", file.to_str().unwrap()]);
    assert!(succeeded && output.lines().count() == expected.len(), "{output}");
    for (verdicts, (expected, command)) in output.lines().zip(expected) {
        assert_eq!(verdicts, expected, "{command}");
    }
    all
}

#[test]
fn proved_statements_cover_what_the_matcher_accepts_and_compute_as_the_interpreter_does() {
    if is_built() {
        let all = judged(Library::shipped().laws().iter().filter(|law| law.is_proved()), 8);
        assert!(
            all.iter().flatten().count() > 1000
                && !all.iter().flatten().any(|each| each.sides_differ)
        );
    }
}

/// An instance meets each statement's hypotheses and has unequal sides in Lean: it has no proof.
#[test]
fn a_false_law_has_a_false_statement() {
    if !is_built() {
        return;
    }
    let law = |sides: &str| stated(&format!(r#"(law wrong reorder "" {sides})"#));
    let wrong = [
        law("(transpose x) => (shaped x)"),
        law("(reshape (transpose x)) => (shaped x)"),
        law("(reverse x) => x"),
        law("(windows (reverse x)) => (windows x)"),
        law("(concat x y) => (concat y x)"),
        law("(slice (pad x)) => x"),
        law("(sum (broadcast x)) => (sum x)"),
        law("(cumsum (reverse x)) => (reverse (cumsum x))"),
        law("(contract (broadcast a) b) => (contract (sum a) (sum (neg b)))"),
        law("(hartley (mul x y)) => (mul (hartley x) y)"),
        law("(abs (neg x)) => (abs x) :when (is x unsigned)"),
        law(
            "(outer (inner x)) => (outer x) :for ((outer cast) (inner cast)) :when (is inner integer)",
        ),
        changed("slice-slice", "(* (start s) (step t))", "(start s)"),
        changed("slice-concat", "(- (start slice) (start piece))", "0"),
    ];
    for (law, instances) in wrong.iter().zip(judged(wrong.iter(), 40)) {
        assert!(instances.iter().any(|each| each.sides_differ), "{}", law.statement);
    }
}
