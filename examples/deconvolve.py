"""Sharpens a blurred and noisy image, by gradients through Hartley plans.

The estimate is the image whose blur best matches the data, with a penalty on its total variation.

    python examples/deconvolve.py --plot deconvolve.png
"""

import argparse

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import minimize

import tensure as ts
import tensure.numpy as tnp

SIZE, BLUR_RADIUS, NOISE, SMOOTHING = 192, 6, 0.01, 4e-4

transform = ts.hartley.plan((SIZE, SIZE), np.float64)


def scene():
    """A ring, a square, some dots, and bars that get ever closer."""
    y, x = np.indices((SIZE, SIZE)) * (192 / SIZE)
    ring = np.abs(np.hypot(x - 52, y - 52) - 28) < 5
    square = (np.abs(x - 138) < 32) & (np.abs(y - 52) < 32)
    dots = square & (np.hypot((x - 106) % 16 - 8, (y - 20) % 16 - 8) < 3.5)
    bars = (np.abs(y - 140) < 30) & (np.abs(x - 96) < 76) & (np.sin((x + 30) ** 2 / 480) > 0)
    return 0.1 + 0.9 * ring + 0.4 * square + 0.5 * dots + 0.7 * bars


def lens():
    """The spectrum of the disc that a lens out of focus spreads each point over."""
    offsets = np.fft.fftfreq(SIZE, 1 / SIZE)
    disc = np.hypot(offsets[:, None], offsets) <= BLUR_RADIUS
    return transform(disc / disc.sum())


@ts.jit
def blur(image, spectrum):
    """A kernel that is even, as the disc is, acts on a Hartley spectrum by plain multiplication."""
    return transform.inverse(spectrum * transform(image))


@ts.jit
@ts.value_and_grad
def objective(pixels, spectrum, data):
    image = pixels.reshape(SIZE, SIZE)
    edges = tnp.sqrt(sum((image - tnp.roll(image, 1, axis)) ** 2 for axis in (0, 1)) + 1e-5)
    return tnp.sum((blur(image, spectrum) - data) ** 2) / 2 + SMOOTHING * tnp.sum(edges)


def plot(path, images):
    figure = Figure(figsize=(11, 4), layout="constrained")
    for axes, (title, image) in zip(figure.subplots(1, 3), images.items(), strict=True):
        axes.imshow(image, cmap="gray", vmin=0, vmax=1)
        axes.set_title(title)
        axes.set_axis_off()
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--plot", default="deconvolve.png", help="where to save the plot")
    parser.add_argument("--steps", type=int, default=200)
    options = parser.parse_args()

    truth, spectrum = scene(), lens()
    data = blur(truth, spectrum) + np.random.default_rng(0).normal(0, NOISE, truth.shape)
    result = minimize(
        objective,
        data.ravel(),
        args=(spectrum, data),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": options.steps},
    )
    restored = result.x.reshape(SIZE, SIZE)

    for name, image in (("observed", data), ("restored", restored)):
        print(f"{name} error: {np.sqrt(np.mean((image - truth) ** 2)):.4f}")
    plot(options.plot, {"original": truth, "blurred and noisy": data, "restored": restored})
    print(f"saved {options.plot}")


if __name__ == "__main__":
    main()
