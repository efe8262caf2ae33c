//! Writes an instance of a case as the stream of integers that `proofs/Sample.lean` reads. Its
//! labels are the real matcher's, and its elements the interpreter's.

use fastrand::Rng;
use tensure_ir::op::{Layout, Window};
use tensure_ir::{Builder, DType, Dim, Kind, Op, Program, Scalar, Value};
use tensure_laws::parts::{Label, Part, SiteForm};
use tensure_lean::{Binder, Carrier, Case, Role};
use tensure_runtime::Tensor;

/// These keep Lean's interpreter quick, and fit the types in `Sample.lean`.
const MOST_ELEMENTS: i128 = 24;
const MOST_LABELS: usize = 12;
const GREATEST: f64 = 63.0;

pub struct Instance {
    pub stream: Vec<i128>,
    pub is_empty: bool,
    pub sides_differ: bool,
}

/// The first site of each carrier that is a `Word` of any format.
pub fn words(case: &Case) -> Vec<usize> {
    let is_first = |&site: &usize| !case.elements[..site].contains(&case.elements[site]);
    (0..case.elements.len())
        .filter(|&site| case.elements[site].carrier == Carrier::Word)
        .filter(is_first)
        .collect()
}

/// `program` starts with a left side. `None` if that is of another case, or does not suit Lean.
pub fn instance(case: &Case, program: &Program, rng: &mut Rng) -> Option<Instance> {
    let mut terms = Builder::new();
    let params = terms.params(program.param_types());
    let left = terms.inline(program, &params).unwrap()[0];
    let matches = case.law.matches(&terms, left);
    let matched = rng.choice(&matches)?;
    let (parts, right) =
        (case.law.parts(&terms, matched)?, case.law.right_side(&mut terms, matched)?);
    let suits = |(part, site): (&Part<Value>, usize)| {
        let fits = match case.elements[site].carrier {
            Carrier::Any | Carrier::Ring => {
                matches!(part.ty.dtype, DType::F32 | DType::F64 | DType::I64)
            }
            Carrier::Chain | Carrier::Float => matches!(part.ty.dtype, DType::F32 | DType::F64),
            Carrier::Word => !part.ty.dtype.is_float(),
            Carrier::Bool => part.ty.dtype == DType::Bool,
        };
        // Only the transforms of these sizes are rational.
        let is_rational = !matches!(part.op, Some(Op::Hartley { .. }))
            || part.sizes.iter().all(|size| matches!(number(size), 0 | 1 | 2 | 4));
        fits && is_rational && number(&part.ty.volume()) <= MOST_ELEMENTS
    };
    parts.iter().zip(0..).all(suits).then_some(())?;

    let is_chain = case.elements[0].carrier == Carrier::Chain;
    let args = program.param_types().into_iter().map(|ty| {
        let element = |_| match ty.dtype.kind() {
            Kind::Bool => Scalar::from_int(ty.dtype, rng.i128(0..2)),
            _ if is_chain => Scalar::from_f64(ty.dtype, rng.u8(1..60).into()),
            Kind::Float => {
                Scalar::from_f64(ty.dtype, rng.choice([-3.0, -2.0, -1.0, 1.0, 2.0, 4.0]).unwrap())
            }
            _ if case.elements[0].carrier == Carrier::Ring => {
                Scalar::from_int(ty.dtype, rng.i128(-3..4))
            }
            Kind::Signed | Kind::Unsigned => {
                Scalar::from_int(ty.dtype, rng.i128(-9..9) << rng.choice([0, 4]).unwrap())
            }
        };
        Tensor::from_scalars(
            ty.dtype,
            &ty.sizes().unwrap(),
            (0..number(&ty.volume())).map(element).collect::<Vec<_>>(),
        )
        .unwrap()
    });
    let args: Vec<_> = args.collect();
    let mut writer =
        Writer { case, parts: &parts, terms, labels: vec![], stream: vec![], gaps: vec![] };
    for site in words(case) {
        let dtype = parts[site].ty.dtype;
        let kind = [Kind::Signed, Kind::Unsigned, Kind::Bool]
            .iter()
            .position(|&kind| kind == dtype.kind());
        writer.stream.extend([kind? as i128, dtype.bits().into()]);
    }
    case.binders.iter().for_each(|(binder, _)| writer.binder(binder));
    writer.layout(&parts[0].labels, &parts[0].ty.shape);
    let Writer { terms, labels, mut stream, gaps, .. } = writer;
    let wanted: Vec<_> = [left, right].into_iter().chain(gaps.iter().map(|gap| gap.1)).collect();
    let results = tensure_interp::run(&terms.finish(&wanted), &args).unwrap();
    for (gap, tensor) in gaps.iter().zip(&results[2..]).rev() {
        stream.splice(gap.0..gap.0, elements(tensor, 1));
    }
    let [left, right] = [0, 1].map(|side| elements(&results[side], 1024));
    let sides_differ = left.iter().zip(&right).any(|(a, b)| (a - b).abs() > 16);
    stream.extend([left, right].concat());
    let is_empty = results[0].is_empty();
    (labels.len() <= MOST_LABELS).then_some(Instance { stream, is_empty, sides_differ })
}

/// How many elements there are, and then each times `scale`.
fn elements(tensor: &Tensor, scale: i128) -> Vec<i128> {
    let finite = |x: f64| if x.is_infinite() { x.clamp(0.0, GREATEST) } else { x };
    let scaled = |x: Scalar| match x.to_int() {
        Some(integer) => integer * scale,
        None => (finite(x.to_f64()) * scale as f64).round() as i128,
    };
    [tensor.len() as i128].into_iter().chain(tensor.elements().map(scaled)).collect()
}

fn number(size: &Dim) -> i128 {
    size.as_usize().unwrap() as i128
}

struct Writer<'a> {
    case: &'a Case,
    parts: &'a [Part<Value>],
    terms: Builder,
    labels: Vec<Label>,
    stream: Vec<i128>,
    /// Where in the stream the elements of each term belong.
    gaps: Vec<(usize, Value)>,
}

impl Writer<'_> {
    fn label(&mut self, label: &Label) {
        if !self.labels.contains(label) {
            self.labels.push(*label);
        }
        self.stream.push(self.labels.iter().position(|known| known == label).unwrap() as i128);
    }

    fn axes(&mut self, labels: &[Label]) {
        self.stream.push(labels.len() as i128);
        labels.iter().for_each(|label| self.label(label));
    }

    fn layout(&mut self, labels: &[Label], shape: &[Dim]) {
        self.axes(labels);
        self.stream.push(shape.len() as i128);
        self.stream.extend(shape.iter().map(number));
    }

    fn tensor(&mut self, labels: &[Label], term: Value) {
        self.layout(labels, &self.terms.shape(term));
        self.gaps.push((self.stream.len(), term));
    }

    fn binder(&mut self, &Binder { site, role, .. }: &Binder) {
        let part = &self.parts[site];
        match (role, &part.op) {
            (Role::Term, _) => self.tensor(&part.labels, part.id),
            (Role::Before | Role::After, Some(Op::Layout(Layout::Concat(axis)))) => {
                let start = part.start.clone().unwrap();
                let end = &start + &part.sizes[0];
                let (start, length) = if role == Role::Before {
                    (Dim::ZERO, start)
                } else {
                    (end.clone(), &part.ty.shape[*axis] - &end)
                };
                let beside = self.terms.slice(part.id, *axis, start, length).unwrap();
                self.tensor(&part.labels, beside);
            }
            (Role::Filled, _) => self.filled(site),
            (Role::Added, _) => self.layout(&part.axes, &part.sizes),
            (Role::Layout, _) => self.layout(&part.labels, &part.ty.shape),
            (Role::Axes, _) => self.axes(&part.axes),
            (Role::Axis, _) => self.label(&part.axes[0]),
            (Role::Inner, _) => self.label(part.labels.last().unwrap()),
            (Role::Backwards, Some(Op::Cumulative { reverse, .. })) => {
                self.stream.push((*reverse).into())
            }
            (
                Role::Run,
                Some(Op::Layout(
                    Layout::Slice { start, length, step, .. }
                    | Layout::Pad { start, length, step, .. },
                )),
            ) => {
                self.label(&part.axes[0]);
                self.stream.extend([number(start), *step as i128, number(length)]);
            }
            (Role::Window, Some(Op::Layout(Layout::Windows { window, count, size }))) => {
                let Window { stride, dilation, .. } = *window;
                self.label(&part.axes[0]);
                self.stream.extend([stride as i128, dilation as i128, number(count), number(size)]);
            }
            (Role::Function | Role::Circle, _) => {}
            (role, op) => panic!("{op:?} has no {role:?}"),
        }
    }

    /// The matcher gives a number no labels of its own, so they come from the op above it.
    fn filled(&mut self, site: usize) {
        let (parent, operand) = self.case.law.sites[site].parent.unwrap();
        let SiteForm::Op { operands, .. } = &self.case.law.sites[parent].form else {
            unreachable!()
        };
        let above = &self.parts[parent];
        let args = self.terms.producer(above.id).args.clone();
        let is_second =
            above.operands.len() == 2 && args[0] == self.parts[operands[1 - operand]].id;
        let slot = usize::from(is_second);
        self.layout(&above.operands[slot], &self.terms.shape(args[slot]));
    }
}
