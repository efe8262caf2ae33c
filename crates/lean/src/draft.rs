//! A statement in the making: its variables, its terms and its hypotheses, before the types of its
//! elements are chosen. Each op variable of its law stands for one op, or for any function.

use tensure_laws::Law;
use tensure_laws::parts::{Family, SiteForm};

use crate::dtypes::{Class, Dtypes};
use crate::scalar::Scalar;

/// A variable of a statement: what the match at `site` has in this role.
#[derive(Clone, Debug)]
pub struct Binder {
    pub name: String,
    pub site: usize,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Term,
    /// The operands of a concatenation before a piece, and after it.
    Before,
    After,
    /// The shape that a number fills.
    Filled,
    /// The axes that a broadcast adds.
    Added,
    Axes,
    Axis,
    /// Whether a running fold starts at the far end.
    Backwards,
    Run,
    Window,
    /// The axis that runs within each window.
    Inner,
    Layout,
    /// Any elementwise op.
    Function,
    Circle,
}

/// A tensor that has a name in Lean.
#[derive(Clone, Debug)]
pub struct Term {
    pub name: String,
    pub class: Class,
}

/// `let term := function scalar rest`, where `scalar` takes elements of the class beside it.
pub struct Definition {
    pub term: Term,
    pub function: &'static str,
    pub scalar: Option<(Scalar, Class)>,
    pub rest: String,
}

/// What guards and the right side may know of a site, in Lean. It mirrors the matcher's `Part`.
#[derive(Clone)]
pub struct Place {
    pub term: Term,
    pub operands: Vec<Term>,
    /// What the site's name means as a set of axes, and their sizes before the op.
    pub axes: String,
    pub sizes: String,
    /// The one axis that the op works along.
    pub axis: Option<String>,
    /// The op's attributes, as the arguments that come before its operands.
    pub attributes: String,
    /// The axes that a reshape or a window gives its result.
    pub added: Option<String>,
    pub start: Option<String>,
}

/// An operand of a partial function, and the set that its elements must lie in.
pub struct Domain {
    pub operand: Term,
    pub set: &'static str,
    pub is_left: bool,
}

pub struct Draft<'l> {
    pub law: &'l Law,
    pub dtypes: Dtypes,
    pub places: Vec<Option<Place>>,
    pub binders: Vec<Binder>,
    /// The `let` of each run that the right side moves, and how many definitions precede it.
    pub runs: Vec<(usize, String)>,
    pub definitions: Vec<Definition>,
    pub given: Vec<String>,
    /// The hypotheses that hold of each label `l`.
    pub each: Vec<String>,
    pub domains: Vec<Domain>,
}

impl<'l> Draft<'l> {
    pub fn new(law: &'l Law) -> Self {
        Self {
            law,
            dtypes: Dtypes::default(),
            places: vec![None; law.sites.len()],
            binders: vec![],
            runs: vec![],
            definitions: vec![],
            given: vec![],
            each: vec![],
            domains: vec![],
        }
    }

    pub fn place(&self, site: usize) -> &Place {
        self.places[site].as_ref().expect("a site is read after it is stated")
    }

    /// `None` at a variable, at a number, and at an op variable that is any function.
    pub fn family(&self, site: usize) -> Option<Family> {
        match &self.law.sites[site].form {
            SiteForm::Op { families, .. } if families.len() == 1 => Some(families[0]),
            SiteForm::Op { .. } | SiteForm::Term | SiteForm::Number(_) => None,
        }
    }

    pub fn bound(&self, site: usize, role: Role) -> Option<&str> {
        let binder = self.binders.iter().find(|each| (each.site, each.role) == (site, role));
        binder.map(|binder| &*binder.name)
    }

    /// The variable for this role, which is named for it and for the site.
    pub fn bind(&mut self, site: usize, role: Role) -> String {
        if let Some(name) = self.bound(site, role) {
            return name.into();
        }
        let written = &self.law.sites[site].name;
        let is_letter = matches!(written.as_bytes(), [b'a'..=b'h' | b'm'..=b'z']);
        let name = match role {
            Role::Term if is_letter => written.clone(),
            _ => format!("{role:?}{site}").to_lowercase(),
        };
        self.binders.push(Binder { name: name.clone(), site, role });
        name
    }

    /// The order of the axes at `site`. Only a law that depends on it speaks of it.
    pub fn layout(&mut self, site: usize, term: &str) -> String {
        let name = self.bind(site, Role::Layout);
        self.assume(format!("{name}.order.Nodup"));
        self.assume_each(format!("Laid {term} {name} l"));
        name
    }

    pub fn assume(&mut self, hypothesis: String) {
        if !self.given.contains(&hypothesis) {
            self.given.push(hypothesis);
        }
    }

    pub fn assume_each(&mut self, hypothesis: String) {
        if !self.each.contains(&hypothesis) {
            self.each.push(hypothesis);
        }
    }

    pub fn define(
        &mut self,
        term: Term,
        function: &'static str,
        scalar: Option<(Scalar, Class)>,
        rest: String,
    ) -> Term {
        if let Some((scalar, operands)) = &scalar
            && let Some(need) = scalar.need()
        {
            self.dtypes.need(*operands, need);
            if let Scalar::Cast = scalar {
                self.dtypes.need(term.class, need);
            }
        }
        self.definitions.push(Definition { term: term.clone(), function, scalar, rest });
        term
    }

    /// Types and defines a known elementwise op. `cast` is the class of a cast's result.
    pub fn elementwise(
        &mut self,
        name: String,
        scalar: Scalar,
        operands: &[Term],
        cast: Option<Class>,
    ) -> Term {
        let own = operands[operands.len() - 1].class;
        for (at, operand) in operands.iter().enumerate() {
            let is_condition = matches!(scalar, Scalar::Select) && at == 0;
            let class = if is_condition { self.dtypes.boolean() } else { own };
            self.dtypes.unify(operand.class, class);
        }
        if let Some((at, set)) = scalar.domain() {
            let is_left = self.places[0].is_none();
            self.domains.push(Domain { operand: operands[at].clone(), set, is_left });
        }
        let class = match scalar {
            Scalar::Compare(_) => self.dtypes.boolean(),
            _ => cast.unwrap_or(own),
        };
        self.define(Term { name, class }, lifted(operands), Some((scalar, own)), names(operands))
    }
}

/// What applies a function to each element of these operands.
pub fn lifted(operands: &[Term]) -> &'static str {
    ["map", "zip", "zip3"][operands.len() - 1]
}

pub fn names(terms: &[Term]) -> String {
    terms.iter().map(|term| &*term.name).collect::<Vec<_>>().join(" ")
}
