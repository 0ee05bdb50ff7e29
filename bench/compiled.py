"""Times whole models under torch.compile(backend="infiniop"), beside eager PyTorch and Inductor. Weights are random."""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from typing import Any

import torch
import transformers

from bench.timing import keep_pages, median_seconds

PROMPT = 256
_SMOLLM2 = {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30, "vocab_size": 49152}
_LLAMA = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16, "vocab_size": 128256}
_QWEN3 = {"hidden_size": 1024, "intermediate_size": 3072, "num_hidden_layers": 28, "num_attention_heads": 16}
_GEMMA3 = {"hidden_size": 640, "intermediate_size": 2048, "num_hidden_layers": 18, "vocab_size": 262144}
# The type, and how the configuration differs from its defaults.
DECODERS: dict[str, tuple[str, dict[str, Any]]] = {
    "SmolLM2-135M": ("llama", _SMOLLM2 | {"num_attention_heads": 9, "num_key_value_heads": 3}),
    "Llama-3.2-1B": ("llama", _LLAMA | {"num_key_value_heads": 8}),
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
    """On the CPU the cache grows, so every step has a new length. A GPU gets a static one, as generate() compiles."""

    def work(step: Any) -> Callable[[], object]:
        static = transformers.StaticCache(model.config, max_cache_len=2 * PROMPT) if prompt.is_cuda else None
        cache = model(prompt, past_key_values=static, logits_to_keep=1).past_key_values
        return lambda: step(prompt[:, :1].clone(), past_key_values=cache)

    return work


def workloads_of(name: str, dtype: torch.dtype, device: str) -> tuple[Any, dict[str, Work]]:
    ids = torch.randint(1000, (1, PROMPT), device=device)
    if name in DECODERS:
        config = transformers.AutoConfig.for_model(DECODERS[name][0], **DECODERS[name][1], tie_word_embeddings=True)
        with torch.device(device):
            model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
        return model, {"prefill": lambda step: lambda: step(ids, logits_to_keep=1), "decode": _decoding(ids, model)}
    with torch.device(device):
        model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(ENCODERS[name]), dtype=dtype)
    if name in ("BERT-base", "T5-small"):
        mask = torch.arange(PROMPT // 2) < torch.tensor([[PROMPT // 2], [PROMPT // 3]])
        inputs = {"input_ids": ids.view(2, -1), "attention_mask": mask.long().to(device)}
    elif name == "Whisper-tiny":
        inputs = {"input_features": torch.randn(1, 80, 3000, dtype=dtype, device=device)}
    else:
        inputs = {"pixel_values": torch.randn(1 if name == "ViT-base" else 4, 3, 224, 224, dtype=dtype, device=device)}
    model = model.encoder if name in ("T5-small", "Whisper-tiny") else model
    return model.eval(), {"": lambda step: lambda: step(**inputs)}


def seconds_of(step: Callable[[], object], device: str, count: int = 1) -> float:
    """On the host's clock, since a GPU may wait for the host."""
    wait = torch.cuda.synchronize if device == "cuda" else torch.cpu.synchronize
    wait()
    start = time.perf_counter()
    for _ in range(count):
        step()
    wait()
    return (time.perf_counter() - start) / count


def milliseconds_of(steps: dict[str, Callable[[], object]], device: str) -> dict[str, float]:
    """The median of three rounds, in which the contenders take turns."""

    def one_round() -> dict[str, float]:
        if device == "cpu":
            return median_seconds(steps, device, 10)
        return {name: seconds_of(step, device, 10) for name, step in steps.items()}

    _warming, *rounds = (one_round() for _ in range(4))
    return {name: statistics.median(found[name] for found in rounds) * 1e3 for name in steps}


def first_result_seconds(name: str, phase: str, backend: str, options: argparse.Namespace) -> float:
    """For a new process, in which eager PyTorch has run the model once."""
    torch.set_grad_enabled(False)
    model, workloads = workloads_of(name, getattr(torch, options.dtype), options.device)
    seconds_of(workloads[phase](model), options.device)
    compiled = cache(partial(torch.compile, model, backend=backend, mode=options.mode))
    return seconds_of(workloads[phase](lambda *inputs, **named: compiled()(*inputs, **named)), options.device)


def first_results(name: str, phase: str, options: argparse.Namespace) -> Iterator[float]:
    for backend in options.backends:
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as process:
            os.environ |= dict.fromkeys(("TMPDIR", "TORCHINDUCTOR_CACHE_DIR", "INFINI_CACHE_DIR"), folder)
            os.environ["CUDA_CACHE_DISABLE"] = "1"
            yield process.submit(first_result_seconds, name, phase, backend, options).result()


def steady_times(name: str, phase: str, options: argparse.Namespace) -> Iterable[float]:
    torch.compiler.reset()
    model, workloads = workloads_of(name, getattr(torch, options.dtype), options.device)
    compiled = {backend: torch.compile(model, backend=backend, mode=options.mode) for backend in options.backends}
    steps = {backend: workloads[phase](step) for backend, step in ({"eager": model} | compiled).items()}
    return milliseconds_of(steps, options.device).values()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[*DECODERS, *ENCODERS], metavar="MODEL")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="bfloat16")
    parser.add_argument("--backends", nargs="+", default=["infiniop", "inductor"])
    parser.add_argument("--mode", choices=["default", "reduce-overhead"], default="default")
    parser.add_argument("--first", action="store_true", help="time the first results from cold caches instead")
    options = parser.parse_args()
    keep_pages()
    torch.set_grad_enabled(False)

    print("| Model |", "s:" if options.first else "ms: eager |", " | ".join(options.backends), "|")
    for name in options.models:
        for phase in ("prefill", "decode") if name in DECODERS else ("",):
            figures = (first_results if options.first else steady_times)(name, phase, options)
            print("|", " | ".join([f"{name} {phase}".strip(), *(f"{x:.2f}" for x in figures)]), "|", flush=True)


if __name__ == "__main__":
    main()
