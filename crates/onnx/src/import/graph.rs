//! A model's graphs, once they are known to be well formed: every tensor is a constant, every name
//! is defined once, and the steps are in dependency order.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use tensure_ir::{DType, Error, Literal, Location, Result, ensure, error};

use super::attribute::{Attribute, Sparse};
use super::tensor::{self, Store};
use crate::{dtype, proto};

#[derive(Debug)]
pub struct Graph {
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub constants: Vec<(String, Literal)>,
    pub steps: Vec<Step>,
    /// The names that it and its subgraphs take from the graphs around it.
    pub captures: Vec<String>,
}

/// What a step applies: an operator of the standard, or a function of the model.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Callee {
    /// Empty for the standard's own.
    pub domain: String,
    pub name: String,
    pub overload: String,
}

/// An ONNX node. An empty name is an input or output that is left out.
#[derive(Debug)]
pub struct Step {
    pub callee: Callee,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub attributes: Vec<(String, Attribute)>,
    pub location: Location,
}

#[derive(Debug)]
pub struct Function {
    pub body: Graph,
    pub defaults: Vec<(String, Attribute)>,
    pub opset: i64,
}

impl Callee {
    pub fn new(domain: String, name: String, overload: String) -> Self {
        Self { domain: if domain == "ai.onnx" { String::new() } else { domain }, name, overload }
    }
}

impl std::fmt::Display for Callee {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let dot = if self.domain.is_empty() { "" } else { "." };
        write!(f, "{}{dot}{}", self.domain, self.name)
    }
}

impl Step {
    pub fn subgraphs(&self) -> impl Iterator<Item = &Graph> {
        self.attributes.iter().filter_map(|(_, attribute)| match attribute {
            Attribute::Graph(graph) => Some(graph),
            _ => None,
        })
    }

    /// Every name that must have a value before the step is taken.
    fn uses(&self) -> impl Iterator<Item = &String> {
        let captures = self.subgraphs().flat_map(|graph| &graph.captures);
        self.inputs.iter().filter(|name| !name.is_empty()).chain(captures)
    }
}

/// Reads the graphs of one model.
pub struct Reader<'a> {
    /// What locations call the model.
    pub file: &'a str,
    pub store: Store,
    /// What the model needs and Tensure lacks, so that one error can list it all.
    pub missing: BTreeSet<String>,
}

/// `error`, as a fault in the part of the model that `part` names.
fn within(error: &Error, part: &str) -> Error {
    let reworded = Error::new(error.code(), format!("{part}: {}", error.message()));
    error.help().into_iter().fold(reworded, Error::with_help)
}

impl Reader<'_> {
    /// The dtype of an element type's code, unless it is one that is missing.
    pub fn dtype(&mut self, code: i32) -> Result<Option<DType>> {
        match (dtype::from_code(code.into()), dtype::name(code.into())) {
            (Err(_), Some(name)) => {
                self.missing.insert(format!("the element type {name}"));
                Ok(None)
            }
            (dtype, _) => dtype.map(Some),
        }
    }

    /// A tensor of a missing dtype is read as an empty one, since the model will be refused.
    fn literal(&mut self, mut tensor: proto::Tensor) -> Result<Literal> {
        let part = format!("tensor {:?}", std::mem::take(&mut tensor.name));
        let literal = self.dtype(tensor.data_type).and_then(|dtype| match dtype {
            Some(dtype) => self.store.literal(tensor, dtype),
            None => Literal::new(DType::U8, &[0], vec![]),
        });
        literal.map_err(|error| within(&error, &part))
    }

    fn sparse(&mut self, sparse: proto::SparseTensor) -> Result<Attribute> {
        let values = self.literal(sparse.values.unwrap_or_default())?;
        let indices = self.literal(sparse.indices.unwrap_or_default())?;
        let shape = tensor::shape(&sparse.dims, values.dtype())?;
        Ok(Attribute::Sparse(Sparse { values, indices, shape }))
    }

    fn attribute(&mut self, attribute: proto::Attribute) -> Result<(String, Attribute)> {
        use proto::AttributeType as Kind;
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        let value = match attribute.r#type() {
            _ if !attribute.ref_attr_name.is_empty() => {
                Attribute::Reference(attribute.ref_attr_name)
            }
            Kind::Float => Attribute::Float(attribute.f.unwrap_or_default()),
            Kind::Int => Attribute::Int(attribute.i.unwrap_or_default()),
            Kind::String => Attribute::Text(text(attribute.s.unwrap_or_default())),
            Kind::Tensor => Attribute::Tensor(self.literal(*attribute.t.unwrap_or_default())?),
            Kind::Graph => Attribute::Graph(self.graph(*attribute.g.unwrap_or_default())?),
            Kind::Floats => Attribute::Floats(attribute.floats),
            Kind::Ints => Attribute::Ints(attribute.ints),
            Kind::Strings => Attribute::Texts(attribute.strings.into_iter().map(text).collect()),
            Kind::SparseTensor => self.sparse(*attribute.sparse_tensor.unwrap_or_default())?,
            Kind::Undefined => Attribute::Other,
        };
        Ok((attribute.name, value))
    }

    fn attributes(&mut self, all: Vec<proto::Attribute>) -> Result<Vec<(String, Attribute)>> {
        all.into_iter().map(|attribute| self.attribute(attribute)).collect()
    }

    /// A node's name stands beside the file's, and its number in its graph is the line.
    fn location(&self, name: &str, position: usize) -> Location {
        Location::new(format!("{}[{name}]", self.file), position as u32 + 1, 0)
    }

    fn step(&mut self, node: proto::Node, position: usize) -> Result<Step> {
        let mut names = std::iter::once(&node.name).chain(&node.output);
        let name = names.find(|name| !name.is_empty()).unwrap_or(&node.op_type);
        let location = self.location(name, position);
        let attributes = self.attributes(node.attribute).map_err(|e| e.at(Some(&location)))?;
        let callee = Callee::new(node.domain, node.op_type, node.overload);
        Ok(Step { callee, inputs: node.input, outputs: node.output, attributes, location })
    }

    fn steps(&mut self, nodes: Vec<proto::Node>) -> Result<Vec<Step>> {
        nodes.into_iter().enumerate().map(|(position, node)| self.step(node, position)).collect()
    }

    pub fn graph(&mut self, graph: proto::Graph) -> Result<Graph> {
        let mut constants = vec![];
        for tensor in graph.initializer {
            let name = tensor.name.clone();
            let literal = self.literal(tensor)?;
            let is_weight = literal.dtype().is_float() && !literal.shape().is_empty();
            constants
                .push((name.clone(), if is_weight { literal.into_weight(&name) } else { literal }));
        }
        let mut steps = self.steps(graph.node)?;
        for sparse in graph.sparse_initializer {
            let name = sparse.values.as_ref().map(|values| values.name.clone()).unwrap_or_default();
            steps.push(Step {
                callee: Callee::new(String::new(), "Constant".into(), String::new()),
                inputs: vec![],
                location: self.location(&name, steps.len()),
                outputs: vec![name],
                attributes: vec![("sparse_value".into(), self.sparse(sparse)?)],
            });
        }
        let names = |values: Vec<proto::ValueInfo>| values.into_iter().map(|v| v.name).collect();
        let (inputs, outputs) = (names(graph.input), names(graph.output));
        Graph { inputs, outputs, constants, steps, captures: vec![] }.ordered()
    }

    pub fn function(&mut self, function: proto::Function, opset: i64) -> Result<Function> {
        let (inputs, outputs, steps) =
            (function.input, function.output, self.steps(function.node)?);
        let body = Graph { inputs, outputs, constants: vec![], steps, captures: vec![] };
        let defaults = self.attributes(function.attribute_proto)?;
        Ok(Function { body: body.ordered()?.closed()?, defaults, opset })
    }
}

impl Graph {
    /// Refuses a graph that takes names from outside.
    pub fn closed(self) -> Result<Self> {
        let Some(name) = self.captures.first() else { return Ok(self) };
        let user = self.steps.iter().find(|step| step.uses().any(|used| used == name));
        Err(error!(BadFile, "nothing defines the value {name:?}")
            .at(user.map(|step| &step.location)))
    }

    /// Finds the captures, and puts each step after those that it uses. Steps that are in such an
    /// order keep it.
    fn ordered(mut self) -> Result<Self> {
        let twice = |name: &str| error!(BadFile, "the value {name:?} is defined twice");
        let constants = || self.constants.iter().map(|(name, _)| name);
        // A constant may be the default of the input with its name.
        for names in [self.inputs.iter().collect::<Vec<_>>(), constants().collect()] {
            let mut seen = FxHashSet::default();
            ensure!(names.iter().all(|name| !name.is_empty()), BadFile, "an input has no name");
            names.into_iter().find(|name| !seen.insert(*name)).map_or(Ok(()), |n| Err(twice(n)))?;
        }
        let mut makers: FxHashMap<&str, Option<usize>> =
            self.inputs.iter().chain(constants()).map(|name| (&**name, None)).collect();
        for (position, step) in self.steps.iter().enumerate() {
            for name in step.outputs.iter().filter(|name| !name.is_empty()) {
                if makers.insert(name, Some(position)).is_some() {
                    return Err(twice(name).at(Some(&step.location)));
                }
            }
        }
        let uses = self.steps.iter().flat_map(Step::uses).chain(&self.outputs);
        let captures: BTreeSet<_> =
            uses.filter(|name| !makers.contains_key(name.as_str())).collect();
        let captures = captures.into_iter().cloned().collect();

        let needs = |position: usize| {
            self.steps[position].uses().filter_map(|name| *makers.get(name.as_str())?).collect()
        };
        let order = dependency_order(self.steps.len(), needs).map_err(|position| {
            let error =
                error!(BadFile, "the graph has a cycle: this node depends on its own result");
            error.at(Some(&self.steps[position].location))
        })?;
        let mut steps: Vec<_> = self.steps.into_iter().map(Some).collect();
        self.steps = order.into_iter().filter_map(|position| steps[position].take()).collect();
        Ok(Self { captures, ..self })
    }
}

/// The items below `count`, each after all that it `needs`; or else an item on a cycle.
pub fn dependency_order(
    count: usize,
    needs: impl Fn(usize) -> Vec<usize>,
) -> Result<Vec<usize>, usize> {
    let (mut entered, mut placed, mut order) = (vec![false; count], vec![false; count], vec![]);
    let mut pending: Vec<_> = (0..count).rev().map(|item| (item, false)).collect();
    while let Some((item, is_ready)) = pending.pop() {
        if is_ready {
            placed[item] = true;
            order.push(item);
        } else if !placed[item] {
            if std::mem::replace(&mut entered[item], true) {
                return Err(item);
            }
            pending.push((item, true));
            pending.extend(needs(item).into_iter().map(|needed| (needed, false)));
        }
    }
    Ok(order)
}
