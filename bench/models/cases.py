"""The models, and what each is fed."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import DTypeLike, NDArray

from bench.models import graphs

Feeds = dict[str, NDArray[Any]]


class Case(NamedTuple):
    model: Callable[[], str]
    """Returns the path of the ONNX file."""
    steps: list[Feeds]
    """The last is timed. Each also takes the `present.*` outputs of the one before, as its `past.*`."""
    output: str
    tolerance: float = 1e-3
    """As a part of the output's norm."""
    runs_on_jsep: bool = True


def saved(name: str, make: Callable[[], onnx.ModelProto]) -> str:
    path = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "lanework", "models", name)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        onnx.save(make(), unfinished := path.with_suffix(".part"))
        unfinished.rename(path)
    return str(path)


def language_model(rng: np.random.Generator, dtype: DTypeLike, *counts: int) -> Case:
    """Each step feeds the next count of tokens."""
    steps: list[Feeds] = [
        {
            "input_ids": rng.integers(100, 5000, (1, count)),
            "last_position": np.array([length - 1], np.int32),
            "length": np.array(length, np.int32),
        }
        for count, length in zip(counts, np.cumsum(counts), strict=True)
    ]
    nothing = np.zeros((1, 3, 0, 64), dtype)
    steps[0] |= {f"past.layers.{layer}.{part}": nothing for layer in range(30) for part in "kv"}
    model = partial(saved, f"smollm2-{np.dtype(dtype)}.onnx", partial(graphs.smollm2, dtype))
    return Case(model, steps, "logits", 1e-3 if dtype == np.float32 else 1e-1)


def all_cases() -> dict[str, Case]:
    rng = np.random.default_rng(0)
    words = rng.integers(1000, 20000, (1, 128))
    return {
        "minilm": Case(
            partial(hf_hub_download, "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
            [{"input_ids": words, "attention_mask": np.ones_like(words), "token_type_ids": words * 0}],
            "last_hidden_state",
        ),
        "resnet18": Case(
            partial(saved, "resnet18.onnx", graphs.resnet18),
            [{"image": rng.standard_normal((1, 3, 224, 224), np.float32)}],
            "logits",
        ),
        "smollm2_prompt": language_model(rng, np.float32, 64),
        "smollm2_token": language_model(rng, np.float32, 64, 1),
        "smollm2_prompt_f16": language_model(rng, np.float16, 64),
        "smollm2_token_f16": language_model(rng, np.float16, 64, 1),
        "piper": Case(
            partial(
                hf_hub_download, "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
            ),
            [
                {
                    "input": rng.integers(14, 120, (1, 40)),
                    "input_lengths": np.array([40]),
                    "scales": np.array([0, 1, 0], np.float32),  # No noise, so that results can be compared.
                }
            ],
            "output",
            runs_on_jsep=False,  # Its GatherND takes no int64.
        ),
    }
