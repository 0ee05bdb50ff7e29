"""Casts, Quantize, ScaledGemm and Experts on the CPU, each beside PyTorch.

PYTHONPATH=build/release/python python -m bench.scaled [WORD]
"""

import argparse
from collections.abc import Callable, Iterator
from functools import lru_cache, partial

import torch
import torch.nn.functional as F
from torch import Tensor

import infiniop
from bench.quantised import mxfp4
from bench.timing import keep_pages, median_seconds

F8 = torch.float8_e4m3fn
Pair = tuple[Callable[[], Tensor], Callable[[], Tensor]]  # Ours and the peer, which have one result


def normal(shape: tuple[int, ...]) -> Tensor:
    return torch.randn(shape).bfloat16()


def cast(m: int, k: int) -> Pair:
    x, out = normal((m, k)), torch.empty(m, k, dtype=F8)
    return partial(infiniop.cast, x, F8, out=out), partial(out.clone().copy_, x)


def quantize(m: int, k: int) -> Pair:
    def peer(x: Tensor) -> Tensor:
        groups = x.unflatten(1, (-1, 128)).float()
        return (groups / (groups.abs().amax(2, True) / 448)).to(F8).flatten(1)

    x = normal((m, k))
    return lambda: infiniop.quantize(x, "group")[0], partial(torch.compile(peer), x)


@lru_cache(maxsize=2)
def f8_weights(*shape: int) -> tuple[Tensor, Tensor, Tensor]:
    """Codes, their scales by block, and the same weights in BF16."""
    codes = infiniop.cast(normal(shape), F8)
    scales = torch.randint(-7, -5, (*shape[:-2], shape[-2] // 128, shape[-1] // 128)).exp2()
    spread = scales.bfloat16().repeat_interleave(128, -1).repeat_interleave(128, -2)
    return codes, scales, infiniop.cast(codes, torch.bfloat16).mul_(spread)


def scaled_gemm(m: int, k: int, n: int) -> Pair:
    codes, scales, weights = f8_weights(n, k)
    x, x_scales = infiniop.quantize(normal((m, k)), "group")
    dense = (x.float() * x_scales.repeat_interleave(128, 1)).bfloat16()
    return partial(infiniop.scaled_gemm, x, codes, x_scales, scales), partial(F.linear, dense, weights)


@lru_cache(maxsize=2)
def stack_of(form: str, count: int, n: int, k: int) -> tuple[Tensor | infiniop.PackedStack, Tensor | None, Tensor]:
    """As f8_weights, in any form."""
    if form == "MXFP4":
        codes, powers = (part.view(count, n, -1) for part in mxfp4(torch.empty(0), count * n, k))
        values = infiniop.mxfp4_dequantize(codes, powers, dtype=torch.bfloat16)
        return infiniop.PackedStack("mxfp4", blocks=codes, scales=powers), None, values
    codes, scales, values = f8_weights(count, n, k)
    return (codes, scales, values) if form == "FP8" else (values, None, values)


def experts(form: str, tokens: int, count: int, hidden: int, inner: int) -> Pair:
    """Each token has 4 routes. The peer multiplies by PyTorch's grouped GEMM."""
    x, (weights, ids) = normal((tokens, hidden)), normal((tokens, count)).softmax(1).topk(4)
    w1, w1_scales, first = stack_of(form, count, 2 * inner, hidden)
    w2, w2_scales, second = stack_of(form, count, hidden, inner)

    def peer() -> Tensor:
        order = ids.flatten().argsort()
        ends = ids.flatten().bincount(minlength=count).cumsum(0).int()
        gate, up = F.grouped_mm(x[order // 4], first.mT, offs=ends).chunk(2, 1)
        outputs = F.grouped_mm(F.silu(gate) * up, second.mT, offs=ends) * weights.flatten()[order, None]
        return outputs[order.argsort()].view(tokens, 4, hidden).sum(1)

    return partial(infiniop.experts, x, ids, weights, w1, w2, w1_scales=w1_scales, w2_scales=w2_scales), peer


def cases() -> Iterator[tuple[str, Callable[..., Pair], tuple[int, ...]]]:
    yield "Cast, BF16 to F8", cast, (4096, 4096)
    yield "Quantize by group", quantize, (4096, 4096)
    for m in (1, 16, 512):
        yield "ScaledGemm, F8 by block", scaled_gemm, (m, 4096, 14336)
    for form in ("BF16", "FP8", "MXFP4"):
        for tokens in (1, 64, 512):
            yield f"Experts, {form}", partial(experts, form), (tokens, 32, 2048, 768)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", default=[""], help="runs the rows whose titles contain one of these")
    words = parser.parse_args().words
    keep_pages()
    print("| Case | Shape | Ours, ms | Against PyTorch |\n|---|---|--:|--:|")
    for title, build, shape in cases():
        if not any(word in title for word in words):
            continue
        ours, peer = build(*shape)
        want = peer().float()
        error = float((ours().float() - want).norm() / want.norm())
        assert error < 0.02, f"{title} is off by {error:.1%}"
        seconds = median_seconds({"ours": ours, "peer": peer}, "cpu", 15)
        cells = title, " x ".join(map(str, shape)), f"{seconds['ours'] * 1e3:.2f}"
        print(f"| {' | '.join(cells)} | {seconds['peer'] / seconds['ours']:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
