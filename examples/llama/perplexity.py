#!/usr/bin/env python3
"""Measures a model's perplexity with 16-bit weights and with 4-bit ones."""

import argparse
import subprocess
from pathlib import Path

from generate import DEFAULT_MODEL, PROGRAM, folder_of  # type: ignore[import-not-found]
from transformers import AutoTokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="a file of UTF-8")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a name on the hub, or a folder")
    parser.add_argument("--device", default="cpu", help="cpu, nvidia, or a plug-in's kind, such as opencl")
    parser.add_argument("--tokens", type=int, default=2048, help="how many to score, from the start of the text")
    options = parser.parse_args()

    folder = folder_of(options.model)
    ids = AutoTokenizer.from_pretrained(folder)(options.text.read_text("utf-8-sig"))["input_ids"][: options.tokens]
    for bits in ("16", "8", "4"):
        command = [str(PROGRAM), options.device, folder, "--bits", bits, "--tokens", "0", *map(str, ids)]
        print(f"{bits:>2} bits: {subprocess.check_output(command, text=True)}", end="")


if __name__ == "__main__":
    main()
