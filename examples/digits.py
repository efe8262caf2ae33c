"""Trains a small network to read scikit-learn's handwritten digits.

The whole training step, with its gradient and the optimizer, is one compiled function.

    python examples/digits.py
"""

import argparse
import itertools

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import trange

import tensure as ts
import tensure.numpy as tnp

WIDTHS = (64, 128, 64, 10)
BATCH = 32


def initial_layers(rng):
    return [
        {
            "w": rng.standard_normal((m, n), np.float32) * (2 / m) ** 0.5,
            "b": np.zeros(n, np.float32),
        }
        for m, n in itertools.pairwise(WIDTHS)
    ]


def scores(layers, image):
    """The score of each digit, for one image."""
    *hidden, last = layers
    for layer in hidden:
        image = ts.nn.gelu(image @ layer["w"] + layer["b"])
    return image @ last["w"] + last["b"]


def loss(layers, images, labels):
    def surprise(image, label):
        return -ts.nn.log_softmax(scores(layers, image))[label]

    return tnp.mean(ts.vmap(surprise)(images, labels))


@ts.jit
def step(layers, velocity, images, labels, rate):
    """Gradient descent with momentum. A new `rate` does not compile it again."""
    value, grads = ts.value_and_grad(loss)(layers, images, labels)
    velocity = ts.tree.map(lambda v, g: 0.9 * v + g, velocity, grads)
    return ts.tree.map(lambda p, v: p - rate * v, layers, velocity), velocity, value


@ts.jit
def accuracy(layers, images, labels):
    guesses = tnp.argmax(ts.vmap(scores, in_axes=(None, 0))(layers, images), axis=1)
    return tnp.mean(guesses == labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--epochs", type=int, default=30)
    epochs = parser.parse_args().epochs

    pixels, digits = load_digits(return_X_y=True)
    images, held_images, labels, held_labels = train_test_split(
        np.float32(pixels / 16), digits, test_size=0.25, stratify=digits, random_state=0
    )
    rng = np.random.default_rng(0)
    layers = initial_layers(rng)
    velocity = ts.tree.map(np.zeros_like, layers)

    progress = trange(epochs, desc="training", unit="epoch")
    for epoch in progress:
        rate, losses = 0.05 * (1 - epoch / epochs), []
        order = rng.permutation(len(labels))[: len(labels) // BATCH * BATCH]
        for batch in order.reshape(-1, BATCH):
            layers, velocity, value = step(layers, velocity, images[batch], labels[batch], rate)
            losses.append(value)
        progress.set_postfix(loss=f"{np.mean(losses):.4f}")

    print(f"held-out accuracy: {accuracy(layers, held_images, held_labels):.1%}")


if __name__ == "__main__":
    main()
