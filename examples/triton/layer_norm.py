#!/usr/bin/env python3
"""Compiles a Triton LayerNorm to FOLDER/layer_norm.cubin, with what launch.cc needs to know beside it."""

import argparse
import json
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

WIDEST = 1024


def layer_norm(y: tl.tensor, x: tl.tensor, width: tl.tensor, epsilon: tl.tensor, widest: tl.constexpr) -> None:
    columns = tl.arange(0, widest)
    inside = columns < width
    at = tl.program_id(0).to(tl.int64) * width + columns
    values = tl.load(x + at, mask=inside, other=0.0)
    centred = tl.where(inside, values - tl.sum(values) / width, 0.0)
    tl.store(y + at, centred * tl.rsqrt(tl.sum(centred * centred) / width + epsilon), mask=inside)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--architecture", type=int, default=90, help="90 for sm_90")
    options = parser.parse_args()

    signature = {"y": "*fp32", "x": "*fp32", "width": "i32", "epsilon": "fp32", "widest": "constexpr"}
    source = ASTSource(triton.jit(layer_norm), signature, constexprs={"widest": WIDEST})
    kernel = triton.compile(source, target=GPUTarget("cuda", options.architecture, 32))
    facts = {"name": kernel.metadata.name, "threads": 32 * kernel.metadata.num_warps, "shared": kernel.metadata.shared}
    options.folder.mkdir(parents=True, exist_ok=True)
    (options.folder / "layer_norm.cubin").write_bytes(kernel.asm["cubin"])
    (options.folder / "layer_norm.json").write_text(json.dumps(facts))


if __name__ == "__main__":
    main()
