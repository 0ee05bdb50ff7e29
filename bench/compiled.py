"""Times whole models under torch.compile(backend="infiniop"), beside eager PyTorch and Inductor. Weights are random."""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch
import transformers

from bench.timing import keep_pages, median_seconds

PROMPT = 256
_SMOLLM2 = {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30, "vocab_size": 49152}
_QWEN3 = {"hidden_size": 1024, "intermediate_size": 3072, "num_hidden_layers": 28, "num_attention_heads": 16}
_GEMMA3 = {"hidden_size": 640, "intermediate_size": 2048, "num_hidden_layers": 18, "vocab_size": 262144}
# The type, and how the configuration differs from its defaults.
DECODERS: dict[str, tuple[str, dict[str, Any]]] = {
    "SmolLM2-135M": ("llama", _SMOLLM2 | {"num_attention_heads": 9, "num_key_value_heads": 3}),
    "Qwen3-0.6B": ("qwen3", _QWEN3 | {"num_key_value_heads": 8}),
    "Gemma-3-270M": ("gemma3_text", _GEMMA3 | {"num_attention_heads": 4, "num_key_value_heads": 1}),
}
ENCODERS = {
    "BERT-base": "bert",
    "T5-small": "t5",
    "Whisper-tiny": "whisper",
    "ViT-base": "vit",
    "ResNet-50": "resnet",
    "MobileNetV2": "mobilenet_v2",
}
Work = Callable[[Any], Callable[[], object]]  # From a model, compiled or not, to one step of it.


def _decoding(prompt: torch.Tensor, model: Any) -> Work:
    def work(step: Any) -> Callable[[], object]:
        cache = model(prompt, logits_to_keep=1).past_key_values  # It grows, so every step has a new length.
        return lambda: step(prompt[:, :1].clone(), past_key_values=cache)

    return work


def _workloads(name: str, dtype: torch.dtype, device: str) -> tuple[Any, dict[str, Work]]:
    ids = torch.randint(1000, (1, PROMPT), device=device)
    if name in DECODERS:
        config = transformers.AutoConfig.for_model(DECODERS[name][0], **DECODERS[name][1], tie_word_embeddings=True)
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).to(device).eval()
        return model, {"prefill": lambda step: lambda: step(ids, logits_to_keep=1), "decode": _decoding(ids, model)}
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(ENCODERS[name]), dtype=dtype)
    if name in ("BERT-base", "T5-small"):
        mask = torch.arange(PROMPT // 2) < torch.tensor([[PROMPT // 2], [PROMPT // 3]])
        inputs = {"input_ids": ids.view(2, -1), "attention_mask": mask.long().to(device)}
    elif name == "Whisper-tiny":
        inputs = {"input_features": torch.randn(1, 80, 3000, dtype=dtype, device=device)}
    else:
        inputs = {"pixel_values": torch.randn(1 if name == "ViT-base" else 4, 3, 224, 224, dtype=dtype, device=device)}
    model = model.encoder if name in ("T5-small", "Whisper-tiny") else model
    return model.to(device).eval(), {"": lambda step: lambda: step(**inputs)}


def _seconds(step: Callable[[], object]) -> float:
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[*DECODERS, *ENCODERS], metavar="MODEL")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="bfloat16")
    parser.add_argument("--backends", nargs="+", default=["infiniop", "inductor"])
    options = parser.parse_args()
    keep_pages()
    torch.set_grad_enabled(False)
    caches = tempfile.TemporaryDirectory()
    os.environ |= {"TORCHINDUCTOR_CACHE_DIR": caches.name, "INFINI_CACHE_DIR": caches.name}

    print(
        "| Model | ms: eager |", " | ".join(options.backends), "| First result, s:", " | ".join(options.backends), "|"
    )
    for name in options.models:
        model, workloads = _workloads(name, getattr(torch, options.dtype), options.device)
        for phase, work in workloads.items():
            torch.compiler.reset()
            steps = {backend: work(torch.compile(model, backend=backend)) for backend in options.backends}
            first = [f"{_seconds(step):.1f}" for step in steps.values()]
            rounds = [median_seconds({"eager": work(model), **steps}, options.device, 10) for _ in range(3)]
            times = [f"{statistics.median(found[key] for found in rounds) * 1e3:.1f}" for key in rounds[0]]
            print("|", " | ".join([f"{name} {phase}".strip(), *times, *first]), "|", flush=True)


if __name__ == "__main__":
    main()
