//! The laws as an egglog program. Its rules build the very terms that Tensure's e-graph does; a law
//! for which that cannot be promised is left out, with the reason.

mod rules;

use std::collections::BTreeSet;
use std::fmt::Write;

use serde_json::{Value as Json, json};
use tensure_ir::DType;
use tensure_ir::op::{Elementwise, Monoid};
use tensure_laws::parts::{Family, element, holds};
use tensure_laws::{Arithmetic, Entry, Library};
use tensure_syntax::write_scalar;

const HEADER: &str = "\
; Tensure's laws for egglog, version 1.
;
; A tensor is (Var NAME DTYPE SHAPE), or (Full NUMBER DTYPE SHAPE) if one number fills it. An op
; along axes is (Op ATTRIBUTES SHAPE operand), with the shape of its result. Rules only compare and
; copy attributes and shapes, so any one spelling of them will do; a Reshape has the attributes \"\".
; Run (run-schedule (repeat 5 (saturate types) (run reorder))), or with `exact`, `real` or one law.
; No command has a blank line, so the text may be parsed a paragraph at a time.
";

const RELATIONS: &str = "\
; A dtype is in a set.
(relation among (String String))
; The first dtype has every value of the second.
(relation holds (String String))
; How a law's number is spelled in a dtype that has it. egglog's own f64 takes -0 for 0.
(relation number (String String String))
";

pub struct Export<'a> {
    pub program: String,
    /// For each law and schema: the name of its ruleset, or why it has none.
    pub rulesets: Vec<(Entry<'a>, Result<String, &'static str>)>,
}

impl Export<'_> {
    /// Tells each of [`Library::rows`] its ruleset, or why it has none.
    pub fn annotate(&self, mut rows: Vec<Json>) -> Vec<Json> {
        // The atoms come first, and are expanded in the laws.
        for (row, (_, ruleset)) in rows.iter_mut().rev().zip(self.rulesets.iter().rev()) {
            row["egglog"] = match ruleset {
                Ok(ruleset) => json!({ "expressible": true, "ruleset": ruleset }),
                Err(reason) => json!({ "expressible": false, "reason": reason }),
            };
        }
        rows
    }
}

/// What the rules look up.
#[derive(Default)]
struct Tables {
    /// Sets of dtypes, each as their names.
    sets: BTreeSet<String>,
    /// The bits of each number that a law names.
    numbers: BTreeSet<u64>,
}

pub fn export(library: &Library) -> Export<'_> {
    let (mut tables, mut text, mut rulesets) = (Tables::default(), String::new(), vec![]);
    for (at, entry) in library.entries().into_iter().enumerate() {
        let is_plain = entry.name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let ruleset = if is_plain { format!("law-{}", entry.name) } else { format!("law_{at}") };
        let rules = match library.law(entry.name) {
            None => Err("it is a schema, which is code"),
            Some(law) if law.arithmetic == Arithmetic::Bounded => {
                Err("it is approximate, and an e-graph would add up its errors")
            }
            Some(law) => rules::of(law, &mut tables),
        };
        let name = entry.name.escape_debug();
        match &rules {
            Err(reason) => _ = write!(text, "\n; {name} is not expressible: {reason}.\n"),
            Ok(rules) => {
                let statement = entry.statement.escape_debug();
                _ = writeln!(text, "\n; {name}: {statement}\n(ruleset {ruleset})");
                rules
                    .iter()
                    .for_each(|rule| _ = writeln!(text, "(rule {rule} :ruleset {ruleset})"));
            }
        }
        rulesets.push((entry, rules.map(|_| ruleset)));
    }
    text.push('\n');
    for math in [Arithmetic::Exact, Arithmetic::Reorder, Arithmetic::Real] {
        let allowed = rulesets.iter().filter(|(entry, _)| entry.arithmetic <= math);
        let names: String = allowed.flat_map(|row| &row.1).map(|name| format!(" {name}")).collect();
        _ = writeln!(text, "(unstable-combined-ruleset {math}{names})");
    }
    Export { program: [HEADER, &signature(), &tables.facts(), &text].join("\n"), rulesets }
}

/// The constructor of an op.
pub fn constructor(family: Family) -> String {
    let (first, rest) = family.name().split_at(1);
    first.to_ascii_uppercase() + rest
}

/// The ops with one operand that work along axes.
fn along_axes() -> impl Iterator<Item = Family> {
    use Family::*;
    let folds = Monoid::ALL.iter().flat_map(|&monoid| [Reduce(monoid), Cumulative(monoid)]);
    folds.chain([Hartley, Broadcast, Reshape, Transpose, Reverse, Slice, Pad, Windows, Overlap])
}

/// The terms, and the rules that give each its dtype and shape.
fn signature() -> String {
    // A name, the fields, and the expressions for the dtype and the shape.
    let mut rows = vec![
        ("Var".to_owned(), "name d s", "d", "s"),
        ("Full".to_owned(), "n d s", "d", "s"),
        ("Cast".to_owned(), "d x", "d", "(shape x)"),
    ];
    let classes = ["unary", "binary", "compare", "where"].map(Family::all_named);
    for family in classes.into_iter().flatten().flatten() {
        let Family::Scalar(op) = family else { continue };
        let dtype = if matches!(op, Elementwise::Compare(_)) { "\"bool\"" } else { "(dtype x)" };
        rows.push((constructor(family), ["x", "y x", "z y x"][op.arity() - 1], dtype, "(shape x)"));
    }
    rows.extend(along_axes().map(|family| (constructor(family), "a s x", "(dtype x)", "s")));

    let mut text = String::from("(datatype Term");
    for (name, fields, ..) in &rows {
        let sort = |field| if matches!(field, "x" | "y" | "z") { " Term" } else { " String" };
        _ = write!(text, "\n  ({name}{})", fields.split(' ').map(sort).collect::<String>());
    }
    text += ")\n\n(function dtype (Term) String :no-merge)\n";
    text += "(function shape (Term) String :no-merge)\n(ruleset types)\n";
    for (name, fields, dtype, shape) in &rows {
        let query = format!("(= t ({name} {fields})) (= dt {dtype}) (= st {shape})");
        _ = writeln!(
            text,
            "(rule ({query}) ((set (dtype t) dt) (set (shape t) st)) :ruleset types)"
        );
    }
    text
}

impl Tables {
    /// The condition that `dtype` is one that `accept` takes.
    fn among(&mut self, dtype: &str, accept: impl Fn(DType) -> bool) -> Option<String> {
        let names: Vec<_> = DType::ALL.iter().filter(|&&d| accept(d)).map(|d| d.name()).collect();
        (names.len() < DType::ALL.len()).then(|| {
            self.sets.insert(names.join(" "));
            format!("(among {dtype} \"{}\")", names.join(" "))
        })
    }

    /// The condition that `number`, as an element of `dtype`, is spelled `word`.
    fn number(&mut self, number: f64, dtype: &str, word: &str) -> String {
        self.numbers.insert(number.to_bits());
        format!("(number \"{number:?}\" {dtype} {word})")
    }

    /// The relations, and one rule that fills them.
    fn facts(&self) -> String {
        let mut text = format!("{RELATIONS}(rule () (\n");
        for set in &self.sets {
            set.split_whitespace().for_each(|d| _ = writeln!(text, "  (among \"{d}\" \"{set}\")"));
        }
        for &wide in DType::ALL {
            let narrower = DType::ALL.iter().filter(|&&narrow| holds(wide, narrow));
            narrower.for_each(|narrow| _ = writeln!(text, "  (holds \"{wide}\" \"{narrow}\")"));
        }
        for number in self.numbers.iter().copied().map(f64::from_bits) {
            for scalar in DType::ALL.iter().filter_map(|&dtype| element(number, dtype)) {
                let (dtype, word) = (scalar.dtype(), write_scalar(scalar));
                _ = writeln!(text, "  (number \"{number:?}\" \"{dtype}\" \"{word}\")");
            }
        }
        text + ") :ruleset types)\n"
    }
}
