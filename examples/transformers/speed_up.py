#!/usr/bin/env python3
"""Swaps InfiniOP's operators into a Llama or Qwen2 model of transformers, whose code stays as it is, and times both."""

import argparse
import copy
import statistics
import sys
import time
from functools import partial
from typing import Any

import torch
import transformers
from torch import Tensor

import infiniop.torch as ops
import infiniop.transformers  # noqa: F401 (it registers the attention)


def norm(module: Any, x: Tensor) -> Any:
    return ops.rms_norm(x, module.weight.shape, module.weight, module.variance_epsilon)


def feed_forward(module: Any, x: Tensor) -> Any:
    return module.down_proj(ops.swiglu(module.up_proj(x), module.gate_proj(x)))


def speed_up(model: Any) -> Any:
    if model.config.model_type not in ("llama", "qwen2"):
        raise ValueError(f"model_type is {model.config.model_type}; need llama or qwen2")
    if model.config.hidden_act not in ("silu", "swish"):
        raise ValueError(f"hidden_act is {model.config.hidden_act}; need silu")
    model.set_attn_implementation("infiniop")
    for module in model.modules():
        for suffix, forward in (("RMSNorm", norm), ("MLP", feed_forward)):
            if type(module).__name__.endswith(suffix):
                module.forward = partial(forward, module)
    return model


def measure(model: Any, prompt: Tensor, new_tokens: int) -> tuple[Tensor, float, float]:
    """The prompt's last logits, the seconds for the prompt, and those for each further token."""
    start = time.perf_counter()
    result = model(prompt, logits_to_keep=1, use_cache=True)
    logits = result.logits.float().cpu()
    middle = time.perf_counter()
    for _ in range(new_tokens):
        result = model(result.logits.argmax(-1), past_key_values=result.past_key_values, use_cache=True)
    result.logits.cpu()
    return logits, middle - start, (time.perf_counter() - middle) / new_tokens


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name on the hub, or a folder")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", choices=["float32", "float16", "bfloat16"], default="bfloat16")
    parser.add_argument("--prompt", type=int, default=1024, metavar="TOKENS")
    parser.add_argument("--new", type=int, default=16, metavar="TOKENS")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    torch.set_grad_enabled(False)

    original = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype=options.dtype).to(options.device)
    models = {"transformers": original, "with InfiniOP": speed_up(copy.deepcopy(original))}
    prompt = torch.arange(options.prompt, device=options.device)[None] % original.config.vocab_size
    exact = copy.deepcopy(original).float()(prompt, logits_to_keep=1).logits.cpu()
    runs = [[measure(model, prompt, options.new) for model in models.values()] for _ in range(1 + options.runs)]

    errors = []
    for name, results in zip(models, zip(*runs[1:], strict=True), strict=True):
        errors.append((results[0][0] - exact).abs().max().item())
        prefill, decode = (statistics.median(result[i] for result in results) * 1e3 for i in (1, 2))
        print(
            f"{name:14} prompt {prefill:8.1f} ms, each token {decode:6.2f} ms, largest error from F32 {errors[-1]:.2g}"
        )
    return 0 if errors[1] <= max(2 * errors[0], 1e-3) else 1


if __name__ == "__main__":
    sys.exit(main())
