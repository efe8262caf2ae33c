"""Recovers the four rates of a predator-prey model from noisy counts.

SciPy's optimizer gets its gradients by reverse mode through the Runge-Kutta loops.

    python examples/fit_ode.py --plot fit_ode.png
"""

import argparse

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import minimize

import tensure as ts
import tensure.numpy as tnp

NAMES = ("birth", "predation", "death", "conversion")
TRUE_RATES = np.array([1.1, 0.4, 0.4, 0.1])
FIRST_GUESS = np.array([0.9, 0.3, 0.5, 0.15])
START = np.array([10.0, 5.0])
DURATION, SAMPLES, STEPS_PER_SAMPLE = 25.0, 100, 10
NOISE = 0.15


def slope(state, rates):
    (prey, predators), (birth, predation, death, conversion) = state, rates
    return state * tnp.stack([birth - predation * predators, conversion * prey - death])


@ts.jit
def simulate(rates):
    """Both populations at each sampling time."""
    h = DURATION / SAMPLES / STEPS_PER_SAMPLE

    def runge_kutta(_, state):
        k1 = slope(state, rates)
        k2 = slope(state + h / 2 * k1, rates)
        k3 = slope(state + h / 2 * k2, rates)
        k4 = slope(state + h * k3, rates)
        return state + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)

    def sample(state, _):
        state = ts.fori_loop(0, STEPS_PER_SAMPLE, runge_kutta, state)
        return state, state

    return ts.scan(sample, START, length=SAMPLES)[1]


@ts.jit
@ts.value_and_grad
def misfit(log_rates, counts):
    """Logarithms keep the rates positive, and weigh small counts as much as large ones."""
    return tnp.mean(tnp.log(simulate(tnp.exp(log_rates)) / counts) ** 2)


def plot(path, counts, fitted):
    times = np.linspace(0, DURATION, SAMPLES + 1)[1:]
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    panels = figure.subplots(2, sharex=True)
    curves = zip(counts.T, simulate(FIRST_GUESS).T, simulate(fitted).T, strict=True)
    for axes, name, (seen, guess, fit) in zip(panels, ("prey", "predators"), curves, strict=True):
        axes.plot(times, seen, ".", color="black", label="counted")
        axes.plot(times, guess, "--", color="gray", label="first guess")
        axes.plot(times, fit, color="tab:red", label="fitted")
        axes.set_ylabel(name)
    panels[1].set_xlabel("time")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--plot", default="fit_ode.png", help="where to save the plot")
    path = parser.parse_args().plot

    noise = np.random.default_rng(0).normal(0, NOISE, (SAMPLES, 2))
    counts = simulate(TRUE_RATES) * np.exp(noise)
    result = minimize(misfit, np.log(FIRST_GUESS), args=(counts,), jac=True, method="L-BFGS-B")
    fitted = np.exp(result.x)

    for name, rate, truth in zip(NAMES, fitted, TRUE_RATES, strict=True):
        print(f"{name:>10}: fitted {rate:.3f}, true {truth:.3f}")
    plot(path, counts, fitted)
    print(f"{result.nfev} gradients; saved {path}")


if __name__ == "__main__":
    main()
