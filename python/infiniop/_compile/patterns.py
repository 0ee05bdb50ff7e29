"""Several nodes that have a better lowering together. Those that nothing else reads are then dropped as dead."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._inductor.pattern_matcher import MULTIPLE, CallFunction, KeywordArg

import infiniop
from infiniop._compile.ir import Value
from infiniop._compile.lowering import LOWERINGS, Builder, aten
from infiniop._dtypes import UP_TO_F32
from infiniop._error import require

# For each last operator, in the order of trial: lowering(builder, result, **the pattern's keywords)
PATTERNS: dict[Any, list[tuple[Any, Callable[..., None]]]] = {}
Lowering = Callable[..., None]


def _recognises(*patterns: Any) -> Callable[[Lowering], Lowering]:
    def register(lowering: Lowering) -> Lowering:
        for pattern in patterns:
            for last in pattern.fns:
                PATTERNS.setdefault(last, []).append((pattern, lowering))
        return lowering

    return register


def _mul(a: Any, b: Any) -> Any:
    return CallFunction(aten.mul.Tensor, a, b)


def _narrowed(x: Any) -> Any:
    return CallFunction(aten._to_copy.default, x, dtype=KeywordArg("dtype"))


def _rotation() -> Any:
    turned = CallFunction(
        aten.cat.default, [CallFunction(aten.neg.default, KeywordArg("second")), KeywordArg("first")], -1
    )
    return CallFunction(aten.add.Tensor, _mul(KeywordArg("x"), KeywordArg("cos")), _mul(turned, KeywordArg("sin")))


@_recognises(_rotation())
def _rope(builder: Builder, out: Value, x: Any, first: Value, second: Value, cos: Any, sin: Any) -> None:
    """One pass, with no copy of the rotated halves. The tables may hold anything."""
    values = x, first, second, cos, sin
    require(all(isinstance(v, Value) and v.dtype == out.dtype in UP_TO_F32 for v in values), "the dtypes differ")
    require(out.shape == x.shape and first.shape == second.shape == (*x.shape[:-1], first.shape[-1]), "unequal halves")
    half = first.shape[-1]
    require(x.shape[-1] == cos.shape[-1] == sin.shape[-1] == 2 * half, "the tables are broadcast along a head")
    for start, sign, other in ((0, "-", second), (half, "+", first)):
        y, *operands = (v.narrow(-1, start, half) for v in (out, x, cos, sin))
        builder.formula(y, f"{{0}} * {{1}} {sign} {{3}} * {{2}}", *operands, other)


def _norms() -> Iterator[Any]:
    """Models differ in where they widen x, and in whether they narrow before or after the weight."""
    x, weight = KeywordArg("x"), KeywordArg("weight")
    widened = CallFunction(aten._to_copy.default, x, dtype=torch.float32, _users=MULTIPLE)
    for scaled, squared in ((x, x), (widened, widened), (x, widened)):
        mean = CallFunction(aten.mean.dim, CallFunction(aten.pow.Tensor_Scalar, squared, 2), [-1], True)
        y = _mul(
            scaled,
            CallFunction(aten.rsqrt.default, CallFunction([aten.add.Tensor, aten.add.Scalar], mean, KeywordArg("eps"))),
        )
        for factor in (y, _narrowed(y)):
            yield from (_mul(weight, factor), _mul(factor, weight))
        yield from (_narrowed(_mul(weight, y)), _narrowed(_mul(y, weight)))


@_recognises(*_norms())
def _rms_norm(builder: Builder, out: Value, x: Value, weight: Any, eps: Any, dtype: Any = None) -> None:
    require(isinstance(weight, Value) and isinstance(eps, float), "the weight or epsilon is of another kind")
    require(out.shape == x.shape and out.dtype == x.dtype in UP_TO_F32, "the shape or the dtype changes")
    require(dtype in (None, getattr(torch, x.dtype)), "a step is rounded to another dtype")
    builder.call(infiniop.rms_norm, out, x, x.shape[-1:], weight, eps)


_padded = CallFunction(aten.constant_pad_nd.default, KeywordArg("x"), KeywordArg("amounts"), 0)
_SETTINGS = "weight bias stride padding dilation is_transposed output_padding groups"


@_recognises(CallFunction(aten.convolution.default, _padded, *map(KeywordArg, _SETTINGS.split())))
def _padded_convolution(builder: Builder, out: Value, x: Value, amounts: Sequence[Any], **settings: Any) -> None:
    is_even = len(amounts) == 2 * (x.rank - 2) == 2 * len(settings["padding"]) and amounts[::2] == amounts[1::2]
    require(
        is_even and all(type(n) is int and n >= 0 for n in amounts) and not settings["is_transposed"], "uneven padding"
    )
    settings["padding"] = tuple(map(operator.add, settings["padding"], amounts[::-2]))
    LOWERINGS[aten.convolution.default](builder, out, x, *map(settings.get, _SETTINGS.split()))


_gate = CallFunction(aten.silu.default, KeywordArg("gate"))


@_recognises(_mul(_gate, KeywordArg("up")), _mul(KeywordArg("up"), _gate))
def _swiglu(builder: Builder, out: Value, gate: Value, up: Any) -> None:
    require(isinstance(up, Value) and up.dtype == gate.dtype == out.dtype, "the dtypes differ")
    builder.formula(out, "swiglu({0}, {1})", up, gate, function=infiniop.swiglu)
