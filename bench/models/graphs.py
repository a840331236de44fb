"""ONNX graphs for the models that the hub has only as weights, with the operators that exporters use."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16.
import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import DTypeLike, NDArray
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

CONTRIBUTED = {"GroupQueryAttention", "MatMulNBits", "SkipSimplifiedLayerNormalization"}
BLOCK = 32
MOST_TOKENS = 2048


class Graph:
    def __init__(self) -> None:
        self.proto = helper.make_graph([], "model", [], [])

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int | str]) -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.proto.input.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def output(self, name: str, dtype: DTypeLike) -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.proto.output.append(helper.make_tensor_value_info(name, element, None))
        return name

    def node(
        self, op: str, *inputs: str | NDArray[Any], outputs: Sequence[str] = (), **attributes: Any
    ) -> str:
        """Returns the name of the first output. An array among the inputs becomes a constant."""
        names = [one if isinstance(one, str) else self.constant(one) for one in inputs]
        outputs = outputs or [self.fresh()]
        domain = "com.microsoft" if op in CONTRIBUTED else None
        self.proto.node.append(helper.make_node(op, names, outputs, domain=domain, **attributes))
        return outputs[0]

    def constant(self, values: NDArray[Any]) -> str:
        self.proto.initializer.append(numpy_helper.from_array(values, f"w{len(self.proto.initializer)}"))
        return str(self.proto.initializer[-1].name)

    def fresh(self) -> str:
        return f"v{len(self.proto.node)}"

    def model(self) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(self.proto, opset_imports=opsets, ir_version=10)


def weights_of(repository: str) -> dict[str, NDArray[np.float32]]:
    stored = load_file(hf_hub_download(repository, "model.safetensors"))
    return {name: values.astype(np.float32) for name, values in stored.items()}


def resnet18() -> onnx.ModelProto:
    weights, graph = weights_of("timm/resnet18.a1_in1k"), Graph()

    def convolve(x: str, name: str, norm: str, stride: int) -> str:
        filters = weights[f"{name}.weight"]
        side = filters.shape[-1]
        x = graph.node(
            "Conv",
            x,
            filters,
            strides=[stride] * 2,
            pads=[side // 2] * 4,
            dilations=[1, 1],
            kernel_shape=[side] * 2,
            group=1,
        )
        parts = ("weight", "bias", "running_mean", "running_var")
        return graph.node("BatchNormalization", x, *(weights[f"{norm}.{part}"] for part in parts))

    x = graph.node("Relu", convolve(graph.input("image", np.float32, [1, 3, 224, 224]), "conv1", "bn1", 2))
    x = graph.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{layer}.{number}" for layer in range(1, 5) for number in range(2)):
        shrinks = f"{block}.downsample.0.weight" in weights
        y = graph.node("Relu", convolve(x, f"{block}.conv1", f"{block}.bn1", 2 if shrinks else 1))
        y = convolve(y, f"{block}.conv2", f"{block}.bn2", 1)
        if shrinks:
            x = convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        x = graph.node("Relu", graph.node("Add", x, y))
    x = graph.node("Flatten", graph.node("GlobalAveragePool", x))
    logits = graph.output("logits", np.float32)
    graph.node("Gemm", x, weights["fc.weight"], weights["fc.bias"], outputs=[logits], transB=1)
    return graph.model()


def quantise(matrix: NDArray[np.float32], dtype: DTypeLike) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """Returns the levels, two to a byte, and a scale for each block."""
    blocks = matrix.reshape(len(matrix), -1, BLOCK)
    scales = np.take_along_axis(blocks, np.abs(blocks).argmax(-1, keepdims=True), -1) / -8
    levels = np.clip(np.rint(blocks / np.where(scales == 0, 1, scales)) + 8, 0, 15).astype(np.uint8)
    return levels[..., ::2] | levels[..., 1::2] << 4, scales[..., 0].astype(dtype)


def smollm2(dtype: DTypeLike) -> onnx.ModelProto:
    """With 4-bit weights, and activations of the given type."""
    repository = "HuggingFaceTB/SmolLM2-135M-Instruct"
    config = json.loads(Path(hf_hub_download(repository, "config.json")).read_text())
    weights, graph = weights_of(repository), Graph()
    heads, shared_heads = config["num_attention_heads"], config["num_key_value_heads"]
    width = config["hidden_size"] // heads

    def project(x: str, name: str) -> str:
        n, k = (matrix := weights[f"model.{name}.weight"]).shape
        return graph.node("MatMulNBits", x, *quantise(matrix, dtype), N=n, K=k, bits=4, block_size=BLOCK)

    def normalise(x: str, residual: str, name: str) -> tuple[str, str]:
        """Also returns the sum that it normalised."""
        gain, epsilon = weights[f"model.{name}.weight"].astype(dtype), config["rms_norm_eps"]
        if not residual:
            return graph.node("SimplifiedLayerNormalization", x, gain, epsilon=epsilon), x
        outputs = [graph.fresh(), "", "", f"{graph.fresh()}.sum"]
        graph.node("SkipSimplifiedLayerNormalization", residual, x, gain, outputs=outputs, epsilon=epsilon)
        return outputs[0], outputs[3]

    tokens = graph.input("input_ids", np.int64, [1, "tokens"])
    lengths = graph.input("last_position", np.int32, [1]), graph.input("length", np.int32, [])
    angles = np.outer(np.arange(MOST_TOKENS), config["rope_theta"] ** -np.arange(0, 1, 2 / width))
    rotation = [graph.constant(turn(angles).astype(dtype)) for turn in (np.cos, np.sin)]
    x, residual = graph.node("Gather", weights["model.embed_tokens.weight"].astype(dtype), tokens), ""
    for layer in (f"layers.{number}" for number in range(config["num_hidden_layers"])):
        x, residual = normalise(x, residual, f"{layer}.input_layernorm")
        x = graph.node(
            "GroupQueryAttention",
            *(project(x, f"{layer}.self_attn.{part}_proj") for part in "qkv"),
            *(graph.input(f"past.{layer}.{part}", dtype, [1, shared_heads, "past", width]) for part in "kv"),
            *lengths,
            *rotation,
            outputs=[graph.fresh(), *(graph.output(f"present.{layer}.{part}", dtype) for part in "kv")],
            num_heads=heads,
            kv_num_heads=shared_heads,
            do_rotary=1,
        )
        x = project(x, f"{layer}.self_attn.o_proj")
        x, residual = normalise(x, residual, f"{layer}.post_attention_layernorm")
        gate, up = (project(x, f"{layer}.mlp.{part}_proj") for part in ("gate", "up"))
        gated = graph.node("Mul", graph.node("Mul", gate, graph.node("Sigmoid", gate)), up)
        x = project(gated, f"{layer}.mlp.down_proj")
    x = project(normalise(x, residual, "norm")[0], "embed_tokens")
    graph.node("Cast", x, outputs=[graph.output("logits", np.float32)], to=onnx.TensorProto.FLOAT)
    return graph.model()
