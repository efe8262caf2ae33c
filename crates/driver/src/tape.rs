//! The eager tape. Each call on its variables runs at once and is noted; `backward` joins the notes
//! into one program and differentiates that as any other. So the tape has no rules of its own, and
//! what holds across ops in compiled code, such as the mask of a `where`, holds here too.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;
use tensure_ir::{Builder, Location, Program, Result, Scalar, Value, error};
use tensure_runtime::Tensor;

use crate::array::Data;
use crate::scope::{self, Identity, located};
use crate::{Array, Math, Options, compile};

/// Records computations on its variables, for one backward pass. Clones are the same tape.
#[derive(Clone, Debug, Default)]
pub struct Tape(Arc<Mutex<Recording>>);

/// A value, with its place on a tape.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    tape: Tape,
    slot: Slot,
    pub value: Tensor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Slot(usize);

#[derive(Debug, Default)]
struct Recording {
    steps: Vec<Step>,
    slots: usize,
    /// Set by `backward`, which ends the recording.
    output: Option<Slot>,
    gradients: FxHashMap<Slot, Tensor>,
}

/// Each step fills the next slots.
#[derive(Debug)]
enum Step {
    Variable(Tensor),
    Constant(Tensor),
    Call { program: Program, args: Vec<Slot>, location: Option<Location> },
}

impl Variable {
    pub fn identity(&self) -> Identity {
        Identity::Variable(Arc::as_ptr(&self.tape.0).addr(), self.slot.0)
    }
}

impl Tape {
    pub fn new() -> Self {
        Self::default()
    }

    fn lock(&self) -> MutexGuard<'_, Recording> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unconsumed(&self, action: &str) -> Result<MutexGuard<'_, Recording>> {
        Some(self.lock()).filter(|recording| recording.output.is_none()).ok_or_else(|| {
            let error =
                error!(TapeConsumed, "cannot {action}: this tape has had its backward pass");
            located(error.with_help("start a new Tape from the variables' values"))
        })
    }

    fn is(&self, other: &Tape) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn variable(&self, slot: Slot, value: Tensor) -> Array {
        Array { data: Data::Variable(Variable { tape: self.clone(), slot, value }), weak: false }
    }

    /// A new variable that holds the value of `x`.
    pub fn var(&self, x: &Array) -> Result<Array> {
        let value = x.as_tensor().ok_or_else(|| {
            error!(NotSpecializable, "a tape needs values, but this {} is traced", x.ty())
                .with_help("use grad inside a traced function, or call that function from the tape")
        });
        let value = value.map_err(located)?;
        if !value.dtype().is_float() {
            let error = error!(DType, "a tape variable must be a float, but this is {}", x.ty());
            return Err(located(error.with_help("cast it, or use it as a plain constant")));
        }
        let slot = self.unconsumed("add a variable")?.push(Step::Variable(value.clone()), 1);
        Ok(self.variable(slot, value.clone()).weakened(x.weak))
    }

    fn own<'a>(&self, x: &'a Array) -> Result<&'a Variable> {
        match &x.data {
            Data::Variable(variable) if variable.tape.is(self) => Ok(variable),
            Data::Variable(_) | Data::Concrete(_) | Data::Traced(_) => Err(located(
                error!(InvalidArgument, "this {} is not a variable of this tape", x.ty())
                    .with_help("compute it from the results of this tape's var"),
            )),
        }
    }

    /// Computes the gradient of the scalar `output` in every variable, and ends the recording.
    pub fn backward(&self, output: &Array) -> Result<()> {
        let output = self.own(output)?.slot;
        let again = "go backward again";
        let joined = self.unconsumed(again)?.join(output, None);
        let gradients = joined.and_then(Joined::differentiate).map_err(located)?;
        let mut recording = self.unconsumed(again)?;
        (recording.output, recording.gradients) = (Some(output), gradients);
        Ok(())
    }

    /// The gradient in `x` of the output that `backward` was given. That in a computed value costs
    /// another pass.
    pub fn grad(&self, x: &Array) -> Result<Array> {
        let slot = self.own(x)?.slot;
        let recording = self.lock();
        if let Some(gradient) = recording.gradients.get(&slot) {
            return Ok(gradient.clone().into());
        }
        let early =
            || error!(InvalidArgument, "there is no gradient yet").with_help("call backward first");
        let joined = recording
            .output
            .ok_or_else(early)
            .and_then(|output| recording.join(output, Some(slot)));
        drop(recording);
        let gradients = joined.and_then(Joined::differentiate).map_err(located)?;
        let gradient = gradients[&slot].clone();
        self.lock().gradients.extend(gradients);
        Ok(gradient.into())
    }
}

/// The `results` of `program` on `args`: variables if an argument is one, else plain arrays.
pub(crate) fn record(
    program: &Program,
    args: &[Array],
    results: Vec<Tensor>,
) -> Result<Vec<Array>> {
    let mut tapes = args.iter().filter_map(|arg| match &arg.data {
        Data::Variable(variable) => Some(&variable.tape),
        Data::Concrete(_) | Data::Traced(_) => None,
    });
    let Some(tape) = tapes.next() else {
        return Ok(results.into_iter().map(Array::from).collect());
    };
    if !tapes.all(|other| other.is(tape)) {
        return Err(error!(InvalidArgument, "one op cannot take variables of two tapes")
            .with_help("use the value of one of them as a constant"));
    }
    let mut recording = tape.unconsumed("record an op")?;
    let slot = |arg: &Array| match &arg.data {
        Data::Variable(variable) => Ok(variable.slot),
        Data::Concrete(tensor) => Ok(recording.push(Step::Constant(tensor.clone()), 1)),
        Data::Traced(tracer) => Err(scope::leaked(&tracer.ty)),
    };
    let args = args.iter().map(slot).collect::<Result<_>>()?;
    let call = Step::Call { program: program.clone(), args, location: scope::location() };
    let Slot(first) = recording.push(call, results.len());
    Ok((first..).zip(results).map(|(slot, value)| tape.variable(Slot(slot), value)).collect())
}

impl Recording {
    /// Gives the first of the `count` slots that the step fills.
    fn push(&mut self, step: Step, count: usize) -> Slot {
        self.steps.push(step);
        self.slots += count;
        Slot(self.slots - count)
    }

    /// The program for `output`, to differentiate in the computed value at `probe`, or else in
    /// every variable.
    fn join(&self, output: Slot, probe: Option<Slot>) -> Result<Joined> {
        let mut builder = Builder::new();
        let (mut values, mut args) = (Vec::<Value>::with_capacity(self.slots), vec![]);
        let (mut slots, mut wrt) = (vec![], vec![]);
        let mut constants = FxHashMap::default();
        for step in &self.steps {
            let first = values.len();
            match step {
                Step::Variable(tensor) => {
                    if probe.is_none() {
                        slots.push(Slot(first));
                        wrt.push(args.len());
                    }
                    values.push(builder.param("variable", tensor.ty()));
                    args.push(tensor.clone());
                }
                Step::Constant(tensor) => {
                    let param = || {
                        args.push(tensor.clone());
                        builder.param("constant", tensor.ty())
                    };
                    values.push(
                        *constants.entry((tensor.as_ptr(), tensor.ty())).or_insert_with(param),
                    );
                }
                Step::Call { program, args, location } => {
                    builder.locate(location.clone());
                    let args: Vec<_> = args.iter().map(|slot| values[slot.0]).collect();
                    values.extend(builder.inline(program, &args)?);
                }
            }
            if let Some(slot) = probe.filter(|slot| (first..values.len()).contains(&slot.0)) {
                // Adding -0 changes no value, and has the value's gradient.
                let ty = builder.ty(values[slot.0]).clone();
                let shape = ty.sizes().expect("a recorded value is concrete");
                let zeros =
                    std::iter::repeat_n(Scalar::from_f64(ty.dtype, -0.0), shape.iter().product());
                slots.push(slot);
                wrt.push(args.len());
                args.push(Tensor::from_scalars(ty.dtype, &shape, zeros)?);
                let nudge = builder.param("nudge", ty);
                values[slot.0] = builder.add(values[slot.0], nudge)?;
            }
        }
        Ok(Joined { program: builder.finish(&[values[output.0]]), args, wrt, slots })
    }
}

/// A recording as one program. It is differentiated with the tape unlocked, since that may trace
/// the user's own rules.
struct Joined {
    program: Program,
    args: Vec<Tensor>,
    /// The parameters to differentiate in, and the slot of each.
    wrt: Vec<usize>,
    slots: Vec<Slot>,
}

impl Joined {
    fn differentiate(self) -> Result<FxHashMap<Slot, Tensor>> {
        let Self { program, args, wrt, slots } = self;
        let program = tensure_transform::value_and_grad(&program, &wrt)?;
        // The recorded ops ran one by one; contracting them now could move a value across a kink.
        let options = Options { math: Math::Exact, ..Options::default() };
        let results = compile(&program, &options)?.run(&args)?;
        Ok(slots.into_iter().zip(results.into_iter().skip(1)).collect())
    }
}
