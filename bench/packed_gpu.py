"""Quantised weights on the GPU: PackedLinear, the Marlin GEMM, and gpt-oss's experts. The CPU's kernels check them.

PYTHONPATH=build/release/python python -m bench.packed_gpu
"""

import argparse
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

import infiniop
from bench.packed_linear import FORMATS, random_blocks
from bench.timing import median_seconds, replay_of

F8 = torch.float8_e4m3fn
KINDS = ["INT4", "INT8", "FP8", "FP8 blocks", "MXFP4", "NVFP4", *FORMATS]
CHECKED_OUTPUTS = 128


def microseconds(run: Callable[[], object]) -> float:
    """Of a graph's replay with a cold L2."""
    run()
    return 1e6 * median_seconds({"ours": replay_of(run)}, "cuda", 9)["ours"]


def random_bytes(*shape: int, least: int = 0, end: int = 256) -> Tensor:
    return torch.randint(least, end, shape, dtype=torch.uint8, device="cuda")


def checkpoint(kind: str, n: int, k: int) -> tuple[str, dict[str, Tensor]]:
    """A format and its tensors. Those that are matrices count the outputs in their first dimension."""
    if kind in FORMATS:
        return kind, {"weight": random_blocks(kind, CHECKED_OUTPUTS, k).cuda().repeat(n // CHECKED_OUTPUTS, 1)}
    if kind.startswith("INT"):
        words = random_bytes(n, k * int(kind[3]) // 8).view(torch.int32)
        return "compressed-tensors", {"weight_packed": words, "weight_scale": torch.rand(n, k // 128).bfloat16().cuda()}
    if kind.startswith("FP8"):
        scales = torch.rand(*((n, 1) if kind == "FP8" else (n // 128, k // 128)), device="cuda")
        return "fp8", {"weight": torch.randn(n, k, device="cuda").to(F8), "weight_scale": scales}
    tensors = {"weight": random_bytes(n, k // 2)}
    if kind == "MXFP4":
        return "mxfp4", tensors | {"weight_scale": random_bytes(n, k // 32, least=118, end=122)}
    scales = random_bytes(n, k // 16, least=96, end=127).view(F8)
    return "nvfp4", tensors | {"weight_scale": scales, "weight_scale_2": torch.ones((), device="cuda")}


def require_close(got: Tensor, want: Tensor) -> None:
    assert (got.cpu().float() - want).norm() < 0.01 * want.norm()


def time_layer(kind: str, rows: list[int], k: int, n: int) -> str:
    format, tensors = checkpoint(kind, n, k)
    first = {name: (t[: len(t) * CHECKED_OUTPUTS // n] if t.dim() else t).cpu() for name, t in tensors.items()}
    layer, on_cpu = (
        infiniop.PackedLinear(format, **stored, weight_shape=(outputs, k))
        for stored, outputs in ((tensors, n), (first, CHECKED_OUTPUTS))
    )
    times = []
    for count in rows:
        x = torch.randn(count, k, device="cuda").bfloat16()
        require_close(layer(x)[-1, :CHECKED_OUTPUTS], on_cpu(x[-1].cpu().float()))
        times.append(microseconds(partial(layer, x)))
    return f"| {kind}, {sum(t.nbytes for t in tensors.values()) / 1e6:.1f} MB | {cells(times)} |"


def time_marlin(rows: list[int], k: int, n: int) -> str:
    words, scales = random_bytes(k // 8, 4 * n).view(torch.int32), torch.rand(k // 128, n).bfloat16().cuda()
    codes, first = infiniop.gptq_marlin_repack(words), infiniop.gptq_marlin_repack(words[:, :CHECKED_OUTPUTS].cpu())
    times = []
    for count in rows:
        x = torch.randn(count, k, device="cuda").bfloat16()
        run = partial(infiniop.gptq_marlin_gemm, x, codes, scales)
        want = infiniop.gptq_marlin_gemm(x[-1:].cpu(), first, scales[:, :CHECKED_OUTPUTS].cpu())
        require_close(run()[-1:, :CHECKED_OUTPUTS], want.float())
        times.append(microseconds(run))
    return f"| Marlin | {cells(times)} |"


def time_experts(tokens: list[int], experts: int = 32, width: int = 2880, top: int = 4) -> str:
    stored = [
        (random_bytes(experts, n, width // 2), random_bytes(experts, n, width // 32, least=118, end=122))
        for n in (2 * width, width)
    ]
    w1, w2 = (infiniop.PackedStack("mxfp4", blocks=codes, scales=scales) for codes, scales in stored)
    times: dict[str, list[float]] = {"Experts": [], "FusedMoeMxfp4": []}
    for count in tokens:
        x = torch.randn(count, width, device="cuda").bfloat16()
        scores, ids = torch.randn(count, experts, device="cuda").topk(top)
        routes = x, ids.int(), scores.softmax(1)
        runs = partial(infiniop.experts, *routes, w1, w2), partial(infiniop.fused_moe_mxfp4, *routes, *sum(stored, ()))
        chosen = (t[ids[-1]].cpu() for t in sum(stored, ()))
        want = infiniop.fused_moe_mxfp4(x[-1:].cpu(), torch.arange(top).int()[None], routes[2][-1:].cpu(), *chosen)
        for own, run in zip(times.values(), runs, strict=True):
            require_close(run()[-1:], want.float())
            own.append(microseconds(run))
    return "\n".join(f"| {name} | {cells(own)} |" for name, own in times.items())


def cells(times: list[float]) -> str:
    return " | ".join(f"{time:.1f}" for time in times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kinds", nargs="*", choices=[*KINDS, "Marlin"], default=[*KINDS, "Marlin"])
    parser.add_argument("--rows", nargs="+", type=int, default=[1, 16, 32, 64, 128, 256, 2048])
    parser.add_argument("--shape", nargs=2, type=int, default=[4096, 28672], metavar=("K", "N"))
    parser.add_argument("--tokens", nargs="*", type=int, default=[1, 64, 512, 4096])
    options = parser.parse_args()
    print(f"Microseconds for {options.rows} rows, and then for {options.tokens} tokens")
    for kind in options.kinds:
        time = time_marlin if kind == "Marlin" else partial(time_layer, kind)
        print(time(options.rows, *options.shape), flush=True)
    if options.tokens:
        print(time_experts(options.tokens))


if __name__ == "__main__":
    main()
