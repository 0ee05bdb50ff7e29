"""The operators of transformers, fused expressions and fills."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.transformer import transformer_cases
from bench.work import Case, Random, Work
from scripts import capi


def elementwise(name: str, peer: Callable[..., Tensor], inputs: int, random: Random, shape: tuple[int, ...]) -> Work:
    operands = [random(shape) for _ in range(inputs)]
    return Work(name, [random(shape), *operands], peer, operands)


def add_row(random: Random, shape: tuple[int, ...]) -> Work:
    a, row = random(shape), random(shape[-1:])
    return Work("Add", [random(shape), a, row.expand(shape)], torch.add, [a, row])


def fill(value: float, random: Random, shape: tuple[int, ...]) -> Work:
    run = [ctypes.pointer(ctypes.c_double(value)), capi.CONSTANTS["INFINI_DTYPE_F64"]]
    return Work("Fill", [random(shape)], lambda y: y.fill_(value), [random(shape)], run=run)


def five_operations(random: Random, shape: tuple[int, ...]) -> Work:
    def peer(x: Tensor) -> Tensor:
        t = 1.5 * x + 0.25
        return t * torch.sigmoid(t) + x

    x = random(shape)
    create = ["t = a * x + b; y = t * sigmoid(t) + x", "y", "x", "a", "b"]
    return Work("Fused", [random(shape), x], peer, [x], create, [1.5, 0.25])


def custom_norm(random: Random, shape: tuple[int, ...]) -> Work:
    def peer(x: Tensor, w: Tensor) -> Tensor:
        return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-5) * (1 + w)

    inputs = [random(shape), random(shape[-1:])]
    create = ["y = x * rsqrt(mean(x * x) + eps) * (1 + w)", "y", "x", "w", "eps"]
    return Work("Fused", [random(shape), *inputs], peer, inputs, create, [1e-5])


def layer_norm(random: Random, shape: tuple[int, ...]) -> Work:
    inputs = [random(shape), random(shape[-1:]), random(shape[-1:])]
    tensors = [random(shape), None, None, *inputs]
    return Work("LayerNorm", tensors, lambda x, w, b: F.layer_norm(x, w.shape, w, b), inputs, [1e-5])


def rms_norm(random: Random, shape: tuple[int, ...]) -> Work:
    inputs = [random(shape), random(shape[-1:])]
    return Work("RMSNorm", [random(shape), *inputs], lambda x, w: F.rms_norm(x, w.shape, w, 1e-5), inputs, [1e-5])


def add_rms_norm(random: Random, shape: tuple[int, ...]) -> Work:
    def peer(a: Tensor, b: Tensor, w: Tensor) -> tuple[Tensor, Tensor]:
        total = a + b
        return F.rms_norm(total, w.shape, w, 1e-5), total

    inputs = [random(shape), random(shape), random(shape[-1:])]
    return Work("AddRMSNorm", [random(shape), random(shape), *inputs], peer, inputs, [1e-5])


def softmax(name: str, peer: Callable[..., Tensor], axis: int, random: Random, shape: tuple[int, ...]) -> Work:
    x = random(shape)
    return Work(name, [random(shape), x], lambda x: peer(x, axis), [x], [axis])


def causal_softmax(random: Random, shape: tuple[int, ...]) -> Work:
    def peer(x: Tensor, mask: Tensor) -> Tensor:
        return torch.softmax(x.masked_fill(mask, -torch.inf), -1)

    x = random(shape)
    mask = torch.ones(shape[-2:], dtype=torch.bool, device=x.device).triu(shape[-1] - shape[-2] + 1)
    unread = int(mask.sum()) * shape[0] * x.itemsize
    return Work("CausalSoftmax", [random(shape), x], peer, [x, mask], bytes=2 * x.nbytes - unread)


def transpose(random: Random, shape: tuple[int, ...]) -> Work:
    x = random(shape).t()
    return Work("Rearrange", [random(x.shape), x], lambda x: x.contiguous(), [x])


def embedding(random: Random, shape: tuple[int, ...]) -> Work:
    output, weight = random(shape), random((2 * shape[0], shape[1]))
    inputs = [torch.randperm(len(weight), device=weight.device)[: shape[0]], weight]
    return Work("Embedding", [output, *inputs], F.embedding, inputs, bytes=2 * output.nbytes)


def gemm(b_by_columns: bool, random: Random, shape: tuple[int, ...]) -> Work:
    m, k, n = shape
    inputs = [random((m, k)) / k**0.5, random((n, k)).t() if b_by_columns else random((k, n))]
    return Work("Gemm", [random((m, n)), *inputs], torch.mm, inputs, run=[1, 0], flops=2 * m * k * n, compiles=False)


def core_cases() -> Iterator[Case]:
    even, odd = (16384, 4096), (16383, 4099)
    formulas: list[tuple[str, Callable[..., Tensor], int]] = [
        ("Add", torch.add, 2),
        ("Mul", torch.mul, 2),
        ("Gelu", F.gelu, 1),
        ("GeluTanh", lambda x: F.gelu(x, approximate="tanh"), 1),
        ("Silu", F.silu, 1),
        ("Tanh", torch.tanh, 1),
        ("SwiGLU", lambda up, gate: up * F.silu(gate), 2),
    ]
    for name, peer, inputs in formulas:
        yield Case(name.lower(), "", even, partial(elementwise, name, peer, inputs))
    yield from (Case("add", "row", shape, add_row) for shape in (even, odd))
    yield from (Case("fill", f"with {value}", even, partial(fill, value)) for value in (0, 1.5))
    yield Case("fused", "five operations", even, five_operations)
    yield from (Case("fused", "norm", shape, custom_norm) for shape in ((65536, 768), even, odd))

    rows = [(65536, 768), (65536, 771), even, odd, (2048, 32768), (1024, 131072), (16, 4194304)]
    norms: dict[str, Callable[[Random, tuple[int, ...]], Work]] = {
        "layer_norm": layer_norm,
        "rms_norm": rms_norm,
        "add_rms_norm": add_rms_norm,
        "softmax": partial(softmax, "Softmax", torch.softmax, -1),
        "log_softmax": partial(softmax, "LogSoftmax", torch.log_softmax, -1),
    }
    for operator, build in norms.items():
        yield from (Case(operator, "", shape, build) for shape in rows)
    yield Case("softmax", "axis 1", (64, 256, 4096), partial(softmax, "Softmax", torch.softmax, 1))
    yield from (Case("causal_softmax", "", (32, n, n), causal_softmax) for n in (2048, 2047))

    yield from (Case("rearrange", "transpose", shape, transpose) for shape in (even, odd))
    yield Case("embedding", "", even, embedding)

    for variant, by_columns in (("B column-major", True), ("B row-major", False)):
        product = partial(Case, "gemm", variant, build=partial(gemm, by_columns))
        yield from (product(shape) for shape in ((1, 4096, 28672), (1, 8191, 14337)))
        yield from (product(shape, devices=("cpu",)) for shape in ((512, 1024, 2048), (1023, 1025, 1027)))
        on_gpu = (1, 4096, 4096), (512, 4096, 4096), (4096, 4096, 4096), (1023, 1025, 1027)
        yield from (product(shape, devices=("cuda",)) for shape in on_gpu)
    layers = (4096, 6144), (4096, 4096), (4096, 28672), (14336, 4096), (4096, 128256)  # Llama-3-8B's
    for shape in ((rows, *layer) for layer in layers for rows in (1, 4, 8, 16)):
        yield Case("gemm", "layer", shape, partial(gemm, True), ("cuda",), ("BF16",))

    yield from transformer_cases()
