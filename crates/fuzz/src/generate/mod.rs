//! The generator. It grows a pool of values one random op at a time; an op picks one operand from
//! the pool, and the others are made to fit it. The seed alone fixes the program and its arguments.
//!
//! Sizes come from a short list for each program, so that axes meet again and ops can fuse, and
//! they lie just around the widths of vectors and tiles.

mod arrays;
mod elementwise;
mod regions;

use fastrand::Rng;
use tensure_ir::op::{Layout, Monoid};
use tensure_ir::{Builder, DType, Dim, Kind, Op, Result, Scalar, Shape, Type, Value};
use tensure_runtime::Tensor;

use crate::Case;

/// The kind of program to make.
#[derive(Clone, Copy, Debug)]
pub struct Flavour {
    /// No value has many more elements than this.
    pub volume: usize,
    pub focus: Focus,
}

/// Which ops a program is mostly made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    Everything,
    /// Only `f64` data, and only ops that are differentiable almost everywhere, within their domains.
    Smooth,
    /// Float matrix products that fill register tiles, and what fuses with them.
    Products,
    /// Regions, and the gathers and scatters that work on their carries.
    Loops,
}

const SIZES: &[usize] = &[
    1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 47, 64, 65, 97, 128, 130, 257,
    300, 515, 1024, 1031, 4099, 20_011, 70_001,
];

pub fn generate(seed: u64, flavour: Flavour) -> Case {
    let mut rng = Rng::with_seed(seed);
    let fitting: Vec<_> =
        SIZES.iter().copied().filter(|&size| size <= flavour.volume / 2).collect();
    let mut sizes = vec![];
    for most in [flavour.volume, 2 * flavour.volume.isqrt(), flavour.volume.isqrt(), 6] {
        sizes.push(fitting[rng.usize(..fitting.partition_point(|&size| size <= most))]);
    }
    sizes.extend(
        [(4, 1), (12, 0)].iter().filter(|odds| rng.usize(..odds.0) == 0).map(|odds| odds.1),
    );
    if flavour.focus == Focus::Products {
        sizes = [20, 70, flavour.volume.isqrt()].map(|most| rng.usize(5..=most)).into();
        sizes.push(flavour.volume / rng.usize(5..40));
    }
    let dtypes = match rng.usize(..8) {
        _ if flavour.focus == Focus::Smooth => vec![DType::F64],
        draw if flavour.focus == Focus::Products => vec![[DType::F32, DType::F64][draw % 2]],
        0 | 1 => vec![DType::F32],
        2 => vec![DType::F64],
        3 => vec![[DType::I32, DType::I64][rng.usize(..2)]],
        4 => vec![DType::F32, DType::F64, DType::I32, DType::I64, DType::Bool],
        _ => (0..rng.usize(1..4)).map(|_| DType::ALL[rng.usize(..DType::ALL.len())]).collect(),
    };
    let data = match rng.usize(..8) {
        _ if flavour.focus == Focus::Smooth => Data::Real,
        0..5 => Data::Dyadic,
        5 | 6 => Data::Real,
        _ => Data::Extreme,
    };
    // Muting some families lets the others form long chains.
    let weights = STEPS.map(|(weight, focus, _)| {
        let factor = [0, 1, 1, 3][rng.usize(..4)];
        weight * if focus == Some(flavour.focus) { 6 } else { factor }
    });
    let style = Style { flavour, sizes, dtypes, data, weights };
    let mut generator = Generator::new(&style, rng, 0);
    let steps = generator.rng.usize(1..16);
    let results = generator.whole(steps).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    Case { program: generator.b.finish(&results), args: generator.args }
}

/// What the elements of arguments and constants are like.
#[derive(Clone, Copy, PartialEq)]
enum Data {
    /// Small multiples of a half, whose sums and products are exact in any order.
    Dyadic,
    Real,
    /// Now and then an infinity, a NaN, or any bit pattern at all.
    Extreme,
}

impl Data {
    fn element(self, rng: &mut Rng, dtype: DType) -> Scalar {
        const SPECIAL: [f64; 5] = [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        match (self, dtype.kind(), rng.usize(..24)) {
            (_, Kind::Bool, _) => Scalar::from_int(dtype, rng.bool().into()),
            (Self::Extreme, _, 0) => Scalar::from_f64(dtype, SPECIAL[rng.usize(..5)]),
            (Self::Extreme, Kind::Float, 1)
            | (Self::Extreme, Kind::Signed | Kind::Unsigned, 1..12) => {
                Scalar::from_bits(dtype, rng.u64(..))
            }
            (Self::Dyadic, Kind::Float, _) => {
                Scalar::from_f64(dtype, f64::from(rng.i8(-6..=6)) / 2.0)
            }
            (_, Kind::Float, _) => Scalar::from_f64(dtype, 4.0 * rng.f64() - 2.0),
            (_, Kind::Signed | Kind::Unsigned, _) => Scalar::from_int(dtype, rng.i128(-9..=20)),
        }
    }

    fn tensor(self, rng: &mut Rng, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        let count: usize = shape.iter().product();
        Tensor::from_scalars(dtype, shape, (0..count).map(|_| self.element(rng, dtype)))
    }
}

/// Ordinary values of a concrete type.
pub fn random_tensor(rng: &mut Rng, ty: &Type) -> Tensor {
    Data::Real.tensor(rng, ty.dtype, &ty.sizes().expect("a concrete type")).expect("a small tensor")
}

/// What a program shares with its regions.
struct Style {
    flavour: Flavour,
    sizes: Vec<usize>,
    dtypes: Vec<DType>,
    data: Data,
    weights: [usize; STEPS.len()],
}

struct Generator<'a> {
    style: &'a Style,
    rng: Rng,
    b: Builder,
    pool: Vec<Value>,
    /// The arguments so far. Only the outermost program grows parameters.
    args: Vec<Tensor>,
    /// How many regions enclose this program.
    depth: usize,
    /// The number of the trip, in the body of a loop.
    counter: Option<Value>,
}

/// Applies some op to the value. The step adds any results besides the one it gives to the pool.
type Step = fn(&mut Generator, Value) -> Result<Value>;

/// Each step with its usual weight, and the focus that favours it.
const STEPS: [(usize, Option<Focus>, Step); 20] = [
    (6, None, elementwise::unary),
    (14, None, elementwise::binary),
    (4, None, elementwise::select),
    (3, None, elementwise::convert),
    (12, None, arrays::view),
    (3, None, arrays::concat),
    (2, None, arrays::windows),
    (8, None, arrays::reduce),
    (3, None, arrays::normalize),
    (2, None, arrays::cumulative),
    (5, Some(Focus::Products), arrays::contract),
    (2, Some(Focus::Products), arrays::convolve),
    (3, Some(Focus::Loops), arrays::gather),
    (3, Some(Focus::Loops), arrays::scatter),
    (2, None, arrays::routine),
    (3, Some(Focus::Loops), regions::scan),
    (2, Some(Focus::Loops), regions::repeat),
    (2, Some(Focus::Loops), regions::switch),
    (1, None, regions::call),
    (1, None, regions::check),
];

fn dims(sizes: &[usize]) -> Shape {
    sizes.iter().map(|&size| Dim::from(size)).collect()
}

impl<'a> Generator<'a> {
    fn new(style: &'a Style, rng: Rng, depth: usize) -> Self {
        Self { style, rng, b: Builder::new(), pool: vec![], args: vec![], depth, counter: None }
    }

    fn whole(&mut self, steps: usize) -> Result<Vec<Value>> {
        for _ in 0..self.rng.usize(1..3) {
            let (dtype, shape) = (self.dtype(), self.shape(self.style.flavour.volume));
            let param = self.param(dtype, &shape)?;
            self.pool.push(param);
        }
        self.grow(steps)?;
        let mut results = vec![self.pool[self.pool.len() - 1]];
        results.extend((0..self.rng.usize(..4)).map(|_| self.recent()));
        Ok(results)
    }

    fn grow(&mut self, steps: usize) -> Result<()> {
        let weights = &self.style.weights;
        for _ in 0..steps {
            let mut ticket = self.rng.usize(..=weights.iter().sum::<usize>());
            let drawn = weights
                .iter()
                .position(|&weight| ticket.checked_sub(weight).map(|rest| ticket = rest).is_none());
            let x = self.recent();
            let value = STEPS[drawn.unwrap_or(1)].2(self, x)?;
            self.keep(value);
        }
        Ok(())
    }

    /// Adds a value to the pool, unless it has grown too large.
    fn keep(&mut self, value: Value) {
        if self.volume(value) <= 2 * self.style.flavour.volume && self.b.rank(value) <= 5 {
            self.pool.push(value);
        }
    }

    fn smooth(&self) -> bool {
        self.style.flavour.focus == Focus::Smooth
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.rng.usize(..odds) == 0
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    /// A value from the pool, most often a late one.
    fn recent(&mut self) -> Value {
        let (count, reach) = (self.pool.len(), self.pick(&[1, 1, 3, usize::MAX]));
        self.pool[count - 1 - self.rng.usize(..reach.min(count))]
    }

    fn dtype(&mut self) -> DType {
        self.pick(&self.style.dtypes)
    }

    /// One of the program's sizes if any is at most `most`, else 1.
    fn size(&mut self, most: usize) -> usize {
        let fitting: Vec<_> =
            self.style.sizes.iter().copied().filter(|&size| size <= most).collect();
        if fitting.is_empty() { 1 } else { self.pick(&fitting) }
    }

    fn shape(&mut self, mut room: usize) -> Vec<usize> {
        let mut shape = vec![];
        for _ in 0..self.pick(&[0, 1, 1, 2, 2, 2, 2, 3, 3, 4]) {
            let size = self.size(room);
            room /= size.max(1);
            shape.insert(self.rng.usize(..=shape.len()), size);
        }
        shape
    }

    fn sizes(&self, x: Value) -> Vec<usize> {
        self.b.ty(x).sizes().expect("the pool is concrete")
    }

    /// The number of elements, with empty axes counted as 1.
    fn volume(&self, x: Value) -> usize {
        self.sizes(x).iter().map(|&size| size.max(1)).product()
    }

    /// By what factor `x` may still grow.
    fn room(&self, x: Value) -> usize {
        (self.style.flavour.volume / self.volume(x)).max(1)
    }

    fn monoid(&mut self, dtype: DType) -> Monoid {
        use Monoid::{Max, Min, Prod, Sum};
        let all = [Max, Min, Sum, Sum, Sum, Sum, Prod];
        self.pick(if dtype == DType::Bool { &all[..2] } else { &all })
    }

    fn layout(&mut self, op: Layout, x: Value) -> Result<Value> {
        self.b.apply(Op::Layout(op), &[x])
    }

    fn param(&mut self, dtype: DType, shape: &[usize]) -> Result<Value> {
        self.args.push(self.style.data.tensor(&mut self.rng, dtype, shape)?);
        Ok(self.b.params([Type::concrete(dtype, shape)])[0])
    }

    /// A value of this type, most often computed from the pool.
    fn operand(&mut self, dtype: DType, shape: &[usize]) -> Result<Value> {
        let ty = Type::concrete(dtype, shape);
        let alike: Vec<_> = self.pool.iter().copied().filter(|&x| *self.b.ty(x) == ty).collect();
        let value = match self.rng.usize(..16) {
            0..5 if !alike.is_empty() => return Ok(self.pick(&alike)),
            0..8 if self.depth == 0 => self.param(dtype, shape)?,
            8 => return self.b.full(&ty, [0.0, 1.0, 2.0, -1.0, 0.5, 3.0][self.rng.usize(..6)]),
            9 => self
                .b
                .constant(self.style.data.tensor(&mut self.rng, dtype, shape)?.to_literal()?)?,
            10 if !shape.is_empty() && !self.smooth() => {
                let positions = self.b.iota(&ty.shape, self.rng.usize(..shape.len()))?;
                self.b.cast(positions, dtype)?
            }
            _ => {
                let source = self.recent();
                let source = self.b.cast(source, dtype)?;
                self.reshaped(source, shape)?
            }
        };
        self.pool.insert(self.rng.usize(..self.pool.len()), value);
        Ok(value)
    }

    fn operand_like(&mut self, x: Value) -> Result<Value> {
        self.operand(self.b.dtype(x), &self.sizes(x))
    }

    /// Brings `x` to `shape`: axes that match stay, others are resized or dropped, and the rest of
    /// the shape is a broadcast.
    fn reshaped(&mut self, mut x: Value, shape: &[usize]) -> Result<Value> {
        let sizes = self.sizes(x);
        if sizes.iter().product::<usize>() == shape.iter().product() && self.one_in(2) {
            return self.b.reshape(x, &dims(shape));
        }
        let mut free: Vec<_> = (0..shape.len()).collect();
        self.rng.shuffle(&mut free);
        // For each axis that is left, where it goes.
        let mut targets = vec![];
        for (axis, size) in sizes.into_iter().enumerate().rev() {
            let matching = free.iter().position(|&target| shape[target] == size);
            let affordable = |&target: &usize| shape[target] <= size.max(1) * self.room(x);
            let other = free.iter().position(affordable);
            if let Some(chosen) = matching.or(other.filter(|_| self.one_in(2))) {
                targets.insert(0, free.remove(chosen));
                x = arrays::resize(self, x, axis, shape[targets[0]])?;
            } else {
                x = arrays::drop_axis(self, x, axis)?;
            }
        }
        let mut order: Vec<_> = (0..targets.len()).collect();
        order.sort_by_key(|&axis| targets[axis]);
        targets.sort_unstable();
        let x = self.b.transpose(x, &order)?;
        self.b.broadcast(x, &dims(shape), &targets)
    }
}
