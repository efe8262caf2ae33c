//! States a left side. Its hypotheses are the typing rules, and what the matcher's labels ensure.

use tensure_ir::op::Elementwise;
use tensure_laws::parts::{Family, SiteForm};

use crate::draft::{Draft, Place, Role, Term, lifted, names};
use crate::dtypes::Need;
use crate::scalar::Scalar;
use crate::{Result, Unmodelled};

impl Place {
    fn of(term: Term) -> Self {
        Self {
            axes: format!("{}.axes", term.name),
            sizes: format!("{}.size", term.name),
            term,
            operands: vec![],
            axis: None,
            attributes: String::new(),
            added: None,
            start: None,
        }
    }

    fn along(&mut self, axis: String) {
        self.axes = format!("(only {axis})");
        self.axis = Some(axis);
    }
}

impl Draft<'_> {
    pub fn left(&mut self) -> Result<()> {
        self.site(0)?;
        (0..self.places.len()).for_each(|site| self.freshness(site));
        Ok(())
    }

    fn site(&mut self, site: usize) -> Result<Term> {
        let place = match (&self.law.sites[site].form, self.law.sites[site].repeats) {
            (SiteForm::Term, Some(first)) => self.place(first).clone(),
            (SiteForm::Term, None) => {
                Place::of(Term { name: self.bind(site, Role::Term), class: self.dtypes.fresh() })
            }
            (SiteForm::Number(number), _) => {
                let (shape, class) = (self.bind(site, Role::Filled), self.dtypes.fresh());
                let term = Term { name: format!("L{site}"), class };
                Place::of(self.define(term, "fill", Some((Scalar::number(*number)?, class)), shape))
            }
            (SiteForm::Op { operands, .. }, _) => {
                let operands = operands.iter().map(|&operand| self.site(operand));
                let operands = operands.collect::<Result<_>>()?;
                self.op(site, operands)?
            }
        };
        Ok(self.places[site].insert(place).term.clone())
    }

    fn op(&mut self, site: usize, operands: Vec<Term>) -> Result<Place> {
        // An op variable that occurs twice has one set of attributes.
        let first = self.law.sites[site].repeats.unwrap_or(site);
        let (x, class) = (operands[0].name.clone(), operands[0].class);
        let mut place = Place::of(Term { name: format!("L{site}"), class });
        (place.axes, place.sizes) = ("Axes.none".into(), format!("{x}.size"));
        place.operands = operands;
        let (function, scalar) = match self.family(site) {
            None | Some(Family::Scalar(_) | Family::Cast) => return self.pointwise(site, place),
            Some(Family::Concat | Family::Piece) => return Ok(self.concatenation(site, place)),
            Some(Family::Transpose) => ("transpose", None),
            Some(Family::Overlap) => return Err(Unmodelled("an overlap")),
            Some(Family::Reduce(monoid)) => {
                self.over_axes(first, &mut place);
                ("reduce", Some(Scalar::Fold(monoid)))
            }
            Some(Family::Contract) => {
                self.over_axes(first, &mut place);
                self.multiplies(&place.operands);
                ("contract", None)
            }
            Some(Family::Hartley) => {
                self.over_axes(first, &mut place);
                place.attributes = self.transform(&place.axes, &place.operands[0]);
                ("hartley", None)
            }
            Some(Family::Cumulative(monoid)) => {
                let (axis, backwards) =
                    (self.bind(first, Role::Axis), self.bind(first, Role::Backwards));
                place.attributes = format!("{axis} {backwards}");
                place.along(axis);
                ("cumulative", Some(Scalar::Fold(monoid)))
            }
            Some(Family::Broadcast) => {
                let added = self.bind(first, Role::Added);
                self.assume_each(format!("({added}.axes l → ¬{x}.axes l)"));
                (place.axes, place.sizes) = (format!("{added}.axes"), format!("{added}.size"));
                place.attributes = added;
                ("broadcast", None)
            }
            Some(Family::Reverse) => {
                place.attributes = self.bind(first, Role::Axis);
                place.along(place.attributes.clone());
                ("reverse", None)
            }
            Some(family @ (Family::Slice | Family::Pad)) => {
                let run = self.bind(first, Role::Run);
                self.assume(fits(family, &run, &x));
                place.along(format!("{run}.axis"));
                if family == Family::Slice && self.family(site + 1) == Some(Family::Piece) {
                    self.assume(format!("{} {run}.axis", self.place(site + 1).axes));
                }
                (place.start, place.attributes) = (Some(format!("{run}.start")), run);
                if family == Family::Pad {
                    self.dtypes.need(class, Need::Ring);
                }
                (family.name(), None)
            }
            Some(Family::Windows) => {
                let (window, inner) =
                    (self.bind(first, Role::Window), self.bind(site, Role::Inner));
                self.assume(fits(Family::Windows, &window, &x));
                self.assume(format!("¬{x}.axes {inner}"));
                place.along(format!("{window}.axis"));
                place.added = Some(format!("(only {inner})"));
                place.attributes = format!("{window} {inner}");
                ("windows", None)
            }
            Some(Family::Reshape) => {
                self.reshape(site, &mut place)?;
                ("reshape", None)
            }
        };
        if let Some(axis) = &place.axis {
            self.assume(format!("{x}.axes {axis}"));
        }
        let rest = format!("{} {}", place.attributes, names(&place.operands));
        let scalar = scalar.map(|scalar| (scalar, class));
        self.define(place.term.clone(), function, scalar, rest.trim_start().into());
        Ok(place)
    }

    fn over_axes(&mut self, first: usize, place: &mut Place) {
        place.axes = self.bind(first, Role::Axes);
        place.attributes = place.axes.clone();
        for operand in &place.operands {
            self.assume_each(format!("({} l → {}.axes l)", place.axes, operand.name));
        }
    }

    /// Types the operands of a contraction.
    pub fn multiplies(&mut self, operands: &[Term]) {
        self.assume_each(format!("Compatible {} l", names(operands)));
        self.dtypes.unify(operands[0].class, operands[1].class);
        self.dtypes.need(operands[0].class, Need::Ring);
    }

    /// Types a Hartley transform, and gives its attributes. One circle serves a whole statement.
    pub fn transform(&mut self, axes: &str, x: &Term) -> String {
        let circle = self.bind(0, Role::Circle);
        self.assume_each(format!("({axes} l → {circle}.Divides ({}.size l))", x.name));
        self.dtypes.need(x.class, Need::Float);
        format!("{circle} {axes}")
    }

    fn pointwise(&mut self, site: usize, mut place: Place) -> Result<Place> {
        let (name, operands) = (place.term.name.clone(), &place.operands);
        for pair in operands.windows(2) {
            self.assume_each(format!("Same {} l", names(pair)));
        }
        let is_repeated = self.is_repeated(site);
        place.term = match self.family(site) {
            Some(Family::Scalar(op)) => self.elementwise(name, Scalar::of(op)?, operands, None),
            _ if is_repeated => return Err(Unmodelled("one cast, or any one function, twice")),
            Some(_) => {
                let class = self.dtypes.fresh();
                self.elementwise(name, Scalar::Cast, operands, Some(class))
            }
            None => {
                operands.iter().for_each(|x| self.dtypes.unify(x.class, operands[0].class));
                place.attributes = self.bind(site, Role::Function);
                let term = Term { name, class: self.dtypes.fresh() };
                let rest = format!("{} {}", place.attributes, names(operands));
                self.define(term, lifted(operands), None, rest)
            }
        };
        Ok(place)
    }

    /// A piece lies between two other tensors, each of which may be empty or a concatenation.
    fn concatenation(&mut self, site: usize, mut place: Place) -> Place {
        let axis = self.bind(self.law.sites[site].repeats.unwrap_or(site), Role::Axis);
        let mut pieces = place.operands.clone();
        if self.family(site) == Some(Family::Piece) {
            let [before, after] = [Role::Before, Role::After]
                .map(|role| Term { name: self.bind(site, role), class: place.term.class });
            place.start = Some(format!("({}.size {axis})", before.name));
            pieces = [vec![before], pieces, vec![after]].concat();
        }
        self.joined(place.term.clone(), &axis, &pieces);
        place.along(axis);
        place
    }

    /// Types and defines a concatenation.
    pub fn joined(&mut self, term: Term, axis: &str, pieces: &[Term]) -> Term {
        self.assume(format!("{}.axes {axis}", pieces[0].name));
        for pair in pieces.windows(2) {
            self.assume_each(format!("Joins {axis} {} l", names(pair)));
            self.dtypes.unify(pair[0].class, pair[1].class);
        }
        let others: Vec<_> = pieces[1..].iter().map(|piece| &*piece.name).collect();
        let rest = format!("{axis} {} [{}]", pieces[0].name, others.join(", "));
        self.define(term, "concat", None, rest)
    }

    fn reshape(&mut self, site: usize, place: &mut Place) -> Result<()> {
        // The matcher may then give a consumed axis the label of a made one.
        if self.law.sites.iter().any(|site| site.repeats.is_some()) {
            return Err(Unmodelled("a reshape, and a variable that occurs twice"));
        }
        let source = self.layout(site + 1, &place.operands[0].name);
        let target = self.layout(site, &place.term.name);
        self.assume(format!("{source}.Reshapes {target}"));
        place.axes = format!("({source}.axes ∖ {target}.axes)");
        place.added = Some(format!("({target}.axes ∖ {source}.axes)"));
        place.attributes = format!("{source} {target}");
        Ok(())
    }

    fn is_repeated(&self, site: usize) -> bool {
        let sites = &self.law.sites;
        sites[site].repeats.is_some() || sites.iter().any(|other| other.repeats == Some(site))
    }

    /// An axis that an op consumes has a new label, so nothing outside the op has it. Only a
    /// variable that occurs twice can carry it out.
    fn freshness(&mut self, site: usize) {
        let consumes = matches!(
            self.family(site),
            Some(Family::Reduce(_) | Family::Contract | Family::Reshape)
        );
        if !consumes || self.is_repeated(site) {
            return;
        }
        let sites = &self.law.sites;
        let is_inside = |&at: &usize| {
            std::iter::successors(Some(at), |&at| Some(sites[at].parent?.0)).any(|at| at == site)
        };
        let (inside, outside): (Vec<_>, Vec<_>) = (0..sites.len()).partition(is_inside);
        let carriers = inside.into_iter().filter(|&at| self.is_repeated(at));
        let carriers: Vec<_> = carriers.map(|at| format!("¬{} l", self.place(at).axes)).collect();
        // Any other op has only the axes of its operands.
        let has_own_axes = |&at: &usize| {
            !matches!(sites[at].form, SiteForm::Op { .. })
                || matches!(
                    self.family(at),
                    Some(Family::Broadcast | Family::Windows | Family::Reshape)
                )
        };
        let lacks = outside.into_iter().filter(has_own_axes);
        let lacks = lacks.map(|at| format!("¬{}.axes l", self.place(at).term.name));
        let lacks: Vec<_> = lacks.filter(|lacks| !carriers.contains(lacks)).collect();
        if !lacks.is_empty() {
            let steps =
                [vec![format!("{} l", self.place(site).axes)], carriers, vec![lacks.join(" ∧ ")]];
            self.assume_each(format!("({})", steps.concat().join(" → ")));
        }
    }

    /// Where both are spoken of, the result of a reduction keeps the order of its operand's axes.
    pub fn relate_layouts(&mut self) {
        for site in 0..self.places.len() {
            if let Some(Family::Reduce(_)) = self.family(site)
                && let Some(result) = self.bound(site, Role::Layout)
                && let Some(operand) = self.bound(site + 1, Role::Layout)
            {
                let folded = &self.place(site).axes;
                self.assume(format!("{result}.order = {operand}.order.filter (!{folded} ·)"));
            }
        }
    }
}

/// The typing rule of a slice, a pad or windows of `x`, given the op's attribute.
pub fn fits(family: Family, attribute: &str, x: &str) -> String {
    let size = format!("({x}.size {attribute}.axis)");
    match family {
        Family::Slice => format!("{attribute}.Fits {attribute}.length {size}"),
        Family::Pad => format!("{attribute}.Fits {size} {attribute}.length"),
        _ => format!("{attribute}.Fits {size}"),
    }
}

/// Whether an op variable over these families is stated as any function at all.
pub fn is_any_function(families: &[Family]) -> bool {
    /// More ops than this come only from `unary` or `binary`.
    const MOST_CASES: usize = 12;
    let is_pointwise = |family: &Family| {
        matches!(family, Family::Cast)
            || matches!(family, Family::Scalar(op) if *op != Elementwise::Select)
    };
    families.len() > MOST_CASES && families.iter().all(is_pointwise)
}
