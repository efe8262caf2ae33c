//! The table of built-in forms. A form's usage line is its grammar: it gives the name, how many
//! arguments and which options the form takes, and the help when a user gets those wrong.

use std::ops::Index;

use rustc_hash::FxHashMap;
use tensure_ir::composite::Operand;
use tensure_ir::op::{Binary, Compare, Elementwise, Factor, RuleKind, Unary};
use tensure_ir::{Lazy, Op, Result, error};
use tensure_transform as transform;

use super::Elaborator;
use super::function::{Argument, Closure};
use super::transforms::{jacfwd, jacrev};
use crate::reader::Form;

type Evaluate = for<'s> fn(&mut Elaborator<'s>, &Call<'s>) -> Result<Vec<Operand>>;
type Abstract = for<'s> fn(&mut Elaborator<'s>, &Call<'s>, Option<&[Argument]>) -> Result<Closure>;

#[derive(Clone, Copy)]
pub(super) enum Builtin {
    Elementwise(Elementwise),
    Expression(&'static str, Evaluate),
    Function(&'static str, Abstract),
}

const EXPRESSIONS: &[(&str, Evaluate)] = &[
    ("let BINDINGS BODY", |e, call| e.let_form(call)),
    ("tuple X…", |e, call| e.spliced(call.args.iter().copied())),
    ("requires CONDITION… BODY", |e, call| e.requires(call)),
    ("assert CONDITION [MESSAGE]", |e, call| e.assert(call)),
    ("check OK CODE MESSAGE WITNESS…", |e, call| e.check(call)),
    ("primitive OP ARGUMENT…", |e, call| e.primitive(call)),
    ("tensor DTYPE SHAPE ELEMENTS [:weight NAME]", |e, call| e.tensor(call)),
    ("iota SIZE", |e, call| e.iota(call)),
    ("size SIZE", |e, call| e.size(call)),
    ("cast X DTYPE", |e, call| e.cast(call)),
    ("bitcast X DTYPE", |e, call| e.bitcast(call)),
    ("stop_gradient X", |e, call| e.plain(call, Op::StopGradient)),
    ("floor_div X Y", |e, call| e.library(call, "floor_divide")),
    ("mod X Y", |e, call| e.library(call, "remainder")),
    ("square X", |e, call| e.library(call, "square")),
    ("clip X LOW HIGH", |e, call| e.library(call, "clip")),
    ("isnan X", |e, call| e.library(call, "isnan")),
    ("isinf X", |e, call| e.library(call, "isinf")),
    ("isfinite X", |e, call| e.library(call, "isfinite")),
    ("relu X", |e, call| e.library(call, "relu")),
    ("silu X", |e, call| e.library(call, "silu")),
    ("gelu X", |e, call| e.library(call, "gelu")),
    ("softplus X", |e, call| e.library(call, "softplus")),
    ("softmax X [AXIS]", |e, call| e.along_axis(call, "softmax")),
    ("log_softmax X [AXIS]", |e, call| e.along_axis(call, "log_softmax")),
    ("sort X [AXIS]", |e, call| e.along_axis(call, "sort")),
    ("argsort X", |e, call| e.plain(call, Op::Argsort)),
    ("reduce FOLD X [AXES]", |e, call| e.reduce(call, false)),
    ("reduce_keep FOLD X [AXES]", |e, call| e.reduce(call, true)),
    ("cumulative FOLD X AXIS [:reverse]", |e, call| e.cumulative(call)),
    ("matmul X Y", |e, call| e.library(call, "matmul")),
    ("einsum SUBSCRIPTS X…", |e, call| e.einsum(call)),
    ("contract X Y PAIRS [:batch PAIRS]", |e, call| e.contract(call)),
    ("broadcast X SHAPE [:axes AXES]", |e, call| e.broadcast(call)),
    ("reshape X SHAPE", |e, call| e.reshape(call)),
    ("transpose X [AXES]", |e, call| e.transpose(call)),
    ("reverse X AXIS", |e, call| e.reverse(call)),
    ("slice X AXIS START STOP [:step N]", |e, call| e.slice(call)),
    ("pad X AXIS BEFORE AFTER [:step N]", |e, call| e.pad(call)),
    ("concat AXIS X…", |e, call| e.concat(call)),
    ("stack AXIS X…", |e, call| e.stack(call)),
    ("windows X AXIS SIZE [:count SIZE] [:stride N] [:dilation N]", |e, call| e.windows(call)),
    ("overlap X AXIS SIZE [:stride N] [:dilation N]", |e, call| e.overlap(call)),
    ("at X INDEX…", |e, call| e.indexed(call, "getitem", 1)),
    ("set_at X VALUE INDEX…", |e, call| e.indexed(call, "at_set", 2)),
    ("add_at X VALUE INDEX…", |e, call| e.indexed(call, "at_add", 2)),
    ("gather X INDEX… [:batch N]", |e, call| e.gather(call)),
    ("scatter X UPDATES INDEX… [:batch N] [:combine FOLD]", |e, call| e.scatter(call)),
    ("cholesky A", |e, call| e.plain(call, Op::Factor(Factor::Cholesky))),
    ("solve A B", |e, call| e.plain(call, Op::Factor(Factor::Solve))),
    ("solve_lower A B", |e, call| e.plain(call, Op::Factor(Factor::SolveLower))),
    ("solve_upper A B", |e, call| e.plain(call, Op::Factor(Factor::SolveUpper))),
    ("det A", |e, call| e.plain(call, Op::Factor(Factor::Det))),
    ("slogdet A", |e, call| e.plain(call, Op::Factor(Factor::SlogDet))),
    ("hartley X [AXES]", |e, call| e.hartley(call)),
    ("if TEST THEN ELSE", |e, call| e.if_form(call)),
    ("cond TEST F G X…", |e, call| e.cond(call)),
    ("switch INDEX FUNCTIONS X…", |e, call| e.switch(call)),
    ("for COUNTER BINDINGS BODY", |e, call| e.for_form(call)),
    ("loop BINDINGS TEST BODY", |e, call| e.loop_form(call)),
    ("while TEST F CARRY…", |e, call| e.while_form(call)),
    ("scan F CARRIES INPUTS [:length SIZE] [:reverse]", |e, call| e.scan(call)),
    ("bind SYMBOL VALUE F X…", |e, call| e.bind(call)),
];

const FUNCTIONS: &[(&str, Abstract)] = &[
    ("fn PARAMETERS BODY", |e, call, args| e.lambda(call[0], call[1], args)),
    ("partial F X…", |e, call, args| e.partial(call, args)),
    ("grad F [POSITIONS]", |e, call, args| e.grad(call, args)),
    ("value_and_grad F [POSITIONS]", |e, call, args| e.value_and_grad(call, args)),
    ("jacfwd F [POSITIONS]", |e, call, args| e.derivative(call, args, &[jacfwd])),
    ("jacrev F [POSITIONS]", |e, call, args| e.derivative(call, args, &[jacrev])),
    ("hessian F [POSITIONS]", |e, call, args| e.derivative(call, args, &[jacrev, jacfwd])),
    ("jvp F", |e, call, args| e.jvp(call, args)),
    ("vmap F [AXES]", |e, call, args| e.vmap(call, args)),
    ("jit F", |e, call, args| e.function(call[0], args)),
    ("fuse F", |e, call, args| e.fuse(call, args)),
    ("no_grad F", |e, call, args| e.function(call[0], args)?.map(transform::no_grad)),
    ("checkpoint F", |e, call, args| e.checkpoint(call, args)),
    ("custom_jvp F RULE", |e, call, args| e.custom(call, args, RuleKind::Jvp)),
    ("custom_vjp F RULE", |e, call, args| e.custom(call, args, RuleKind::Vjp)),
];

const ALIASES: &[(&str, Elementwise)] = &[
    ("+", Elementwise::Binary(Binary::Add)),
    ("-", Elementwise::Binary(Binary::Sub)),
    ("*", Elementwise::Binary(Binary::Mul)),
    ("frem", Elementwise::Binary(Binary::Rem)),
    ("maximum", Elementwise::Binary(Binary::Max)),
    ("minimum", Elementwise::Binary(Binary::Min)),
    ("=", Elementwise::Compare(Compare::Eq)),
    ("where", Elementwise::Select),
];

static TABLE: Lazy<FxHashMap<&str, Builtin>> = Lazy::new(|| {
    let name = |usage: &'static str| usage.split(' ').next().unwrap_or(usage);
    let unary = Unary::ALL.iter().map(|&op| (op.name(), Elementwise::Unary(op)));
    let binary = Binary::ALL.iter().map(|&op| (op.name(), Elementwise::Binary(op)));
    let compare = Compare::ALL
        .iter()
        .flat_map(|&op| [op.name(), op.operator()].map(|name| (name, Elementwise::Compare(op))));
    let elementwise = unary.chain(binary).chain(compare).chain(ALIASES.iter().copied());
    elementwise
        .map(|(name, op)| (name, Builtin::Elementwise(op)))
        .chain(
            EXPRESSIONS
                .iter()
                .map(|&(usage, rule)| (name(usage), Builtin::Expression(usage, rule))),
        )
        .chain(FUNCTIONS.iter().map(|&(usage, rule)| (name(usage), Builtin::Function(usage, rule))))
        .collect()
});

pub(crate) fn usages() -> impl Iterator<Item = &'static str> {
    EXPRESSIONS.iter().map(|entry| entry.0).chain(FUNCTIONS.iter().map(|entry| entry.0))
}

impl Builtin {
    pub fn find(name: &str) -> Option<Self> {
        TABLE.get(name).copied()
    }

    pub fn names<'any>() -> impl Iterator<Item = &'any str> {
        TABLE.keys().map(|name| &**name)
    }

    /// The values of `form`, whose `items` begin with this built-in's name.
    pub fn evaluate<'s>(
        self,
        elaborator: &mut Elaborator<'s>,
        form: &'s Form<'s>,
        items: &'s [Form<'s>],
        is_primitive: bool,
    ) -> Result<Vec<Operand>> {
        match self {
            Self::Elementwise(op) => {
                let operands = elaborator.spliced(&items[1..])?;
                elaborator.elementwise(form, op, &operands, is_primitive)
            }
            Self::Expression(usage, rule) => {
                rule(elaborator, &Call { is_primitive, ..Call::new(form, items, usage)? })
            }
            Self::Function(usage, _) => {
                Err(error!(Syntax, "`({usage})` is a function, not a value")
                    .with_help(format!("call it: `(({usage}) X…)`")))
            }
        }
    }
}

/// A use of a built-in that fits its usage, so that each required argument can be indexed.
pub(super) struct Call<'s> {
    pub form: &'s Form<'s>,
    pub args: Vec<&'s Form<'s>>,
    options: Vec<(&'s str, &'s Form<'s>)>,
    /// Whether it is under `primitive`, which turns the conveniences off.
    pub is_primitive: bool,
}

impl<'s> Call<'s> {
    pub fn new(form: &'s Form<'s>, items: &'s [Form<'s>], usage: &str) -> Result<Self> {
        let misuse = |at: &Form, problem: String| {
            at.blame(error!(Syntax, "{problem}").with_help(format!("write `({usage})`")))
        };
        let (positional, _) = usage.split_once(" [:").unwrap_or((usage, ""));
        let name = items[0].word().unwrap_or_default();
        let mut call = Self { form, args: vec![], options: vec![], is_primitive: false };
        let mut items = items[1..].iter();
        while let Some(item) = items.next() {
            // The options of a `primitive` are those of the op that it names.
            let Some(key) = item.word().filter(|word| word.starts_with(':') && name != "primitive")
            else {
                call.args.push(item);
                continue;
            };
            let value = match usage.split_once(&format!("[{key}")).map(|(_, rest)| &rest[..1]) {
                _ if call.option(key).is_some() => {
                    return Err(misuse(item, format!("`{key}` is given twice")));
                }
                Some("]") => item,
                Some(" ") => {
                    items.next().ok_or_else(|| misuse(item, format!("`{key}` needs a value")))?
                }
                _ => return Err(misuse(item, format!("`{name}` has no option `{key}`"))),
            };
            call.options.push((key, value));
        }
        let words = || positional.split(' ').skip(1);
        let least = words().filter(|word| !word.ends_with([']', '…'])).count();
        let most = if positional.contains('…') { usize::MAX } else { words().count() };
        match call.args.len() {
            given if given < least => Err(misuse(form, format!("`{name}` has too few arguments"))),
            given if given > most => {
                Err(misuse(call[most], format!("`{name}` has too many arguments")))
            }
            _ => Ok(call),
        }
    }

    pub fn option(&self, key: &str) -> Option<&'s Form<'s>> {
        self.options.iter().find(|option| option.0 == key).map(|option| option.1)
    }

    pub fn count(&self, key: &str, default: usize) -> Result<usize> {
        self.option(key).map_or(Ok(default), Form::count)
    }

    /// The arguments from `start` on.
    pub fn rest(&self, start: usize) -> impl Iterator<Item = &'s Form<'s>> + '_ {
        self.args[start..].iter().copied()
    }
}

impl<'s> Index<usize> for Call<'s> {
    type Output = &'s Form<'s>;

    fn index(&self, position: usize) -> &Self::Output {
        &self.args[position]
    }
}
