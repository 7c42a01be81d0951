"""Models from Hugging Face, as ONNX files with fixed shapes."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper, version_converter
from safetensors.numpy import load_file

_OPSET = 17
_TOKENS = 128


def write_minilm(path: Path) -> None:
    model = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    model = version_converter.convert_version(model, _OPSET)
    for value in (*model.graph.input, *model.graph.output):
        batch, tokens, *_ = value.type.tensor_type.shape.dim
        batch.dim_value, tokens.dim_value = 1, _TOKENS
    del model.graph.value_info[:]
    # ONNX Runtime's first level folds the arithmetic on shapes, and fuses nothing.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    )
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(model.SerializeToString(), options)


class _ResNet:
    """A graph of basic blocks, with each batch norm folded into its convolution."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, op: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        names = []
        for value in inputs:
            if isinstance(value, np.ndarray):
                name = f"constant{len(self.constants)}"
                self.constants.append(numpy_helper.from_array(value, name))
                value = name
            names.append(value)
        result = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, names, [result], **attributes))
        return result

    def convolve(self, x: str, name: str, norm: str, stride: int = 1) -> str:
        gain, bias, mean, variance = (
            self.weights[f"{norm}.{part}"]
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gain / np.sqrt(variance + 1e-5)
        kernel = self.weights[f"{name}.weight"] * gain[:, None, None, None]
        pads = [kernel.shape[-1] // 2] * 4
        return self.add(
            "Conv", x, kernel, bias - mean * gain, strides=[stride] * 2, pads=pads
        )

    def add_block(self, x: str, name: str) -> str:
        shortcut = f"{name}.downsample"
        stride = 2 if f"{shortcut}.0.weight" in self.weights else 1
        y = self.add("Relu", self.convolve(x, f"{name}.conv1", f"{name}.bn1", stride))
        y = self.convolve(y, f"{name}.conv2", f"{name}.bn2")
        if stride == 2:
            x = self.convolve(x, f"{shortcut}.0", f"{shortcut}.1", stride)
        return self.add("Relu", self.add("Add", y, x))


def write_resnet18(path: Path) -> None:
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    net = _ResNet(weights)
    x = net.add("Relu", net.convolve("image", "conv1", "bn1", stride=2))
    x = net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for layer in range(1, 5):
        for block in range(2):
            x = net.add_block(x, f"layer{layer}.{block}")
    x = net.add("Flatten", net.add("GlobalAveragePool", x))
    x = net.add("Gemm", x, weights["fc.weight"], weights["fc.bias"], transB=1)
    graph = helper.make_graph(
        net.nodes,
        "resnet18",
        [helper.make_tensor_value_info("image", 1, [1, 3, 224, 224])],
        [helper.make_tensor_value_info(x, 1, [1, 1000])],
        net.constants,
    )
    opsets = [helper.make_opsetid("", _OPSET)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
