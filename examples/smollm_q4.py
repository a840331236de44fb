"""Generates text with SmolLM2, whose RMS norms and Q4_0-quantised MLPs run on lanework.

It needs `pip install torch transformers gguf`, and fetches the model from Hugging Face unless given a folder.
"""

import argparse
import copy
import statistics
import time
from typing import Any

import gguf
import torch
import transformers

from lanework import ops

TOLERANCE = 1e-4
"""Of the logits, as a part of the largest. Only the order of the sums differs."""


class RmsNorm(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, original: Any) -> None:
        super().__init__()
        self.gain = original.weight.detach()
        self.eps = original.variance_epsilon

    def forward(self, x: Any) -> Any:
        return ops.rms_norm(x, self.gain, eps=self.eps)


class QuantizedMlp(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, original: Any, precision: ops.Precision) -> None:
        super().__init__()
        self.gate, self.up, self.down = (
            ops.Q4_0(ops.quantize_q4_0(weight.cpu()), weight.shape, weight.device)
            for weight in weights_of(original)
        )
        self.precision = precision

    def forward(self, x: Any) -> Any:
        hidden = ops.swiglu(x, self.gate, self.up, precision=self.precision)
        return ops.q4_matmul(hidden, self.down, precision=self.precision)


def weights_of(mlp: Any) -> list[Any]:
    return [linear.weight.detach() for linear in (mlp.gate_proj, mlp.up_proj, mlp.down_proj)]


def on_lanework(original: Any, precision: ops.Precision = "exact") -> Any:
    """A model of Llama's architecture, which shares its other weights with the original."""
    model = copy.deepcopy(original, {id(weight): weight for weight in original.parameters()})
    model.model.norm = RmsNorm(model.model.norm)
    for layer in model.model.layers:
        layer.input_layernorm = RmsNorm(layer.input_layernorm)
        layer.post_attention_layernorm = RmsNorm(layer.post_attention_layernorm)
        layer.mlp = QuantizedMlp(layer.mlp, precision)
    return model


def dequantized(original: Any) -> Any:
    """The reference, with no lanework in it: each MLP's weights go to Q4_0 and back."""
    model = copy.deepcopy(original)
    kind = gguf.GGMLQuantizationType.Q4_0
    for layer in model.model.layers:
        for weight in weights_of(layer.mlp):
            blocks = gguf.quants.quantize(weight.cpu().numpy(), kind)
            weight.copy_(torch.from_numpy(gguf.quants.dequantize(blocks, kind)))
    return model


def logit_error(model: Any, reference: Any, tokens: Any) -> float:
    with torch.inference_mode():
        found, expected = model(tokens).logits, reference(tokens).logits
    return float((found - expected).abs().max() / expected.abs().max())


def generate(model: Any, prompt: Any, count: int) -> tuple[Any, float]:
    """The prompt with at most `count` more tokens, and how many came each second."""
    start = time.perf_counter()
    with torch.inference_mode():
        tokens = model.generate(**prompt, max_new_tokens=count, do_sample=False)
    return tokens, (tokens.shape[1] - prompt["input_ids"].shape[1]) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="Why is the sky blue?")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name or a folder")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--tokens", type=int, default=48, help="how many to generate, at most")
    arguments = parser.parse_args()

    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.model)
    original = transformers.AutoModelForCausalLM.from_pretrained(arguments.model).float().to(arguments.device)
    chat = [{"role": "user", "content": arguments.prompt}]
    text = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
    prompt = tokenizer(text, return_tensors="pt").to(arguments.device)
    reference, exact = dequantized(original), on_lanework(original)
    models = {
        "PyTorch, dequantised": reference,
        "lanework, exact": exact,
        "lanework, int8": on_lanework(original, "int8"),
    }

    tokens, _ = generate(exact, prompt, arguments.tokens)
    print(tokenizer.decode(tokens[0, prompt["input_ids"].shape[1] :], skip_special_tokens=True), end="\n\n")
    errors = {name: logit_error(model, reference, tokens) for name, model in models.items()}
    # In turns, since a machine's speed drifts. The median drops a first round that had to compile.
    rounds = [[generate(model, prompt, arguments.tokens)[1] for model in models.values()] for _ in range(3)]
    for name, rates in zip(models, zip(*rounds, strict=True), strict=True):
        print(f"{name:<22}{statistics.median(rates):6.1f} tokens a second, logits off by {errors[name]:.1e}")
    if not errors["lanework, exact"] <= TOLERANCE:
        raise SystemExit("the logits do not match the reference's")


if __name__ == "__main__":
    main()
