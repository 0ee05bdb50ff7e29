"""Casts, quantised activations, and GEMMs with scales. The C headers give every detail."""

import struct
from collections.abc import Sequence
from typing import Any, Literal

from infiniop._arrays import A, Array
from infiniop._dtypes import FLOATS, name_of, require_dtype
from infiniop._error import require, require_rank, require_shape
from infiniop._packed_linear import PackedLinear, PackedStack, parts_of
from infiniop._plan import Plan, planned
from infiniop._views import View

GROUP = 128
Granularity = Literal["tensor", "row", "group"]
Prologue = Literal["rms_norm", "swiglu"]
_PROLOGUES = (None, "rms_norm", "swiglu")
Gate = Literal["swiglu", "geglu", "geglu_tanh", "clamped_swiglu"]
GATES = ("swiglu", "geglu", "geglu_tanh", "clamped_swiglu")
_ACTIVATIONS = (None, "silu", "gelu", "gelu_tanh", *GATES)


@planned()
def _cast(plan: Plan, input: View, dtype: str) -> None:
    plan.call("Cast", plan.output(input.shape, dtype), input)


def cast(input: A, dtype: Any, *, out: A | None = None) -> A:
    """A copy in any real dtype. float8_e4m3fn saturates at 448."""
    return _cast(out, input, name_of(dtype))


def _plan_quantize(
    plan: Plan,
    input: View,
    scale: View | None,
    weight: View | None,
    dtype: str,
    granularity: Any,
    prologue: Any,
    eps: float,
) -> None:
    require(prologue in _PROLOGUES, f"prologue is {prologue!r}; need None, rms_norm or swiglu")
    require_shape(input.rank > 0, f"{input}; need rank 1 or more")
    *batch, width = input.shape
    require_shape(prologue != "swiglu" or width % 2 == 0, f"{input}; swiglu needs an even width")
    width //= 2 if prologue == "swiglu" else 1
    shapes = {"tensor": (1,), "row": (*batch, 1), "group": (*batch, -(-width // GROUP))}
    require(granularity in shapes, f"granularity is {granularity!r}; need one of {', '.join(shapes)}")
    require(not scale or granularity == "tensor", f"scale is for a whole tensor, but granularity is {granularity!r}")
    found = None if scale else plan.output(shapes[granularity], "float32", 1).merged(1)
    with plan.merged_output((*batch, width), dtype, 1) as codes:
        settings = [_PROLOGUES.index(prologue), eps]
        plan.call("Quantize", codes, found, plan.merged(input, 1), scale, weight, create=settings)


_dynamic, _static = planned(outputs=2)(_plan_quantize), planned()(_plan_quantize)


def quantize(
    input: A,
    granularity: Granularity | None = None,
    *,
    dtype: Any = "float8_e4m3fn",
    scale: A | None = None,
    prologue: Prologue | None = None,
    weight: Array | None = None,
    eps: float = 1e-6,
) -> tuple[A, A]:
    """The codes [..., K] of the input, in float8_e4m3fn or int8, and their float32 scales.

    These are [1] by "tensor", [..., 1] by "row", which is the default, and [..., ceil(K / 128)] by "group". A `scale`
    that is given is used for the whole tensor. The prologue "rms_norm" takes `weight` and `eps`, and "swiglu" an input
    of [..., 2 K] with the gate first.
    """
    settings = weight, name_of(dtype), granularity or ("row" if scale is None else "tensor"), prologue, eps
    if scale is None:
        return _dynamic(None, None, input, None, *settings)
    return _static(None, input, scale, *settings), scale


def scales_in_f32(plan: Plan, scales: View | None) -> View | None:
    require_dtype(FLOATS, scales)
    return scales and plan.converted(scales, "float32")


def activation_options(
    names: Sequence[str | None],
    activation: Any,
    interleaved: bool,
    alpha: float | None,
    limit: float | None,
    *rest: int,
) -> list[int]:
    """The words of a struct of options that begins as infiniopScaledGemmOptions_t does."""
    require(activation in names, f"activation is {activation!r}; need one of {', '.join(map(str, names))}")
    for name, number in (("alpha", alpha), ("limit", limit)):  # To the operator, 0 is the usual value.
        require(number is None or 1e-38 < number < 1e38, f"{name} is {number}; need a positive, finite number")
    form = struct.Struct(f"Niiff{len(rest)}q")
    packed = form.pack(form.size, names.index(activation), bool(interleaved), alpha or 0, limit or 0, *rest)
    return memoryview(packed).cast("q").tolist()


def _result_dtype(plan: Plan, input: View, dtype: str | None) -> str:
    out = plan.arguments[0]
    usual = out.dtype if isinstance(out, View) else "bfloat16" if input.dtype == "float8_e4m3fn" else input.dtype
    return dtype or usual


@planned()
def _scaled_gemm(
    plan: Plan,
    input: View,
    weight: View,
    layout: Any,
    input_scale: View | None,
    weight_scale: View | None,
    bias: View | None,
    residual: View | None,
    out_scale: View | None,
    norm_weight: View | None,
    eps: float,
    dtype: Any,
    activation: Any,
    interleaved: bool,
    alpha: float | None,
    limit: float | None,
) -> None:
    options = activation_options(_ACTIVATIONS, activation, interleaved, alpha, limit, *(layout or [0] * 16))
    require_rank(1 if layout else 2, weight=weight)
    require(
        not (norm_weight and (input_scale or residual or out_scale)),
        "norm_weight excludes input_scale, residual and out_scale",
    )
    require_shape(input.rank > 0, f"{input}; need rank 1 or more")
    if input_scale and input_scale.rank > 2:
        require_shape(input_scale.shape[:-1] == input.shape[:-1], f"{input_scale}, but {input}")
    rows = input_scale and (plan.merged(input_scale, 1) if input_scale.rank and input.rank != 2 else input_scale)
    *scales, last = (scales_in_f32(plan, given) for given in (rows, weight_scale, out_scale))
    shape = *input.shape[:-1], (layout or weight.shape)[0] // (2 if activation in GATES else 1)
    require_shape(residual is None or residual.shape == shape, f"{residual}; need the result's shape, {list(shape)}")
    usual = "float8_e4m3fn" if out_scale else residual.dtype if residual else None
    with plan.merged_output(shape, _result_dtype(plan, input, dtype or usual), 1) as out:
        x = plan.merged(input, 1)
        if norm_weight:
            plan.call("RMSNormGemm", out, x, norm_weight, weight, scales[1], bias, create=[eps, options])
        else:
            added = residual and plan.merged(residual, 1)
            plan.call("ScaledGemm", out, x, weight, *scales, bias, added, last, create=[options])


def scaled_gemm(
    input: A,
    weight: Array | PackedLinear,
    input_scale: Array | None = None,
    weight_scale: Array | None = None,
    bias: Array | None = None,
    *,
    activation: Literal["silu", "gelu", "gelu_tanh"] | Gate | None = None,
    interleaved: bool = False,
    alpha: float | None = None,
    limit: float | None = None,
    residual: Array | None = None,
    out_scale: Array | None = None,
    norm_weight: Array | None = None,
    eps: float = 1e-6,
    dtype: Any = None,
    out: A | None = None,
) -> A:
    """activation((input [..., K] * input_scale) @ (weight [N, K] * weight_scale).T + bias) + residual, in float32.

    The weight is float8_e4m3fn, or of the input's dtype. Only float8 has scales: the input's as quantize() returns
    them, and the weight's by tensor, by output or by block of 128 x 128. A gated activation, as experts() has them,
    halves N. `out` may be the residual. The result's dtype is by default the residual's or the input's, or bfloat16 for
    float8. With out_scale it is divided by that, and is float8_e4m3fn.

    The weight may also be a PackedLinear, whose bias is then the default. With norm_weight, the input first goes
    through rms_norm.
    """
    if bias is None and isinstance(weight, PackedLinear):
        bias = weight._bias
    tensors = input, *parts_of(weight), input_scale, weight_scale, bias, residual, out_scale, norm_weight
    return _scaled_gemm(
        out, *tensors, eps, None if dtype is None else name_of(dtype), activation, interleaved, alpha, limit
    )


@planned()
def _grouped_gemm(
    plan: Plan,
    input: View,
    weights: View,
    layout: Any,
    offsets: View,
    input_scale: View | None,
    weight_scales: View | None,
    bias: View | None,
    dtype: Any,
) -> None:
    require_rank(2, input=input)
    require_rank(2 if layout else 3, weights=weights)
    out = plan.output((input.shape[0], layout[0] if layout else weights.shape[1]), _result_dtype(plan, input, dtype))
    scales = [scales_in_f32(plan, given) for given in (input_scale, weight_scales)]
    plan.call("GroupedGemm", out, input, weights, offsets, *scales, bias, create=[layout])


def grouped_gemm(
    input: A,
    weights: Array | PackedStack,
    offsets: Array,
    input_scale: Array | None = None,
    weight_scales: Array | None = None,
    bias: Array | None = None,
    *,
    dtype: Any = None,
    out: A | None = None,
) -> A:
    """scaled_gemm of input[offsets[g] : offsets[g + 1]] by weights[g], for int32 offsets [G + 1] on the device.

    weights is [G, N, K], and their scales and the bias have a first dimension of G too. Rows in no group give zeros.
    """
    result = None if dtype is None else name_of(dtype)
    return _grouped_gemm(out, input, *parts_of(weights), offsets, input_scale, weight_scales, bias, result)


@planned()
def _multi_lora(
    plan: Plan, base: View, input: View, lora_a: View, lora_b: View, adapters: View, scalings: View | None
) -> None:
    plan.call("MultiLora", plan.like(base), base, input, lora_a, lora_b, adapters, scales_in_f32(plan, scalings))


def multi_lora(
    base: A,
    input: Array,
    lora_a: Array,
    lora_b: Array,
    adapters: Array,
    scalings: Array | None = None,
    *,
    out: A | None = None,
) -> A:
    """base[m] + scalings[l] * input[m] @ lora_a[l].T @ lora_b[l].T, where l = adapters[m], or base[m] if l < 0.

    lora_a is [L, rank, K] and lora_b [L, N, rank]. `out` may be base.
    """
    return _multi_lora(out, base, input, lora_a, lora_b, adapters, scalings)
