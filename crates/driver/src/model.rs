//! An ONNX model as users hold it. One program serves all the calls that it admits; any other
//! call, such as one whose input supplies a shape, gets the model imported for it.

use std::collections::BTreeSet;
use std::path::Path;

use tensure_ir::{Code, Error, Result, Type, error};
use tensure_onnx::import::{self, Given, Port};

use crate::cache::{Cache, VERSIONS_BUDGET, charge};
use crate::scope::located;
use crate::{Array, Checked};

#[derive(Debug)]
pub struct Model {
    source: import::Model,
    /// The program for all sizes, or the `NOT_SPECIALIZABLE` that says why there is none.
    general: Result<Checked>,
    instances: Cache<Vec<Given>, Instance>,
}

/// What serves a call of which this much is given.
#[derive(Clone)]
enum Instance {
    Program(Checked),
    /// Nothing yet: the values of these inputs are needed too.
    Wanting(BTreeSet<usize>),
}

/// An argument for each of a model's inputs, where the call gives one.
pub type Arguments = Vec<Option<Array>>;

impl Model {
    pub fn open(path: &Path) -> Result<Self> {
        import::Model::open(path).and_then(Self::new).map_err(located)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        import::Model::decode(bytes, "<model>").and_then(Self::new).map_err(located)
    }

    fn new(source: import::Model) -> Result<Self> {
        let general = match source.program() {
            Ok(program) => Ok(checked(&source, &program)?),
            Err(error) if error.code() == Code::NotSpecializable => Err(error.with_help(
                "the model can be called as it is; for one program, trace a call that fixes these",
            )),
            Err(error) => return Err(error),
        };
        Ok(Self { source, general, instances: Cache::new(VERSIONS_BUDGET) })
    }

    /// The required inputs, and then those that have a default.
    pub fn inputs(&self) -> &[Port] {
        self.source.inputs()
    }

    /// The names of the required inputs.
    pub fn input_names(&self) -> Vec<&str> {
        self.inputs().iter().filter(|input| !input.is_optional).map(|input| &*input.name).collect()
    }

    pub fn output_names(&self) -> Vec<&str> {
        self.source.outputs().iter().map(|output| &*output.name).collect()
    }

    /// The program that takes the required inputs, at all the sizes that it admits.
    pub fn program(&self) -> Result<&Checked> {
        self.general.as_ref().map_err(Error::clone)
    }

    /// Matches arguments to inputs, by position and then by name.
    pub fn bind(&self, positional: Vec<Array>, named: Vec<(String, Array)>) -> Result<Arguments> {
        let (inputs, given) = (self.inputs(), positional.len());
        let misuse = |problem: String| {
            let has_defaults = inputs.iter().any(|input| input.is_optional);
            let more = if has_defaults { ", and inputs that have a default" } else { "" };
            let help = format!("the model takes ({}){more}", self.input_names().join(", "));
            Err(located(Error::new(Code::InvalidArgument, problem).with_help(help)))
        };
        if given > inputs.len() {
            return misuse(format!("{given} inputs are too many"));
        }
        let mut args: Arguments = positional.into_iter().map(Some).collect();
        args.resize(inputs.len(), None);
        for (name, array) in named {
            match inputs.iter().position(|input| input.name == name) {
                Some(at) if args[at].is_none() => args[at] = Some(array),
                Some(_) => return misuse(format!("input {name} is given twice")),
                None => return misuse(format!("there is no input `{name}`")),
            }
        }
        match inputs.iter().zip(&args).find(|(input, arg)| arg.is_none() && !input.is_optional) {
            Some((input, _)) => misuse(format!("input {} is missing", input.name)),
            None => Ok(args),
        }
    }

    /// The program for a call, and its arguments. A weak one takes the dtype of its input.
    pub fn prepare(&self, mut args: Arguments) -> Result<(Checked, Vec<Array>)> {
        for (arg, input) in args.iter_mut().zip(self.inputs()) {
            if let (Some(arg), Some(dtype)) = (arg, input.dtype) {
                *arg = arg.yield_to(dtype)?;
            }
        }
        let types: Vec<_> = args.iter().map(|arg| arg.as_ref().map(Array::ty)).collect();
        let program = self.instance(&types, &args).map_err(located)?;
        Ok((program, args.into_iter().flatten().collect()))
    }

    /// The program for inputs of these types; it takes those that have one. Of `args` it reads
    /// only the ones that supply shapes.
    pub fn instance(&self, types: &[Option<Type>], args: &[Option<Array>]) -> Result<Checked> {
        let mut given: Vec<_> =
            types.iter().map(|ty| ty.clone().map_or(Given::Nothing, Given::Type)).collect();
        loop {
            let instance = self.instances.get(&given).map_or_else(|| self.import(&given), Ok)?;
            let wanted = match instance {
                Instance::Program(program) => return Ok(program),
                Instance::Wanting(wanted) => wanted,
            };
            for input in wanted {
                let plain = args[input].as_ref().filter(|arg| !arg.is_variable());
                let Some(tensor) = plain.and_then(Array::as_tensor) else {
                    let name = &self.inputs()[input].name;
                    let error =
                        error!(NotSpecializable, "input {name} supplies a shape or an axis");
                    return Err(
                        error.with_help("give its value as a plain array, not a traced one")
                    );
                };
                given[input] = Given::Value(tensor.to_literal()?);
            }
        }
    }

    fn import(&self, given: &[Given]) -> Result<Instance> {
        /// A node with its type and its share of the tables, roughly. Weights are shared.
        const NODE_BYTES: usize = 256;
        let (instance, nodes) = match self.general.as_ref() {
            Ok(general) if admits(general, given) => (Instance::Program(general.clone()), 0),
            _ => match self.source.import(given) {
                Ok(new) => (Instance::Program(checked(&self.source, &new)?), new.total_nodes()),
                Err(refusal) => {
                    let is_curable = refusal.error.code() == Code::NotSpecializable;
                    if !is_curable || refusal.wanted.is_empty() {
                        return Err(refusal.error);
                    }
                    (Instance::Wanting(refusal.wanted), 0)
                }
            },
        };
        self.instances.insert(given.into(), instance.clone(), charge(nodes * NODE_BYTES));
        Ok(instance)
    }
}

/// A program of `source`, which keeps the names of the outputs for an export.
fn checked(source: &import::Model, program: &tensure_ir::Program) -> Result<Checked> {
    let names = source.outputs().iter().map(|output| output.name.to_string()).collect();
    Ok(Checked::new(program, false)?.with_outputs(names))
}

/// Whether arguments of the `given` types may meet all that `general` requires.
fn admits(general: &Checked, given: &[Given]) -> bool {
    let (program, mut shapes) = (general.program(), vec![]);
    let mut params = program.param_types().into_iter();
    for given in given {
        match (given, params.next()) {
            (Given::Type(ty), Some(param)) if ty.dtype == param.dtype => {
                shapes.push(ty.shape.clone())
            }
            (Given::Nothing, None) => {}
            _ => return false,
        }
    }
    program.instantiate(&shapes, None).is_ok()
}
