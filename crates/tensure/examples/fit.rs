//! Recovers a damped oscillation from its samples by gradient descent with momentum. The whole step
//! (loss, gradient and update) is one compiled function.
//!
//!     cargo run --release --example fit

use std::error::Error;

use tensure::{Tensor, Tree, jit, tree, value_and_grad};

#[derive(Clone, Tree)]
struct Oscillation {
    amplitude: Tensor,
    decay: Tensor,
    frequency: Tensor,
}

impl Oscillation {
    fn new([amplitude, decay, frequency]: [f64; 3]) -> Self {
        let scalar = Tensor::scalar;
        Self { amplitude: scalar(amplitude), decay: scalar(decay), frequency: scalar(frequency) }
    }

    fn at(&self, time: &Tensor) -> Tensor {
        &self.amplitude * (-&self.decay * time).exp() * (&self.frequency * time).cos()
    }
}

#[value_and_grad]
fn misfit(model: &Oscillation, time: &Tensor, samples: &Tensor) -> Tensor {
    (model.at(time) - samples).square().mean(..)
}

pub fn main() -> Result<(), Box<dyn Error>> {
    let truth = [2.0, 0.5, 3.0];
    let time = Tensor::new(&[200], (0..200).map(|i| f64::from(i) / 50.0));
    let samples = Oscillation::new(truth).at(&time);

    let step = jit(|(model, velocity): (Oscillation, Oscillation)| {
        let loss = misfit(&model, &time, &samples)?;
        let velocity = tree::zip_map(&velocity, &loss.grads, |v, g| 0.8 * v - 0.2 * g)?;
        Ok((tree::zip_map(&model, &velocity, |x, v| x + v)?, velocity, loss.value))
    });

    let (mut model, mut velocity) = (Oscillation::new([1.0, 0.2, 2.6]), Oscillation::new([0.0; 3]));
    for round in 0..200 {
        let loss;
        (model, velocity, loss) = step.call((model, velocity))?;
        if round % 40 == 0 {
            println!("step {round:3}: loss {:.3e}", loss.item::<f64>()?);
        }
    }

    let names = ["amplitude", "decay", "frequency"];
    for ((name, found), wanted) in names.into_iter().zip(tree::leaves(&model)).zip(truth) {
        let found = found.item::<f64>()?;
        println!("{name:>9} {found:.6} (true {wanted})");
        if !(wanted - 1e-4..wanted + 1e-4).contains(&found) {
            return Err(format!("the fit missed the {name}").into());
        }
    }
    Ok(())
}
