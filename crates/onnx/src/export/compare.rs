//! Decides whether a file is a given export. It compares bytes and not decoded messages, so that a
//! field which Tensure does not read cannot change what a runtime does.

use bytes::{Buf, Bytes};
use prost::Message;
use prost::encoding::{DecodeContext, decode_key, skip_field};

use crate::proto;

/// The fields of a model that describe it and have no bearing on what it computes: the producer's
/// name and version, the domain, the model's version, its documentation and its metadata.
const DESCRIPTIVE: [u32; 6] = [2, 3, 4, 5, 6, 14];

/// The other fields, in order.
fn operative(mut model: &[u8]) -> Option<Vec<&[u8]>> {
    let mut fields = vec![];
    while model.has_remaining() {
        let start = model;
        let (tag, kind) = decode_key(&mut model).ok()?;
        skip_field(kind, tag, &mut model, DecodeContext::default()).ok()?;
        fields.extend((!DESCRIPTIVE.contains(&tag)).then(|| &start[..start.len() - model.len()]));
    }
    Some(fields)
}

/// How the model `found` departs from the model `expected`, if it does.
pub fn difference(expected: Vec<u8>, found: Vec<u8>) -> Option<String> {
    if operative(&found).is_some_and(|fields| Some(fields) == operative(&expected)) {
        return None;
    }
    let graph = |bytes: Vec<u8>| proto::Model::decode(Bytes::from(bytes)).ok()?.graph;
    let Some((expected, found)) = graph(expected).zip(graph(found)) else {
        return Some("it is damaged".into());
    };
    let node = || {
        let at = first_change(&expected.node, &found.node)?;
        Some(found.node.get(at).map_or("it lacks nodes".into(), |node| {
            format!("node {at} ({:.40}) differs", node.op_type)
        }))
    };
    let weight = || {
        let at = first_change(&expected.initializer, &found.initializer)?;
        let tensor = expected.initializer.get(at).or(found.initializer.get(at))?;
        Some(format!("the initializer {:.40} differs", tensor.name))
    };
    let has_signature = (&expected.input, &expected.output) == (&found.input, &found.output);
    let signature = (!has_signature).then(|| "its inputs or outputs differ".into());
    signature
        .or_else(node)
        .or_else(weight)
        .or_else(|| Some("it has other opsets or further fields".into()))
}

fn first_change<T: PartialEq>(a: &[T], b: &[T]) -> Option<usize> {
    (0..a.len().max(b.len())).find(|&at| a.get(at) != b.get(at))
}
