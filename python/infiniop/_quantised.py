"""Quantised weights and activations. docs/quantisation.md has the layouts, and the C headers every detail."""

from dataclasses import replace
from typing import Any

from infiniop._arrays import A, Array
from infiniop._dtypes import name_of
from infiniop._error import Error, require_rank, require_shape
from infiniop._plan import Plan, planned
from infiniop._views import View


@planned()
def _repack(plan: Plan, codes: View, bits: int, for_bytes: bool, *perm: View | None) -> None:
    """Only GPTQ has a perm."""
    require_rank(2, qweight=codes)
    k = codes.shape[0] * (32 // max(bits, 1) if perm else 1)
    out = plan.output((k // 16, 16 * codes.shape[0] * codes.shape[1] // max(k, 1)), "int32")
    plan.call("GptqMarlinRepack" if perm else "AwqMarlinRepack", out, codes, *perm, create=[bits, for_bytes])


def gptq_marlin_repack(
    qweight: A, perm: Array | None = None, bits: int = 4, is_a_8bit: bool = False, *, out: A | None = None
) -> A:
    """Codes in Marlin's layout, from GPTQ's [K * bits / 32, N]. Row k is the input's row perm[k]."""
    return _repack(out, qweight, bits, is_a_8bit, perm)


def awq_marlin_repack(qweight: A, bits: int = 4, is_a_8bit: bool = False, *, out: A | None = None) -> A:
    """Codes in Marlin's layout, from AWQ's [K, N * bits / 32]."""
    return _repack(out, qweight, bits, is_a_8bit)


@planned(outputs=2)
def _quantize_marlin(plan: Plan, weight: View, group: int) -> None:
    require_rank(2, weight=weight)
    n, k = weight.shape
    require_shape(
        group > 0 and k > 0 and k % group == k % 16 == n % 64 == 0,
        f"weight is {[n, k]}; need a multiple of 64 rows, which are whole groups of {group} and a multiple of 16 long",
    )
    runs, groups = weight.split(1, group), k // group
    scales, codes = plan.temporary((groups, n), weight.dtype), plan.temporary(weight.shape, "uint8")
    of_runs = scales.transposed().unsqueeze(2)
    plan.evaluate(
        "top = max(w); bottom = -max(-w); s = where(top > -bottom, top, bottom) / -8", {"s": of_runs}, {"w": runs}
    )
    plan.evaluate(
        "q = minimum(maximum(where(s == 0, 0, w / s) + 8.5, 0), 15)",
        {"q": codes.split(1, group)},
        {"w": runs, "s": of_runs},
    )
    words, fields = plan.temporary((k // 8, n), "int32"), {f"q{i}": codes.split(1, 8).narrow(2, i, 1) for i in range(8)}
    plan.evaluate(
        "y = " + " + ".join(f"q{i} * {16**i}" for i in range(8)), {"y": words.transposed().unsqueeze(2)}, {**fields}
    )
    plan.call("GptqMarlinRepack", plan.output((k // 16, 2 * n), "int32"), words, None, create=[4, False])
    # Either order of the scales swaps two digits of a column's number.
    side, inner = (8, 1) if groups > 1 else (4, 2)
    stored, natural = (x.split(1, inner).split(1, side).split(1, side) for x in (plan.like(scales, 1), scales))
    plan.call("Rearrange", stored, replace(natural, strides=tuple(natural.strides[d] for d in (0, 1, 3, 2, 4))))


def quantize_marlin(weight: A, group_size: int = 128) -> tuple[A, A]:
    """The 4-bit codes and the scales that gptq_marlin_gemm takes, of a linear layer's F16 or BF16 weight [N, K].

    Each weight is rounded to the nearest of 16 steps, of which one is exactly the largest in its group.
    """
    return _quantize_marlin(None, None, weight, group_size)


@planned()
def _marlin(
    plan: Plan,
    a: View,
    b: View,
    scales: View,
    zeros: View | None,
    g_idx: View | None,
    perm: View | None,
    is_k_full: bool,
    *bias: View | None,
) -> None:
    """Only AWQ's form has a bias."""
    require_rank(2, codes=b, scales=scales)
    k, n = (*a.shape[-1:], 0)[0], scales.shape[1]
    require_shape(
        b.shape not in ((k // 8, n), (k // 4, n), (k, n // 8)),
        f"codes is {list(b.shape)}, as a checkpoint has it; pass the checkpoint's tensors to infiniop.PackedLinear",
    )
    # An empty array stands for none, but its pointer need not be NULL.
    zeros, g_idx, perm, *biases = (x if x and 0 not in x.shape else None for x in (zeros, g_idx, perm, *bias))
    bits = 2 * b.shape[1] // max(scales.shape[1], 1)
    kind = 1 << 50 | bits << 8 | (0 if zeros else 1 << 16 + min(bits, 8))
    middle = (*biases, scales, None) if bias else (scales,)
    with plan.merged_output((*a.shape[:-1], scales.shape[1]), a.dtype, 1) as out:
        tensors = out, plan.merged(a, 1), b, *middle, None, zeros, g_idx, perm
        plan.call("AwqMarlinGemm" if bias else "GptqMarlinGemm", *tensors, run=[kind, is_k_full, False, True, False])


def gptq_marlin_gemm(
    input: A,
    codes: Array,
    scales: Array,
    zeros: Array | None = None,
    g_idx: Array | None = None,
    perm: Array | None = None,
    is_k_full: bool = True,
    *,
    out: A | None = None,
) -> A:
    """input [..., K] times weights in Marlin's layout. Without zero points, the middle code stands for 0."""
    return _marlin(out, input, codes, scales, zeros, g_idx, perm, is_k_full)


def awq_marlin_gemm(
    input: A,
    codes: Array,
    scales: Array,
    zeros: Array | None = None,
    bias: Array | None = None,
    *,
    out: A | None = None,
) -> A:
    """gptq_marlin_gemm, plus a bias in Marlin's per-channel order."""
    return _marlin(out, input, codes, scales, zeros, None, None, True, bias)


@planned()
def _dequantize(plan: Plan, codes: View, scales: View, zeros: View, *g_idx: View) -> None:
    require_rank(2, qweight=codes, scales=scales)
    out = plan.output((*(g_idx[0] if g_idx else codes).shape[:1], scales.shape[1]), scales.dtype)
    plan.call("DequantizeGPTQ" if g_idx else "DequantizeAWQ", out, codes, scales, zeros, *g_idx)


def dequantize_awq(qweight: A, scales: Array, zeros: Array, *, out: A | None = None) -> A:
    """The weights [K, N] of an AWQ checkpoint."""
    return _dequantize(out, qweight, scales, zeros)


def dequantize_gptq(qweight: A, scales: Array, zeros: Array, g_idx: Array, *, out: A | None = None) -> A:
    """The weights [K, N] of a GPTQ checkpoint."""
    return _dequantize(out, qweight, scales, zeros, g_idx)


@planned()
def _qyblas(plan: Plan, a: View, b: View, scales: View, zeros: View | None, quant_type: int, bits: int) -> None:
    if zeros and quant_type != 0:
        raise Error(f"quant_type {quant_type} has no zero points, so zeros must be None")
    with plan.merged_output((*a.shape[:-1], *b.shape[1:]), a.dtype, 1) as out:
        plan.call("GptqQyblasGemm", out, plan.merged(a, 1), b, scales, zeros, run=[quant_type, bits])


def gptq_qyblas_gemm(
    input: A, codes: Array, scales: Array, zeros: Array | None, quant_type: int, bits: int, *, out: A | None = None
) -> A:
    """input [..., K] times codes of a byte or half of one, with scales for groups, columns or blocks."""
    return _qyblas(out, input, codes, scales, zeros, quant_type, bits)


@planned()
def _int8_gemm(plan: Plan, x: View, x_scale: View, w: View, w_scale: View, bias: View | None, dtype: str) -> None:
    plan.call("I8Gemm", plan.output(x.shape[:1] + w.shape[1:], dtype), bias, x, x_scale, w, w_scale)


def int8_gemm(
    x: A,
    x_scale: Array,
    weights: Array,
    weights_scale: Array,
    bias: Array | None = None,
    *,
    dtype: Any,
    out: A | None = None,
) -> A:
    """(x @ weights) * x_scale * weights_scale + bias in F16 or BF16, for I8 [M, K] and [K, N]."""
    return _int8_gemm(out, x, x_scale, weights, weights_scale, bias, name_of(dtype))


def _per_channel(plan: Plan, x: View, has_zero: bool) -> None:
    scale, zero = (plan.output((*x.shape[:1], 1), "float32", i) if i <= 1 + has_zero else None for i in (1, 2))
    plan.call("PerChannelQuantI8", plan.output(x.shape, "int8"), scale, zero, x)


_symmetric, _asymmetric = planned(outputs=2)(_per_channel), planned(outputs=3)(_per_channel)


def per_channel_quant_int8(x: A, asymmetric: bool = False) -> tuple[A, ...]:
    """The I8 codes of x [M, K] and each row's scale; and if asymmetric, its zero point."""
    return _asymmetric(None, None, None, x, True) if asymmetric else _symmetric(None, None, x, False)


@planned(outputs=2)
def _dynamic(plan: Plan, x: View) -> None:
    plan.call("Fill", scale := plan.output((1,), "float32", 1), run=[1])  # For an empty x.
    plan.call("PerTensorQuantI8", plan.output(x.shape, "int8"), scale, None, x, run=[False])


@planned()
def _static(plan: Plan, x: View, scale: View) -> None:
    plan.call("PerTensorQuantI8", plan.output(x.shape, "int8"), scale, None, x, run=[True])


def per_tensor_quant_int8(x: A, scale: A | None = None) -> tuple[A, A]:
    """The I8 codes of x, and their scale: the one F32 that is given, or else max |x| / 127."""
    return _dynamic(None, None, x) if scale is None else (_static(None, x, scale), scale)


@planned()
def _per_tensor_dequant(plan: Plan, codes: View, scale: View, dtype: str) -> None:
    plan.call("PerTensorDequantI8", plan.output(codes.shape, dtype), codes, scale, None)


def per_tensor_dequant_int8(codes: A, scale: Array, *, dtype: Any, out: A | None = None) -> A:
    """codes * scale"""
    return _per_tensor_dequant(out, codes, scale, name_of(dtype))


@planned()
def _mxfp4_dequantize(plan: Plan, packed: View, scales: View, dtype: str) -> None:
    plan.call(
        "Mxfp4Dequantize",
        plan.output(packed.shape[:-1] + tuple(2 * n for n in packed.shape[-1:]), dtype),
        packed,
        scales,
    )


def mxfp4_dequantize(packed: A, scales: Array, *, dtype: Any, out: A | None = None) -> A:
    """The values of U8 [..., K / 2] codes with U8 [..., K / 32] exponents."""
    return _mxfp4_dequantize(out, packed, scales, name_of(dtype))


@planned()
def _linear_mxfp4(plan: Plan, x: View, packed: View, scales: View, bias: View | None, alpha: float) -> None:
    plan.call(
        "LinearMxfp4", plan.output(x.shape[:-1] + packed.shape[:1], x.dtype), x, packed, scales, bias, create=[alpha]
    )


def linear_mxfp4(
    input: A, packed: Array, scales: Array, bias: Array | None = None, alpha: float = 1, *, out: A | None = None
) -> A:
    """alpha * input @ mxfp4_dequantize(packed, scales).T + bias"""
    return _linear_mxfp4(out, input, packed, scales, bias, alpha)
