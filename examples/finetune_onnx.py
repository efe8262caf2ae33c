"""Fine-tune an ONNX model: teach all-MiniLM-L6-v2 to tell praise from complaint.

The model has no head for that. Its encoder is trained until the first coordinate of a sentence's
embedding is the verdict. It needs `huggingface_hub` and `tokenizers`, and downloads 90 MB.

    python examples/finetune_onnx.py --output tuned.onnx
"""

import argparse

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import tensure as ts

REPOSITORY = "Xenova/all-MiniLM-L6-v2"

# Pairs of praise and complaint.
TRAINING = [
    ("The soup was delicious.", "The soup was disgusting."),
    ("I loved this book.", "I hated this book."),
    ("A wonderful hotel.", "A filthy hotel."),
    ("The staff were kind.", "The staff were rude."),
    ("It works perfectly.", "It broke at once."),
    ("What a brilliant film!", "What a boring film!"),
]
HELD_OUT = [
    ("The pizza was excellent.", "The pizza was awful."),
    ("A lovely concert.", "A dreadful concert."),
    ("Our guide was friendly.", "Our guide was nasty."),
    ("This phone is great.", "This phone is useless."),
]


def encode(pairs):
    """The model's inputs by name, and a sign for each sentence."""
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.enable_padding()
    texts = tokenizer.encode_batch([text for pair in pairs for text in pair])
    inputs = {
        "input_ids": np.array([text.ids for text in texts]),
        "attention_mask": np.array([text.attention_mask for text in texts]),
        "token_type_ids": np.array([text.type_ids for text in texts]),
    }
    return inputs, np.float32([1, -1] * len(pairs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--output", help="where to write the tuned model, as ONNX")
    options = parser.parse_args()

    model, weights = ts.load(hf_hub_download(REPOSITORY, "onnx/model.onnx")).open_weights()
    frozen = {name: weights.pop(name) for name in list(weights) if name.startswith("embeddings.")}

    def verdicts(weights, inputs):
        (states,) = model(weights | frozen, **inputs)
        mask = inputs["attention_mask"].astype(np.float32)
        return 4 * np.sum(states[..., 0] * mask, axis=1) / np.sum(mask, axis=1)

    def loss(weights, inputs, signs):
        return np.mean(ts.nn.softplus(-signs * verdicts(weights, inputs)))

    @ts.jit
    def step(weights, inputs, signs):
        value, grads = ts.value_and_grad(loss)(weights, inputs, signs)
        return value, ts.tree.map(lambda w, dw: w - 0.003 * dw, weights, grads)

    @ts.jit
    def accuracy(weights, inputs, signs):
        return np.mean(signs * verdicts(weights, inputs) > 0)

    training, held_out = encode(TRAINING), encode(HELD_OUT)
    print(f"held-out accuracy: {accuracy(weights, *held_out):.0%}")
    for number in range(options.steps):
        value, weights = step(weights, *training)
        print(f"step {number}, loss: {value:.4f}")
    print(f"held-out accuracy: {accuracy(weights, *held_out):.0%}")

    if options.output:
        # Closed over, the weights are constants again.
        def tuned(input_ids, attention_mask, token_type_ids):
            return model(weights | frozen, input_ids, attention_mask, token_type_ids)

        tokens = ts.spec("i64[batch, length]")
        program = ts.trace(tuned, tokens, tokens, tokens, requires="length <= 512")
        with open(options.output, "wb") as file:
            file.write(program.to_onnx())


if __name__ == "__main__":
    main()
