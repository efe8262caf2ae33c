//! Writes `linalg.generic`. The body is written first, and the tensors that it turns out to read
//! along its own loops become the op's inputs.

use tensure_ir::DType;

use super::array::{Array, is_empty};
use super::scalar;
use super::var::{Ty, Var};
use super::writer::{Input, Operand, Writer, list};

/// A tensor that a nest writes, and the loop that each of its axes follows.
pub type Output<'a, 'w> = (&'a Array<'w>, Vec<usize>);

impl Writer {
    /// New tensors of one shape, with the elements that `rule` gives for each position.
    pub fn tabulate<'w, const N: usize>(
        &'w self,
        dtypes: [DType; N],
        shape: &[Var<'w>],
        rule: impl FnOnce(&[Var<'w>]) -> [Var<'w>; N],
    ) -> [Array<'w>; N] {
        self.overwrite(dtypes.map(|dtype| Array::blank(self, dtype, shape)).each_ref(), rule)
    }

    /// As [`Writer::tabulate`], into the memory of `targets`.
    pub fn overwrite<'w, const N: usize>(
        &'w self,
        targets: [&Array<'w>; N],
        rule: impl FnOnce(&[Var<'w>]) -> [Var<'w>; N],
    ) -> [Array<'w>; N] {
        let shape = &targets[0].shape;
        self.nest(shape, targets.map(|target| (target, (0..shape.len()).collect())), |at, _| {
            rule(at)
        })
    }

    /// Runs `body` at each position in `extents`, on the outputs' elements so far. A loop that the
    /// outputs do not follow is a reduction.
    pub fn nest<'w, const N: usize>(
        &'w self,
        extents: &[Var<'w>],
        outputs: [Output<'_, 'w>; N],
        body: impl FnOnce(&[Var<'w>], [Var<'w>; N]) -> [Var<'w>; N],
    ) -> [Array<'w>; N] {
        if is_empty(extents) {
            return outputs.map(|(array, _)| array.clone());
        }
        let counter = |axis| {
            let mut counter = Var::new(self, self.spelled(format!("i${axis}")), Ty::Index);
            counter.axis = Some(axis);
            counter
        };
        let counters: Vec<_> = (0..extents.len()).map(counter).collect();
        let current =
            outputs.each_ref().map(|(x, _)| Var::new(self, self.fresh(), self.element(x.dtype)));

        let outer = self.inputs.replace(Some(vec![]));
        debug_assert!(outer.is_none(), "nests do not nest");
        let (body, ()) = self.block(|| {
            let next = body(&counters, current);
            let next =
                next.iter().zip(&outputs).map(|(&x, out)| scalar::stored(out.0.dtype, x).operand());
            self.line(format_args!("linalg.yield {}", self.typed(&next.collect::<Vec<_>>())));
        });
        let mut inputs = self.inputs.take().unwrap_or_default();
        let (indices, ()) = self.block(|| {
            for (axis, counter) in counters.iter().enumerate() {
                if self.is_printed(counter.operand().id) {
                    self.line(format_args!("{counter} = linalg.index {axis} : index"));
                }
            }
        });

        // Each loop takes its extent from an operand, so one that has none is given a blank.
        let followed = &outputs[0].1;
        for axis in (0..extents.len()).filter(|axis| !followed.contains(axis)) {
            if inputs.iter().all(|input| !input.axes.contains(&axis)) {
                let tensor = Array::blank(self, DType::I8, &extents[axis..=axis]).tensor();
                let element = Operand { id: self.fresh(), ty: "i8".into() };
                inputs.push(Input { tensor, axes: vec![axis], element });
            }
        }

        let loops =
            |axes: &mut dyn Iterator<Item = usize>| list(axes.map(|axis| format!("d{axis}")));
        let all = loops(&mut (0..extents.len()));
        let maps = inputs.iter().map(|input| &input.axes).chain(outputs.iter().map(|out| &out.1));
        let maps = maps.map(|axes| {
            self.alias(format!("affine_map<({all}) -> ({})>", loops(&mut axes.iter().copied())))
        });
        let kind = |axis| if followed.contains(&axis) { r#""parallel""# } else { r#""reduction""# };
        let mut head = format!(
            "linalg.generic {{indexing_maps = [{}], iterator_types = [{}]}}\n   ",
            list(maps),
            list((0..extents.len()).map(kind))
        );
        let (tensors, mut elements): (Vec<_>, Vec<_>) =
            inputs.into_iter().map(|input| (input.tensor, input.element)).unzip();
        if !tensors.is_empty() {
            head += &format!(" ins({})", self.typed(&tensors));
        }
        let targets = outputs.each_ref().map(|(array, _)| array.tensor());
        elements.extend(current.map(Var::operand));
        let (outs, label) = (self.typed(&targets), self.declared(&elements));
        let types = targets.map(|target| target.ty);
        let signature = if N == 1 { types[0].clone() } else { format!("({})", list(&types)) };
        let text =
            format!("{head} outs({outs}) {{\n^body({label}):\n{indices}{body}}} -> {signature}");
        self.kernels.set(self.kernels.get() + 1);
        let results = self.op(types, text);
        std::array::from_fn(|i| outputs[i].0.updated(results[i].id))
    }
}
