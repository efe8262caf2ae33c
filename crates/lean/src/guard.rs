//! States a guard. Guards have no negation, so taking any part of one as true weakens the
//! hypotheses, which is safe.

use tensure_ir::op::Compare;
use tensure_ir::{DType, Kind};
use tensure_laws::parts::{Family, Guard, Size, Subject};

use crate::draft::{Draft, Role};
use crate::dtypes::{Assignment, Carrier, Elements};
use crate::{Result, Unmodelled};

/// A conjunction. Those in `each` hold of every label `l`.
#[derive(Default)]
pub struct Hypotheses {
    pub given: Vec<String>,
    pub each: Vec<String>,
}

impl Hypotheses {
    fn given(hypothesis: String) -> Self {
        Self { given: vec![hypothesis], each: vec![] }
    }

    fn each(hypothesis: String) -> Self {
        Self { given: vec![], each: vec![hypothesis] }
    }

    fn proposition(self) -> String {
        let each = self.each.iter().map(|each| format!("(∀ l, {each})"));
        conjunction(&self.given.into_iter().chain(each).collect::<Vec<_>>())
    }
}

pub fn conjunction(parts: &[String]) -> String {
    if parts.is_empty() { "True".into() } else { parts.join(" ∧ ") }
}

pub fn may_be_negative(size: &Size) -> bool {
    match size {
        Size::Integer(value) => *value < 0,
        Size::Sub(_) => true,
        Size::Add(pair) | Size::Mul(pair) => pair.iter().any(may_be_negative),
        Size::Volume(..) | Size::Start(_) | Size::Step(_) | Size::Length(_) => false,
    }
}

/// A subject as a set of axes, with their sizes, and its one axis if it has just one.
struct Set {
    axes: String,
    sizes: String,
    axis: Option<String>,
}

impl Draft<'_> {
    fn set(&self, subject: Subject) -> Set {
        match subject {
            Subject::Result => Set { axes: "L0.axes".into(), sizes: "L0.size".into(), axis: None },
            Subject::Site(site) => {
                let place = self.place(site).clone();
                Set { axes: place.axes, sizes: place.sizes, axis: place.axis }
            }
        }
    }

    /// `None` if the guard never holds on these carriers.
    pub fn guard(&self, guard: &Guard, carriers: &Assignment) -> Result<Option<Hypotheses>> {
        let term = |subject: &Subject| &self.place(subject.site()).term;
        let elements = |subject: &Subject| carriers.of(term(subject).class);
        let parts = |guards: &[Guard]| -> Result<Vec<_>> {
            guards.iter().map(|guard| self.guard(guard, carriers)).collect()
        };
        let members = |a: &Subject, not: &str, b: &Subject| {
            let (a, b) = (self.set(*a), self.set(*b).axes);
            Some(match a.axis {
                Some(axis) => Hypotheses::given(format!("{not}{b} {axis}")),
                None => Hypotheses::each(format!("({} l → {not}{b} l)", a.axes)),
            })
        };
        Ok(match guard {
            Guard::All(guards) => {
                parts(guards)?.into_iter().try_fold(Hypotheses::default(), |mut all, part| {
                    let Hypotheses { given, each } = part?;
                    all.given.extend(given);
                    all.each.extend(each);
                    Some(all)
                })
            }
            Guard::Any(guards) => {
                let ways = parts(guards)?.into_iter().flatten().map(Hypotheses::proposition);
                let ways: Vec<_> = ways.collect();
                (!ways.is_empty()).then(|| Hypotheses::given(format!("({})", ways.join(" ∨ "))))
            }
            Guard::Is(subject, dtypes) => is(elements(subject), dtypes),
            Guard::Holds(wide, narrow) => holds(elements(wide), elements(narrow)),
            Guard::Within(a, b) => members(a, "", b),
            Guard::Apart(a, b) => members(a, "¬", b),
            Guard::Fits(subject) => {
                let layouts =
                    self.bound(subject.site(), Role::Layout).zip(self.bound(0, Role::Layout));
                let given = layouts.map(|(own, root)| format!("{own}.order = {root}.order"));
                let each = vec![format!("Same {} L0 l", term(subject).name)];
                Some(Hypotheses { given: given.into_iter().collect(), each })
            }
            Guard::Compare(relation, a, b) => {
                let relation = match relation {
                    Compare::Eq => "=",
                    Compare::Ne => "≠",
                    Compare::Lt => "<",
                    Compare::Le => "≤",
                    Compare::Gt => ">",
                    Compare::Ge => "≥",
                };
                Some(Hypotheses::given(format!("{} {relation} {}", self.size(a)?, self.size(b)?)))
            }
        })
    }

    /// An `Int` if it may be negative, and otherwise a `Nat`.
    pub fn size(&self, size: &Size) -> Result<String> {
        let ty = if may_be_negative(size) { "Int" } else { "Nat" };
        Ok(format!("({} : {ty})", self.arithmetic(size)?))
    }

    fn arithmetic(&self, size: &Size) -> Result<String> {
        let lacking = Unmodelled("a size that its op need not have");
        let infix = |pair: &[Size; 2], op| {
            Ok(format!("({} {op} {})", self.arithmetic(&pair[0])?, self.arithmetic(&pair[1])?))
        };
        match size {
            Size::Integer(value) => Ok(value.to_string()),
            Size::Add(pair) => infix(pair, '+'),
            Size::Sub(pair) => infix(pair, '-'),
            Size::Mul(pair) => infix(pair, '*'),
            Size::Volume(first, others) => Ok(match (self.set(*first), &others[..]) {
                (Set { sizes, axis: Some(axis), .. }, []) => format!("{sizes} {axis}"),
                (Set { axes, sizes, .. }, []) => format!("Axes.volume {axes} {sizes}"),
                (Set { axes, sizes, .. }, _) => {
                    let others: Vec<_> = others.iter().map(|other| self.set(*other).axes).collect();
                    format!("Axes.volume ({axes} ⊓ {}) {sizes}", others.join(" ⊓ "))
                }
            }),
            Size::Start(site) => self.place(*site).start.clone().ok_or(lacking),
            Size::Step(site) => match self.family(*site) {
                Some(Family::Slice | Family::Pad) => {
                    Ok(format!("{}.step", self.place(*site).attributes))
                }
                _ => Err(lacking),
            },
            Size::Length(site) => {
                let place = self.place(*site);
                Ok(format!("{}.size {}", place.term.name, place.axis.as_ref().ok_or(lacking)?))
            }
        }
    }
}

fn is(elements: Elements, dtypes: &[DType]) -> Option<Hypotheses> {
    let has = |kind| dtypes.iter().any(|dtype| dtype.kind() == kind);
    match elements.carrier {
        Carrier::Any | Carrier::Ring | Carrier::Chain => Some(Hypotheses::default()),
        Carrier::Float => has(Kind::Float).then(Hypotheses::default),
        Carrier::Bool => has(Kind::Bool).then(Hypotheses::default),
        Carrier::Word => {
            let kinds =
                [(Kind::Signed, "signed"), (Kind::Unsigned, "unsigned"), (Kind::Bool, "bool")];
            let kinds = kinds.into_iter().filter(|kind| has(kind.0));
            let kinds: Vec<_> =
                kinds.map(|kind| format!("{}.kind = .{}", elements.format(), kind.1)).collect();
            (!kinds.is_empty()).then(|| Hypotheses::given(format!("({})", kinds.join(" ∨ "))))
        }
    }
}

fn holds(wide: Elements, narrow: Elements) -> Option<Hypotheses> {
    use Carrier::*;
    match (wide.carrier, narrow.carrier) {
        (Word | Bool, Word | Bool) => {
            Some(Hypotheses::given(format!("{}.Holds {}", wide.format(), narrow.format())))
        }
        (Float, Word | Bool) | (Word | Bool, Float) => None,
        (Any | Ring | Chain, _) | (_, Any | Ring | Chain) | (Float, Float) => {
            Some(Hypotheses::default())
        }
    }
}
