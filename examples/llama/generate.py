#!/usr/bin/env python3
"""Downloads a model, tokenises a prompt, and streams the C++ example's answer as text."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from huggingface_hub import snapshot_download
from transformers import AutoTokenizer

PROGRAM = Path(os.environ.get("INFINI_BUILD", Path(__file__).resolve().parents[2] / "build/release")) / "bin/llama"
DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def folder_of(model: str) -> str:
    wanted = ["*.json", "*.jinja", "model*.safetensors", "merges.txt", "tokenizer.model"]
    return (
        model if Path(model).is_dir() else str(snapshot_download(model, allow_patterns=wanted, ignore_patterns="*/*"))
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("prompt")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a name on the hub, or a folder")
    parser.add_argument("--device", default="cpu", help="cpu, nvidia, or a plug-in's kind, such as opencl")
    parser.add_argument("--raw", action="store_true", help="continue the text, without the model's chat template")
    for option in (
        "--tokens",
        "--bits",
        "--dtype",
        "--temperature",
        "--top-k",
        "--top-p",
        "--min-p",
        "--seed",
        "--ranks",
    ):
        parser.add_argument(option, dest=option, metavar="VALUE", help="passed on to the C++ program")
    options = parser.parse_args()
    if not PROGRAM.exists():
        parser.error(f"there is no {PROGRAM}; run make build first")

    folder = folder_of(options.model)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    if options.raw or not tokenizer.chat_template:
        prompt = tokenizer(options.prompt)
    else:
        prompt = tokenizer.apply_chat_template(
            [{"role": "user", "content": options.prompt}], add_generation_prompt=True
        )
    passed = [
        word for name, value in vars(options).items() if name.startswith("--") and value for word in (name, value)
    ]

    command = [str(PROGRAM), options.device, folder, *passed, *map(str, prompt["input_ids"])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as program:
        tokens, shown = [], 0
        for line in program.stdout or ():
            tokens.append(int(line))
            # A character may span tokens, so an unfinished one is held back.
            text = tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False).rstrip(
                "\ufffd"
            )
            print(text[shown:], end="", flush=True)
            shown = len(text)
    print()
    return program.returncode


if __name__ == "__main__":
    sys.exit(main())
