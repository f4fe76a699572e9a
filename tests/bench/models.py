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


def resnet50(checkpoint: str) -> onnx.ModelProto:
    """The hub has this network only as a checkpoint of Transformers."""
    weights = load_file(checkpoint)
    nodes: list[onnx.NodeProto] = []

    def add(op: str, inputs: list[str], **attributes: int | list[int]) -> str:
        name = f"{op}_{len(nodes)}"
        nodes.append(helper.make_node(op, inputs, [name], name))
        nodes[-1].attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        return name

    def conv(x: str, name: str, stride: int = 1) -> str:
        filters = f"{name}.convolution.weight"
        padding = weights[filters].shape[-1] // 2
        y = add("Conv", [x, filters], strides=[stride] * 2, pads=[padding] * 4)
        parts = ("weight", "bias", "running_mean", "running_var")
        return add("BatchNormalization", [y, *(f"{name}.normalization.{part}" for part in parts)])

    x = add("Relu", [conv("pixel_values", "resnet.embedder.embedder", 2)])
    x = add("MaxPool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, blocks in enumerate((3, 4, 6, 3)):
        for block in range(blocks):
            name = f"resnet.encoder.stages.{stage}.layers.{block}"
            stride = 2 if stage > 0 and block == 0 else 1
            y = add("Relu", [conv(x, f"{name}.layer.0")])
            y = add("Relu", [conv(y, f"{name}.layer.1", stride)])
            y = conv(y, f"{name}.layer.2")
            shortcut = conv(x, f"{name}.shortcut", stride) if block == 0 else x
            x = add("Relu", [add("Add", [y, shortcut])])
    x = add("Flatten", [add("GlobalAveragePool", [x])])
    x = add("Gemm", [x, "classifier.1.weight", "classifier.1.bias"], transB=1)

    used = {name for node in nodes for name in node.input}
    graph = helper.make_graph(
        nodes,
        "resnet50",
        [helper.make_tensor_value_info("pixel_values", onnx.TensorProto.FLOAT, [1, 3, 224, 224])],
        [helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, [1, 1000])],
        [numpy_helper.from_array(weights[name], name) for name in sorted(used & set(weights))],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def fetch(folder: Path) -> None:
    random = np.random.default_rng(1)
    resnet, encoder, decoder = (folder / name for name in ("resnet-50", "minilm", "smollm2"))

    checkpoint = hf_hub_download("microsoft/resnet-50", "model.safetensors")
    resnet.mkdir(parents=True, exist_ok=True)
    onnx.save(resnet50(checkpoint), resnet / "model.onnx")
    np.save(resnet / "pixel_values.npy", random.standard_normal((1, 3, 224, 224), np.float32))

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
