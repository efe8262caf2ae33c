//! Writes a program as an ONNX model that computes the same on ONNX Runtime's CPU kernels.
//!
//! The graph is a function of the program and the names alone, the same on every machine.
//! Certificates rest on that: see [`REVISION`].

mod cast;
mod compare;
mod constants;
mod control;
mod elementary;
mod encode;
mod fold;
mod graph;
mod idioms;
mod indexing;
mod integer;
mod layout;
mod overlap;
mod product;
mod routine;
mod scalar;
mod sizes;
mod sliding;
mod special;
mod views;
mod walk;
mod wire;

use prost::Message;
use rustc_hash::FxHashSet;
use tensure_ir::{Program, Result, Type, ensure};

use self::cast::carrier;
pub use self::compare::difference;
use self::graph::Graph;

/// Numbers the mapping from programs to graphs. A certificate names the revision that it was made
/// for, so a change to any graph takes a new number, and the old numbers must keep their graphs.
pub const REVISION: u64 = 1;

/// ONNX cannot share a subgraph, so each use of a region is written out.
const MOST_NODES: usize = 1 << 21;

/// The bytes of the model. Its inputs have the names of the parameters, and its outputs those in
/// `outputs`, or else their [`output_name`].
pub fn export(program: &Program, outputs: &[String]) -> Result<Vec<u8>> {
    ensure!(
        !program.results().is_empty(),
        Unsupported,
        "an ONNX model needs an output, and the program has no result"
    );
    let count = program.total_nodes();
    ensure!(
        count <= MOST_NODES,
        Limit,
        "the model would have {count} ops, and the limit is {MOST_NODES}"
    );

    let graph = Graph::new();
    let inputs: Vec<_> = program.param_types().into_iter().map(|ty| graph.input(ty)).collect();
    graph.solve(program, &inputs)?;
    let args: Vec<_> = inputs.iter().map(|input| input.cast(carrier(input.dtype()))).collect();
    let results = walk::inline(&graph, program, &args).into_iter().zip(program.result_types());
    let results: Vec<_> = results.map(|(wire, ty)| wire.cast(ty.dtype)).collect();
    let (main, tables) = graph.finish(&inputs, &results)?;

    let [inputs, outputs] = signature(program, outputs);
    let model = encode::model(&main, &tables, &inputs, &outputs)?;
    let bytes = model.encoded_len();
    ensure!(
        bytes <= i32::MAX as usize,
        Limit,
        "the model would take {bytes} bytes, and an ONNX file holds 2 GiB"
    );
    Ok(model.encode_to_vec())
}

/// The name of an output that is given none.
pub fn output_name(position: usize) -> String {
    format!("result{position}")
}

/// The names and types of the inputs and of the outputs. Two have one name only if an output is
/// that input itself.
fn signature(program: &Program, outputs: &[String]) -> [Vec<(String, Type)>; 2] {
    let mut taken = FxHashSet::default();
    let mut unique = |wanted: &str| {
        let mut name = String::from(wanted);
        while name.is_empty() || !taken.insert(name.clone()) {
            name.push('_');
        }
        name
    };
    let params = program.params().iter().map(|param| unique(&param.name));
    let inputs: Vec<_> = params.zip(program.param_types()).collect();
    let result = |(position, value)| {
        let wanted = outputs.get(position).cloned().unwrap_or_else(|| output_name(position));
        let mut params = program.params().iter().zip(&inputs);
        let is_input = params.any(|(param, (name, _))| param.value == value && *name == wanted);
        (if is_input { wanted } else { unique(&wanted) }, program.ty(value).clone())
    };
    let outputs = program.results().iter().copied().enumerate().map(result).collect();
    [inputs, outputs]
}
