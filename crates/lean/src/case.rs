//! Splits a law into cases, one for each choice of ops and of carriers, and writes each in Lean.
//! Every instance of the law is an instance of one of its cases.

use tensure_ir::op::Unary;
use tensure_laws::parts::{Family, SiteForm};
use tensure_laws::{Arithmetic, Law};

use crate::draft::{Binder, Definition, Draft, Role, Term};
use crate::dtypes::{Assignment, Carrier, Elements};
use crate::guard::conjunction;
use crate::left::is_any_function;
use crate::scalar::Scalar;
use crate::{Result, Unmodelled};

/// One conjunct of a law's statement. Its left side is named `L0`.
pub struct Case {
    /// The law, with each op variable narrowed to this case.
    pub law: Law,
    /// The type of the elements at each site.
    pub elements: Vec<Elements>,
    types: Vec<String>,
    /// Each with its type.
    pub binders: Vec<(Binder, String)>,
    pub definitions: Vec<String>,
    /// Two decidable hypotheses: a plain one, and one that holds of each label.
    pub given: String,
    pub each: String,
    /// For a `real` law: that the left side has a value.
    defined: Vec<String>,
    pub right: String,
    conclusions: Vec<String>,
}

pub fn cases(law: &Law) -> Result<Vec<Case>> {
    if law.arithmetic == Arithmetic::Bounded {
        return Err(Unmodelled("an error bound"));
    }
    let mut cases = vec![];
    for law in narrowed(law)? {
        let mut draft = Draft::new(&law);
        draft.left()?;
        let right = draft.right()?;
        draft.relate_layouts();
        for carriers in draft.dtypes.assignments()? {
            cases.extend(draft.case(&right, &carriers)?);
        }
    }
    if cases.is_empty() { Err(Unmodelled("no dtype that it admits")) } else { Ok(cases) }
}

/// The law once for each choice of an op for each op variable.
fn narrowed(law: &Law) -> Result<Vec<Law>> {
    let mut laws = vec![law.clone()];
    for (first, site) in law.sites.iter().enumerate().filter(|site| site.1.repeats.is_none()) {
        let SiteForm::Op { families, .. } = &site.form else { continue };
        if families.len() > 1 && families.contains(&Family::Piece) {
            return Err(Unmodelled("a piece among other ops"));
        }
        if is_any_function(families) {
            continue;
        }
        let narrow = |law: &Law, &family| {
            let mut law = law.clone();
            for (at, site) in law.sites.iter_mut().enumerate() {
                if let SiteForm::Op { families, .. } = &mut site.form
                    && site.repeats.unwrap_or(at) == first
                {
                    *families = vec![family];
                }
            }
            law
        };
        laws = laws.iter().flat_map(|law| families.iter().map(|one| narrow(law, one))).collect();
    }
    Ok(laws)
}

impl Draft<'_> {
    /// `None` if the law never applies on these carriers.
    fn case(&self, right: &Term, carriers: &Assignment) -> Result<Option<Case>> {
        let definitions: Option<Vec<_>> =
            self.definitions.iter().map(|each| each.written(carriers)).collect();
        let (Some(mut definitions), Some(guard)) =
            (definitions, self.guard(&self.law.guard, carriers)?)
        else {
            return Ok(None);
        };
        self.runs.iter().rev().for_each(|(at, run)| definitions.insert(*at, run.clone()));
        let mut types = vec![];
        let mut given = [&self.given[..], &guard.given].concat();
        for binder in carriers.distinct().into_iter().filter_map(|each| each.binder()) {
            add(&mut types, binder);
        }
        for (scalar, class) in self.definitions.iter().filter_map(|each| each.scalar.as_ref()) {
            match (scalar, carriers.of(*class)) {
                (Scalar::Unary(Unary::Log), _) => add(&mut types, "[Logarithms R]".into()),
                // An integer dtype must hold a number exactly.
                (&Scalar::Number(number), word)
                    if matches!(word.carrier, Carrier::Word | Carrier::Bool) =>
                {
                    add(&mut given, format!("{}.Has ({})", word.format(), number as i64));
                }
                _ => {}
            }
        }
        let (mut defined, mut conclusions) = (vec![], vec![format!("Agree L0 {}", right.name)]);
        for domain in self.domains.iter().filter(|_| self.law.arithmetic == Arithmetic::Real) {
            let (operand, set) = (&domain.operand.name, domain.set);
            match (carriers.of(domain.operand.class).carrier, domain.is_left) {
                (Carrier::Float, true) => add(&mut defined, format!("All {operand} {set}")),
                (Carrier::Float, false) => {
                    add(&mut conclusions, format!("AllFor {operand} L0 {set}"))
                }
                _ => {}
            }
        }
        let at = |site| carriers.of(self.place(site).term.class);
        Ok(Some(Case {
            law: self.law.clone(),
            elements: (0..self.places.len()).map(at).collect(),
            types,
            binders: self
                .binders
                .iter()
                .map(|each| (each.clone(), self.ty(each, carriers)))
                .collect(),
            definitions,
            given: conjunction(&given),
            each: format!("∀ l : Label, {}", conjunction(&[&self.each[..], &guard.each].concat())),
            defined,
            right: right.name.clone(),
            conclusions,
        }))
    }

    fn ty(&self, binder: &Binder, carriers: &Assignment) -> String {
        let place = self.place(binder.site);
        let elements = |term: &Term| carriers.of(term.class).name();
        match binder.role {
            Role::Term | Role::Before | Role::After => format!("Tensor {}", elements(&place.term)),
            Role::Filled | Role::Added => "Shape".into(),
            Role::Axes => "Axes".into(),
            Role::Axis | Role::Inner => "Label".into(),
            Role::Backwards => "Bool".into(),
            Role::Run => "Run".into(),
            Role::Window => "Window".into(),
            Role::Layout => "Layout".into(),
            Role::Circle => "Circle R".into(),
            Role::Function => {
                let all: Vec<_> =
                    place.operands.iter().chain([&place.term]).map(elements).collect();
                all.join(" → ")
            }
        }
    }
}

fn add(list: &mut Vec<String>, item: String) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl Definition {
    fn written(&self, carriers: &Assignment) -> Option<String> {
        let Self { term: Term { name, class }, function, scalar, rest } = self;
        let elements = carriers.of(*class);
        let scalar = match scalar {
            Some((scalar, operands)) => scalar.spelled(carriers.of(*operands), elements)? + " ",
            None => String::new(),
        };
        let text = format!("let {name} : Tensor {} := {function} {scalar}{rest}", elements.name());
        Some(text.trim_end().into())
    }
}

impl Case {
    pub(crate) fn proposition(&self) -> String {
        let binders = self.binders.iter().map(|(binder, ty)| format!("({} : {ty})", binder.name));
        let binders: Vec<_> = self.types.iter().cloned().chain(binders).collect();
        let mut text = format!("  (∀ [Labels] {},\n", binders.join(" "));
        self.definitions.iter().for_each(|definition| text += &format!("    {definition};\n"));
        text += &format!("    ∀ (given : {})\n      (each : {})", self.given, self.each);
        if !self.defined.is_empty() {
            text += &format!("\n      (defined : {})", conjunction(&self.defined));
        }
        text + &format!(",\n    {})", conjunction(&self.conclusions))
    }
}
