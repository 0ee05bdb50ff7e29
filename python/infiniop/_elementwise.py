"""Arithmetic, activations, fills and copies."""

import re
from functools import partial
from typing import Any

from infiniop._arrays import A, Array
from infiniop._dtypes import FLOAT, category, dtype_of, result_type
from infiniop._error import Error, require_shape
from infiniop._plan import Plan, Scalar, like_input, planned
from infiniop._views import View, broadcast_shapes

Operand = View | Scalar
NATIVE = {"float16", "bfloat16", "float32", "float64", "int32", "int64"}


def evaluate(plan: Plan, text: str, dtype: str, **operands: Operand) -> None:
    """Sets the result, of this dtype, to an expression."""
    y = plan.output(broadcast_shapes(*(x.shape for x in operands.values() if not isinstance(x, Scalar))), dtype)
    common = result_type(*operands.values())
    if category(common) != FLOAT:
        # An expression's scalars are floats, which would lose the low bits of large integers.
        operands = {name: plan.constant(x, "int64") if isinstance(x, Scalar) else x for name, x in operands.items()}
    elif common == "float64":  # Or else a step on narrower operands alone would be in F32.
        text = re.sub(rf"\b({'|'.join(operands)})\b", r"f64(\1)", text)
    plan.evaluate(f"y = {text}", {"y": y}, operands)


def _arithmetic(operator: str, sign: str, plan: Plan, a: Operand, b: Operand, alpha: Scalar | None) -> None:
    dtype = result_type(a, b)
    if isinstance(a, View) and isinstance(b, View) and alpha is None and a.dtype == b.dtype in NATIVE:
        y = plan.output(broadcast_shapes(a.shape, b.shape), dtype)
        plan.call(operator, y, a.expand(y.shape), b.expand(y.shape))
    elif alpha is None:
        evaluate(plan, f"a {sign} b", dtype, a=a, b=b)
    elif category(dtype) != FLOAT and category(dtype_of(alpha)) == FLOAT:
        raise Error(f"alpha must be an integer for a result of {dtype}")
    else:
        evaluate(plan, f"a {sign} alpha * b", dtype, a=a, b=b, alpha=alpha)


_add, _sub, _mul = (
    planned(run_scalars=3)(partial(_arithmetic, *names)) for names in (("Add", "+"), ("Sub", "-"), ("Mul", "*"))
)
_gelus = {"none": like_input("Gelu"), "tanh": like_input("GeluTanh")}
_silu, _tanh = like_input("Silu"), like_input("Tanh")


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


@planned(run_scalars=1)
def _fill(plan: Plan, model: View, value: Scalar) -> None:
    if not isinstance(value, Scalar):
        raise TypeError("the value must be a number")
    plan.call("Fill", plan.like(model), run=[value])


def fill_(input: A, value: float) -> A:
    """Sets every element, in place. For an integer array the value must be a whole number in its range."""
    return _fill(input, input, value)


def full_like(input: A, fill_value: float, *, out: A | None = None) -> A:
    """A dense array with the shape and dtype of input, set to a value."""
    return _fill(out, input, fill_value)


def zeros_like(input: A, *, out: A | None = None) -> A:
    """full_like(input, 0)"""
    return _fill(out, input, 0)


def ones_like(input: A, *, out: A | None = None) -> A:
    """full_like(input, 1)"""
    return _fill(out, input, 1)


@planned()
def _copy(plan: Plan, source: View, converts: bool) -> None:
    target: Any = plan.arguments[0] if converts else plan.like(source)
    if target.dtype == source.dtype:
        plan.call("Rearrange", target, source.expand(target.shape))
    else:
        plan.evaluate("y = x", {"y": target}, {"x": source.expand(target.shape)})


def copy_(input: A, src: Array) -> A:
    """Copies src into input, broadcasting it and converting its dtype."""
    return _copy(input, src, True)


def clone(input: A, *, out: A | None = None) -> A:
    """A dense, row-major copy."""
    return _copy(out, input, False)
