"""Times examples/llama beside transformers and, on the CPU, llama.cpp: a prompt, then decoding after it."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gguf
import torch
import transformers

from bench.timing import keep_pages, median_seconds, plain_copies
from examples.llama.generate import DEFAULT_MODEL, PROGRAM, folder_of

PROMPT, NEW_TOKENS, RUNS = 512, 64, 3
LLAMA_3_8B = {
    "num_hidden_layers": 32,
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
}

Rates = tuple[float, float]  # Tokens a second, of the prompt and of decoding


# The model, its options, and the lengths of its prompts and their continuations.
ON_GPU = {
    "Llama-3-8B, BF16": ("llama-3-8b", "", PROMPT, NEW_TOKENS),
    "Llama-3-8B, FP8": ("llama-3-8b", "--bits 8", PROMPT, NEW_TOKENS),
    "Llama-3-8B, 4 bits": ("llama-3-8b", "--bits 4", PROMPT, NEW_TOKENS),
    "Llama-3-8B, FP8, 512 at once": ("llama-3-8b", "--bits 8 --chunk 8192 --copies 512", 128, 127),
    "Qwen3-30B-A3B, BF16": ("qwen3-30b-a3b", "", 128, NEW_TOKENS),
    "Qwen3-30B-A3B, BF16, 64 at once": ("qwen3-30b-a3b", "--chunk 8192 --copies 64", 128, NEW_TOKENS),
}


def time_ours(
    device: str, model: str, options: str, prompt: int = PROMPT, new: int = NEW_TOKENS, **variables: str
) -> Any:
    words = [*options.split(), "--tokens", new, "--time", RUNS, *range(prompt)]
    return json.loads(
        subprocess.check_output([str(PROGRAM), device, model, *map(str, words)], env=os.environ | variables)
    )


def rates_of(result: Any) -> Rates:
    return result["prefill_tokens_per_second"], result["decode_tokens_per_second"]


def time_transformers(model: Any, compiled: bool) -> Rates:
    """With a static cache, generate() compiles the decoding step and replays it as a CUDA graph."""
    prompt = torch.arange(PROMPT, device=model.device)[None]
    options = {"cache_implementation": "static"} if compiled else {}

    def seconds(new: int) -> float:
        start = time.perf_counter()
        model.generate(prompt, min_new_tokens=new, max_new_tokens=new, do_sample=False, **options).cpu()
        return time.perf_counter() - start

    seconds(1 + NEW_TOKENS)
    whole, first = (statistics.median(seconds(new) for _ in range(RUNS)) for new in (1 + NEW_TOKENS, 1))
    return PROMPT / first, NEW_TOKENS / (whole - first)


def write_gguf(model: Any, dtype: str, path: Path) -> None:
    """Good for timing alone: it has no tokeniser, and the rotary pairs are not reordered."""
    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in model.named_parameters():
        kind = gguf.GGMLQuantizationType[dtype if weight.dim() == 2 else "F32"]
        data = gguf.quantize(weight.float().numpy(), kind)
        writer.add_tensor(names.get_name(name, [".weight"]), data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def time_llama_cpp(program: str, path: Path, flash_attention: int) -> Rates:
    def rate(prompt: int, new: int, depth: int) -> float:
        options = ["-p", prompt, "-n", new, "-d", depth, "-fa", flash_attention, "-t", torch.get_num_threads()]
        command = [program, "-m", str(path), "-r", str(RUNS), "-o", "json", *map(str, options)]
        [result] = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
        return float(statistics.median(result["samples_ts"]))

    return rate(PROMPT, 0, 0), rate(0, NEW_TOKENS, PROMPT)


def report(contenders: dict[str, Callable[[], Rates]], rounds: int) -> None:
    results = [[contender() for contender in contenders.values()] for _ in range(rounds)]
    print(f"{'Tokens a second':36} {'prompt':>9} {'decoding':>9}")
    for name, rates in zip(contenders, zip(*results, strict=True), strict=True):
        prompt, decoding = map(statistics.median, zip(*rates, strict=True))
        print(f"{name:36} {prompt:9.0f} {decoding:9.1f}")


def on_cpu(options: argparse.Namespace) -> None:
    folder = folder_of(options.model)
    contenders: dict[str, Callable[[], Rates]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for dtype, torch_dtype in (("BF16", torch.bfloat16), ("F16", torch.float16), ("F32", torch.float32)):
            model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch_dtype)
            contenders[f"InfiniOP {dtype}"] = partial(
                lambda d: rates_of(time_ours("cpu", folder, f"--dtype {d}")), dtype
            )
            if dtype != "F16":  # PyTorch has no fast F16 products on most CPUs.
                contenders[f"transformers {dtype}"] = partial(time_transformers, model, False)
            if options.llama_bench and dtype != "F32":
                write_gguf(model, dtype, path := Path(scratch) / f"{dtype}.gguf")
                for flash, variant in enumerate(("", ", flash attention")):
                    contenders[f"llama.cpp {dtype}{variant}"] = partial(
                        time_llama_cpp, options.llama_bench, path, flash
                    )
        report(contenders, options.rounds)


def on_busy_cpu(options: argparse.Namespace) -> None:
    def rates(**variables: str) -> Rates:
        return rates_of(time_ours("cpu", folder, "", PROMPT, NEW_TOKENS, **variables))

    folder = folder_of(options.model)
    others = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in os.sched_getaffinity(0)]
    try:
        report({"InfiniOP": rates, "InfiniOP, one thread": partial(rates, OMP_NUM_THREADS="1")}, options.rounds)
    finally:
        for process in others:
            process.kill()


def on_gpu() -> None:
    copied = 1 << 33
    bandwidth = copied / min(median_seconds(plain_copies(copied, "cuda"), "cuda", 5).values())
    torch.cuda.empty_cache()
    print(f"{'Tokens a second':36} {'prompt':>9} {'decoding':>9} {'overall':>9}  Weights read, of copy")
    for name, (shape, options, prompt, new) in ON_GPU.items():
        ours = time_ours("nvidia", f"random:{shape}", options, prompt, new)
        (prefill, decoding), batch = rates_of(ours), int(options.partition("--copies")[2] or 1)
        share = ours["weight_bytes_per_step"] * decoding / batch / bandwidth
        print(f"{name:36} {prefill:9.0f} {decoding:9.1f} {ours['output_tokens_per_second']:9.0f}  {share:.0%}")
    with torch.device("cuda"):
        model = transformers.AutoModelForCausalLM.from_config(
            transformers.LlamaConfig(**LLAMA_3_8B), dtype=torch.bfloat16
        )
    report({"transformers, compiled, BF16": partial(time_transformers, model, True)}, 1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.llama", description=__doc__)
    parser.add_argument("--nvidia", action="store_true", help="time random weights of large models on a GPU of 80 GB")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="for the CPU: a name on the hub, or a folder")
    parser.add_argument("--llama-bench", metavar="PATH", help="llama.cpp's program")
    parser.add_argument("--busy", action="store_true", help="time ours beside a busy process for each core")
    parser.add_argument("--rounds", type=int, default=3, help="how often the contenders take turns on the CPU")
    options = parser.parse_args()
    keep_pages()
    torch.set_grad_enabled(False)
    transformers.logging.set_verbosity_error()
    if options.nvidia:
        on_gpu()
    else:
        (on_busy_cpu if options.busy else on_cpu)(options)


if __name__ == "__main__":
    main()
