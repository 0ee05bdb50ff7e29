"""Elementwise functions of mathematics and activations. All broadcast and promote as PyTorch's do."""

from infiniop._arrays import A, Array
from infiniop._dtypes import (
    FLOAT,
    FLOATS,
    INDICES,
    INTEGERS,
    NUMBERS,
    REALS,
    Operand,
    category,
    element,
    narrows,
    require_dtype,
    require_same_dtype,
    result_type,
)
from infiniop._elementwise import call_elementwise, require_factor, unary
from infiniop._error import Error, require, require_shape
from infiniop._expressions import cast, common_shape, evaluate
from infiniop._plan import Plan, Scalar, planned
from infiniop._results import OneResult
from infiniop._views import View

EVERY_INTEGER = (*INTEGERS, "uint64")
# The floored remainder, moved to the side of the dividend; and the quotient that leaves it.
INTEGER_FMOD = "remainder({0}, {1}) - where(remainder({0}, {1}) != 0 && ({0} < 0) != ({1} < 0), {1}, 0)"
INTEGER_TRUNCATED = "floor_divide({0} - (" + INTEGER_FMOD + "), {1})"


def _binary(
    operator: str, formula: str, native: tuple[str, ...], results: tuple[str, ...], plan: Plan, a: Operand, b: Operand
) -> None:
    """Calls the operator where it takes the operands as they are, and otherwise evaluates its formula.

    `native` are the operator's dtypes. Integers give float32 if `results` has only floats.
    """
    if isinstance(a, View) and isinstance(b, View) and a.dtype == b.dtype in native:
        call_elementwise(plan, operator, a.dtype, a, b)
        return
    require_dtype(REALS, a, b)
    dtype = result_type(a, b)
    dtype = "float32" if results == FLOATS and category(dtype) != FLOAT else dtype
    if dtype not in results:
        raise Error(f"{formula} does not take {dtype}", "BAD_TENSOR_DTYPE")
    # These formulas have steps, so it matters where the operands are rounded. PyTorch keeps a divisor's digits.
    precise = formula == "floor_divide" and dtype in ("float16", "bfloat16") and not common_shape(b)
    operands = cast("a", a, dtype), cast("b", b, "float32" if precise else dtype)
    text = INTEGER_FMOD if formula == "fmod" and dtype not in FLOATS else formula + "({0}, {1})"
    evaluate(plan, text.format(*operands), dtype, a=a, b=b)


def _require_array_beside_integers(input: View, other: Operand) -> None:
    """For the functions in which PyTorch takes only arrays, and a number is an extension for floats."""
    if not isinstance(other, View) and category(input.dtype) != FLOAT:
        raise TypeError(f"other must be an array with DLPack, since input is {input.dtype}")


def _of_arrays(operator: str, native: tuple[str, ...] = FLOATS, results: tuple[str, ...] = FLOATS) -> OneResult:
    @planned(run_scalars=1)
    def function(plan: Plan, input: View, other: View | Scalar) -> None:
        _require_array_beside_integers(input, other)
        _binary(operator, operator.lower(), native, results, plan, input, other)

    return function


@planned(run_scalars=2)
def _bitwise_right_shift(plan: Plan, input: View | Scalar, other: View | Scalar) -> None:
    _binary("BitwiseRightShift", "bitwise_right_shift", EVERY_INTEGER, INTEGERS, plan, input, other)


@planned(run_scalars=2)
def _floor_divide(plan: Plan, input: View | Scalar, other: View | Scalar) -> None:
    _binary("FloorDivide", "floor_divide", FLOATS + INDICES, NUMBERS, plan, input, other)


@planned(run_scalars=1)
def _fmod(plan: Plan, input: View, other: View | Scalar) -> None:
    _binary("Fmod", "fmod", FLOATS, NUMBERS, plan, input, other)


@planned()
def _floor(plan: Plan, input: View) -> None:
    require_dtype(FLOATS + EVERY_INTEGER, input)
    plan.call("Floor", plan.like(input), input)


_acos = unary("Acos")
_asin = unary("Asin")
_asinh = unary("Asinh")
_atanh = unary("Atanh")
_digamma = unary("Digamma")
_erf = unary("Erf")
_erfc = unary("Erfc")
_erfinv = unary("Erfinv")
_hardswish = unary("HardSwish", FLOATS)
_log10 = unary("Log10")
_log1p = unary("Log1p")
_quickgelu = unary("QuickGelu")
_reciprocal = unary("Reciprocal")
_relu = unary("Relu", NUMBERS)
_selu = unary("Selu", FLOATS)
_sigmoid = unary("Sigmoid")
_sinh = unary("Sinh")
_softsign = unary("Softsign")
_tan = unary("Tan")
_tanhshrink = unary("Tanhshrink")
_fmin = _of_arrays("Fmin", FLOATS + INDICES, REALS)
_hypot = _of_arrays("Hypot")
_logaddexp = _of_arrays("LogAddExp")
_logaddexp2 = _of_arrays("LogAddExp2")


def acos(input: A, *, out: A | None = None) -> A:
    """The arccosine, in radians."""
    return _acos(out, input)


def asin(input: A, *, out: A | None = None) -> A:
    """The arcsine, in radians."""
    return _asin(out, input)


def asinh(input: A, *, out: A | None = None) -> A:
    """The inverse hyperbolic sine."""
    return _asinh(out, input)


def atanh(input: A, *, out: A | None = None) -> A:
    """The inverse hyperbolic tangent."""
    return _atanh(out, input)


def digamma(input: A, *, out: A | None = None) -> A:
    """The derivative of the logarithm of the gamma function."""
    return _digamma(out, input)


def erf(input: A, *, out: A | None = None) -> A:
    """The error function."""
    return _erf(out, input)


def erfc(input: A, *, out: A | None = None) -> A:
    """1 - erf(input), without cancellation."""
    return _erfc(out, input)


def erfinv(input: A, *, out: A | None = None) -> A:
    """The inverse of the error function."""
    return _erfinv(out, input)


def floor(input: A, *, out: A | None = None) -> A:
    """Rounds toward -inf. Integers keep their dtype."""
    return _floor(out, input)


def log10(input: A, *, out: A | None = None) -> A:
    """The base-10 logarithm."""
    return _log10(out, input)


def log1p(input: A, *, out: A | None = None) -> A:
    """ln(1 + input), without cancellation."""
    return _log1p(out, input)


def quickgelu(input: A, *, out: A | None = None) -> A:
    """input * sigmoid(1.702 * input)"""
    return _quickgelu(out, input)


def reciprocal(input: A, *, out: A | None = None) -> A:
    """1 / input"""
    return _reciprocal(out, input)


def sigmoid(input: A, *, out: A | None = None) -> A:
    """1 / (1 + exp(-input))"""
    return _sigmoid(out, input)


def sinh(input: A, *, out: A | None = None) -> A:
    """The hyperbolic sine."""
    return _sinh(out, input)


def softsign(input: A, *, out: A | None = None) -> A:
    """input / (1 + |input|)"""
    return _softsign(out, input)


def tan(input: A, *, out: A | None = None) -> A:
    """The tangent of an angle in radians."""
    return _tan(out, input)


def tanhshrink(input: A, *, out: A | None = None) -> A:
    """input - tanh(input), without cancellation."""
    return _tanhshrink(out, input)


def relu(input: A, inplace: bool = False, *, out: A | None = None) -> A:
    """max(input, 0)"""
    return _relu(input if inplace else out, input)


def relu6(input: A, inplace: bool = False, *, out: A | None = None) -> A:
    """min(max(input, 0), 6)"""
    return _hardtanh(input if inplace else out, input, 0, 6)


def hardswish(input: A, inplace: bool = False, *, out: A | None = None) -> A:
    """input * relu6(input + 3) / 6"""
    return _hardswish(input if inplace else out, input)


def selu(input: A, inplace: bool = False, *, out: A | None = None) -> A:
    """The scaled exponential linear unit."""
    return _selu(input if inplace else out, input)


def bitwise_right_shift(input: A, other: Array | float, *, out: A | None = None) -> A:
    """input >> other. A count that is negative or too large shifts every bit out."""
    return _bitwise_right_shift(out, input, other)


def floor_divide(input: A, other: Array | float, *, out: A | None = None) -> A:
    """The floor of the exact quotient. An integer over 0 is 0."""
    return _floor_divide(out, input, other)


def fmin(input: A, other: Array | float, *, out: A | None = None) -> A:
    """The smaller of the two, or the one that is not NaN."""
    return _fmin(out, input, other)


def fmod(input: A, other: Array | float, *, out: A | None = None) -> A:
    """The exact remainder, with the sign of input. An integer over 0 is its own remainder."""
    return _fmod(out, input, other)


def hypot(input: A, other: Array | float, *, out: A | None = None) -> A:
    """sqrt(input ** 2 + other ** 2), which overflows only if the result does."""
    return _hypot(out, input, other)


def logaddexp(input: A, other: Array | float, *, out: A | None = None) -> A:
    """ln(exp(input) + exp(other)), without overflow."""
    return _logaddexp(out, input, other)


def logaddexp2(input: A, other: Array | float, *, out: A | None = None) -> A:
    """log2(2 ** input + 2 ** other), without overflow."""
    return _logaddexp2(out, input, other)


@planned()
def _hardtanh(plan: Plan, input: View, min_val: float, max_val: float) -> None:
    require_dtype(NUMBERS, input)
    require(not min_val > max_val, f"min_val is {min_val}, which exceeds max_val {max_val}")
    require(min_val > -1 or not input.dtype.startswith("u"), f"min_val is {min_val}, but input is {input.dtype}")
    if input.dtype in FLOATS and not narrows(input.dtype, min_val, max_val):
        plan.call("HardTanh", plan.like(input), input, create=[min_val, max_val])
    else:
        low, high = element("min_val", min_val, input.dtype), element("max_val", max_val, input.dtype)
        evaluate(plan, "minimum(maximum(x, low), high)", input.dtype, x=input, low=low, high=high)


def hardtanh(
    input: A, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False, *, out: A | None = None
) -> A:
    """min(max(input, min_val), max_val)"""
    return _hardtanh(input if inplace else out, input, min_val, max_val)


@planned()
def _softplus(plan: Plan, input: View, beta: float, threshold: float) -> None:
    require_dtype(FLOATS, input)
    if narrows(input.dtype, beta, threshold):
        evaluate(plan, "softplus(x, beta, threshold)", input.dtype, x=input, beta=beta, threshold=threshold)
    else:
        plan.call("Softplus", plan.like(input), input, create=[beta, threshold])


def softplus(input: A, beta: float = 1.0, threshold: float = 20.0, *, out: A | None = None) -> A:
    """ln(1 + exp(beta * input)) / beta, or input where beta * input exceeds the threshold."""
    return _softplus(out, input, beta, threshold)


@planned()
def _prelu(plan: Plan, input: View, weight: View) -> None:
    require_dtype(FLOATS, input)
    require_same_dtype(input, weight)
    channels = input.shape[1:2] or (1,)
    require_shape(weight.shape in ((), (1,), channels), f"{weight}, but {input}; need one element, or {list(channels)}")
    plan.call("Prelu", plan.like(input), input, weight)


def prelu(input: A, weight: Array, *, out: A | None = None) -> A:
    """input where it is positive, and otherwise weight * input. A weight of several elements is for dimension 1."""
    return _prelu(out, input, weight)


@planned(run_scalars=1)
def _addcmul(plan: Plan, input: View, tensor1: View, tensor2: View, value: Scalar) -> None:
    dtype = result_type(input, tensor1, tensor2)
    require_factor("value", value, dtype)
    evaluate(plan, "value * a * b + x", dtype, x=input, a=tensor1, b=tensor2, value=value)


def addcmul(input: A, tensor1: Array, tensor2: Array, *, value: float = 1, out: A | None = None) -> A:
    """input + value * tensor1 * tensor2"""
    return _addcmul(out, input, tensor1, tensor2, value)


def _limit(plan: Plan, input: View, min: Operand | None, max: Operand | None) -> None:
    require(min is not None or max is not None, "clip needs min or max")
    require_dtype(REALS, input, min, max)
    bounds = {name: bound for name, bound in (("min", min), ("max", max)) if bound is not None}
    dtype = result_type(input, *bounds.values())
    text, operands = "x", {}
    for name, bound in bounds.items():
        function, limit = ("maximum", "low") if name == "min" else ("minimum", "high")
        text = f"{function}({text}, {limit if dtype in FLOATS else cast(limit, bound, dtype)})"
        operands[limit] = element(name, bound, dtype) if isinstance(bound, int) else bound
    evaluate(plan, text, dtype, x=input, **operands)


# An integer bound must fit an integer dtype, so its value is part of the plan.
_clip, _clip_to_floats = planned()(_limit), planned(run_scalars=2)(_limit)


def clip(input: A, min: Array | float | None = None, max: Array | float | None = None, *, out: A | None = None) -> A:
    """Limits input to [min, max]. Where the bounds cross, max wins, as in PyTorch; in the C operator min does."""
    return (_clip_to_floats if isinstance(min, float) or isinstance(max, float) else _clip)(out, input, min, max)


@planned(run_scalars=2)
def _float_power(plan: Plan, input: View | Scalar, exponent: View | Scalar) -> None:
    evaluate(plan, "float_power(f64(x), f64(exponent))", "float64", x=input, exponent=exponent)


def float_power(input: A, exponent: Array | float, *, out: A | None = None) -> A:
    """input ** exponent, in float64."""
    return _float_power(out, input, exponent)


@planned(run_scalars=1)
def _ldexp(plan: Plan, input: View, other: View | Scalar) -> None:
    _require_array_beside_integers(input, other)
    dtype = result_type(input, other)
    evaluate(plan, "ldexp(x, n)", dtype if category(dtype) == FLOAT else "float32", x=input, n=other)


def ldexp(input: A, other: Array | float, *, out: A | None = None) -> A:
    """input * 2 ** other, which overflows only if the result does."""
    return _ldexp(out, input, other)


@planned(run_scalars=1)
def _lerp(plan: Plan, input: View, end: View, weight: View | Scalar) -> None:
    require_dtype(REALS, input, end)
    if category(dtype := result_type(input, end)) != FLOAT:
        raise Error(f"lerp does not take {dtype}", "BAD_TENSOR_DTYPE")
    if isinstance(weight, View) and input.dtype == end.dtype == weight.dtype:
        plan.call("Lerp", plan.output(common_shape(input, end, weight), dtype), input, end, weight, create=[0])
    else:
        evaluate(plan, "lerp(a, b, weight)", result_type(input, end, weight), a=input, b=end, weight=weight)


def lerp(input: A, end: Array, weight: Array | float, *, out: A | None = None) -> A:
    """input + weight * (end - input)"""
    return _lerp(out, input, end, weight)
