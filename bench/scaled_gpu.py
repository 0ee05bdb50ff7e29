"""ScaledGemm in F8 and layers of experts on a GPU, each checked and then replayed from a graph with a cold L2 cache.

PYTHONPATH=build/release/python python -m bench.scaled_gpu [WORD]
"""

import argparse
from collections.abc import Callable, Iterator
from functools import lru_cache, partial

import torch
import torch.nn.functional as F
from torch import Tensor

import infiniop
from bench.timing import median_seconds, replay_of

F8 = torch.float8_e4m3fn
Case = tuple[Callable[[], Tensor], Tensor]  # Ours, and the last row of its result
# Experts, hidden, inner and routes of a token.
LAYERS = {"Qwen3-30B-A3B": (128, 2048, 768, 8), "Mixtral-8x7B": (8, 4096, 14336, 2)}


def normal(*shape: int) -> Tensor:
    return torch.randn(shape, dtype=torch.bfloat16, device="cuda")


@lru_cache(maxsize=2)
def weights_of(dtype: torch.dtype, *shape: int) -> Tensor:
    return normal(*shape).to(dtype)


def scaled_gemm(form: str, m: int, k: int = 4096, n: int = 28672) -> Case:
    x, weights = normal(m, k).to(torch.bfloat16 if form == "weights by block" else F8), weights_of(F8, n, k)
    shapes = ((m, 1), (n, 1)) if form == "by row" else ((m, k // 128), (n // 128, k // 128))
    x_scales, scales = (torch.ones(shape, device="cuda") for shape in shapes)
    ours = partial(infiniop.scaled_gemm, x, weights, x_scales if x.dtype is F8 else None, scales)
    return ours, weights.float() @ x[-1].float()


def experts(name: str, dtype: torch.dtype, tokens: int) -> Case:
    count, hidden, inner, routes = LAYERS[name]
    w1, w2 = weights_of(dtype, count, 2 * inner, hidden), weights_of(dtype, count, hidden, inner)
    x, (scores, ids) = normal(tokens, hidden) * hidden**-0.5, normal(tokens, count).float().topk(routes)
    want = torch.zeros(hidden, device="cuda")
    for e, weight in zip(ids[-1], scores[-1].softmax(0), strict=True):
        gate, up = (w1[e].float() @ x[-1].float()).chunk(2)
        want += weight * (w2[e].float() @ (F.silu(gate) * up))
    s1, s2 = (torch.ones_like(w[:, ::128, ::128], dtype=torch.float32) if dtype is F8 else None for w in (w1, w2))
    return partial(infiniop.experts, x, ids.int(), scores.softmax(1), w1, w2, w1_scales=s1, w2_scales=s2), want


def rows() -> Iterator[tuple[str, Callable[[int], Case], tuple[int, ...]]]:
    for form in ("by row", "by block", "weights by block"):
        yield f"ScaledGemm, F8 {form}", partial(scaled_gemm, form), (1, 64, 256, 4096)
    for dtype, title in ((torch.bfloat16, "BF16"), (F8, "F8 by block")):
        for name in LAYERS:
            yield f"{name}, {title}", partial(experts, name, dtype), (1, 64, 512, 4096)


def microseconds(ours: Callable[[], Tensor], want: Tensor) -> float:
    error = float((ours()[-1].float() - want).norm() / want.norm())
    assert error < 0.01, f"the result is off by {error:.1%}"
    return median_seconds({"ours": replay_of(ours)}, "cuda", 9)["ours"] * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", default=[""], help="runs the rows whose titles contain one of these")
    words = parser.parse_args().words
    print("| Case | Rows or tokens | Ours, us |\n|---|---|--:|")
    for title, build, counts in rows():
        if any(word in title for word in words):
            times = "; ".join(f"{microseconds(*build(count)):.1f}" for count in counts)
            print(f"| {title} | {'; '.join(map(str, counts))} | {times} |", flush=True)


if __name__ == "__main__":
    main()
