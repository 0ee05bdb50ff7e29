"""Arithmetic, activations, fills and copies."""

from dataclasses import replace
from functools import partial
from typing import Any

from infiniop._arrays import A, Array
from infiniop._dtypes import (
    FLOAT,
    FLOATS,
    INDICES,
    NUMBERS,
    REALS,
    Operand,
    category,
    dtype_of,
    element,
    name_of,
    require_dtype,
    result_type,
)
from infiniop._error import Error, refuse, require, require_shape
from infiniop._expressions import common_shape, evaluate
from infiniop._plan import Plan, Scalar, planned, writable
from infiniop._results import OneResult
from infiniop._views import View, broadcast_shapes


def call_elementwise(plan: Plan, operator: str, dtype: str, *inputs: View) -> None:
    y = plan.output(common_shape(*inputs), dtype)
    plan.call(operator, y, *(x.expand(y.shape) for x in inputs))


def require_factor(name: str, factor: Operand, dtype: str) -> None:
    fits = category(dtype) == FLOAT or category(dtype_of(factor)) != FLOAT
    require(fits, f"{name} must be an integer for a result of {dtype}")


def _arithmetic(
    operator: str, sign: str, plan: Plan, input: View | Scalar, other: View | Scalar, alpha: Scalar | None
) -> None:
    require_dtype(NUMBERS if operator == "Sub" else REALS, input, other)
    dtype = result_type(input, other)
    if alpha is not None:
        require_factor("alpha", alpha, dtype)
        evaluate(plan, f"a {sign} alpha * b", dtype, a=input, b=other, alpha=alpha)
    elif isinstance(input, View) and isinstance(other, View) and input.dtype == other.dtype in FLOATS + INDICES:
        call_elementwise(plan, operator, dtype, input, other)
    else:
        evaluate(plan, f"a {sign} b", dtype, a=input, b=other)


def _unary(operator: str, dtypes: tuple[str, ...], plan: Plan, input: View) -> None:
    require_dtype(dtypes, input)
    if input.dtype in FLOATS:
        plan.call(operator, plan.like(input), input)
    else:
        evaluate(plan, f"{operator.lower()}(x)", input.dtype if dtypes == NUMBERS else "float32", x=input)


def unary(operator: str, dtypes: tuple[str, ...] = REALS) -> OneResult:
    """function(out, input). Integers keep their dtype if `dtypes` is NUMBERS, and otherwise give float32."""
    return planned()(partial(_unary, operator, dtypes))


_add, _sub, _mul = (
    planned(run_scalars=3)(partial(_arithmetic, *names)) for names in (("Add", "+"), ("Sub", "-"), ("Mul", "*"))
)
_gelus = {"none": unary("Gelu", FLOATS), "tanh": unary("GeluTanh", FLOATS)}
_silu, _tanh = unary("Silu", FLOATS), unary("Tanh")


def add(input: A, other: Array | float, *, alpha: float | None = None, out: A | None = None) -> A:
    """input + alpha * other, with PyTorch's broadcasting and promotion."""
    return _add(out, input, other, alpha)


def sub(input: A, other: Array | float, *, alpha: float | None = None, out: A | None = None) -> A:
    """input - alpha * other, with PyTorch's broadcasting and promotion."""
    return _sub(out, input, other, alpha)


def mul(input: A, other: Array | float, *, out: A | None = None) -> A:
    """input * other, with PyTorch's broadcasting and promotion."""
    return _mul(out, input, other, None)


def gelu(input: A, approximate: str = "none", *, out: A | None = None) -> A:
    """input times the normal distribution function of it; `approximate` may be "tanh"."""
    if approximate not in _gelus:
        raise Error(f'approximate is {approximate!r}; need "none" or "tanh"')
    return _gelus[approximate](out, input)


def silu(input: A, inplace: bool = False, *, out: A | None = None) -> A:
    """input * sigmoid(input)"""
    return _silu(input if inplace else out, input)


def tanh(input: A, *, out: A | None = None) -> A:
    """The hyperbolic tangent."""
    return _tanh(out, input)


@planned()
def _swiglu(plan: Plan, up: View, gate: View) -> None:
    y = plan.output(broadcast_shapes(up.shape, gate.shape), up.dtype)
    plan.call("SwiGLU", y, up.expand(y.shape), gate.expand(y.shape))


def swiglu(up: A, gate: Array, *, out: A | None = None) -> A:
    """up * silu(gate), with broadcasting."""
    return _swiglu(out, up, gate)


@planned()
def _silu_and_mul(plan: Plan, x: View) -> None:
    require_shape(x.rank > 0, "silu_and_mul needs an input of rank 1 or more")
    plan.call("SiluAndMul", plan.output((*x.shape[:-1], x.shape[-1] // 2), x.dtype), x)


def silu_and_mul(input: A, *, out: A | None = None) -> A:
    """silu(the first half of the last dimension) * its second half."""
    return _silu_and_mul(out, input)


def _set(plan: Plan, input: View, dtype: str | None, device: str | None, value: Operand) -> None:
    refuse(device not in (None, plan.device, plan.device.partition(":")[0]), f"a device other than {plan.device}")
    shape = input.shape
    if plan.arguments[0] == replace(input, base=0):  # Elements that share their memory are set once.
        shape = tuple(extent if stride else min(extent, 1) for extent, stride in zip(shape, input.strides, strict=True))
        plan.arguments[0] = replace(plan.arguments[0], shape=shape)
    out = plan.output(shape, dtype or input.dtype)
    if not isinstance(value, View):
        plan.call("Fill", out, run=[value if isinstance(value, Scalar) else element("value", value, out.dtype)])
    elif value.rank:
        raise TypeError(f"{value}; need a number, or an array of rank 0")
    else:
        plan.copy(out, value)


# A negative integer wraps in an unsigned dtype, so its value is part of the plan.
_fill, _fill_negative = planned(run_scalars=1)(_set), planned()(_set)


def fill_(input: A, value: Array | float) -> A:
    """Sets every element, in place. For an integer array a number must be whole, and fit in its bits."""
    return (_fill_negative if type(value) is int and value < 0 else _fill)(input, input, None, None, value)


def full_like(input: A, fill_value: float, *, dtype: Any = None, device: Any = None, out: A | None = None) -> A:
    """A dense array with the shape and the device of input, and by default its dtype, set to a value."""
    fill = _fill_negative if type(fill_value) is int and fill_value < 0 else _fill
    return fill(out, input, None if dtype is None else name_of(dtype), device and str(device), fill_value)


def zeros_like(input: A, *, dtype: Any = None, device: Any = None, out: A | None = None) -> A:
    """full_like(input, 0)"""
    return full_like(input, 0, dtype=dtype, device=device, out=out)


def ones_like(input: A, *, dtype: Any = None, device: Any = None, out: A | None = None) -> A:
    """full_like(input, 1)"""
    return full_like(input, 1, dtype=dtype, device=device, out=out)


@planned(outputs=0, run_scalars=1)
def _copy(plan: Plan, input: View, src: View | Scalar) -> None:
    if isinstance(src, Scalar):
        src = plan.constant(src, "float64" if src.kind is float else "int64")
    plan.copy(writable(input), src)


def copy_(input: A, src: Array | float, non_blocking: bool = False) -> A:
    """Copies src into input on the same device, broadcasting it and converting its dtype. It never blocks."""
    _copy(input, src)
    return input


@planned()
def _clone(plan: Plan, input: View) -> None:
    plan.copy(plan.like(input), input)


def clone(input: A, *, memory_format: Any = None, out: A | None = None) -> A:
    """A dense, row-major copy."""
    if memory_format is not None:
        refuse("channels_last" in str(memory_format), f"memory_format={memory_format}")
    return _clone(out, input)
