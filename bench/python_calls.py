"""Times calls on 16 elements from Python, beside the same calls of PyTorch and of cupy.RawKernel."""

import argparse
import importlib.util
import statistics
import sys
import timeit
from typing import Any

import torch

from scripts import capi

CALLS = [
    "M.add(a, b)",
    "M.add(a, b, out=y)",
    "M.tanh(a)",
    "M.tanh(a, out=y)",
    "M.softmax(a, -1)",
    "M.softmax(a, -1, out=y)",
    "M.matmul(a, b)",
    "M.matmul(a, b, out=y)",
    "F.layer_norm(a, (4,), w, w)",
    "F.rms_norm(a, (4,), w)",
]
SCALE = 'extern "C" __global__ void scale(float *x, int n) { if (threadIdx.x < n) x[threadIdx.x] *= 2; }'


def compare(statement: str, ours: dict[str, Any], theirs: dict[str, Any], title: str) -> None:
    """Host time. A batch is too short to fill a GPU's queue."""
    calls, times = 200, []
    timers = [timeit.Timer(statement, globals=names) for names in (ours, theirs)]
    for _ in range(101):
        times.append([timer.timeit(calls) / calls * 1e6 for timer in timers])
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
    mine, peer = map(statistics.median, zip(*times, strict=True))
    print(f"| `{title}` | {mine:.2f} | {peer:.2f} | {mine / peer:.2f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.python_calls", description=__doc__)
    parser.add_argument("--nvidia", action="store_true")
    device = "cuda" if parser.parse_args().nvidia else "cpu"
    sys.path.insert(0, str(capi.BUILD / "python"))
    import infiniop

    tensors = {name: torch.randn(4, 4, device=device) for name in "aby"} | {"w": torch.randn(4, device=device)}
    print("| Call | InfiniOP, us | Peer, us | Cost |\n|---|--:|--:|--:|")
    for call in CALLS:
        compare(
            call, tensors | {"M": infiniop, "F": infiniop}, tensors | {"M": torch, "F": torch.nn.functional}, call[2:]
        )
    if device == "cuda" and importlib.util.find_spec("cupy"):
        import cupy

        arguments = {"x": cupy.zeros(16, "float32"), "n": cupy.int32(16)}
        ours, theirs = (arguments | {"k": module.RawKernel(SCALE, "scale")} for module in (infiniop, cupy))
        compare("k((1,), (32,), (x, n))", ours, theirs, "RawKernel")


if __name__ == "__main__":
    main()
