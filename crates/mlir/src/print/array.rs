//! Tensor values. One may be only a rule for its elements, which the loop that reads it writes out
//! in place: so a view costs nothing, and a chain of elementwise ops is one `linalg.generic`.
//!
//! An array that is known to be empty never becomes a tensor, since IREE cannot hold one.

use std::rc::Rc;

use tensure_ir::DType;

use super::scalar;
use super::var::Var;
use super::writer::{Id, Input, Operand, Writer, list};

/// Rules call each other recursively, so a longer chain is cut by storing.
const MAX_DEPTH: usize = 24;

type Rule<'w> = Rc<dyn Fn(&[Var<'w>]) -> Var<'w> + 'w>;

#[derive(Clone)]
pub struct Array<'w> {
    pub w: &'w Writer,
    pub dtype: DType,
    pub shape: Vec<Var<'w>>,
    form: Form<'w>,
}

#[derive(Clone)]
enum Form<'w> {
    /// Every element is this one. On the host, so is any array without axes.
    Uniform(Var<'w>),
    /// `origin` is the tensor whose memory this one shares, if updates are made in place.
    Stored {
        id: Id,
        origin: Id,
    },
    Deferred {
        rule: Rule<'w>,
        depth: usize,
        computes: bool,
    },
}

/// Whether a rule does more than move elements.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Moves,
    Computes,
}

pub fn is_empty(shape: &[Var]) -> bool {
    shape.iter().any(|size| size.known() == Some(0))
}

/// A size in the brackets of a slice: a number if it is known.
pub fn mixed(value: Var) -> String {
    value.known().map_or_else(|| value.to_string(), |value| value.to_string())
}

impl Writer {
    /// A `tensor` or `memref` type.
    pub fn shaped(&self, kind: &str, dtype: DType, shape: &[Var]) -> String {
        let size = |size: &Var| size.known().map_or("?x".into(), |size| format!("{size}x"));
        self.types.borrow_mut().insert(self.element(dtype));
        format!("{kind}<{}{}>", shape.iter().map(size).collect::<String>(), self.element(dtype))
    }
}

impl<'w> Array<'w> {
    pub fn uniform(dtype: DType, shape: &[Var<'w>], value: Var<'w>) -> Self {
        Self { w: value.w, dtype, shape: shape.into(), form: Form::Uniform(value) }
    }

    pub fn zeros(w: &'w Writer, dtype: DType, shape: &[Var<'w>]) -> Self {
        Self::uniform(dtype, shape, w.zero(dtype))
    }

    pub fn of_tensor(w: &'w Writer, dtype: DType, shape: &[Var<'w>], id: Id) -> Self {
        Self { w, dtype, shape: shape.into(), form: Form::Stored { id, origin: id } }
    }

    /// A tensor whose elements are all still to be written.
    pub fn blank(w: &'w Writer, dtype: DType, shape: &[Var<'w>]) -> Self {
        if is_empty(shape) {
            return Self::zeros(w, dtype, shape);
        }
        let grow = |bytes: usize, size: &Var| Some(bytes.saturating_mul(size.known()? as usize));
        let bytes = shape.iter().try_fold(dtype.bytes(), grow).unwrap_or(0);
        w.bytes.set(w.bytes.get().saturating_add(bytes));
        Self::of_tensor(w, dtype, shape, Self::zeros(w, dtype, shape).allocate().id)
    }

    fn allocate(&self) -> Operand {
        let unknown = list(self.shape.iter().filter(|size| size.known().is_none()));
        self.w.op([self.ty()], format_args!("tensor.empty({unknown}) : {}", self.ty())).remove(0)
    }

    /// The array whose elements `rule` gives, from those of `sources`.
    pub fn derived<const N: usize>(
        (w, dtype, shape): (&'w Writer, DType, &[Var<'w>]),
        work: Work,
        sources: [&Self; N],
        rule: impl Fn(&[Self; N], &[Var<'w>]) -> Var<'w> + 'w,
    ) -> Self {
        let sources = sources.map(Self::shallow);
        Self::deferred((w, dtype, shape), work, &sources.clone(), move |at| rule(&sources, at))
    }

    /// As [`Array::derived`], for a rule that already holds its [shallow](Array::shallow) sources.
    pub fn deferred(
        (w, dtype, shape): (&'w Writer, DType, &[Var<'w>]),
        work: Work,
        sources: &[Self],
        rule: impl Fn(&[Var<'w>]) -> Var<'w> + 'w,
    ) -> Self {
        if is_empty(shape) {
            return Self::zeros(w, dtype, shape);
        }
        if shape.is_empty() && w.target.is_host() {
            return Self::uniform(dtype, shape, rule(&[]));
        }
        let depth = 1 + sources.iter().map(Self::depth).max().unwrap_or(0);
        let computes = work == Work::Computes || sources.iter().any(Self::computes);
        let form = Form::Deferred { rule: Rc::new(rule), depth, computes };
        Self { w, dtype, shape: shape.into(), form }
    }

    /// The array whose element at each position is this one's at `source` of that position.
    pub fn view(
        &self,
        shape: &[Var<'w>],
        source: impl Fn(&[Var<'w>]) -> Vec<Var<'w>> + 'w,
    ) -> Self {
        match self.as_uniform() {
            Some(value) => Self::uniform(self.dtype, shape, value),
            None => {
                Self::derived((self.w, self.dtype, shape), Work::Moves, [self], move |[x], at| {
                    x.at(&source(at))
                })
            }
        }
    }

    /// Applies `rule` to one element of each of `args`, which have one shape.
    pub fn map(dtype: DType, args: &[Self], rule: impl Fn(&[Var<'w>]) -> Var<'w> + 'w) -> Self {
        let (w, shape) = (args[0].w, &args[0].shape);
        let uniform: Option<Vec<_>> = args.iter().map(Self::as_uniform).collect();
        if let Some(values) = uniform.filter(|_| w.target.is_host()) {
            return Self::uniform(dtype, shape, rule(&values));
        }
        let args: Vec<_> = args.iter().map(Self::shallow).collect();
        Self::deferred((w, dtype, shape), Work::Computes, &args.clone(), move |at| {
            rule(&args.iter().map(|arg| arg.at(at)).collect::<Vec<_>>())
        })
    }

    pub fn cast(&self, to: DType) -> Self {
        let from = self.dtype;
        if from == to {
            return self.clone();
        }
        Self::map(to, std::slice::from_ref(self), move |x| scalar::cast(x[0], from, to))
    }

    pub fn ty(&self) -> String {
        self.w.shaped("tensor", self.dtype, &self.shape)
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn is_empty(&self) -> bool {
        is_empty(&self.shape)
    }

    pub fn as_uniform(&self) -> Option<Var<'w>> {
        match self.form {
            Form::Uniform(value) => Some(value),
            Form::Stored { .. } | Form::Deferred { .. } => None,
        }
    }

    pub fn origin(&self) -> Option<Id> {
        match self.form {
            Form::Stored { origin, .. } => Some(origin),
            Form::Uniform(_) | Form::Deferred { .. } => None,
        }
    }

    fn depth(&self) -> usize {
        if let Form::Deferred { depth, .. } = self.form { depth } else { 0 }
    }

    fn computes(&self) -> bool {
        matches!(self.form, Form::Deferred { computes: true, .. })
    }

    /// The same array, on which another rule may be built.
    pub fn shallow(&self) -> Self {
        if self.depth() < MAX_DEPTH { self.clone() } else { self.stored() }
    }

    /// The same array, whose elements may be read any number of times for no more arithmetic.
    pub fn cheap(&self) -> Self {
        if self.computes() { self.stored() } else { self.clone() }
    }

    /// The same array, with no rule left to run.
    pub fn settled(&self) -> Self {
        if self.depth() > 0 { self.stored() } else { self.clone() }
    }

    /// The same array as a tensor, unless it is empty.
    pub fn stored(&self) -> Self {
        if self.origin().is_some() { self.clone() } else { self.copied() }
    }

    pub fn copied(&self) -> Self {
        self.written_into(&Self::blank(self.w, self.dtype, &self.shape))
    }

    /// The same elements in the memory of `target`, a tensor of the same shape.
    pub fn written_into(&self, target: &Self) -> Self {
        if let Some(value) = self.as_uniform().filter(|_| !target.is_empty()) {
            let w = self.w;
            let (value, tensor) = (scalar::stored(self.dtype, value).operand(), target.tensor());
            let (ins, outs, ty) = (w.typed(&[value]), w.typed(&[tensor]), target.ty());
            let text = format!("linalg.fill ins({ins}) outs({outs}) -> {ty}");
            return target.updated(w.op([ty], text)[0].id);
        }
        let [filled] = self.w.overwrite([target], |at| [self.at(at)]);
        filled
    }

    pub fn tensor(&self) -> Operand {
        match self.stored().form {
            Form::Stored { id, .. } => Operand { id, ty: self.ty() },
            Form::Uniform(_) | Form::Deferred { .. } => self.allocate(),
        }
    }

    /// The tensor `id`, which an op has made of this one in place.
    pub fn updated(&self, id: Id) -> Self {
        Self { form: Form::Stored { id, origin: self.origin().unwrap_or(id) }, ..self.clone() }
    }

    /// The same elements, under a shape that is equal but may be known in other places.
    pub fn conformed(&self, shape: &[Var<'w>]) -> Self {
        let same = Self { shape: shape.into(), ..self.clone() };
        match self.form {
            _ if same.is_empty() || self.is_empty() => Self::zeros(self.w, self.dtype, shape),
            Form::Stored { id, .. } if same.ty() != self.ty() => {
                let (name, from, to) = (self.w.name(id), self.ty(), same.ty());
                same.updated(self.w.pure(format!("tensor.cast {name} : {from} to {to}")))
            }
            _ => same,
        }
    }

    /// The element at a position that is in range, in register form.
    pub fn at(&self, position: &[Var<'w>]) -> Var<'w> {
        let (w, ty) = (self.w, self.w.element(self.dtype));
        let id = match &self.form {
            Form::Uniform(value) => return *value,
            Form::Deferred { rule, .. } => return rule(position),
            Form::Stored { id, .. } => *id,
        };
        let axes: Option<Vec<_>> = position.iter().map(|index| index.axis).collect();
        let is_distinct = |axes: &Vec<_>| (1..axes.len()).all(|i| !axes[..i].contains(&axes[i]));
        let element = match (axes.filter(is_distinct), &mut *w.inputs.borrow_mut()) {
            (Some(axes), Some(inputs)) => {
                let known = inputs.iter().position(|it| it.tensor.id == id && it.axes == axes);
                let at = known.unwrap_or(inputs.len());
                if known.is_none() {
                    let element = Operand { id: w.fresh(), ty: ty.to_string() };
                    inputs.push(Input { tensor: Operand { id, ty: self.ty() }, axes, element });
                }
                inputs[at].element.id
            }
            _ => {
                w.pure(format!("tensor.extract {}[{}] : {}", w.name(id), list(position), self.ty()))
            }
        };
        scalar::loaded(self.dtype, Var::new(w, element, ty))
    }

    /// The only element, outside any loop. A device must hand it to the host.
    pub fn item(&self) -> Var<'w> {
        self.settled().at(&[])
    }

    /// The same array, in the form that values of its type take between ops.
    pub fn unwrapped(self) -> Self {
        if self.shape.is_empty() && self.w.target.is_host() {
            return Self::uniform(self.dtype, &[], self.item());
        }
        self
    }

    /// This tensor with one element replaced. Only the host can do that.
    pub fn with(&self, position: &[Var<'w>], value: Var<'w>) -> Self {
        let (w, value, tensor) = (self.w, scalar::stored(self.dtype, value), self.tensor());
        let (name, ty) = (w.name(tensor.id), &tensor.ty);
        let text = format!("tensor.insert {value} into {name}[{}] : {ty}", list(position));
        self.updated(w.op([self.ty()], text)[0].id)
    }

    /// This tensor with `part` at `start, start + step, …` of `axis`, which `part` may lack.
    pub fn with_slice(&self, axis: usize, (start, step): (Var<'w>, usize), part: &Self) -> Self {
        let w = self.w;
        if self.is_empty() || part.is_empty() {
            return self.clone();
        }
        if part.shape.is_empty() && w.target.is_host() {
            return self.with(&[start], part.item());
        }
        let mut sizes = part.shape.clone();
        if sizes.len() < self.rank() {
            sizes.insert(axis, w.index(1));
        }
        let along = |at_axis: String, elsewhere: &str| {
            list((0..self.rank()).map(|i| if i == axis { &at_axis } else { elsewhere }))
        };
        let (offsets, steps) = (along(mixed(start), "0"), along(step.to_string(), "1"));
        let (sizes, whole) = (list(sizes.into_iter().map(mixed)), self.tensor());
        let region = format!("{}[{offsets}] [{sizes}] [{steps}]", w.name(whole.id));
        let (small, large) = (part.ty(), whole.ty);
        let source = if w.target.is_host() {
            // A loop straight into the slice needs neither a temporary nor a library's copy.
            let text = format!("tensor.extract_slice {region} : {large} to {small}");
            let slice = w.op([small.clone()], text)[0].id;
            part.written_into(&Self::of_tensor(w, self.dtype, &part.shape, slice)).tensor()
        } else {
            part.tensor()
        };
        let name = w.name(source.id);
        let text = format!("tensor.insert_slice {name} into {region} : {small} into {large}");
        self.updated(w.op([large], text)[0].id)
    }
}
