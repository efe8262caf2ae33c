//! The rule of each operator, by family. A rule is a formula of the array library, so the
//! optimizer meets the same softmax, product or convolution as it does from any other door.

mod activation;
mod arithmetic;
mod attention;
mod create;
mod index;
mod logits;
mod loss;
mod normalize;
mod overlap;
mod pack;
mod product;
mod quantize;
mod recurrent;
mod reduce;
mod resize;
mod sample;
mod sequence;
mod shape;
mod signal;
mod window;

use tensure_ir::Result;
use tensure_ir::composite::Array;

use super::control;
use super::graph::Callee;
use super::node::{Item, Node};

const FAMILIES: &[&[Operator]] = &[
    activation::OPERATORS,
    arithmetic::OPERATORS,
    attention::OPERATORS,
    create::OPERATORS,
    index::OPERATORS,
    loss::OPERATORS,
    normalize::OPERATORS,
    overlap::OPERATORS,
    pack::OPERATORS,
    product::OPERATORS,
    quantize::OPERATORS,
    recurrent::OPERATORS,
    reduce::OPERATORS,
    resize::OPERATORS,
    sample::OPERATORS,
    sequence::OPERATORS,
    shape::OPERATORS,
    signal::OPERATORS,
    window::OPERATORS,
];

type Rule = fn(Node) -> Result<Vec<Item>>;

struct Operator {
    name: &'static str,
    rule: Rule,
}

fn all() -> impl Iterator<Item = &'static Operator> {
    FAMILIES.iter().copied().flatten()
}

pub(super) fn find(name: &str) -> Option<Rule> {
    all().find(|operator| operator.name == name).map(|operator| operator.rule)
}

/// The name of every operator that can be imported.
pub fn operators() -> impl Iterator<Item = &'static str> {
    all().map(|operator| operator.name).chain(control::RULES.iter().map(|(name, _)| *name))
}

pub(super) fn exists(callee: &Callee) -> bool {
    callee.domain.is_empty() && operators().any(|name| name == callee.name)
}

/// What a rule may return: one output or several, of which some may be left out.
trait Outputs {
    fn items(self) -> Vec<Item>;
}

impl Outputs for Item {
    fn items(self) -> Vec<Item> {
        vec![self]
    }
}

impl Outputs for Array<'_> {
    fn items(self) -> Vec<Item> {
        Item::Tensor(self.value).items()
    }
}

impl<T: Outputs> Outputs for Option<T> {
    fn items(self) -> Vec<Item> {
        self.map_or(Item::Absent.items(), T::items)
    }
}

impl<T: Outputs> Outputs for Vec<T> {
    fn items(self) -> Vec<Item> {
        self.into_iter().flat_map(T::items).collect()
    }
}

/// Defines `OPERATORS`. In an entry `Name(n, x, y) => body;`, `n` is the [`Node`] and the other
/// names are its first inputs, which are required.
macro_rules! rules {
    ($($name:ident($node:pat $(, $input:ident)*) => $body:expr;)*) => {
        pub(super) const OPERATORS: &[super::Operator] = &[$(
            super::Operator {
                name: stringify!($name),
                rule: |node| {
                    let _positions = &mut (0..);
                    $(let $input = node.input(_positions.next().unwrap_or_default())?;)*
                    let $node = node;
                    let outputs: tensure_ir::Result<_> = $body;
                    outputs.map(super::Outputs::items)
                },
            },
        )*];
    };
}
use rules;

#[cfg(test)]
mod tests {
    #[test]
    fn no_operator_has_two_rules() {
        let mut seen = std::collections::BTreeSet::new();
        let repeated: Vec<_> = super::operators().filter(|name| !seen.insert(*name)).collect();
        assert_eq!(repeated, [""; 0]);
    }
}
