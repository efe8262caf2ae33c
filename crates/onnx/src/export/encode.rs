//! Turns the finished graph into ONNX's messages. Steps and constants that nothing needs are left
//! out, and the rest are named in order of use, so equal graphs give equal bytes.

use bytes::Bytes;
use rustc_hash::FxHashSet;
use tensure_ir::{DType, Dim, Literal, Result, Type, ensure};

use super::graph::{Attribute, Body, Id, Origin, Step, Tables};
use crate::dtype;
use crate::proto::{self, AttributeType};

/// The first opset with 4-bit integers, and its version of the file format.
const OPSET: (i64, i64) = (21, 10);
/// The same for `BitCast`.
const BITCAST_OPSET: (i64, i64) = (26, 13);
/// Protocol Buffers stops at 100 levels of messages, and each subgraph takes three.
const MOST_NESTING: usize = 30;

struct Encoder<'t> {
    tables: &'t Tables,
    /// Whether each step is needed.
    live: Vec<bool>,
    names: Vec<Option<String>>,
    taken: FxHashSet<String>,
    initializers: Vec<proto::Tensor>,
}

/// The model whose graph is `main`, with these names and declared types for its inputs and outputs.
pub(super) fn model(
    main: &Body,
    tables: &Tables,
    inputs: &[(String, Type)],
    outputs: &[(String, Type)],
) -> Result<proto::Model> {
    let (live, names) = (live_steps(main, tables), vec![None; tables.wires.len()]);
    let mut encoder =
        Encoder { tables, live, names, taken: FxHashSet::default(), initializers: vec![] };
    for (id, (name, _)) in main.inputs.iter().zip(inputs) {
        encoder.names[id.0] = Some(name.clone());
        encoder.taken.insert(name.clone());
    }
    for (id, (name, _)) in main.outputs.iter().zip(outputs) {
        if encoder.taken.insert(name.clone()) {
            encoder.names[id.0] = Some(name.clone());
        }
    }
    let node = encoder.nodes(main, 0)?;
    let declared = |(name, ty): &(String, Type)| {
        value_info(name.clone(), ty, |dim| Some(proto::Size::Param(dim.to_string())))
    };
    let mut steps = tables.steps.iter().zip(&encoder.live);
    let reinterprets = steps.any(|(step, &live)| live && step.call.op == "BitCast");
    let (version, ir_version) = if reinterprets { BITCAST_OPSET } else { OPSET };
    Ok(proto::Model {
        ir_version,
        producer_name: "tensure".into(),
        producer_version: env!("CARGO_PKG_VERSION").into(),
        opset_import: vec![proto::Opset { domain: String::new(), version }],
        graph: Some(proto::Graph {
            name: "main".into(),
            node,
            initializer: encoder.initializers,
            input: inputs.iter().map(declared).collect(),
            output: outputs.iter().map(declared).collect(),
            ..Default::default()
        }),
        ..Default::default()
    })
}

/// A subgraph's steps come before the step that holds it, so one backward pass finds them all.
fn live_steps(main: &Body, tables: &Tables) -> Vec<bool> {
    let (mut used, mut live) = (vec![false; tables.wires.len()], vec![false; tables.steps.len()]);
    main.outputs.iter().for_each(|id| used[id.0] = true);
    for (position, Step { call, outputs, failure }) in tables.steps.iter().enumerate().rev() {
        live[position] = failure.is_some() || outputs.iter().any(|id| used[id.0]);
        if live[position] {
            let results = call.bodies().flat_map(|body| &body.outputs);
            call.inputs.iter().flatten().chain(results).for_each(|id| used[id.0] = true);
        }
    }
    live
}

fn value_info(
    name: String,
    ty: &Type,
    symbolic: impl Fn(&Dim) -> Option<proto::Size>,
) -> proto::ValueInfo {
    let size = |dim: &Dim| dim.as_constant().map(proto::Size::Value).or_else(|| symbolic(dim));
    let dim = ty.shape.iter().map(|dim| proto::Dimension { size: size(dim) }).collect();
    let tensor =
        proto::TensorType { elem_type: dtype::code(ty.dtype), shape: Some(proto::Shape { dim }) };
    proto::ValueInfo { name, r#type: Some(proto::Type { tensor_type: Some(tensor) }) }
}

/// Lends a constant's bytes to a message.
struct Elements(Literal);

impl AsRef<[u8]> for Elements {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

fn tensor(name: String, literal: &Literal) -> proto::Tensor {
    let pair = |pair: &[u8]| pair.iter().rev().fold(0, |byte, half| byte << 4 | half);
    let bytes = match literal.dtype() {
        DType::I4 => literal.bytes().chunks(2).map(pair).collect(),
        _ => Bytes::from_owner(Elements(literal.clone())),
    };
    let dims = literal.shape().iter().map(|&size| size as i64).collect();
    proto::Tensor {
        name,
        dims,
        data_type: dtype::code(literal.dtype()),
        raw_data: Some(bytes),
        ..Default::default()
    }
}

impl Encoder<'_> {
    fn fresh(&mut self, stem: &str, is_preferred: bool) -> String {
        let mut name =
            if is_preferred { stem.into() } else { format!("{stem}{}", self.taken.len()) };
        while !self.taken.insert(name.clone()) {
            name = format!("{name}_{}", self.taken.len());
        }
        name
    }

    fn name(&mut self, id: Id) -> String {
        if let Some(name) = &self.names[id.0] {
            return name.clone();
        }
        let name = match &self.tables.wires[id.0].origin {
            Origin::Constant(literal) | Origin::Shared(literal) => {
                let own = literal.weight().filter(|name| !name.is_empty());
                let name = self.fresh(own.unwrap_or("c"), own.is_some());
                self.initializers.push(tensor(name.clone(), literal));
                name
            }
            Origin::Input | Origin::Step(_) => self.fresh("v", false),
        };
        self.names[id.0].insert(name).clone()
    }

    fn nodes(&mut self, body: &Body, nesting: usize) -> Result<Vec<proto::Node>> {
        ensure!(
            nesting <= MOST_NESTING,
            Limit,
            "an ONNX model cannot nest loops and branches past {MOST_NESTING} levels"
        );
        let live: Vec<_> = body.steps.iter().copied().filter(|&step| self.live[step]).collect();
        let node = |step: usize| {
            let Step { call, outputs, failure } = &self.tables.steps[step];
            let input =
                call.inputs.iter().map(|id| id.map_or(String::new(), |id| self.name(id))).collect();
            let attributes =
                call.attributes.iter().map(|(name, value)| self.attribute(name, value, nesting));
            Ok(proto::Node {
                op_type: call.op.into(),
                input,
                attribute: attributes.collect::<Result<_>>()?,
                output: outputs.iter().map(|&id| self.name(id)).collect(),
                name: failure
                    .iter()
                    .filter(|text| !text.is_empty())
                    .map(|text| self.fresh(text, true))
                    .collect(),
                ..Default::default()
            })
        };
        live.into_iter().map(node).collect()
    }

    fn attribute(
        &mut self,
        name: &str,
        value: &Attribute,
        nesting: usize,
    ) -> Result<proto::Attribute> {
        let of = |kind: AttributeType| proto::Attribute {
            name: name.into(),
            r#type: kind.into(),
            ..Default::default()
        };
        Ok(match value {
            Attribute::Int(value) => proto::Attribute { i: Some(*value), ..of(AttributeType::Int) },
            Attribute::Ints(values) => {
                proto::Attribute { ints: values.clone(), ..of(AttributeType::Ints) }
            }

            Attribute::Float(bits) => {
                proto::Attribute { f: Some(f32::from_bits(*bits)), ..of(AttributeType::Float) }
            }
            Attribute::Text(text) => {
                proto::Attribute { s: Some(text.as_bytes().into()), ..of(AttributeType::String) }
            }
            Attribute::Body(body) => {
                // A size that is bound inside a loop differs between trips, so none gets a name.
                let declared = |encoder: &mut Self, ids: &[Id]| {
                    let info = |&id: &Id| {
                        value_info(encoder.name(id), &encoder.tables.wires[id.0].ty, |_| None)
                    };
                    ids.iter().map(info).collect()
                };
                let input = declared(self, &body.inputs);
                let node = self.nodes(body, nesting + 1)?;
                let output = declared(self, &body.outputs);
                let graph =
                    proto::Graph { name: name.into(), input, node, output, ..Default::default() };
                proto::Attribute { g: Some(Box::new(graph)), ..of(AttributeType::Graph) }
            }
        })
    }
}
