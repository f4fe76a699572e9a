#!/usr/bin/env python3
"""Trains a small convolutional classifier on noisy digits, which it draws itself.

It needs NumPy and ONNX. Beside itself it writes model.onnx, and images.npy, which shows 31415926.
"""

from pathlib import Path

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Floats = NDArray[np.floating]
Digits = NDArray[np.integer]

FONT = """
.###. ..#.. .###. ####. ...#. ##### ..##. ##### .###. .###.
#...# .##.. #...# ....# ..##. #.... .#... ....# #...# #...#
#...# ..#.. ....# ....# .#.#. ####. #.... ...#. #...# #...#
#...# ..#.. ...#. .###. #..#. ....# ####. ..#.. .###. .####
#...# ..#.. ..#.. ....# ##### ....# #...# .#... #...# ....#
#...# ..#.. .#... ....# ...#. #...# #...# .#... #...# ...#.
.###. .###. ##### ####. ...#. .###. .###. .#... .###. .##..
"""
GLYPHS = np.array([[list(row) for row in line.split()] for line in FONT.split("\n")[1:-1]]) == "#"
SIDE = 12
SHAPES = {"conv1": (16, 1, 3, 3), "conv2": (32, 16, 3, 3), "dense": (10, 32 * 3 * 3)}
STEPS, BATCH, LEARNING_RATE, MOMENTUM = 3000, 64, 0.02, 0.9


def draw(digits: Digits, random: np.random.Generator) -> Floats:
    """Each digit at a random place and brightness, under noise: N x 1 x SIDE x SIDE."""
    images = random.normal(0, 0.2, (len(digits), 1, SIDE, SIDE))
    for image, digit in zip(images, digits, strict=True):
        top, left = random.integers(SIDE - 6), random.integers(SIDE - 4)
        image[0, top : top + 7, left : left + 5] += random.uniform(0.7, 1) * GLYPHS[:, digit]
    return images.astype(np.float32)


def windows(x: Floats) -> Floats:
    """The 3 x 3 pixels around each of N x C x H x W."""
    return sliding_window_view(np.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1))), (3, 3), (2, 3))


def convolve(x: Floats, filters: Floats) -> Floats:
    return np.tensordot(windows(x), filters, ((1, 4, 5), (1, 2, 3))).transpose(0, 3, 1, 2)


def double(x: Floats) -> Floats:
    return x.repeat(2, axis=2).repeat(2, axis=3)


def classify(
    weights: dict[str, Floats], x: Floats, digits: Digits
) -> tuple[Floats, dict[str, Floats]]:
    """The probabilities of each image, and the gradients of their mean cross-entropy."""
    saved = []
    for name in ("conv1", "conv2"):
        y = np.maximum(convolve(x, weights[name]) + weights[name + ".bias"][:, None, None], 0)
        pooled = sliding_window_view(y, (2, 2), (2, 3))[:, :, ::2, ::2].max(axis=(4, 5))
        saved.append((name, x, (y > 0) & (y == double(pooled))))
        x = pooled
    features = x.reshape(len(x), -1)
    logits = features @ weights["dense"].T + weights["dense.bias"]
    probabilities = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities /= probabilities.sum(axis=1, keepdims=True)

    error = (probabilities - np.eye(10, dtype=np.float32)[digits]) / len(x)
    gradients = {"dense": error.T @ features, "dense.bias": error.sum(axis=0)}
    error = (error @ weights["dense"]).reshape(x.shape)
    for name, layer_input, was_kept in reversed(saved):
        error = double(error) * was_kept
        gradients[name] = np.tensordot(error, windows(layer_input), ((0, 2, 3), (0, 2, 3)))
        gradients[name + ".bias"] = error.sum(axis=(0, 2, 3))
        error = convolve(error, weights[name][:, :, ::-1, ::-1].swapaxes(0, 1))
    return probabilities, gradients


def train(random: np.random.Generator) -> dict[str, Floats]:
    weights: dict[str, Floats] = {}
    for name, shape in SHAPES.items():
        weights[name] = random.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(np.float32)
        weights[name + ".bias"] = np.zeros(shape[0], np.float32)
    velocities = {name: np.zeros_like(values) for name, values in weights.items()}
    for step in range(STEPS):
        digits = random.integers(10, size=BATCH)
        _, gradients = classify(weights, draw(digits, random), digits)
        for name, gradient in gradients.items():
            velocities[name] = MOMENTUM * velocities[name] + gradient
            weights[name] -= LEARNING_RATE * (1 - step / STEPS) * velocities[name]
    return weights


def export(weights: dict[str, Floats]) -> onnx.ModelProto:
    nodes: list[onnx.NodeProto] = []

    def add(op: str, name: str, **attributes: int | list[int]) -> None:
        inputs = [nodes[-1].name if nodes else "images"]
        inputs += [name + ".weight", name + ".bias"] if name in weights else []
        nodes.append(helper.make_node(op, inputs, [name], name))
        nodes[-1].attribute.extend(helper.make_attribute(*item) for item in attributes.items())

    for index in (1, 2):
        add("Conv", f"conv{index}", pads=[1, 1, 1, 1])
        add("Relu", f"relu{index}")
        add("MaxPool", f"pool{index}", kernel_shape=[2, 2], strides=[2, 2])
    add("Flatten", "features")
    add("Gemm", "dense", transB=1)
    add("Softmax", "digit")
    graph = helper.make_graph(
        nodes,
        "digits",
        [helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, ["batch", 1, SIDE, SIDE])],
        [helper.make_tensor_value_info("digit", onnx.TensorProto.FLOAT, ["batch", 10])],
        [
            numpy_helper.from_array(values, name + ".weight" if name in SHAPES else name)
            for name, values in weights.items()
        ],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def main() -> None:
    random = np.random.default_rng(1)
    weights = train(random)
    digits = random.integers(10, size=2000)
    probabilities, _ = classify(weights, draw(digits, random), digits)
    print(f"{np.mean(probabilities.argmax(axis=1) == digits):.1%} of new images are read right")

    folder = Path(__file__).parent
    onnx.save(export(weights), folder / "model.onnx")
    np.save(folder / "images.npy", draw(np.array([3, 1, 4, 1, 5, 9, 2, 6]), random))


if __name__ == "__main__":
    main()
