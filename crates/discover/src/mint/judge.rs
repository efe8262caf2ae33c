//! Takes an atom through the gauntlet. Its laws go through as any law does. The atom itself must
//! give what its pattern gives at the corpus's sites, pay, and work from the text of its file.

use rustc_hash::FxHashMap;
use tensure_ir::composite::Operand;
use tensure_ir::{Builder, Program, Result, Sizes, Type, Value, error};
use tensure_laws::{Arithmetic, Atom, AtomKind, Library, Policy};
use tensure_search::{Settings, optimize};
use tensure_syntax::reader::quote;

use super::fragment::{Fragment, Place, VARIABLES};
use super::{Draft, DraftLaw, Minted};
use crate::gauntlet::{Oracle, Runs, Style};
use crate::pattern::distinct;
use crate::site::cone;
use crate::vary::shrink;
use crate::{Candidate, Fall, Gauntlet, Stage, Verdict};

/// The oracle runs on so many sites, each shrunk to about so much work.
const SITES: usize = 8;
const WORK: usize = 4_000;
/// A name is made of at most so many ops.
const WORDS: usize = 4;

pub(super) struct Mint {
    gauntlet: Gauntlet,
    /// The known laws and atoms, and those minted so far.
    library: Library,
    /// The names of the drafts, fallen ones included.
    names: Vec<String>,
}

fn fall(stage: Stage, reason: impl Into<String>) -> Fall {
    Fall { stage, reason: reason.into(), witness: None, repair: None }
}

impl Mint {
    pub fn new(gauntlet: Gauntlet) -> Self {
        Self { library: gauntlet.library().clone(), gauntlet, names: vec![] }
    }

    /// Whether an atom with this meaning exists.
    pub fn knows(&self, draft: &Draft) -> bool {
        let end = format!(" {})", draft.meaning);
        self.library.atoms().iter().any(|atom| atom.record.ends_with(&end))
    }

    pub fn judge(
        &mut self,
        kind: AtomKind,
        fragment: &Fragment,
        draft: &Draft,
        saved: i64,
    ) -> Result<Minted> {
        let name = self.name(kind, fragment, draft);
        let mut minted = Minted {
            name,
            kind: kind.name(),
            pattern: fragment.pattern.to_string(),
            sites: fragment.places.len(),
            saved,
            laws: vec![],
            fell: None,
            record: String::new(),
        };
        minted.fell = self.stages(kind, fragment, draft, &mut minted)?;
        Ok(minted)
    }

    /// The ops of the pattern, and a number if that name is not free.
    fn name(&mut self, kind: AtomKind, fragment: &Fragment, draft: &Draft) -> String {
        let mut words = fragment.pattern.heads();
        words.retain(|&word| word != "broadcast");
        words.extend((kind == AtomKind::Induced).then_some("near"));
        let words: Vec<_> = words.into_iter().rev().take(WORDS).collect();
        let stem = words.join("-").replace([' ', ','], "-").replace('>', "");
        let is_free = |name: &String| {
            let has_law =
                |law: &DraftLaw| self.library.law(&format!("{name}-{}", law.suffix)).is_some();
            self.library.atom(name).is_none()
                && !self.names.contains(name)
                && !draft.laws.iter().any(has_law)
        };
        let numbered = (1..).map(|number| format!("{stem}-{number}"));
        let mut names = stem.contains('-').then(|| stem.clone()).into_iter().chain(numbered);
        let name = names.find(is_free).unwrap_or_default();
        self.names.push(name.clone());
        name
    }

    fn stages(
        &mut self,
        kind: AtomKind,
        fragment: &Fragment,
        draft: &Draft,
        minted: &mut Minted,
    ) -> Result<Option<Fall>> {
        let (name, params) = (minted.name.clone(), VARIABLES[..fragment.arity()].join(" "));
        let start = format!("(atom {name} ({params}) {}", quote(&draft.summary, '"'));
        // Until its laws are settled, an algebraic atom is just its model.
        minted.record = format!("{start}\n  {})", draft.meaning.replacen(":model", ":means", 1));
        let alone =
            Library::default().extended(&format!("(version 1) {}", minted.record), &name)?;
        let atom = alone.atom(&name).ok_or_else(|| error!(Internal, "`{name}` states no atom"))?;
        if let Some(fall) =
            self.oracle(atom, fragment, draft.laws.iter().find_map(|law| law.error))?
        {
            return Ok(Some(fall));
        }

        let (mut kept, mut rows) = (vec![], String::new());
        for law in &draft.laws {
            let (verdict, row) = self.law(law, &name, &alone)?;
            let stage = verdict.fell.as_ref().map(|fall| fall.stage);
            // The laws that specify an atom need not pay each for itself.
            if stage.is_none() || kind == AtomKind::Algebraic && stage == Some(Stage::Gain) {
                kept.push(verdict.law.clone());
                rows += &format!("\n{row}");
            }
            minted.laws.push(verdict);
        }
        let needs_a_law = matches!(kind, AtomKind::Algebraic | AtomKind::Induced);
        let is_fatal = |law: &&Verdict| if needs_a_law { kept.is_empty() } else { !law.is_true() };
        if let Some(law) = minted.laws.iter().find(is_fatal) {
            return Ok(law.fell.clone());
        }

        if kind == AtomKind::Algebraic {
            let names: Vec<_> = kept.iter().map(|law| law.name.as_str()).collect();
            minted.record = format!("{start}\n  :laws ({}) {})", names.join(" "), draft.meaning);
        }
        minted.record += &rows;
        match self.replay(minted, &fragment.places[0]) {
            Ok(library) => self.library = library,
            Err(error) => return Ok(Some(fall(Stage::Certificate, error.message()))),
        }
        kept.iter().try_for_each(|law| self.gauntlet.admit(law))?;
        Ok(None)
    }

    /// A call of the atom must give what the corpus computes at its sites.
    fn oracle(&self, atom: &Atom, fragment: &Fragment, error: Option<f64>) -> Result<Option<Fall>> {
        let mut oracle = Oracle::within(error);
        let places = fragment.places.iter().step_by(fragment.places.len().div_ceil(SITES));
        let mut is_tested = false;
        for place in places {
            let member = &self.gauntlet.terrain.levels[place.level].member;
            let Some(sides) = self.sides(atom, place)? else {
                return Ok(Some(fall(
                    Stage::Oracle,
                    format!("a call has another type than its site in {member}"),
                )));
            };
            let Some(sides) = shrink(&sides, WORK) else { continue };
            let finding =
                oracle.examine(&sides, Runs { real: Style::USUAL, bitwise: Style::USUAL })?;
            if let Some(difference) = finding.difference.filter(|_| finding.standing.is_none()) {
                let witness = Some(difference.witness(member)?);
                return Ok(Some(Fall {
                    witness,
                    ..fall(Stage::Oracle, "a call differs from its site")
                }));
            }
            is_tested |= finding.is_tested;
        }
        Ok((!is_tested).then(|| fall(Stage::Oracle, "no site could be run")))
    }

    /// The term at `place` and a call of the atom, if they have one type.
    fn sides(&self, atom: &Atom, place: &Place) -> Result<Option<Program>> {
        let (level, mut builder) = (&self.gauntlet.terrain.levels[place.level], Builder::new());
        let mut copies = FxHashMap::<Value, Value>::default();
        for term in distinct(&place.operands) {
            copies.insert(*term, builder.params([level.program.ty(*term).clone()])[0]);
        }
        let operands: Vec<_> =
            place.operands.iter().map(|term| Operand::strong(copies[term])).collect();
        let inside = |term| if place.operands.contains(&term) { &[] } else { level.operands(term) };
        for term in cone(&place.nodes[..1], inside) {
            if !copies.contains_key(&term) {
                let args: Vec<_> = level.operands(term).iter().map(|arg| copies[arg]).collect();
                let copy = match level.number(term) {
                    Some(number) => builder.fill(number, &level.program.ty(term).shape)?,
                    None => builder.apply(level.op(term).clone(), &args)?,
                };
                copies.insert(term, copy);
            }
        }
        let site = copies[&place.nodes[0]];
        let call = atom.apply(&mut builder, &operands).ok().map(|call| call.value);
        Ok(call
            .filter(|&call| builder.ty(call) == builder.ty(site))
            .map(|call| builder.finish(&[site, call])))
    }

    /// The verdict on a law of the atom in `alone`, and its row as the gauntlet left it.
    fn law(&self, law: &DraftLaw, atom: &str, alone: &Library) -> Result<(Verdict, String)> {
        let (name, summary) = (format!("{atom}-{}", law.suffix), law.summary.into());
        let (mut statement, mut arithmetic) = (law.statement.replace('@', atom), Arithmetic::Real);
        if let Some(error) = law.error {
            (statement, arithmetic) =
                (format!("{statement} :error {error:?}"), Arithmetic::Bounded);
        }
        let is_draft = law.is_draft;
        let written =
            Candidate { name, summary, statement, arithmetic, simplifies: false, is_draft };
        let stated = alone.extended(&format!("(version 1) {}", written.row()), atom)?;
        let expanded =
            Candidate { statement: stated.laws()[0].statement.clone(), ..written.clone() };
        let verdict = self.gauntlet.judge(&expanded)?;
        // The gauntlet only ever adds a guard at the end.
        let guard = verdict.law.statement.strip_prefix(&expanded.statement).unwrap_or_default();
        let row = Candidate { statement: written.statement + guard, ..verdict.law.clone() }.row();
        Ok((verdict, row))
    }

    /// Does what a user would: loads the atom from its text, calls it in a program, optimizes that,
    /// and replays the certificate. It gives the library with the atom.
    fn replay(&self, Minted { name, record, .. }: &Minted, place: &Place) -> Result<Library> {
        let library = self.library.with_file(&format!("(version 1)\n{record}"), name)?;
        let program = &self.gauntlet.terrain.levels[place.level].program;
        let param = |(variable, &term): (&&str, &Value)| {
            let Type { dtype, shape } = program.ty(term);
            let sizes: String = shape.iter().map(|size| format!(" {size}")).collect();
            format!("({variable} ({dtype}{sizes}))")
        };
        let params: String = VARIABLES.iter().zip(&place.operands).map(param).collect();
        let text = format!(
            "(def main ({params}) ({name} {}))",
            VARIABLES[..place.operands.len()].join(" ")
        );
        let source = tensure_syntax::parse_with(&text, name, Some(&library))?.program;
        let settings = Settings { policy: Policy::default(), library, sizes: Sizes::new() };
        let (result, Settings { policy, library, .. }) = (optimize(&source, &settings)?, settings);
        let text = result.certificate.to_json(&source, &result.program, &library)?;
        tensure_laws::verify(&text, &source, &result.program, &library, policy)?;
        Ok(library)
    }
}
