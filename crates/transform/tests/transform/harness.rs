//! Builds and runs small programs, and holds their transforms to independent answers.

use tensure_ir::op::{Binary, Compare, Contract, Monoid, Region, Scan, Unary};
use tensure_ir::{
    Builder, DType, Dim, Location, Node, Op, Program, Result, Scalar, Sizes, Type, Value,
};
use tensure_runtime::Tensor;
use tensure_transform::{batch, jvp, pullback, value_and_grad, vjp};

/// The symbols that test programs may use, and the sizes that they run at.
const SIZES: [(&str, usize); 3] = [("n", 3), ("m", 4), ("lanes", 3)];

/// Reads a type such as `f64 n 2`.
pub fn ty(text: &str) -> Type {
    let mut words = text.split(' ');
    let dtype = DType::from_name(words.next().unwrap()).unwrap();
    let dim = |word: &str| word.parse::<usize>().map_or_else(|_| Dim::symbol(word), Dim::from);
    Type::new(dtype, words.map(dim).collect::<Vec<_>>())
}

pub fn program_of(
    types: Vec<Type>,
    body: impl FnOnce(&mut Builder, &[Value]) -> Result<Vec<Value>>,
) -> Program {
    let mut b = Builder::new();
    let params = b.params(types);
    let results = body(&mut b, &params).unwrap();
    b.finish(&results)
}

pub fn program(
    types: &[&str],
    body: impl FnOnce(&mut Builder, &[Value]) -> Result<Vec<Value>>,
) -> Program {
    program_of(types.iter().map(|text| ty(text)).collect(), body)
}

/// A program with one result.
pub fn function(
    types: &[&str],
    body: impl FnOnce(&mut Builder, &[Value]) -> Result<Value>,
) -> Program {
    program(types, |b, x| Ok(vec![body(b, x)?]))
}

/// Short spellings for test programs.
pub trait Spell {
    fn sum(&mut self, x: Value) -> Result<Value>;
    fn sin(&mut self, x: Value) -> Result<Value>;
    fn sqrt(&mut self, x: Value) -> Result<Value>;
    fn with(&mut self, op: Binary, x: Value, constant: f64) -> Result<Value>;
    fn is(&mut self, x: Value, relation: Compare, constant: f64) -> Result<Value>;
    fn or_zero(&mut self, condition: Value, x: Value) -> Result<Value>;
    fn dot(&mut self, left: Value, right: Value) -> Result<Value>;
    fn region(&mut self, region: Region, args: &[Value]) -> Result<Vec<Value>>;
    /// A forward scan over the leading axis of the last operand.
    fn scan(&mut self, body: Program, counts: [usize; 2], args: &[Value]) -> Result<Vec<Value>>;
    fn cond(&mut self, test: Value, no_yes: [Program; 2], args: &[Value]) -> Result<Vec<Value>>;
    fn on_line(&mut self, line: u32) -> &mut Self;
}

impl Spell for Builder {
    fn sum(&mut self, x: Value) -> Result<Value> {
        self.reduce(Monoid::Sum, x, &(0..self.rank(x)).collect::<Vec<_>>())
    }

    fn sin(&mut self, x: Value) -> Result<Value> {
        self.unary(Unary::Sin, x)
    }

    fn sqrt(&mut self, x: Value) -> Result<Value> {
        self.unary(Unary::Sqrt, x)
    }

    fn with(&mut self, op: Binary, x: Value, constant: f64) -> Result<Value> {
        self.full_like(x, constant).and_then(|constant| self.binary(op, x, constant))
    }

    fn is(&mut self, x: Value, relation: Compare, constant: f64) -> Result<Value> {
        self.full_like(x, constant).and_then(|constant| self.compare(relation, x, constant))
    }

    fn or_zero(&mut self, condition: Value, x: Value) -> Result<Value> {
        self.full_like(x, 0.0).and_then(|zeros| self.select(condition, x, zeros))
    }

    fn dot(&mut self, left: Value, right: Value) -> Result<Value> {
        let contract = Contract { batch: vec![], summed: vec![(self.rank(left) - 1, 0)] };
        self.apply(Op::Contract(contract), &[left, right])
    }

    fn region(&mut self, region: Region, args: &[Value]) -> Result<Vec<Value>> {
        self.apply_all(Op::Region(region), args)
    }

    fn scan(&mut self, body: Program, counts: [usize; 2], args: &[Value]) -> Result<Vec<Value>> {
        let (length, [captures, carries]) = (self.shape(args[args.len() - 1]).remove(0), counts);
        self.region(Region::Scan(Scan { body, length, captures, carries, reverse: false }), args)
    }

    fn cond(&mut self, test: Value, no_yes: [Program; 2], args: &[Value]) -> Result<Vec<Value>> {
        let index = self.cast(test, DType::I64)?;
        self.region(Region::Switch(no_yes.into()), &[&[index], args].concat())
    }

    fn on_line(&mut self, line: u32) -> &mut Self {
        self.locate(Some(Location::new("test", line, 0)));
        self
    }
}

pub fn concrete(program: &Program) -> Program {
    program.specialize(&sizes()).unwrap()
}

fn sizes() -> Sizes {
    SIZES.iter().map(|&(name, size)| (name.into(), size.into())).collect()
}

/// The elements of one tensor for each parameter or result, in row-major order.
pub type Arrays = Vec<Vec<f64>>;

pub fn try_run(program: &Program, args: &[impl AsRef<[f64]>]) -> Result<Arrays> {
    let program = concrete(program);
    assert_eq!(program.params().len(), args.len());
    let tensor = |(ty, elements): (&Type, &[f64])| {
        let elements = elements.iter().map(|&x| Scalar::from_f64(ty.dtype, x));
        Tensor::from_scalars(ty.dtype, &ty.sizes().unwrap(), elements).unwrap()
    };
    let args = args.iter().map(AsRef::as_ref);
    let tensors: Vec<_> = program.param_types().iter().zip(args).map(tensor).collect();
    let results = tensure_interp::run(&program, &tensors)?;
    Ok(results.iter().map(|tensor| tensor.elements().map(Scalar::to_f64).collect()).collect())
}

pub fn run(program: &Program, args: &[impl AsRef<[f64]>]) -> Arrays {
    try_run(program, args).unwrap()
}

/// The gradient of the sum of the first result with respect to the first parameter.
pub fn grad(f: &Program) -> Program {
    let total = program_of(f.param_types(), |b, x| {
        b.inline(f, x).and_then(|y| b.sum(y[0])).map(|total| vec![total])
    });
    let both = value_and_grad(&total, &[0]).unwrap();
    program_of(f.param_types(), |b, x| Ok(b.inline(&both, x)?.split_off(1)))
}

/// `f`, mapped over the leading axis of the marked parameters.
pub fn vmap(f: &Program, mapped: &[bool]) -> Program {
    let in_axes: Vec<_> = mapped.iter().map(|mapped| mapped.then_some(0)).collect();
    batch(f, &Dim::symbol("lanes"), &in_axes, &vec![Some(0); f.results().len()]).unwrap()
}

/// A seeded stream of test data.
pub struct Sampler(pub u64);

impl Sampler {
    pub fn unit(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Floats between 0.2 and 0.8, integers below 3, and either `bool`.
    pub fn array(&mut self, ty: &Type) -> Vec<f64> {
        let element = |_| match ty.dtype {
            DType::Bool => self.unit().round(),
            dtype if dtype.is_float() => 0.2 + 0.6 * self.unit(),
            _ => (3.0 * self.unit()).floor(),
        };
        (0..ty.substitute(&sizes()).volume().as_usize().unwrap()).map(element).collect()
    }

    pub fn arrays(&mut self, types: &[Type]) -> Arrays {
        types.iter().map(|ty| self.array(ty)).collect()
    }
}

#[track_caller]
pub fn assert_close(found: &[Vec<f64>], wanted: &[impl AsRef<[f64]>], tolerance: f64, what: &str) {
    let wanted: Vec<_> = wanted.iter().map(AsRef::as_ref).collect();
    let near =
        |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= tolerance * (1.0 + b.abs().min(1e9));
    let agrees = |(a, b): (&Vec<f64>, &&[f64])| a.len() == b.len() && a.iter().zip(*b).all(near);
    assert!(
        found.len() == wanted.len() && found.iter().zip(&wanted).all(agrees),
        "{what}: found {found:?}, wanted {wanted:?}"
    );
}

fn floats(types: &[Type]) -> Vec<usize> {
    (0..types.len()).filter(|&position| types[position].dtype.is_float()).collect()
}

fn pick<T: Clone>(items: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&position| items[position].clone()).collect()
}

fn inner_product(a: &[Vec<f64>], b: &[Vec<f64>]) -> f64 {
    a.iter().flatten().zip(b.iter().flatten()).map(|(a, b)| a * b).sum()
}

/// Holds both modes to central differences at `args`, in all the float parameters at once and in
/// each alone; then does the same for both derivatives, until `order` is reached.
pub fn check_derivatives(name: &str, f: &Program, args: &Arrays, order: usize) {
    let all = floats(&f.param_types());
    for &alone in all.iter().filter(|_| all.len() > 1) {
        check_modes(&format!("{name} in {alone}"), f, args, &[alone], 1);
    }
    check_modes(name, f, args, &all, order);
}

fn check_modes(name: &str, f: &Program, args: &Arrays, wrt: &[usize], order: usize) {
    const STEP: f64 = 1e-6;
    let (outputs, count) = (floats(&f.result_types()), f.results().len());
    let mut sampler = Sampler(order as u64);
    let tangents = sampler.arrays(&pick(&f.param_types(), wrt));
    let cotangents = sampler.arrays(&pick(&f.result_types(), &outputs));
    let displaced = |step: f64| {
        let mut args = args.clone();
        for (&position, tangent) in wrt.iter().zip(&tangents) {
            args[position].iter_mut().zip(tangent).for_each(|(x, t)| *x += step * t);
        }
        pick(&run(f, &args), &outputs)
    };
    let quotient = |(a, b): (Vec<f64>, Vec<f64>)| {
        a.iter().zip(b).map(|(a, b)| (a - b) / (2.0 * STEP)).collect::<Vec<_>>()
    };
    let slopes: Arrays = displaced(STEP).into_iter().zip(displaced(-STEP)).map(quotient).collect();
    let values = run(f, args);

    let (forward, forward_args) = (jvp(f, wrt, &outputs).unwrap(), [&args[..], &tangents].concat());
    let pushed = run(&forward, &forward_args);
    assert_close(&pushed[..count], &values, 1e-12, &format!("values of jvp({name})"));
    assert_close(&pushed[count..], &slopes, 1e-6, &format!("jvp({name})"));

    let reverse = pullback(f, wrt, &outputs).unwrap();
    let reverse_args = [&args[..], &cotangents].concat();
    let pulled = run(&reverse, &reverse_args);
    assert_close(&pulled[..count], &values, 1e-12, &format!("values of pullback({name})"));
    let sides = [(&pulled[count..], &tangents), (&pushed[count..], &cotangents)];
    let [left, right] = sides.map(|(a, b)| inner_product(a, b));
    assert_close(&[vec![left]], &[[right]], 1e-10, &format!("pullback({name})"));

    let halves = vjp(f, wrt, &outputs).unwrap();
    let residuals = run(&halves.forward, args).split_off(count);
    let later = run(&halves.backward, &[residuals, cotangents].concat());
    assert_close(&later, &pulled[count..], 1e-12, &format!("vjp({name})"));

    if order > 1 {
        for (mode, f, args) in [("jvp", forward, forward_args), ("pullback", reverse, reverse_args)]
        {
            check_modes(
                &format!("{mode}({name})"),
                &f,
                &args,
                &floats(&f.param_types()),
                order - 1,
            );
        }
    }
}

/// Holds `vmap` to a loop, with all the parameters mapped and with each one alone.
pub fn check_batching(name: &str, f: &Program) {
    let count = f.params().len();
    let alone = (0..count).map(|one| (0..count).map(|position| position == one).collect());
    for (seed, mapped) in alone.chain([vec![true; count]]).enumerate() {
        let mapped: Vec<bool> = mapped;
        let mut sampler = Sampler(seed as u64);
        let mut lanes: Vec<_> = (0..3).map(|_| sampler.arrays(&f.param_types())).collect();
        let mut args = lanes[0].clone();
        for lane in &mut lanes[1..] {
            for (position, arg) in lane.iter_mut().enumerate() {
                if mapped[position] {
                    args[position].extend(&*arg);
                } else {
                    arg.clone_from(&args[position]);
                }
            }
        }
        let mut wanted = vec![vec![]; f.results().len()];
        for lane in &lanes {
            wanted.iter_mut().zip(run(f, lane)).for_each(|(all, one)| all.extend(one));
        }
        assert_close(
            &run(&vmap(f, &mapped), &args),
            &wanted,
            1e-10,
            &format!("{name} over {mapped:?}"),
        );
    }
}

/// Calls `each` with each node of `program` and of its regions, and how many loops enclose it.
pub fn visit(program: &Program, each: &mut impl FnMut(&Program, &Node, usize)) {
    let mut pending = vec![(program, 0)];
    while let Some((program, depth)) = pending.pop() {
        for node in program.nodes() {
            each(program, node, depth);
            if let Op::Region(region) = &node.op {
                let loops = usize::from(matches!(region, Region::Scan(_) | Region::While { .. }));
                pending.extend(region.programs().into_iter().map(|inner| (inner, depth + loops)));
            }
        }
    }
}

/// How many nodes have this name, regions included.
pub fn count(program: &Program, name: &str) -> usize {
    let mut count = 0;
    visit(program, &mut |_, node, _| count += usize::from(node.op.name() == name));
    count
}
