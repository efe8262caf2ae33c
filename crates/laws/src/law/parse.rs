//! Reads a law file. Every name is resolved here, so a law that loads refers only to its own sites.

use std::sync::Arc;

use tensure_ir::op::Compare;
use tensure_ir::{DType, Error, Result, error};
use tensure_syntax::reader::{self, Form};

use super::guard::{Guard, Size, Subject};
use super::template::Template;
use super::{Direction, Family, Kind, Law, Site, SiteForm};
use crate::atom::Expansion;
use crate::{Arithmetic, Atom};

const VERSION: i64 = 1;
/// The most levels that a law's lists may nest.
const MOST_DEPTH: usize = 24;
/// The most ops, variables and numbers on a left side. Matching is exponential in them.
const MOST_SITES: usize = 24;
const LAW: &str = "`(law NAME ARITHMETIC \"summary\" LEFT => RIGHT OPTION…)`";

/// The laws of a file, in order. Its new atoms are added to `atoms`.
pub(crate) fn read(text: &str, file: &str, atoms: &mut Vec<Arc<Atom>>) -> Result<Vec<Law>> {
    let file: Arc<str> = file.into();
    let forms = reader::read(text, &file)?;
    let Some((first, forms)) = forms.split_first() else {
        return Err(error!(Syntax, "{file} is empty").with_help("begin it with `(version 1)`"));
    };
    let version = match first.as_list() {
        Some([_, version]) if first.head() == Some("version") => version.integer()?,
        _ => return Err(first.expected("`(version 1)`")),
    };
    if version != VERSION {
        let error = error!(Unsupported, "this law file has version {version}, not {VERSION}");
        return Err(first.blame(error.with_help("it needs another release of Tensure")));
    }
    let (mut structure, mut shared, mut laws) = (("user", ""), Options::default(), vec![]);
    for form in forms {
        within_depth(form, 0)?;
        match (form.head(), form.as_list().unwrap_or_default()) {
            (Some("structure"), [_, name, summary, options @ ..]) => {
                structure = (name.name()?, summary.text()?);
                shared = Options::default().and(options)?;
            }
            (Some("law"), _) => laws.push(law(form, structure, &shared, atoms)?),
            (Some("atom"), _) => {
                let atom = Atom::read(form, atoms)?;
                match atoms.iter().find(|known| known.name == atom.name).map(Arc::as_ref) {
                    None => atoms.push(atom.into()),
                    Some(known) if known.record == atom.record => {}
                    Some(Atom { name, .. }) => {
                        let error = error!(Syntax, "there is already an atom named `{name}`");
                        return Err(form.blame(error.with_help("choose another name")));
                    }
                }
            }
            _ => return Err(form.expected(&format!("`(structure …)`, `(atom …)` or {LAW}"))),
        }
    }
    Ok(laws)
}

fn within_depth(form: &Form, depth: usize) -> Result<()> {
    if depth > MOST_DEPTH {
        let error = error!(Limit, "a law nests past the limit of {MOST_DEPTH} levels");
        return Err(form.blame(error.with_help("split it into smaller laws")));
    }
    form.as_list().unwrap_or_default().iter().try_for_each(|item| within_depth(item, depth + 1))
}

/// What a structure says of all its laws, and then what one law adds.
#[derive(Clone, Default)]
struct Options<'f> {
    /// Each op variable's declaration, name and range.
    variables: Vec<(&'f Form<'f>, &'f str, Vec<Family>)>,
    guards: Vec<&'f Form<'f>>,
    derivation: Vec<String>,
    simplifies: bool,
    redundant: bool,
    error: Option<f64>,
}

impl<'f> Options<'f> {
    fn and(mut self, forms: &'f [Form<'f>]) -> Result<Self> {
        let mut forms = forms.iter();
        while let Some(key) = forms.next() {
            let missing = || key.blame(error!(Syntax, "this option needs a value"));
            match key.word().unwrap_or_default() {
                ":simplifies" => self.simplifies = true,
                ":redundant" => self.redundant = true,
                ":when" => self.guards.push(forms.next().ok_or_else(missing)?),
                ":error" => {
                    let form = forms.next().ok_or_else(missing)?;
                    let error = number(form).filter(|error| *error > 0.0 && error.is_finite());
                    self.error = Some(error.ok_or_else(|| form.expected("a positive number"))?);
                }
                ":by" => {
                    for name in forms.next().ok_or_else(missing)?.list("a list of laws")? {
                        self.derivation.push(name.name()?.into());
                    }
                }
                ":for" => {
                    let declarations = forms.next().ok_or_else(missing)?;
                    for declaration in declarations.list("`((NAME OP…) …)`")? {
                        self.declare(declaration)?;
                    }
                }
                _ => {
                    return Err(key.expected(
                        "`:for`, `:when`, `:by`, `:error`, `:simplifies` or `:redundant`",
                    ));
                }
            }
        }
        Ok(self)
    }

    fn declare(&mut self, form: &'f Form<'f>) -> Result<()> {
        let Some([name, ops @ ..]) = form.as_list().filter(|items| items.len() > 1) else {
            return Err(form.expected("`(NAME OP…)`"));
        };
        if is_reserved(name.name()?) {
            return Err(name.expected("a name that has no meaning yet"));
        }
        let mut families = vec![];
        for op in ops {
            families.extend(Family::all_named(op.name()?).ok_or_else(|| op.expected("an op"))?);
        }
        self.variables.push((form, name.name()?, families));
        Ok(())
    }

    fn variable(&self, name: &str) -> Option<&(&'f Form<'f>, &'f str, Vec<Family>)> {
        self.variables.iter().rfind(|variable| variable.1 == name)
    }
}

pub(crate) fn is_reserved(name: &str) -> bool {
    Family::named(name).is_some() || matches!(name, "result" | "size" | "shaped")
}

fn law<'f>(
    form: &'f Form<'f>,
    structure: (&str, &str),
    shared: &Options<'f>,
    atoms: &[Arc<Atom>],
) -> Result<Law> {
    let [_, name, arithmetic, summary, left, arrow, right, options @ ..] = form.list(LAW)? else {
        return Err(form.expected(LAW));
    };
    let arithmetic = (arithmetic.word().and_then(Arithmetic::from_name))
        .or((arithmetic.word() == Some("bounded")).then_some(Arithmetic::Bounded))
        .ok_or_else(|| arithmetic.expected("`exact`, `reorder`, `real` or `bounded`"))?;
    let summary = summary.text()?.into();
    if arrow.word() != Some("=>") {
        return Err(arrow.expected("`=>`"));
    }
    let options = shared.clone().and(options)?;
    let is_bounded = arithmetic == Arithmetic::Bounded;
    if is_bounded != options.error.is_some() {
        return Err(
            form.blame(error!(Syntax, "a `bounded` law, and no other, states its `:error`"))
        );
    }
    let find = |name: &str| {
        let atom = atoms.iter().find(|atom| atom.name == name);
        atom.filter(|_| options.variable(name).is_none()).map(Arc::as_ref)
    };
    let expanded = [Expansion::of(left, &find)?, Expansion::of(right, &find)?];
    expanded[1].may_be_right(is_bounded).map_err(|error| right.blame(error))?;
    let mut scope = Scope { options: &options, sites: vec![] };
    without_atoms(left, &expanded[0], |left| {
        left.list("an op on the left side").and_then(|_| scope.pattern(left, None))
    })?;
    if is_bounded && !scope.is_elementwise() {
        return Err(left.blame(error!(Syntax, "only elementwise ops can be approximated")));
    }
    let guards = options.guards.iter().map(|guard| scope.guard(guard));
    let guard = Guard::All(guards.collect::<Result<_>>()?);
    let kind = match (options.derivation.is_empty(), options.redundant) {
        (true, false) => Kind::Axiom,
        (false, false) => Kind::Lemma,
        (false, true) => Kind::Redundant,
        (true, true) => {
            return Err(form.blame(error!(Syntax, "a redundant law needs `:by (LAW…)`")));
        }
    };
    Ok(Law {
        name: name.name()?.into(),
        structure: structure.0.into(),
        structure_summary: structure.1.into(),
        summary,
        kind,
        arithmetic,
        direction: if options.simplifies { Direction::Simplifies } else { Direction::Explores },
        derivation: options.derivation.clone(),
        statement: scope.statement(&expanded[0].text, &expanded[1].text),
        written: scope.statement(&write(left), &write(right)),
        atoms: expanded.iter().flat_map(|side| &side.used).map(|atom| atom.name.clone()).collect(),
        error: options.error,
        location: form.location(),
        guard,
        right: without_atoms(right, &expanded[1], |right| scope.template(right))?,
        sites: scope.sites,
    })
}

/// Gives `read` the side with its atoms expanded. An error within an expansion points to the side.
fn without_atoms<T>(
    side: &Form,
    expanded: &Expansion,
    read: impl FnOnce(&Form) -> Result<T>,
) -> Result<T> {
    if expanded.used.is_empty() {
        return read(side);
    }
    let file = side.location().file;
    let outcome = reader::read(&expanded.text, &file).and_then(|forms| {
        within_depth(&forms[0], 0)?;
        read(&forms[0])
    });
    outcome.map_err(|cause| {
        let error =
            Error::new(cause.code(), format!("with its atoms expanded, {}", cause.message()));
        side.blame(cause.help().into_iter().fold(error, Error::with_help))
    })
}

/// A form in canonical text.
pub(crate) fn write(form: &Form) -> String {
    match &form.kind {
        reader::Kind::List(items) => {
            format!("({})", items.iter().map(write).collect::<Vec<_>>().join(" "))
        }
        reader::Kind::Word(word) => (*word).into(),
        reader::Kind::Quoted(name) => reader::quote(name, '|'),
        reader::Kind::Text(text) => reader::quote(text, '"'),
    }
}

pub(crate) fn number(form: &Form) -> Option<f64> {
    match form.word().filter(|_| form.as_name().is_none())? {
        "true" => Some(1.0),
        "false" => Some(0.0),
        word => word.parse().ok().filter(|number: &f64| !number.is_nan()),
    }
}

/// The head of a list as a name, and the rest.
fn call<'f>(form: &'f Form<'f>, wanted: &str) -> Result<(&'f str, &'f [Form<'f>])> {
    let (head, rest) = form.list(wanted)?.split_first().ok_or_else(|| form.expected(wanted))?;
    Ok((head.name()?, rest))
}

/// The names that one law's left side binds.
struct Scope<'a, 'f> {
    options: &'a Options<'f>,
    sites: Vec<Site>,
}

impl Scope<'_, '_> {
    fn is_elementwise(&self) -> bool {
        self.sites.iter().all(|site| match &site.form {
            SiteForm::Op { families, .. } => {
                families.iter().all(|f| matches!(f, Family::Scalar(_)))
            }
            SiteForm::Term | SiteForm::Number(_) => true,
        })
    }

    fn statement(&self, left: &str, right: &str) -> String {
        let mut text = format!("{left} => {right}");
        let firsts = self.sites.iter().filter(|site| site.repeats.is_none());
        let variables: Vec<_> =
            firsts.filter_map(|site| self.options.variable(&site.name)).collect();
        for (at, variable) in variables.iter().enumerate() {
            text += if at == 0 { " :for (" } else { " " };
            text += &write(variable.0);
        }
        text += if variables.is_empty() { "" } else { ")" };
        for guard in &self.options.guards {
            text += " :when ";
            text += &write(guard);
        }
        text.extend(self.options.error.map(|error| format!(" :error {error:?}")));
        text
    }

    fn families(&self, form: &Form, name: &str, operands: usize) -> Result<Vec<Family>> {
        let declared = self.options.variable(name).map(|variable| variable.2.clone());
        let Some(families) = declared.or_else(|| Some(vec![Family::named(name)?])) else {
            let error = error!(Syntax, "`{name}` is not an op that a law can name");
            return Err(form.blame(
                error.with_help(format!("to let it stand for ops, add `:for (({name} OP…))`")),
            ));
        };
        if !families.iter().all(|family| family.takes(operands)) {
            let error = error!(Syntax, "`{name}` does not take {operands} operands");
            return Err(form.blame(error.with_help("laws leave out axes, shapes and dtypes")));
        }
        Ok(families)
    }

    fn pattern(&mut self, form: &Form, parent: Option<(usize, usize)>) -> Result<usize> {
        let here = self.sites.len();
        if here == MOST_SITES {
            let error = error!(Limit, "a left side has more than {MOST_SITES} parts");
            return Err(form.blame(error.with_help("split it into smaller laws")));
        }
        let first = |name: &str| self.sites.iter().position(|site| site.name == name);
        if let Some(number) = number(form) {
            let form = SiteForm::Number(number);
            self.sites.push(Site { form, name: String::new(), repeats: None, parent });
        } else if let Some(name) = form.as_name() {
            let is_op = self.options.variable(name).is_some() || Family::named(name).is_some();
            if is_op || name == "result" || name.is_empty() {
                return Err(form.expected("a name that has no other meaning"));
            }
            let repeats = first(name);
            self.sites.push(Site { form: SiteForm::Term, name: name.into(), repeats, parent });
        } else {
            let (name, operands) = call(form, "a variable, a number or an op")?;
            let families = self.families(form, name, operands.len())?;
            let repeats = self.options.variable(name).and_then(|_| first(name));
            self.sites.push(Site { form: SiteForm::Term, name: name.into(), repeats, parent });
            let operands = operands.iter().enumerate();
            let operands = operands.map(|(at, operand)| self.pattern(operand, Some((here, at))));
            let operands = operands.collect::<Result<_>>()?;
            self.sites[here].form = SiteForm::Op { families, operands };
        }
        Ok(here)
    }

    /// The site of a variable, or of an op that the left side has once.
    fn site(&self, form: &Form, name: &str) -> Result<usize> {
        let mut sites = (0..self.sites.len())
            .filter(|&at| self.sites[at].name == name && self.sites[at].repeats.is_none());
        let blame = |error: Error| Err(form.blame(error));
        match (sites.next().filter(|_| !name.is_empty()), sites.next()) {
            (Some(site), None) => Ok(site),
            (None, _) => blame(error!(Syntax, "`{name}` is not on the left side")),
            (Some(_), Some(_)) => blame(
                error!(Syntax, "the left side has more than one `{name}`")
                    .with_help(format!("name the one that is meant, with `:for ((NAME {name}))`")),
            ),
        }
    }

    fn subject(&self, form: &Form) -> Result<Subject> {
        match form.name()? {
            "result" => Ok(Subject::Result),
            name => self.site(form, name).map(Subject::Site),
        }
    }

    fn guard(&self, form: &Form) -> Result<Guard> {
        const WANTED: &str = "a guard: `and`, `or`, `is`, `holds`, `within`, `apart`, `same`, `fits` or a comparison";
        let each =
            |forms: &[Form]| forms.iter().map(|form| self.guard(form)).collect::<Result<_>>();
        let compare = |relation, a, b| Ok(Guard::Compare(relation, self.size(a)?, self.size(b)?));
        match call(form, WANTED)? {
            ("and", guards) => each(guards).map(Guard::All),
            ("or", guards) => each(guards).map(Guard::Any),
            ("is", [subject, classes @ ..]) => {
                let dtypes: Vec<_> = classes.iter().map(dtypes).collect::<Result<_>>()?;
                Ok(Guard::Is(self.subject(subject)?, dtypes.concat()))
            }
            ("holds", [a, b]) => Ok(Guard::Holds(self.subject(a)?, self.subject(b)?)),
            ("within", [a, b]) => Ok(Guard::Within(self.subject(a)?, self.subject(b)?)),
            ("apart", [a, b]) => Ok(Guard::Apart(self.subject(a)?, self.subject(b)?)),
            ("same", [a, b]) => {
                let (a, b) = (self.subject(a)?, self.subject(b)?);
                Ok(Guard::All(vec![Guard::Within(a, b), Guard::Within(b, a)]))
            }
            ("fits", [subject]) => self.subject(subject).map(Guard::Fits),
            ("=", [a, b]) => compare(Compare::Eq, a, b),
            ("!=", [a, b]) => compare(Compare::Ne, a, b),
            ("<", [a, b]) => compare(Compare::Lt, a, b),
            ("<=", [a, b]) => compare(Compare::Le, a, b),
            (">", [a, b]) => compare(Compare::Gt, a, b),
            (">=", [a, b]) => compare(Compare::Ge, a, b),
            _ => Err(form.expected(WANTED)),
        }
    }

    fn size(&self, form: &Form) -> Result<Size> {
        const WANTED: &str = "an integer, `+`, `-`, `*`, `size`, `start`, `step` or `length`";
        if form.as_list().is_none() {
            return form.integer().map(Size::Integer);
        }
        let pair = |a, b| Ok(Box::new([self.size(a)?, self.size(b)?]));
        let site = |op: &Form| self.site(op, op.name()?);
        match call(form, WANTED)? {
            ("+", [a, b]) => pair(a, b).map(Size::Add),
            ("-", [a, b]) => pair(a, b).map(Size::Sub),
            ("*", [a, b]) => pair(a, b).map(Size::Mul),
            ("size", [first, others @ ..]) => {
                let others = others.iter().map(|other| self.subject(other));
                Ok(Size::Volume(self.subject(first)?, others.collect::<Result<_>>()?))
            }
            ("start", [op]) => site(op).map(Size::Start),
            ("step", [op]) => site(op).map(Size::Step),
            ("length", [op]) => site(op).map(Size::Length),
            _ => Err(form.expected(WANTED)),
        }
    }

    fn template(&self, form: &Form) -> Result<Template> {
        if let Some(number) = number(form) {
            return Ok(Template::Number(number));
        }
        if let Some(name) = form.as_name() {
            let site = self.site(form, name)?;
            let is_term = matches!(self.sites[site].form, SiteForm::Term);
            return if is_term { Ok(Template::Term(site)) } else { Err(form.expected("a term")) };
        }
        let (name, rest) = call(form, "a variable, a number or an op")?;
        match (name, rest) {
            ("size", _) => return self.size(form).map(Template::Size),
            ("shaped", [operand]) => return Ok(Template::Shaped(self.template(operand)?.into())),
            _ => {}
        }
        let is_option = |form: &Form| form.word().is_some_and(|word| word.starts_with(':'));
        let (operands, options) =
            rest.split_at(rest.iter().position(is_option).unwrap_or(rest.len()));
        let families = self.families(form, name, operands.len())?;
        let mut operands =
            operands.iter().map(|each| self.template(each)).collect::<Result<Vec<_>>>()?;
        let (mut start, mut step) = (None, None);
        let moves = families.iter().all(|family| matches!(family, Family::Slice | Family::Pad));
        for option in options.chunks(2) {
            match (option[0].word(), option.get(1)) {
                (Some(":start"), Some(size)) if moves => start = Some(self.size(size)?),
                (Some(":step"), Some(size)) if moves => step = Some(self.size(size)?),
                _ => {
                    return Err(
                        option[0].expected("`:start SIZE` or `:step SIZE`, on a slice or a pad")
                    );
                }
            }
        }
        Ok(match Family::named(name) {
            Some(Family::Scalar(op)) => Template::Scalar(op, operands),
            Some(Family::Reduce(monoid)) => Template::Reduce(monoid, operands.remove(0).into()),
            Some(Family::Contract) => {
                Template::Contract([operands.remove(0), operands.remove(0)].into())
            }
            Some(Family::Broadcast | Family::Transpose) => operands.remove(0),
            _ => Template::Again { site: self.site(form, name)?, operands, start, step },
        })
    }
}

fn dtypes(form: &Form) -> Result<Vec<DType>> {
    let name = form.name()?;
    let belongs = |dtype: &DType| match name {
        "float" => dtype.is_float(),
        "integer" => dtype.is_integer(),
        "signed" => dtype.kind() == tensure_ir::Kind::Signed,
        "unsigned" => dtype.kind() == tensure_ir::Kind::Unsigned,
        _ => dtype.name() == name,
    };
    let dtypes: Vec<_> = DType::ALL.iter().copied().filter(belongs).collect();
    if dtypes.is_empty() {
        return Err(form.expected("a dtype, `float`, `integer`, `signed` or `unsigned`"));
    }
    Ok(dtypes)
}
