//! Classification losses. The classes lie along axis 1.

use tensure_ir::composite::Array;
use tensure_ir::op::Monoid;
use tensure_ir::{Result, ensure};

use super::logits::log_softmax;
use super::rules;
use crate::import::node::{Node, call};

rules! {
    NegativeLogLikelihoodLoss(n, logs, labels) => loss(n, logs, labels);
    SoftmaxCrossEntropyLoss(n, scores, labels) => {
        let logs = log_softmax(scores.cast(scores.dtype().accumulator())?, scores.axis(1)?)?;
        [loss(n, logs, labels)?, logs].map(|x| x.cast(scores.dtype())).into_iter().collect::<Result<Vec<_>>>()
    };
}

fn loss<'s>(n: Node<'s>, logs: Array<'s>, labels: Array<'s>) -> Result<Array<'s>> {
    let fits = logs.rank() >= 2 && labels.rank() + 1 == logs.rank();
    ensure!(fits, ShapeMismatch, "the labels need each axis of the scores but the classes");
    let wide = logs.dtype().accumulator();
    let counts =
        n.attribute::<i64>("ignore_index")?.map(|ignored| labels.ne(ignored)).transpose()?;
    let kept = |x: Array<'s>| counts.map_or(Ok(x), |counts| counts.select(x, 0));
    let labels = kept(labels)?;
    let picked =
        call!(n, "take_along_axis", logs, labels.insert_axis(1)?, 1)?.reshape(&labels.shape())?;
    let weights = match n.optional(2)? {
        Some(weights) => {
            call!(n, "take", weights.reshape(&[logs.size(1)])?, labels, 0)?.cast(wide)?
        }
        None => n.scope.full(wide, &labels.shape(), 1.0)?,
    };
    let losses = kept((-picked.cast(wide)? * weights)?)?;
    let total = |x: Array<'s>| x.fold(Monoid::Sum, &(0..x.rank()).collect::<Vec<_>>());
    match n.choice("reduction", &["mean", "sum", "none"])? {
        "mean" => total(losses)? / total(kept(weights)?),
        "sum" => total(losses),
        _ => Ok(losses),
    }?
    .cast(logs.dtype())
}
