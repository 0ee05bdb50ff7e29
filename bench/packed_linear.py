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
    """Beside llama.cpp, or else beside PyTorch."""
    kind = gguf.GGMLQuantizationType[format]
    want = x.double() @ torch.from_numpy(gguf.dequantize(blocks[:CHECKED_OUTPUTS].numpy(), kind)).double().T

    def error_of(got: Tensor) -> str:
        error = float((got[:, :CHECKED_OUTPUTS] - want).norm() / want.norm())
        assert error < 0.02, f"{format} is off by {error:.1%}"
        return f"{error:.2%}"

    layer = infiniop.PackedLinear(format, weight=blocks)
    out = layer(x)
    contenders: dict[str, Callable[[], object]] = {"ours": partial(layer, x, out=out)}
    errors = {}
    if peer:
        for number, (run, result) in enumerate(peer.products(kind.value, blocks, x)):
            contenders[f"ggml {number}"], errors[f"ggml {number}"] = run, error_of(result)
        contenders["empty the cache"] = dense.view(torch.int32).max
    else:
        contenders["torch"], errors["torch"] = partial(F.linear, x.bfloat16(), dense), ""
    seconds = median_seconds(contenders, "cpu", 31)
    ours, best = seconds["ours"], min(errors, key=seconds.__getitem__)
    cells = [format, str(len(x)), f"{ours * 1e3:.2f}", f"{seconds[best] / ours:.2f}x", error_of(out), errors[best]]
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
    k, n = options.shape
    dense = torch.randn(n, k, dtype=torch.bfloat16)
    # llama.cpp comes first: it configures AMX only once, and PyTorch's GEMMs release that configuration.
    for peer in [ggml.Ggml(options.ggml, torch.get_num_threads()), None] if options.ggml else [None]:
        name = "llama.cpp" if peer else "PyTorch's BF16"
        print(f"\n| Format | Rows | Ours, ms | Against {name} | Our error | Its error |\n|---{'|--:' * 5}|")
        for format in options.formats:
            blocks = random_blocks(format, n, k)
            for rows in options.rows:
                x = torch.randn(rows, k).to(getattr(torch, options.dtype))
                print(compare(format, blocks, x, dense, peer), flush=True)


if __name__ == "__main__":
    main()
