//! Gives forms their meaning, by building the program that they describe.
//!
//! An expression yields any number of values, which are spliced into the arguments of a call.
//! Functions are not values: each use elaborates one at the types of its arguments.

mod builtin;
mod control;
mod function;
mod scope;
mod tensor;
mod transforms;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensure_ir::composite::{self, Arg, Operand};
use tensure_ir::{Builder, Dim, Error, Location, Result, Spec, Value, ensure, error};

use crate::number::read_number;
use crate::reader::{self, Form, Kind};
use crate::{Main, Vocabulary};
pub(crate) use builtin::usages;
use builtin::{Builtin, Call};
use function::Closure;
use scope::{Local, Scope};
pub(crate) use tensor::{is_plain_cast, is_plain_elementwise, padded_span};

/// How many nodes calls may copy and loops may elaborate again, beyond the text's own.
const MAX_EXPANSION: usize = 1_000_000;
/// How deep elaboration may recurse: through nested forms, and into the functions that they use.
const MAX_DEPTH: usize = 2 * reader::MAX_DEPTH;

/// A top-level `def` or `region`.
struct Definition<'s> {
    form: &'s Form<'s>,
    state: State,
}

enum State {
    Waiting,
    Elaborating,
    Done(Arc<Global>),
}

struct Global {
    closure: Closure,
    role: Role,
    /// The refined types of the parameters, in order, as far as the text gives them.
    specs: Vec<Spec>,
    /// How deeply custom rules nest within it.
    rules: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Its symbols are its own, and are solved at each call.
    Function,
    /// Its symbols are those of the place that uses it.
    Region,
    Constant,
}

struct Elaborator<'s> {
    definitions: FxHashMap<&'s str, Definition<'s>>,
    atoms: Option<&'s dyn Vocabulary>,
    scope: Scope<'s>,
    fuel: usize,
    depth: usize,
}

pub(crate) fn file(text: &str, file: Arc<str>, atoms: Option<&dyn Vocabulary>) -> Result<Main> {
    let forms = reader::read(text, &file)?;
    let (definitions, scope) = (FxHashMap::default(), Scope::default());
    let mut elaborator =
        Elaborator { definitions, atoms, scope, fuel: MAX_EXPANSION + text.len(), depth: 0 };
    let mut names = vec![];
    for form in &forms {
        let name = match (form.head(), form.as_list()) {
            (Some("def" | "region"), Some([_, name, ..])) => name.name()?,
            _ => "main",
        };
        if let Some(first) =
            elaborator.definitions.insert(name, Definition { form, state: State::Waiting })
        {
            let line = first.form.location().line;
            let error = error!(Syntax, "`{name}` is already defined, on line {line}");
            return Err(form.blame(match name {
                "main" => error.with_help("an expression outside any `def` is `main`"),
                _ => error,
            }));
        }
        names.push(name);
    }
    names.into_iter().try_for_each(|name| elaborator.global(name).map(drop))?;
    let Some(main) = elaborator.global("main")? else {
        let start = forms.last().map_or(Location::new(file.clone(), 1, 1), Form::location);
        let error = error!(Syntax, "there is no `main`").at(Some(&start));
        return Err(error.with_help("write `(def main NAME)`, or one expression outside any `def`"));
    };
    let program = main.closure.program.clone();
    let mut specs: Vec<_> = program.param_types().into_iter().map(Spec::from).collect();
    specs
        .iter_mut()
        .zip(&main.specs)
        .for_each(|(spec, own)| spec.refinement = own.refinement.clone());
    Ok(Main { program, specs, location: elaborator.definitions["main"].form.location() })
}

impl<'s> Elaborator<'s> {
    fn builder(&mut self) -> &mut Builder {
        self.scope.builder()
    }

    /// The builder, with what it builds next placed at `form`.
    fn at(&mut self, form: &Form) -> &mut Builder {
        self.builder().locate(Some(form.location()));
        self.builder()
    }

    fn spend(&mut self, nodes: usize) -> Result<()> {
        ensure!(nodes <= self.fuel, Limit, "the calls expand to more than {MAX_EXPANSION} ops");
        self.fuel -= nodes;
        Ok(())
    }

    /// Runs one level of recursion, and locates its errors at `form`.
    fn descend<T>(&mut self, form: &Form, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(form.blame(error!(Limit, "forms and calls nest past {MAX_DEPTH} levels")));
        }
        self.depth += 1;
        let outcome = self.spend(1).and_then(|()| step(self));
        self.depth -= 1;
        outcome.map_err(|error| form.blame(error))
    }

    /// The definition of `name`, elaborated on first use. Within itself, a name that is also a
    /// built-in's means the built-in.
    fn global(&mut self, name: &str) -> Result<Option<Arc<Global>>> {
        let Some(definition) = self.definitions.get_mut(name) else { return Ok(None) };
        let global = match &definition.state {
            State::Done(global) => global.clone(),
            State::Elaborating if Builtin::find(name).is_some() => return Ok(None),
            State::Elaborating => {
                let error = error!(Syntax, "`{name}` is defined in terms of itself");
                return Err(error.with_help("repeat with `for`, `loop` or `scan`"));
            }
            State::Waiting => {
                definition.state = State::Elaborating;
                let (form, outer) = (definition.form, std::mem::take(&mut self.scope));
                let global = self.descend(form, |this| this.definition(form)).map(Arc::new);
                self.scope = outer;
                let global = global?;
                if let Some(definition) = self.definitions.get_mut(name) {
                    definition.state = State::Done(global.clone());
                }
                global
            }
        };
        self.scope.rules = self.scope.rules.max(global.rules);
        Ok(Some(global))
    }

    fn definition(&mut self, form: &'s Form<'s>) -> Result<Global> {
        let constant = |this: &mut Self, body| this.abstraction(&[], |this| this.values(body));
        let (closure, role) = match (form.head(), form.as_list().unwrap_or_default()) {
            (Some("def"), [_, _, params, body]) => {
                (self.lambda(params, body, None)?, Role::Function)
            }
            (Some("def"), [_, _, body]) if self.is_function(body)? => {
                (self.function(body, None)?, Role::Function)
            }
            (Some("def"), [_, _, body]) => (constant(self, body)?, Role::Constant),
            (Some("region"), [_, _, params, body]) => {
                self.scope.symbols = None;
                (self.lambda(params, body, None)?, Role::Region)
            }
            (Some("def"), _) => {
                return Err(form.expected("`(def NAME ((X TYPE)…) BODY)` or `(def NAME F)`"));
            }
            (Some("region"), _) => return Err(form.expected("`(region NAME ((X TYPE)…) BODY)`")),
            _ if self.is_function(form)? => (self.function(form, None)?, Role::Function),
            _ => (constant(self, form)?, Role::Constant),
        };
        let specs = std::mem::take(&mut self.scope.specs);
        Ok(Global { closure, role, specs, rules: self.scope.rules })
    }

    /// The values of an expression.
    fn values(&mut self, form: &'s Form<'s>) -> Result<Vec<Operand>> {
        self.descend(form, |this| match (&form.kind, form.as_name()) {
            (_, Some(name)) => this.variable(form, name),
            (Kind::Word(word), _) => {
                let number = read_number(word).ok_or_else(|| form.expected("an expression"))?;
                Ok(vec![composite::operand(this.at(form), &number)?])
            }
            (Kind::List(items), _) if !items.is_empty() => this.application(form, items),
            _ => Err(form.expected("an expression")),
        })
    }

    /// The one value of an expression.
    fn operand(&mut self, form: &'s Form<'s>) -> Result<Operand> {
        match self.values(form)?[..] {
            [only] => Ok(only),
            ref several => {
                let error =
                    error!(InvalidArgument, "expected one value, but this gives {}", several.len());
                Err(form.blame(error.with_help("name each with `(let (((a b) …)) …)`")))
            }
        }
    }

    fn value(&mut self, form: &'s Form<'s>) -> Result<Value> {
        self.operand(form).map(|operand| operand.value)
    }

    /// The values of several expressions, in a row.
    fn spliced(&mut self, forms: impl IntoIterator<Item = &'s Form<'s>>) -> Result<Vec<Operand>> {
        let mut operands = vec![];
        for form in forms {
            let values = self.values(form)?;
            self.spend(values.len().saturating_sub(1))?;
            operands.extend(values);
        }
        Ok(operands)
    }

    fn variable(&mut self, form: &'s Form<'s>, name: &str) -> Result<Vec<Operand>> {
        let local = self.scope.find(name);
        if let Some(Local::Values { level, operands }) = local {
            self.at(form);
            return operands.into_iter().map(|operand| self.scope.import(level, operand)).collect();
        }
        if local.is_none() && self.scope.symbols.as_ref().is_some_and(|known| known.contains(name))
        {
            return Ok(vec![composite::operand(self.at(form), &Arg::Dim(Dim::symbol(name)))?]);
        }
        match self.global(name)? {
            Some(global) if global.role == Role::Constant => {
                self.apply(form, &global.closure, vec![])
            }
            None if local.is_none() => Err(self.undefined(name, self.scope.names())),
            _ => Err(error!(Syntax, "`{name}` is a function, not a value")
                .with_help(format!("call it: `({name} …)`"))),
        }
    }

    fn undefined<'n>(&self, name: &str, known: impl Iterator<Item = &'n str>) -> Error {
        let error = error!(Syntax, "`{name}` is not defined");
        let near = |other: &&str| name.len() > 2 && is_one_slip(name, other);
        match known.filter(near).min() {
            Some(other) => error.with_help(format!("did you mean `{other}`?")),
            None => error,
        }
    }

    /// The built-in that `form` names, unless the user has given the name a meaning. So a built-in
    /// that a later version adds never changes an older file.
    fn builtin(&mut self, form: &Form) -> Result<Option<Builtin>> {
        let Some((name, builtin)) = form.word().and_then(|name| Some((name, Builtin::find(name)?)))
        else {
            return Ok(None);
        };
        let is_local = matches!(self.scope.find(name), Some(Local::Function { .. }));
        let is_global = self.global(name)?.is_some_and(|global| global.role != Role::Constant);
        Ok((!is_local && !is_global && self.atom(name).is_none()).then_some(builtin))
    }

    /// The vocabulary that gives `name` its meaning, which a definition hides.
    fn atom(&self, name: &str) -> Option<&'s dyn Vocabulary> {
        self.atoms.filter(|atoms| atoms.has(name) && !self.definitions.contains_key(name))
    }

    fn application(&mut self, form: &'s Form<'s>, items: &'s [Form<'s>]) -> Result<Vec<Operand>> {
        if let Some(builtin) = self.builtin(&items[0])? {
            return builtin.evaluate(self, form, items, false);
        }
        let operands = self.spliced(&items[1..])?;
        let arguments = self.arguments(&operands);
        let closure = self.function(&items[0], Some(&arguments))?;
        self.apply(form, &closure, operands)
    }

    fn let_form(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let mark = self.scope.mark();
        for binding in call[0].list("a list of bindings, such as `((x (add a b)))`")? {
            let [pattern, body] = binding.pair("a binding, such as `(x (add a b))`")?;
            let Some(names) = pattern.as_list() else {
                if self.is_function(body)? {
                    self.scope.bind_function(pattern.name()?, body);
                } else {
                    let operands = self.values(body)?;
                    self.scope.bind(pattern.name()?, operands);
                }
                continue;
            };
            let operands = self.values(body)?;
            if names.len() != operands.len() {
                let (wanted, given) = (names.len(), operands.len());
                let error = error!(InvalidArgument, "there are {wanted} names for {given} values");
                return Err(pattern.blame(error));
            }
            for (name, operand) in names.iter().zip(operands) {
                self.scope.bind(name.name()?, vec![operand]);
            }
        }
        self.values(call[1]).inspect(|_| self.scope.release(mark))
    }

    fn requires(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let (conditions, body) = call.args.split_at(call.args.len() - 1);
        for form in conditions {
            // A requirement may define a size, as `(= n (* 2 half))` does.
            let condition = crate::sizes::Symbols::Any.condition(form)?;
            if condition.decide() == Some(false) {
                return Err(form.blame(error!(RequiresViolated, "no sizes meet {condition}")));
            }
            self.scope.declare(condition.symbols());
            self.builder().require(condition);
        }
        self.values(body[0])
    }

    fn assert(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let claim = self.scope.sizes().condition(call[0])?;
        let message = call.args.get(1).map(|message| message.text()).transpose()?;
        let failure = message.map_or_else(|| format!("{claim} is asserted"), String::from);
        self.at(call.form).oblige(claim, || failure).map(|()| vec![])
    }
}

/// Whether one insertion, deletion, replacement or exchange turns `a` into `b`.
fn is_one_slip(a: &str, b: &str) -> bool {
    let (a, b): (Vec<_>, Vec<_>) = (a.chars().collect(), b.chars().collect());
    let same = a.iter().zip(&b).take_while(|(x, y)| x == y).count();
    let (a, b) = (&a[same..], &b[same..]);
    let exchanged =
        matches!((a, b), ([p, q, s @ ..], [x, y, t @ ..]) if p == y && q == x && s == t);
    exchanged || a.get(1..) == Some(b) || b.get(1..) == Some(a) || a.get(1..) == b.get(1..)
}
