#!/usr/bin/env python3
"""Fetches the benchmark's trained models from the Hugging Face hub, and times ONNX Runtime on one.

models.py fetch FOLDER    gives each model a folder there, with a NAME.npy for each input
models.py time MODEL      prints the CPU seconds of an inference on one thread: the best of nine
"""

import sys
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from safetensors.numpy import load_file


class ResNet:
    """The hub has these networks only as checkpoints, so their graphs are built here."""

    def __init__(self, repository: str) -> None:
        self.weights = load_file(hf_hub_download(repository, "model.safetensors"))
        self.nodes: list[onnx.NodeProto] = []

    def add(self, op: str, inputs: list[str], name: str = "", **attributes: int | list[int]) -> str:
        name = name or f"{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name))
        self.nodes[-1].attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        return name

    def conv(self, x: str, name: str, norm: str, stride: int = 1) -> str:
        pads = [self.weights[f"{name}.weight"].shape[-1] // 2] * 4
        y = self.add("Conv", [x, f"{name}.weight"], name, strides=[stride] * 2, pads=pads)
        parts = ("weight", "bias", "running_mean", "running_var")
        return self.add("BatchNormalization", [y, *(f"{norm}.{part}" for part in parts)])

    def relu(self, x: str) -> str:
        return self.add("Relu", [x])

    def stem(self, name: str, norm: str) -> str:
        x = self.relu(self.conv("pixel_values", name, norm, 2))
        return self.add("MaxPool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)

    def model(self, x: str, classifier: str) -> onnx.ModelProto:
        x = self.add("Flatten", [self.add("GlobalAveragePool", [x])])
        x = self.add("Gemm", [x, f"{classifier}.weight", f"{classifier}.bias"], "logits", transB=1)
        used = sorted({name for node in self.nodes for name in node.input} & set(self.weights))
        floats = onnx.TensorProto.FLOAT
        graph = helper.make_graph(
            self.nodes,
            "resnet",
            [helper.make_tensor_value_info("pixel_values", floats, [1, 3, 224, 224])],
            [helper.make_tensor_value_info(x, floats, [1, 1000])],
            [numpy_helper.from_array(self.weights[name], name) for name in used],
        )
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def resnet18() -> onnx.ModelProto:
    net = ResNet("timm/resnet18.a1_in1k")
    x = net.stem("conv1", "bn1")
    for stage in range(1, 5):
        for block in range(2):
            name = f"layer{stage}.{block}"
            stride = 2 if stage > 1 and block == 0 else 1
            y = net.relu(net.conv(x, f"{name}.conv1", f"{name}.bn1", stride))
            y = net.conv(y, f"{name}.conv2", f"{name}.bn2")
            if stride > 1:
                x = net.conv(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
            x = net.relu(net.add("Add", [y, x]))
    return net.model(x, "fc")


def resnet50() -> onnx.ModelProto:
    net = ResNet("microsoft/resnet-50")

    def parts(name: str) -> tuple[str, str]:
        return f"{name}.convolution", f"{name}.normalization"

    x = net.stem(*parts("resnet.embedder.embedder"))
    for stage, blocks in enumerate((3, 4, 6, 3)):
        for block in range(blocks):
            name = f"resnet.encoder.stages.{stage}.layers.{block}"
            stride = 2 if stage > 0 and block == 0 else 1
            y = net.relu(net.conv(x, *parts(f"{name}.layer.0")))
            y = net.relu(net.conv(y, *parts(f"{name}.layer.1"), stride))
            y = net.conv(y, *parts(f"{name}.layer.2"))
            if block == 0:
                x = net.conv(x, *parts(f"{name}.shortcut"), stride)
            x = net.relu(net.add("Add", [y, x]))
    return net.model(x, "classifier.1")


def fetch(folder: Path) -> None:
    random = np.random.default_rng(1)
    encoder, decoder = folder / "minilm", folder / "smollm2"

    for model, build in ((folder / "resnet-50", resnet50), (folder / "resnet-18", resnet18)):
        model.mkdir(parents=True, exist_ok=True)
        onnx.save(build(), model / "model.onnx")
        np.save(model / "pixel_values.npy", random.standard_normal((1, 3, 224, 224), np.float32))

    for model, repository, file in (
        (encoder, "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
        (decoder, "HuggingFaceTB/SmolLM2-135M-Instruct", "config.json"),
        (decoder, "HuggingFaceTB/SmolLM2-135M-Instruct", "model.safetensors"),
    ):
        model.mkdir(exist_ok=True)
        link = model / Path(file).name
        link.unlink(missing_ok=True)
        link.symlink_to(hf_hub_download(repository, file))
    np.save(encoder / "input_ids.npy", random.integers(1000, 30000, (1, 128)))
    np.save(encoder / "attention_mask.npy", np.ones((1, 128), np.int64))
    np.save(encoder / "token_type_ids.npy", np.zeros((1, 128), np.int64))
    np.save(decoder / "input_ids.npy", random.integers(1000, 30000, (1, 256)))


def best_seconds(model: Path) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    inputs = {file.stem: np.load(file) for file in model.parent.glob("*.npy")}
    seconds = []
    for _ in range(9):
        began = time.process_time()
        session.run(None, inputs)
        seconds.append(time.process_time() - began)
    return min(seconds)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["fetch", path]:
            fetch(Path(path))
        case ["time", path]:
            print(best_seconds(Path(path)))
        case _:
            sys.exit(__doc__)
