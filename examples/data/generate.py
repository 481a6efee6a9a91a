"""Writes the examples' inputs, and their expected results from NumPy and SciPy.

Needs numpy, scipy, pillow and safetensors. The constants are the examples' defaults.
"""
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.numpy import save_file
from scipy import ndimage, sparse, special
from scipy.sparse.linalg import spsolve

HERE = Path(__file__).parent


def heat(size=64, coefficient=0.2, steps=50):
    field = np.full((size, size), 100.0)
    for _ in range(steps):
        field += coefficient * ndimage.laplace(field, mode="constant")
    np.save(HERE / "heat_expected.npy", field.astype(np.float32))


def cg(side=24):
    line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    np.save(HERE / "cg_expected.npy", spsolve(sparse.kronsum(line, line).tocsc(), np.ones(side * side)))


def image(height=48, width=64, sigma=1.5, amount=1.5):
    """Frames of a soft ball that crosses a chequered floor."""
    (HERE / "frames").mkdir(exist_ok=True)
    y, x = np.mgrid[:height, :width]
    floor = np.where(((x // 8 + y // 8) % 2)[..., None], [60, 90, 140], [170, 190, 210])
    for frame in range(3):
        ball = np.hypot(x - 16 - 16 * frame, y - 22) < 12
        scene = np.where(ball[..., None], [230.0, 120.0, 40.0], floor)
        pixels = np.rint(ndimage.gaussian_filter(scene, (1, 1, 0)))
        Image.fromarray(pixels.astype(np.uint8)).save(HERE / "frames" / f"{frame}.png")
        if frame == 0:
            blurred = ndimage.gaussian_filter(pixels, (sigma, sigma, 0), mode="nearest", truncate=3)
            sharp = np.rint(np.clip(pixels + amount * (pixels - blurred), 0, 255))
            Image.fromarray(sharp.astype(np.uint8)).save(HERE / "image_expected.png")


def gpt2_weights(layers, width, context, vocabulary):
    random = np.random.default_rng(1)
    weights = {"wte.weight": random.normal(0, 0.3, (vocabulary, width)), "wpe.weight": random.normal(0, 0.3, (context, width))}
    for name in ["ln_f"] + [f"h.{i}.ln_{j}" for i in range(layers) for j in (1, 2)]:
        weights[f"{name}.weight"] = random.normal(1, 0.1, width)
        weights[f"{name}.bias"] = random.normal(0, 0.1, width)
    for i in range(layers):
        for name, inputs, outputs in ("attn.c_attn", 1, 3), ("attn.c_proj", 1, 1), ("mlp.c_fc", 1, 4), ("mlp.c_proj", 4, 1):
            weights[f"h.{i}.{name}.weight"] = random.normal(0, 1.5 / np.sqrt(inputs * width), (inputs * width, outputs * width))
            weights[f"h.{i}.{name}.bias"] = random.normal(0, 0.1, outputs * width)
    return {key: value.astype(np.float16) for key, value in weights.items()}


def gpt2_logits(weights, layers, heads, tokens):
    """The logits that follow tokens, from the whole text at once, in f64."""
    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def linear(x, name):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    n = len(tokens)
    x = weights["wte.weight"][tokens].astype(np.float64) + weights["wpe.weight"][:n]
    for i in range(layers):
        q, k, v = linear(norm(x, f"h.{i}.ln_1"), f"h.{i}.attn.c_attn").reshape(n, 3, heads, -1).transpose(1, 2, 0, 3)
        scores = np.where(np.tri(n), q @ k.transpose(0, 2, 1) / np.sqrt(q.shape[-1]), -np.inf)
        x += linear((special.softmax(scores, -1) @ v).transpose(1, 0, 2).reshape(n, -1), f"h.{i}.attn.c_proj")
        h = linear(norm(x, f"h.{i}.ln_2"), f"h.{i}.mlp.c_fc")
        x += linear(0.5 * h * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3))), f"h.{i}.mlp.c_proj")
    return weights["wte.weight"] @ norm(x[-1], "ln_f")


def gpt2(layers=2, heads=2, width=32, context=40, vocabulary=101, prompt=(5, 17, 42)):
    weights = gpt2_weights(layers, width, context, vocabulary)
    save_file({f"transformer.{key}": value for key, value in weights.items()}, HERE / "gpt2_tiny.safetensors")
    tokens = list(prompt)
    np.save(HERE / "gpt2_logits.npy", gpt2_logits(weights, layers, heads, tokens).astype(np.float32))
    while len(tokens) < context:
        logits = gpt2_logits(weights, layers, heads, tokens)
        assert np.diff(np.sort(logits))[-1] > 1e-3, "a near tie would leave the next token to rounding"
        tokens.append(logits.argmax())
    np.save(HERE / "gpt2_tokens.npy", np.array(tokens, np.int32))


if __name__ == "__main__":
    heat()
    cg()
    image()
    gpt2()
