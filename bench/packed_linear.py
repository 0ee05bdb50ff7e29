"""PackedLinear on the CPU, beside llama.cpp on the same GGUF blocks and PyTorch on weights in BF16.

pip install llama-cpp-python
PYTHONPATH=build/release/python python -m bench.packed_linear
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gguf
import torch
import torch.nn.functional as F
from torch import Tensor

import infiniop
from bench import ggml
from bench.timing import keep_pages, median_seconds

# Where a block has its F16.
FORMATS = {"Q4_0": (0,), "Q4_K": (0, 2), "Q5_K": (0, 2), "Q6_K": (208,), "Q8_0": (0,)}
CHECKED_OUTPUTS = 512


def random_blocks(format: str, n: int, k: int) -> Tensor:
    size, block_bytes = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[format]]
    blocks = torch.randint(256, (n, k // size, block_bytes), dtype=torch.uint8)
    for at in FORMATS[format]:
        blocks[..., at : at + 2] = (torch.rand(n, k // size, 1) / 512 + 1e-4).half().view(torch.uint8)
    return blocks.view(n, -1)


def compare(format: str, blocks: Tensor, x: Tensor, dense: Tensor, peer: ggml.Ggml | None) -> str:
    kind = gguf.GGMLQuantizationType[format]
    want = x.double() @ torch.from_numpy(gguf.dequantize(blocks[:CHECKED_OUTPUTS].numpy(), kind)).double().T

    def error_of(got: Tensor) -> float:
        error = float((got[:, :CHECKED_OUTPUTS] - want).norm() / want.norm())
        assert error < 0.02, f"{format} is off by {error:.1%}"
        return error

    layer = infiniop.PackedLinear(format, weight=blocks)
    out = layer(x)
    contenders: dict[str, Callable[[], object]] = {"ours": partial(layer, x, out=out)}
    contenders["torch"] = partial(F.linear, x.bfloat16(), dense)
    errors = {"ours": error_of(out)}
    for number, (run, result) in enumerate(peer.products(kind.value, blocks, x) if peer else ()):
        contenders[f"ggml {number}"], errors[f"ggml {number}"] = run, error_of(result)
    seconds = median_seconds(contenders, "cpu", 31)
    ours, ggmls = seconds["ours"], [name for name in seconds if name.startswith("ggml")]
    cells = [format, str(len(x)), f"{ours * 1e3:.2f}", f"{seconds['torch'] / ours:.2f}x", f"{errors['ours']:.2%}"]
    if best := min(ggmls, key=seconds.__getitem__, default=None):
        cells += [f"{seconds[best] / ours:.2f}x", f"{errors[best]:.2%}"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ggml", type=Path, default=ggml.installed_folder(), help="the folder of libggml-cpu.so")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--rows", nargs="+", type=int, default=[1, 16, 512])
    parser.add_argument("--shape", nargs=2, type=int, default=[4096, 28672], metavar=("K", "N"))
    parser.add_argument("--dtype", choices=["bfloat16", "float16", "float32"], default="bfloat16")
    options = parser.parse_args()
    keep_pages()
    peer = ggml.Ggml(options.ggml, torch.get_num_threads()) if options.ggml else None
    k, n = options.shape
    dense = torch.randn(n, k, dtype=torch.bfloat16)
    titles = ["Format", "Rows", "Ours, ms", "Against PyTorch's BF16", "Our error"]
    titles += ["Against llama.cpp", "Its error"] if peer else []
    print(f"| {' | '.join(titles)} |\n|---{'|--:' * (len(titles) - 1)}|")
    for format in options.formats:
        blocks = random_blocks(format, n, k)
        for rows in options.rows:
            x = torch.randn(rows, k).to(getattr(torch, options.dtype))
            print(compare(format, blocks, x, dense, peer), flush=True)


if __name__ == "__main__":
    main()
