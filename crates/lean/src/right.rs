//! States a right side, step for step as the laws' `Template` builds it. A law applies only where
//! its right side exists, so that side's typing rules are hypotheses too.

use tensure_ir::op::Elementwise;
use tensure_laws::parts::{Family, Size, Template};

use crate::draft::{Draft, Place, Term, lifted, names};
use crate::dtypes::{Class, Need};
use crate::left::fits;
use crate::scalar::Scalar;
use crate::{Result, Unmodelled};

/// What is known above a term: the sets of axes that must survive, and the dtype of a number.
#[derive(Clone)]
struct Above {
    needed: Vec<String>,
    class: Class,
}

impl Above {
    fn needed(&self) -> String {
        match &self.needed[..] {
            [only] => only.clone(),
            all => format!("({})", all.join(" ⊔ ")),
        }
    }

    fn need(&mut self, axes: String) {
        if !self.needed.contains(&axes) {
            self.needed.push(axes);
        }
    }
}

impl Draft<'_> {
    pub fn right(&mut self) -> Result<Term> {
        let left = self.place(0).term.clone();
        let above = Above { needed: vec![format!("{}.axes", left.name)], class: left.class };
        let right = self.make(&self.law.right, &above)?;
        self.dtypes.unify(right.class, left.class);
        self.assume_each(format!("Spreads {} {} l", right.name, left.name));
        Ok(right)
    }

    fn next(&self, class: Class) -> Term {
        let made = self.definitions.iter().filter(|each| each.term.name.starts_with('R'));
        Term { name: format!("R{}", made.count()), class }
    }

    fn make(&mut self, template: &Template, above: &Above) -> Result<Term> {
        match template {
            Template::Term(site) => Ok(self.place(*site).term.clone()),
            Template::Number(number) => Ok(self.constant(Scalar::number(*number)?, above.class)),
            Template::Size(size) => Ok(self.constant(Scalar::Size(self.size(size)?), above.class)),
            Template::Scalar(op, operands) => self.apply(*op, operands, above),
            Template::Contract(operands) => self.contract(&operands[..], above),
            Template::Reduce(monoid, operand) => {
                let x = self.make(operand, above)?;
                let rest = format!("({0}.axes ∖ {1}) {0}", x.name, above.needed());
                Ok(self.define(
                    self.next(x.class),
                    "reduce",
                    Some((Scalar::Fold(*monoid), x.class)),
                    rest,
                ))
            }
            Template::Shaped(operand) => {
                let Template::Term(site) = **operand else {
                    return Err(Unmodelled("`shaped` of more than a variable"));
                };
                let x = self.place(site).term.clone();
                let (source, target) = (self.layout(site, &x.name), self.layout(0, "L0"));
                self.assume(format!("{source}.volume = {target}.volume"));
                Ok(self.define(
                    self.next(x.class),
                    "reshape",
                    None,
                    format!("{source} {target} {}", x.name),
                ))
            }
            Template::Again { site, operands, start, step } => {
                self.again(*site, operands, [start, step].map(Option::as_ref), above)
            }
        }
    }

    fn constant(&mut self, number: Scalar, class: Class) -> Term {
        self.define(self.next(class), "scalar", Some((number, class)), String::new())
    }

    /// The operands of an elementwise op. Numbers come last, and take the dtype beside them.
    fn lined_up(&mut self, operands: &[Template], above: &Above) -> Result<Vec<Term>> {
        let (mut made, mut above) = (vec![None; operands.len()], above.clone());
        for numbers in [false, true] {
            for (at, operand) in operands.iter().enumerate().filter(|o| o.1.is_number() == numbers)
            {
                made[at] = Some(if operands.len() == 3 && at == 0 {
                    let class = self.dtypes.boolean();
                    self.make(operand, &Above { class, ..above.clone() })?
                } else {
                    let x = self.make(operand, &above)?;
                    above.class = x.class;
                    x
                });
            }
        }
        let made: Vec<_> = made.into_iter().flatten().collect();
        for (at, y) in made.iter().enumerate() {
            made[..at]
                .iter()
                .for_each(|x| self.assume_each(format!("Compatible {} {} l", x.name, y.name)));
        }
        Ok(made)
    }

    fn apply(&mut self, op: Elementwise, operands: &[Template], above: &Above) -> Result<Term> {
        let operands = self.lined_up(operands, above)?;
        Ok(self.elementwise(self.next(above.class).name, Scalar::of(op)?, &operands, None))
    }

    /// Adds every set of axes that could be in the result of `template`.
    fn mentions(&self, template: &Template, above: &mut Above) {
        let operands = match template {
            Template::Term(site) => return above.need(self.place(*site).axes.clone()),
            Template::Number(_) | Template::Size(_) | Template::Shaped(_) => return,
            Template::Reduce(_, operand) => std::slice::from_ref(&**operand),
            Template::Contract(operands) => &operands[..],
            Template::Scalar(_, operands) => operands,
            Template::Again { site, operands, .. } => {
                self.place(*site).added.iter().for_each(|added| above.need(added.clone()));
                operands
            }
        };
        operands.iter().for_each(|operand| self.mentions(operand, above));
    }

    fn contract(&mut self, operands: &[Template], above: &Above) -> Result<Term> {
        let mut operand = |own: usize| {
            let mut below = above.clone();
            self.mentions(&operands[1 - own], &mut below);
            self.make(&operands[own], &below)
        };
        let made = [operand(0)?, operand(1)?];
        self.multiplies(&made);
        let (a, b) = (&made[0].name, &made[1].name);
        let rest = format!("({a}.axes ⊓ {b}.axes ∖ {}) {a} {b}", above.needed());
        Ok(self.define(self.next(made[0].class), "contract", None, rest))
    }

    /// The op at `site` once more. `moves` are its new start and step.
    fn again(
        &mut self,
        site: usize,
        operands: &[Template],
        moves: [Option<&Size>; 2],
        above: &Above,
    ) -> Result<Term> {
        let place = self.place(site).clone();
        let mut below = above.clone();
        below.need(place.axes.clone());
        match self.family(site) {
            Some(Family::Scalar(op)) => self.apply(op, operands, above),
            Some(Family::Contract) => self.contract(operands, above),
            Some(Family::Broadcast | Family::Transpose) => self.make(&operands[0], above),
            Some(Family::Cast) => {
                let (operands, class) = (self.lined_up(operands, above)?, place.term.class);
                Ok(self.elementwise(self.next(class).name, Scalar::Cast, &operands, Some(class)))
            }
            None => {
                let operands = self.lined_up(operands, above)?;
                if !operands.iter().all(|x| self.dtypes.same(x.class, place.operands[0].class)) {
                    return Err(Unmodelled("any one function, on two dtypes"));
                }
                let rest = format!("{} {}", place.attributes, names(&operands));
                Ok(self.define(self.next(place.term.class), lifted(&operands), None, rest))
            }
            Some(Family::Concat | Family::Piece) => {
                let pieces = operands.iter().map(|operand| self.make(operand, &below));
                let pieces = pieces.collect::<Result<Vec<_>>>()?;
                Ok(self.joined(
                    self.next(pieces[0].class),
                    &place.axis.unwrap_or_default(),
                    &pieces,
                ))
            }
            Some(family) => {
                let x = self.make(&operands[0], &below)?;
                self.along(family, place, moves, x)
            }
        }
    }

    /// Applies the op of `place` to the axes of `x` that it worked on there.
    fn along(
        &mut self,
        family: Family,
        place: Place,
        moves: [Option<&Size>; 2],
        x: Term,
    ) -> Result<Term> {
        let Place { axes, sizes, axis, mut attributes, .. } = place;
        let (name, axis) = (&x.name, axis.unwrap_or_default());
        // A view of an axis that `x` lacks changes nothing. Any other op needs its axes.
        if !matches!(family, Family::Slice | Family::Reverse | Family::Windows | Family::Reshape) {
            self.assume_each(format!("({axes} l → {name}.axes l)"));
        }
        let (function, scalar) = match family {
            Family::Reduce(monoid) => ("reduce", Some(Scalar::Fold(monoid))),
            Family::Cumulative(monoid) => ("cumulative", Some(Scalar::Fold(monoid))),
            Family::Hartley => {
                self.transform(&axes, &x);
                ("hartley", None)
            }
            Family::Slice | Family::Pad => {
                attributes = self.moved(family, attributes, moves, name)?;
                self.assume(format!("({name}.axes {axis} → {})", fits(family, &attributes, name)));
                if family == Family::Pad {
                    self.dtypes.need(x.class, Need::Ring);
                }
                (family.name(), None)
            }
            Family::Reshape => {
                let all = format!("{name}.axes l ∧ {name}.size l = {sizes} l");
                self.assume_each(format!("({axes} l → (∃ a, {axes} a ∧ {name}.axes a) → {all})"));
                ("regroup", None)
            }
            _ => (family.name(), None),
        };
        let scalar = scalar.map(|scalar| (scalar, x.class));
        Ok(self.define(self.next(x.class), function, scalar, format!("{attributes} {name}")))
    }

    /// The run of a slice or a pad of `x`, with a new start or step.
    fn moved(
        &mut self,
        family: Family,
        run: String,
        moves: [Option<&Size>; 2],
        x: &str,
    ) -> Result<String> {
        let count = match family {
            Family::Pad => format!("{x}.size {run}.axis"),
            _ => format!("{run}.length"),
        };
        let mut fields = vec![];
        for (field, size) in ["start", "step"].into_iter().zip(moves) {
            let Some(size) = size else { continue };
            let value = self.size(size)?;
            if crate::guard::may_be_negative(size) {
                self.assume(format!("({x}.axes {run}.axis → {count} = 0 ∨ 0 ≤ {value})"));
                fields.push(format!("{field} := {value}.toNat"));
            } else {
                fields.push(format!("{field} := {value}"));
            }
        }
        if fields.is_empty() {
            return Ok(run);
        }
        let name = format!("moved{}", self.runs.len());
        let text = format!("let {name} : Run := {{ {run} with {} }}", fields.join(", "));
        self.runs.push((self.definitions.len(), text));
        Ok(name)
    }
}
