"""Powers, quotients, comparisons, bit operations and ranges, as fused expressions. They promote as PyTorch's do."""

import math
import sys
from dataclasses import replace
from numbers import Integral
from typing import Any

from infiniop._arguments import plain
from infiniop._arrays import A, Array
from infiniop._dtypes import (
    FLOAT,
    FLOATS,
    INTEGERS,
    NUMBERS,
    REALS,
    Operand,
    category,
    element,
    name_of,
    require_dtype,
    result_type,
)
from infiniop._error import Error, refuse, require
from infiniop._expressions import cast, common_shape, evaluate
from infiniop._formulas import INTEGER_TRUNCATED, floor_divide
from infiniop._plan import Plan, Scalar, planned
from infiniop._results import OneResult
from infiniop._views import View

BITS = (*INTEGERS, "bool")
# The exponents for which there is something faster than pow().
SIMPLE_POWERS = {2: "x * x", 3: "x * x * x", 0.5: "sqrt(x)", -0.5: "rsqrt(x)", -1: "1 / x", -2: "1 / (x * x)"}


def _result_among(dtypes: tuple[str, ...], function: str, *operands: Operand) -> str:
    """Integers give float32 if `dtypes` has only floats."""
    require_dtype(REALS, *operands)
    dtype = result_type(*operands)
    if dtypes == FLOATS and category(dtype) != FLOAT:
        return "float32"
    if dtype not in dtypes:
        raise Error(f"{function} does not take {dtype}", "BAD_TENSOR_DTYPE")
    return dtype


def _of_one(formula: str, dtypes: tuple[str, ...] = FLOATS) -> OneResult:
    @planned()
    def function(plan: Plan, input: View) -> None:
        evaluate(plan, f"{formula}(x)", _result_among(dtypes, "neg" if formula == "-" else formula, input), x=input)

    return function


_cos, _exp, _log, _rsqrt, _sin, _sqrt = map(_of_one, ("cos", "exp", "log", "rsqrt", "sin", "sqrt"))
_neg = _of_one("-", NUMBERS)


def neg(input: A, *, out: A | None = None) -> A:
    """-input"""
    return _neg(out, input)


def exp(input: A, *, out: A | None = None) -> A:
    """e ** input"""
    return _exp(out, input)


def log(input: A, *, out: A | None = None) -> A:
    """The natural logarithm."""
    return _log(out, input)


def sqrt(input: A, *, out: A | None = None) -> A:
    """The square root."""
    return _sqrt(out, input)


def rsqrt(input: A, *, out: A | None = None) -> A:
    """1 / sqrt(input)"""
    return _rsqrt(out, input)


def sin(input: A, *, out: A | None = None) -> A:
    """The sine of an angle in radians."""
    return _sin(out, input)


def cos(input: A, *, out: A | None = None) -> A:
    """The cosine of an angle in radians."""
    return _cos(out, input)


@planned()
def _round(plan: Plan, input: View, decimals: int) -> None:
    require_dtype(FLOATS if decimals else NUMBERS, input)
    if decimals == 0:
        evaluate(plan, "round(x)", input.dtype, x=input)
        return
    require(abs(decimals) <= 308, f"decimals is {decimals}; need -308 to 308")
    text = "round(x * scale) / scale" if decimals > 0 else "round(x / scale) * scale"
    evaluate(plan, text, input.dtype, x=input, scale=10.0 ** abs(decimals))


def round(input: A, *, decimals: int = 0, out: A | None = None) -> A:
    """Rounds to so many decimal places, with ties to even."""
    return _round(out, input, decimals)


@planned(run_scalars=2)
def _div(plan: Plan, input: View | Scalar, other: View | Scalar) -> None:
    evaluate(plan, "a / b", _result_among(FLOATS, "div", input, other), a=input, b=other)


@planned(run_scalars=2)
def _div_truncated(plan: Plan, input: View | Scalar, other: View | Scalar) -> None:
    dtype = _result_among(NUMBERS, "div", input, other)
    a, b = cast("a", input, dtype), cast("b", other, dtype)
    if dtype not in FLOATS:
        text = INTEGER_TRUNCATED.format(a, b)
    elif dtype in ("float16", "bfloat16") and not common_shape(other):  # PyTorch keeps such a divisor's digits.
        text = f"trunc({a} / {cast('b', other, 'float32')})"
    else:
        text = f"trunc({cast(f'({a} / {b})', 0.0, dtype)})"
    evaluate(plan, text, dtype, a=input, b=other)


def div(input: A, other: Array | float, *, rounding_mode: str | None = None, out: A | None = None) -> A:
    """input / other. With a rounding_mode of "trunc" or "floor" integers keep their dtype, and over 0 they give 0."""
    if rounding_mode is None:
        return _div(out, input, other)
    if rounding_mode == "floor":
        return floor_divide(input, other, out=out)
    require(rounding_mode == "trunc", f"rounding_mode is {rounding_mode!r}; need None, 'trunc' or 'floor'")
    return _div_truncated(out, input, other)


def _of_two(formula: str, dtypes: tuple[str, ...]) -> OneResult:
    @planned(run_scalars=2)
    def function(plan: Plan, input: View | Scalar, other: View | Scalar) -> None:
        dtype = _result_among(dtypes, formula, input, other)
        evaluate(plan, f"{formula}({cast('a', input, dtype)}, {cast('b', other, dtype)})", dtype, a=input, b=other)

    return function


_remainder = _of_two("remainder", NUMBERS)
_bitwise_and, _bitwise_or, _bitwise_xor = (_of_two(f"bitwise_{name}", BITS) for name in ("and", "or", "xor"))
_bitwise_left_shift = _of_two("bitwise_left_shift", INTEGERS)


def remainder(input: A, other: Array | float, *, out: A | None = None) -> A:
    """The exact remainder, with the sign of other. An integer over 0 is its own remainder."""
    return _remainder(out, input, other)


def bitwise_and(input: A, other: Array | float, *, out: A | None = None) -> A:
    """input & other"""
    return _bitwise_and(out, input, other)


def bitwise_or(input: A, other: Array | float, *, out: A | None = None) -> A:
    """input | other"""
    return _bitwise_or(out, input, other)


def bitwise_xor(input: A, other: Array | float, *, out: A | None = None) -> A:
    """input ^ other"""
    return _bitwise_xor(out, input, other)


def bitwise_left_shift(input: A, other: Array | float, *, out: A | None = None) -> A:
    """input << other. A count that is negative or too large shifts every bit out."""
    return _bitwise_left_shift(out, input, other)


@planned()
def _bitwise_not(plan: Plan, input: View) -> None:
    require_dtype(BITS, input)
    evaluate(plan, "!x" if input.dtype == "bool" else "bitwise_not(x)", input.dtype, x=input)


def bitwise_not(input: A, *, out: A | None = None) -> A:
    """~input"""
    return _bitwise_not(out, input)


def _raise(plan: Plan, input: View | Scalar | float, exponent: View | Scalar | float) -> None:
    is_number = not isinstance(exponent, View)
    dtype = _result_among(REALS if is_number else NUMBERS, "pow", input, exponent)
    if isinstance(exponent, int | float):
        require(exponent >= 0 or dtype in FLOATS, f"exponent is {exponent}; need 0 or more for a result of {dtype}")
        if exponent in SIMPLE_POWERS:
            evaluate(plan, f"x = {cast('a', input, dtype)}; {SIMPLE_POWERS[exponent]}", dtype, a=input)
            return
        exponent = element("exponent", exponent, dtype)
    evaluate(plan, f"pow({cast('a', input, dtype)}, {cast('b', exponent, dtype)})", dtype, a=input, b=exponent)


# An integer exponent must suit the dtype, so its value is part of the plan, as that of a simple power is.
_pow, _pow_by_value = planned(run_scalars=2)(_raise), planned()(_raise)


def pow(input: A, exponent: Array | float, *, out: A | None = None) -> A:
    """input ** exponent. Either may be a number."""
    by_value = isinstance(exponent, Integral) or (isinstance(exponent, float) and exponent in SIMPLE_POWERS)
    return (_pow_by_value if by_value else _pow)(out, input, exponent)


def _comparison(sign: str) -> OneResult:
    @planned(run_scalars=1)
    def function(plan: Plan, input: View, other: View | Scalar) -> None:
        require_dtype(REALS, input, other)
        dtype = result_type(input, other)
        evaluate(plan, f"{cast('a', input, dtype)} {sign} {cast('b', other, dtype)}", "bool", a=input, b=other)

    return function


_eq, _ne, _lt, _le, _gt, _ge = map(_comparison, ("==", "!=", "<", "<=", ">", ">="))


def eq(input: A, other: Array | float, *, out: A | None = None) -> A:
    """input == other, as an array of bool."""
    return _eq(out, input, other)


def ne(input: A, other: Array | float, *, out: A | None = None) -> A:
    """input != other, as an array of bool."""
    return _ne(out, input, other)


def lt(input: A, other: Array | float, *, out: A | None = None) -> A:
    """input < other, as an array of bool."""
    return _lt(out, input, other)


def le(input: A, other: Array | float, *, out: A | None = None) -> A:
    """input <= other, as an array of bool."""
    return _le(out, input, other)


def gt(input: A, other: Array | float, *, out: A | None = None) -> A:
    """input > other, as an array of bool."""
    return _gt(out, input, other)


def ge(input: A, other: Array | float, *, out: A | None = None) -> A:
    """input >= other, as an array of bool."""
    return _ge(out, input, other)


def _choose(plan: Plan, condition: View, input: View | Scalar | float, other: View | Scalar | float) -> None:
    require_dtype(("bool", "uint8"), condition)
    require_dtype(REALS, input, other)
    dtype = result_type(input, other)
    a, b = (element(name, x, dtype) if isinstance(x, int) else x for name, x in (("input", input), ("other", other)))
    evaluate(plan, "where(c, a, b)", dtype, c=condition, a=a, b=b)


# An integer must fit an integer dtype, so its value is part of the plan.
_where, _where_by_value = planned(run_scalars=2)(_choose), planned()(_choose)


def where(
    condition: A, input: Array | float | None = None, other: Array | float | None = None, *, out: A | None = None
) -> A:
    """input where the condition holds, and other elsewhere. Either may be a number."""
    refuse(input is None and other is None, "a condition without input and other")
    by_value = type(input) is int or type(other) is int
    return (_where_by_value if by_value else _where)(out, condition, input, other)


def assign_range(plan: Plan, y: View, start: Scalar | float, step: Scalar | float) -> None:
    text = "y = start + step * " + ("f64(i)" if y.dtype in FLOATS else "i")
    plan.evaluate(text, {"y": y}, {"i:iota": View(-1, "int64", y.shape, (1,)), "start": start, "step": step})


@planned(run_scalars=2)
def _arange(plan: Plan, like: View, dtype: str, count: int, start: Scalar, step: Scalar) -> None:
    require_dtype(NUMBERS, replace(like, name="dtype", dtype=dtype))
    assign_range(plan, plan.output((count,), dtype), start, step)


def _empty_array_for(dtype: Any, device: Any) -> Any:
    """Of the library that the dtype belongs to."""
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if torch and isinstance(dtype, torch.dtype):
        return torch.empty(0, device=device)
    if numpy and (isinstance(dtype, numpy.dtype) or getattr(dtype, "__module__", None) == "numpy"):
        refuse(device not in (None, "cpu"), "a device other than cpu with a dtype of NumPy")
        return numpy.empty(0)
    raise TypeError("arange needs out, like or a dtype of PyTorch or NumPy, to know whose array to return")


def arange(
    start: float = 0,
    end: float | None = None,
    step: float = 1,
    *,
    dtype: Any = None,
    device: Any = None,
    like: Array | None = None,
    out: Array | None = None,
) -> Any:
    """start, start + step and so on, up to but without end. One number alone is the end.

    The result has the library and the device of `out` or `like`, or else it is of the dtype's library, on `device`.
    """
    start, end, step = map(plain, (0, start, step) if end is None else (start, end, step))
    if not all(isinstance(number, int | float) for number in (start, end, step)):
        raise TypeError("start, end and step must be numbers")
    is_finite = all(abs(number) < math.inf for number in (start, end, step))
    reaches = is_finite and step != 0 and (end >= start if step > 0 else end <= start)
    require(reaches, f"step is {step}, which does not lead from start {start} to end {end}")
    model = like if out is None else out
    refuse(model is not None and device is not None, "a device beside out or like")
    is_whole = all(isinstance(number, int) for number in (start, end, step))
    usual = getattr(out, "dtype", "int64" if is_whole else "float32")
    name = name_of(usual if dtype is None else dtype)
    if name == "int64":  # As PyTorch does, for this dtype alone.
        end = int(end)
    count = -((start - end) // step) if is_whole else (end - start) / step
    require(count < 1 << 60, f"step is {step}, which gives too many elements from start {start} to end {end}")
    if category(name) != FLOAT:
        refuse(start % 1 or step % 1, f"a start or a step with a fraction for a dtype of {name}")
        start, step = int(start), int(step)
    else:
        start, step = float(start), float(step)
    return _arange(
        out, _empty_array_for(dtype, device) if model is None else model, name, math.ceil(count), start, step
    )
