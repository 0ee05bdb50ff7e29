#!/usr/bin/env python3
"""Embeds sentences with the C++ example and with transformers, and compares their results and times."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from transformers import AutoModel, AutoTokenizer

BUILD = Path(os.environ.get("INFINI_BUILD", Path(__file__).resolve().parents[2] / "build/release"))
DTYPES = {"F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}
LEAST_SIMILARITY = 0.999
SENTENCES = [
    "The cat sleeps on the windowsill.",
    "A kitten is napping by the window.",
    "Interest rates rose again this quarter, and mortgage applications fell to their lowest level in a decade.",
    "How do I replace the inner tube of a bicycle tyre?",
    "Yes.",
    "Die Brücke über den Fluss wurde 1894 eröffnet.",
    "Simmer the lentils with an onion and two bay leaves for twenty minutes, then stir in the lemon juice, "
    "season to taste, and serve with warm bread.",
    "The telescope recorded light that left the galaxy eleven billion years ago.",
]


def run_ours(device: str, model: Any, tokens: list[list[int]]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        (tokens_file := Path(folder) / "tokens.json").write_text(json.dumps(tokens))
        return dict(json.loads(subprocess.check_output([BUILD / "bin/embeddings", device, folder, tokens_file])))


def embed(model: Any, batch: Any) -> torch.Tensor:
    states = model(**batch).last_hidden_state
    return torch.nn.functional.normalize((states * batch.attention_mask[..., None]).sum(1)).cpu()


def median_seconds(model: Any, batch: Any) -> float:
    seconds = []
    for _ in range(21):
        start = time.perf_counter()
        embed(model, batch)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    parser.add_argument(
        "--model", default="sentence-transformers/all-MiniLM-L6-v2", help="a name on the hub, or a folder"
    )
    parser.add_argument("--device", choices=["cpu", "nvidia"], default="cpu")
    parser.add_argument("--dtype", choices=DTYPES, default="F32")
    options = parser.parse_args()
    torch.set_grad_enabled(False)

    folder = options.model
    if not Path(folder).is_dir():
        folder = snapshot_download(
            folder, allow_patterns=["config.json", "model*.safetensors*", "tokenizer*", "vocab.txt"]
        )
    tokenizer = AutoTokenizer.from_pretrained(folder)
    batch = tokenizer(options.sentences, padding=True, truncation=True, return_tensors="pt")
    model = AutoModel.from_pretrained(folder, dtype=torch.float32).eval()
    reference = embed(model, batch)

    model.to(DTYPES[options.dtype])
    ours = run_ours(options.device, model, tokenizer(options.sentences, truncation=True).input_ids)
    similarity = torch.cosine_similarity(torch.tensor(ours["embeddings"]), reference).min().item()
    torch_device = "cuda" if options.device == "nvidia" else "cpu"
    theirs = median_seconds(model.to(torch_device), batch.to(torch_device))

    print(f"{ours['device']}, {options.dtype}, {' x '.join(map(str, batch.input_ids.shape))} tokens")
    print(f"  lowest cosine similarity to transformers in F32: {similarity:.6f}")
    mine = ours["seconds"]
    print(f"  InfiniOP {mine * 1e3:.2f} ms, transformers {theirs * 1e3:.2f} ms: {theirs / mine:.2f}x")
    return 0 if similarity >= LEAST_SIMILARITY else 1


if __name__ == "__main__":
    sys.exit(main())
