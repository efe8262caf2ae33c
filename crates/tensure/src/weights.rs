//! A program's weights as arguments, so that they can be trained or replaced.

use std::collections::BTreeMap;
use std::sync::Arc;

use tensure_driver::Array;

use crate::error::here;
use crate::tree::flat::{refill, structure};
use crate::{Program, Result, Tensor, Tree};

type Weights = BTreeMap<String, Tensor>;

impl<A: Tree, B: Tree> Program<A, B> {
    /// A program that takes a map of weights before this one's argument, and that map.
    ///
    /// The weights of an imported model keep their names. Those of a traced function are the float
    /// tensors with an axis that it closed over: `w0`, `w1`, … in order of first use.
    ///
    /// ```
    /// # use tensure::{Tensor, spec, trace};
    /// let gain = Tensor::from([2.0, 3.0]);
    /// let (open, mut weights) = trace(|x: Tensor| x * &gain, spec("f64[b, 2]"))?.open_weights()?;
    /// assert_eq!(weights["w0"].to_vec::<f64>()?, [2.0, 3.0]);
    /// weights.insert("w0".into(), [0.5, -1.0].into());
    /// assert_eq!(open.call((weights, [[4.0, 4.0]].into()))?.to_vec::<f64>()?, [2.0, -4.0]);
    /// # Ok::<(), tensure::Error>(())
    /// ```
    #[track_caller]
    #[allow(clippy::type_complexity, reason = "an alias would be one more public name")]
    pub fn open_weights(&self) -> Result<(Program<(Weights, A), B>, Weights)> {
        here(|| {
            let (checked, weights) = self.checked.open_weights()?;
            let keys: Weights = weights.iter().map(|(key, _)| (key.clone(), 0.into())).collect();
            let arrays: Vec<_> = weights.into_iter().map(|(_, each)| Array::from(each)).collect();
            let weights = refill(&keys, &arrays);
            let trees = Arc::new(((keys, structure(&self.trees.0)), structure(&self.trees.1)));
            Ok((Program { checked, trees }, weights))
        })
    }
}
