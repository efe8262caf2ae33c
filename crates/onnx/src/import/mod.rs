//! Reads ONNX models as programs.
//!
//! A file becomes a [`Model`] once: decoded, well formed, and free of anything that is missing
//! here. A model then gives a program for all the sizes that it declares, or for one call.

mod assume;
mod attribute;
mod control;
mod frame;
mod graph;
mod known;
mod node;
mod ops;
mod signature;
mod stream;
mod survey;
mod tensor;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::ops::RangeInclusive;
use std::path::Path;

use prost::Message;
use rustc_hash::{FxHashMap, FxHashSet};
use tensure_ir::{Code, Error, Program, Result, Type, ensure, error};

use self::assume::{Assumptions, require_obligations};
use self::frame::{Context, Frame, Import, Names};
use self::graph::{Callee, Function, Graph, Reader};
use self::known::{Knowledge, Lack, MAX_SPECIALIZED, is_small};
use self::node::Item;
pub use self::ops::operators;
use self::signature::Symbols;
pub use self::signature::{Given, Port};
use self::stream::Stream;
use self::tensor::Store;
use crate::proto;

/// The versions of the standard operators whose rules are known here.
pub const OPSETS: RangeInclusive<i64> = 7..=29;
/// The most nodes that a model may have, with its functions inlined and its loops unrolled.
const MAX_STEPS: usize = 1 << 20;
/// How deeply subgraphs and calls of functions may nest.
const MAX_DEPTH: usize = 64;
/// How often an import is repeated with what it learned of the sizes.
const MAX_ROUNDS: usize = 3;

#[derive(Debug)]
pub struct Model {
    graph: Graph,
    opset: i64,
    functions: FxHashMap<Callee, Function>,
    /// The required ones first, and each kind in the graph's order.
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    symbols: Symbols,
}

/// Why an import gave no program.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub error: Error,
    /// With `NOT_SPECIALIZABLE`: the inputs whose values are needed, besides all the sizes.
    pub wanted: BTreeSet<usize>,
}

fn damaged(file: &str, cause: &prost::DecodeError) -> Error {
    error!(BadFile, "{file} is damaged, or is not an ONNX model: {cause}")
}

/// The version of the standard operators, or 0.
fn opset(imports: &[proto::Opset]) -> i64 {
    let standard = imports.iter().filter(|opset| matches!(&*opset.domain, "" | "ai.onnx"));
    standard.map(|opset| opset.version).max().unwrap_or(0)
}

impl Model {
    /// Reads a file, and any external data that lies in its folder.
    pub fn open(path: &Path) -> Result<Self> {
        let name = &path.display().to_string();
        let unreadable = |cause: io::Error| error!(BadFile, "cannot read {name}: {cause}");
        let mut file = File::open(path).map_err(unreadable)?;
        let metadata = file.metadata().map_err(unreadable)?;
        let decoded = if metadata.is_file() {
            let mut stream = Stream::new(file, metadata.len() as usize);
            let decoded = proto::Model::decode(&mut stream);
            stream.finish().map(|()| decoded)
        } else {
            // A pipe has no length, but no message is longer than this.
            let mut bytes = vec![];
            let read = file.by_ref().take(i32::MAX as u64).read_to_end(&mut bytes);
            read.map(|_| proto::Model::decode(&bytes[..]))
        };
        let decoded = decoded.map_err(unreadable)?.map_err(|cause| damaged(name, &cause))?;
        Self::new(decoded, name, Store::beside(path))
    }

    /// Reads a model that has no external data. `name` stands for its file in messages.
    pub fn decode(bytes: &[u8], name: &str) -> Result<Self> {
        let decoded = proto::Model::decode(bytes).map_err(|cause| damaged(name, &cause))?;
        Self::new(decoded, name, Store::default())
    }

    fn new(model: proto::Model, file: &str, store: Store) -> Result<Self> {
        let graph = model.graph.ok_or_else(|| error!(BadFile, "{file} holds no ONNX graph"))?;
        ensure!(!model.opset_import.is_empty(), BadFile, "{file} names no opset; is it cut short?");
        let version = opset(&model.opset_import);
        let (mut reader, mut symbols) =
            (Reader { file, store, missing: BTreeSet::new() }, Symbols::default());
        let mut ports = |infos: &[proto::ValueInfo], symbols: &mut Symbols| {
            infos
                .iter()
                .map(|info| Port::read(info, &mut reader, symbols))
                .collect::<Result<Vec<_>>>()
        };
        let mut inputs = ports(&graph.input, &mut symbols)?;
        let outputs = ports(&graph.output, &mut Symbols::default())?;
        let mut types = graph.input.iter().filter_map(|info| info.r#type.as_ref());
        if types.any(|ty| ty.tensor_type.is_none()) {
            reader.missing.insert("inputs that are not tensors".into());
        }

        let graph = reader.graph(graph)?.closed()?;
        let defaults: FxHashSet<_> = graph.constants.iter().map(|(name, _)| name).collect();
        inputs.iter_mut().for_each(|input| input.is_optional = defaults.contains(&input.name));
        inputs.sort_by_key(|input| input.is_optional);
        let mut functions = FxHashMap::default();
        for function in model.functions {
            let proto::Function { domain, name, overload, .. } = &function;
            let callee = Callee::new(domain.clone(), name.clone(), overload.clone());
            let own = Some(opset(&function.opset_import)).filter(|&own| own > 0);
            let function = reader.function(function, own.unwrap_or(version))?;
            ensure!(!functions.contains_key(&callee), BadFile, "{callee} is defined twice");
            functions.insert(callee, function);
        }

        survey::survey((&graph, version), &functions, &mut reader.missing)?;
        if !reader.missing.is_empty() {
            let missing = reader.missing.into_iter().collect::<Vec<_>>().join(", ");
            let (oldest, newest) = OPSETS.into_inner();
            return Err(error!(Unsupported, "{file} needs what is not supported: {missing}")
                .with_help(format!(
                    "docs/onnx.md lists what is refused of opsets {oldest} to {newest}"
                )));
        }
        Ok(Self { graph, opset: version, functions, inputs, outputs, symbols })
    }

    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    /// The program for all the sizes that the model declares and its ops admit. It takes the
    /// required inputs.
    pub fn program(&self) -> Result<Program> {
        self.import(&vec![Given::Nothing; self.inputs.len()]).map_err(|refusal| refusal.error)
    }

    /// The program for what is `given` of each input. It takes the required inputs and the
    /// optional ones that are given, even those whose values it has built in.
    pub fn import(&self, given: &[Given]) -> Result<Program, Refusal> {
        let knowledge = Knowledge::default();
        self.rounds(given, &knowledge).map_err(|error| self.refusal(error, knowledge.wanted()))
    }

    fn rounds(&self, given: &[Given], knowledge: &Knowledge) -> Result<Program> {
        let mut sizes = FxHashMap::default();
        let ty = |(port, given): (&Port, &Given)| match given {
            Given::Nothing if port.is_optional => Ok(None),
            Given::Nothing => port.ty().map(Some).ok_or_else(|| port.undeclared()),
            Given::Type(ty) => port.admit(ty, &mut sizes).map(Some),
            Given::Value(literal) => port.admit(&literal.ty(), &mut sizes).map(Some),
        };
        let types = self.inputs.iter().zip(given).map(ty).collect::<Result<Vec<_>>>()?;
        let mut assumptions =
            Assumptions { definitions: sizes.into_iter().collect(), bounds: vec![] };
        let mut program = self.build(given, &types, &assumptions, knowledge)?;
        for _ in 0..MAX_ROUNDS {
            if !assumptions.learn(&program, &self.symbols.named) {
                break;
            }
            program = self.build(given, &types, &assumptions, knowledge)?;
        }
        require_obligations(program)
    }

    fn build(
        &self,
        given: &[Given],
        types: &[Option<Type>],
        assumptions: &Assumptions,
        knowledge: &Knowledge,
    ) -> Result<Program> {
        let (functions, facts) = (&self.functions, &assumptions.bounds[..]);
        let import = Import { functions, facts, steps_taken: 0.into() };
        let (mut frame, mut named) = (Frame::new(&import, knowledge.nested()), Names::default());
        for (position, (port, ty)) in self.inputs.iter().zip(types).enumerate() {
            let Some(ty) = ty.as_ref().map(|ty| ty.substitute(&assumptions.definitions)) else {
                continue;
            };
            ty.within_limits(format_args!("input {} has", port.name))?;
            let mut value = frame.builder.param(&*port.name, ty.clone());
            if let Given::Value(literal) = &given[position] {
                value = frame.builder.constant(literal.clone())?;
            } else if is_small(&ty, MAX_SPECIALIZED) && (ty.rank() <= 1 || ty.sizes().is_some()) {
                frame.knowledge.assume(value, Err(Lack::Call([position].into())));
            }
            named.insert(&port.name, Item::Tensor(value));
        }
        let item = |name: &String| named.remove(name.as_str()).unwrap_or(Item::Absent);
        let inputs: Vec<_> = self.graph.inputs.iter().map(item).collect();
        let context = Context { opset: self.opset, arguments: Default::default(), depth: 0 };
        let outputs = frame.graph(&self.graph, &inputs, &Names::default(), context)?;
        let results = outputs.iter().map(Item::tensor).collect::<Result<Vec<_>>>()?;
        for (port, &result) in self.outputs.iter().zip(&results) {
            port.check_output(frame.builder.ty(result))?;
        }
        Ok(frame.builder.finish(&results))
    }

    /// Words `error` for users. What the library calls a bad argument is here a fault of the file.
    fn refusal(&self, error: Error, wanted: BTreeSet<usize>) -> Refusal {
        let names: Vec<_> = wanted.iter().map(|&input| &*self.inputs[input].name).collect();
        let (code, message) = match error.code() {
            Code::InvalidArgument => (Code::BadFile, error.message().into()),
            Code::NotSpecializable if !names.is_empty() => {
                let message = format!("{}; it depends on {}", error.message(), names.join(", "));
                (Code::NotSpecializable, message)
            }
            _ => return Refusal { error, wanted },
        };
        Refusal { error: Error::new(code, message).at(error.location()), wanted }
    }
}
