"""Casts, quantised activations, and GEMMs with scales. The C headers give every detail."""

from typing import Any, Literal

from infiniop._arrays import A, Array
from infiniop._dtypes import name_of
from infiniop._error import require, require_shape
from infiniop._plan import Plan, planned
from infiniop._views import View

GROUP = 128
Granularity = Literal["tensor", "row", "group"]
Prologue = Literal["rms_norm", "swiglu"]
_PROLOGUES = (None, "rms_norm", "swiglu")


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
