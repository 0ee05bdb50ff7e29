"""The rows for quantised weights and activations. A product's peer is PyTorch's, on the same weights in 16 bits."""

from collections.abc import Iterator
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.work import Case, Random, Work
from scripts import packing

GROUP = 128
HALVES = ("BF16", "F16")


def integers(like: Tensor, dtype: torch.dtype, *shape: int) -> Tensor:
    limits = torch.iinfo(dtype)
    return torch.randint(limits.min, limits.max, shape, dtype=dtype, device=like.device)


def powers_of_two(like: Tensor, *shape: int) -> Tensor:
    """Scales with which the peer's weights need no rounding."""
    return torch.randint(-9, -5, shape, device=like.device).exp2().to(like.dtype)


def product(name: str, x: Tensor, weights: Tensor, *stored: Tensor | None, **arguments: list[object]) -> Work:
    out = x.new_empty(len(x), len(weights))
    return Work(name, [out, x, *stored], F.linear, [x, weights], flops=2 * len(x) * weights.numel(), **arguments)  # type: ignore[arg-type]


def unquantised(random: Random, shape: tuple[int, ...]) -> Work:
    x, weights = random(shape[:2]), random(shape[:0:-1])
    return product("Gemm", x, weights, weights.T, run=[1, 0])


def marlin(random: Random, shape: tuple[int, ...]) -> Work:
    m, k, n = shape
    x = random((m, k))
    codes, scales = integers(x, torch.int8, k, n) & 15, powers_of_two(x, k // GROUP, n)
    weights = ((codes - 8) * scales.repeat_interleave(GROUP, 0)).T.contiguous()
    stored = packing.marlin(codes), packing.marlin_scales(scales), None, None, None, None
    return product("GptqMarlinGemm", x, weights, *stored, run=[packing.UINT4B8, True, False, True, False])


def mxfp4(like: Tensor, n: int, k: int) -> tuple[Tensor, Tensor]:
    return integers(like, torch.uint8, n, k // 2), integers(like, torch.uint8, n, k // 32) % 4 + 120


def linear_mxfp4(random: Random, shape: tuple[int, ...]) -> Work:
    m, k, n = shape
    x = random((m, k))
    stored = mxfp4(x, n, k)
    return product("LinearMxfp4", x, packing.mxfp4_values(*stored, x.dtype), *stored, None, create=[1])


def int8_gemm(random: Random, shape: tuple[int, ...]) -> Work:
    m, k, n = shape
    out = random((m, n))
    x, w = integers(out, torch.int8, m, k), integers(out, torch.int8, n, k)
    scales = [powers_of_two(out, size, 1) for size in (m, n)]
    tensors = [out, None, x, scales[0].float(), w.T, scales[1].float()]
    return Work("I8Gemm", tensors, F.linear, [x * scales[0], w * scales[1]], flops=2 * m * k * n)


def from_awq(packed: Tensor) -> Tensor:
    return packing.fields(packed).unflatten(1, (-1, 2, 4)).transpose(2, 3).flatten(1)


def from_gptq(packed: Tensor) -> Tensor:
    return packing.fields(packed.T).T


def repack(is_awq: bool, random: Random, shape: tuple[int, ...]) -> Work:
    k, n = shape
    packed = integers(random((1,)), torch.int32, *((k, n // 8) if is_awq else (k // 8, n)))
    name, unpack, perm = ("AwqMarlinRepack", from_awq, []) if is_awq else ("GptqMarlinRepack", from_gptq, [None])
    tensors = [packed.new_empty(k // 16, 2 * n), packed, *perm]
    return Work(name, tensors, lambda words: packing.marlin(unpack(words)), [packed], [4, False])


def dequantize_awq(random: Random, shape: tuple[int, ...]) -> Work:
    k, n = shape
    out = random(shape)
    inputs = [
        integers(out, torch.int32, k, n // 8),
        random((k // GROUP, n)),
        integers(out, torch.int32, k // GROUP, n // 8),
    ]

    def peer(codes: Tensor, scales: Tensor, zeros: Tensor) -> Tensor:
        return ((from_awq(codes).view(-1, GROUP, n) - from_awq(zeros)[:, None]) * scales[:, None]).view(shape)

    return Work("DequantizeAWQ", [out, *inputs], peer, inputs)


def dequantize_gptq(random: Random, shape: tuple[int, ...]) -> Work:
    k, n = shape
    out = random(shape)
    inputs = [
        integers(out, torch.int32, k // 8, n),
        random((k // GROUP, n)),
        integers(out, torch.int32, k // GROUP, n // 8),
    ]
    inputs.append(torch.arange(k, dtype=torch.int32, device=out.device) // GROUP)

    def peer(codes: Tensor, scales: Tensor, zeros: Tensor, groups: Tensor) -> Tensor:
        return (from_gptq(codes) - (packing.fields(zeros) + 1)[groups]) * scales[groups]

    return Work("DequantizeGPTQ", [out, *inputs], peer, inputs)


def dequantize_mxfp4(random: Random, shape: tuple[int, ...]) -> Work:
    out = random(shape)
    stored = mxfp4(out, *shape)
    return Work("Mxfp4Dequantize", [out, *stored], partial(packing.mxfp4_values, dtype=out.dtype), stored)


def whole_numbers(random: Random, shape: tuple[int, ...]) -> Tensor:
    """Every row's scale is 1, so that the peer's codes are the same whatever it rounds."""
    x = (random(shape) * 30).round().clamp(-127, 127)
    x[:, 0] = 127
    return x


def per_channel(random: Random, shape: tuple[int, ...]) -> Work:
    x = whole_numbers(random, shape)
    tensors = [torch.empty_like(x, dtype=torch.int8), x.new_empty(len(x), 1, dtype=torch.float32), None, x]
    return Work("PerChannelQuantI8", tensors, lambda x: (x / (x.abs().amax(1, True) / 127)).round().to(torch.int8), [x])


def per_tensor(random: Random, shape: tuple[int, ...]) -> Work:
    x = whole_numbers(random, shape)
    scale = x.new_ones(1, dtype=torch.float32)
    tensors = [torch.empty_like(x, dtype=torch.int8), scale, None, x]
    return Work(
        "PerTensorQuantI8",
        tensors,
        lambda x, s: (x / s).round().clamp(-127, 127).to(torch.int8),
        [x, scale[0]],
        run=[True],
    )


def per_tensor_dequant(random: Random, shape: tuple[int, ...]) -> Work:
    out = random(shape)
    codes, scale = integers(out, torch.int8, *shape), random((1,))
    return Work("PerTensorDequantI8", [out, codes, scale.float(), None], torch.mul, [codes, scale])


def quantised_cases() -> Iterator[Case]:
    yield Case("gemm", "16 bits", (1, 4096, 28672), unquantised, ("cpu",), HALVES)
    for m, devices in ((1, ("cpu", "cuda")), (8, ("cuda",)), (16, ("cpu", "cuda")), (2048, ("cuda",))):
        yield Case("gptq_marlin_gemm", "4 bits", (m, 4096, 28672), marlin, devices, HALVES)
    yield Case("linear_mxfp4", "", (1, 4096, 28672), linear_mxfp4, dtypes=HALVES)
    for device, size, weights in (("cuda", 4096, (8192, 28672)), ("cpu", 512, (4096, 14336))):
        yield Case("int8_gemm", "", (size,) * 3, int8_gemm, (device,), HALVES)
        conversions = {
            "gptq_marlin_repack": partial(repack, False),
            "awq_marlin_repack": partial(repack, True),
            "dequantize_awq": dequantize_awq,
            "dequantize_gptq": dequantize_gptq,
            "mxfp4_dequantize": dequantize_mxfp4,
            "per_channel_quant_int8": per_channel,
            "per_tensor_quant_int8": per_tensor,
            "per_tensor_dequant_int8": per_tensor_dequant,
        }
        for name, build in conversions.items():
            shape = weights[::-1] if "quant_" in name else weights
            yield Case(name, "", shape, build, (device,), HALVES, times_peer=False)  # type: ignore[arg-type]
