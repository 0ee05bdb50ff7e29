"""Elementwise functions of mathematics and activations. All broadcast and promote as PyTorch's do."""

from functools import partial

from infiniop import _core
from infiniop._arrays import A, Array
from infiniop._dtypes import FLOAT, category, dtype_of, result_type
from infiniop._elementwise import Operand, evaluate
from infiniop._error import Error
from infiniop._plan import Plan, Scalar, like_input, planned
from infiniop._views import View, broadcast_shapes

NATIVE_INTEGERS = {"kept": ("int32", "int64"), "needed": [f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)]}
CASTS = {"float16": "f16", "bfloat16": "bf16", "float32": "f32"}


def _apply(operator: str, formula: str, integers: str, plan: Plan, *operands: Operand) -> None:
    """Calls the operator where it takes the operands as they are, and otherwise evaluates its formula.

    `integers` says what becomes of them: they are "kept", "promoted" to float32, "refused", or all that is "needed".
    """
    dtype = result_type(*operands)
    is_float = category(dtype) == FLOAT
    if integers == ("needed" if is_float else "refused"):
        raise Error(f"{formula} does not take {dtype}", "BAD_TENSOR_DTYPE")
    views = [x for x in operands if isinstance(x, View) and x.dtype == dtype]
    if len(views) == len(operands) and (is_float or dtype in NATIVE_INTEGERS.get(integers, ())):
        y = plan.output(broadcast_shapes(*(x.shape for x in views)), dtype)
        plan.call(operator, y, *(x.expand(y.shape) for x in views))
        return
    named = dict(zip("ab", operands, strict=False))
    dtype = "float32" if integers == "promoted" and not is_float else dtype
    evaluate(plan, f"{formula}({', '.join(named)})", dtype, **named)


def _function(operator: str, integers: str = "promoted", formula: str = "", numbers: int = 0) -> _core.Function:
    return planned(run_scalars=numbers)(partial(_apply, operator, formula or operator.lower(), integers))


_acos = _function("Acos")
_asin = _function("Asin")
_asinh = _function("Asinh")
_atanh = _function("Atanh")
_digamma = _function("Digamma")
_erf = _function("Erf")
_erfc = _function("Erfc")
_erfinv = _function("Erfinv")
_floor = _function("Floor", "kept")
_hardswish = _function("HardSwish", "refused")
_log10 = _function("Log10")
_log1p = _function("Log1p")
_quickgelu = _function("QuickGelu")
_reciprocal = _function("Reciprocal")
_relu = _function("Relu", "refused")
_relu6 = _function("Relu6", "refused")
_selu = _function("Selu", "refused")
_sigmoid = _function("Sigmoid")
_sinh = _function("Sinh")
_softsign = _function("Softsign")
_tan = _function("Tan")
_tanhshrink = _function("Tanhshrink")
_bitwise_right_shift = _function("BitwiseRightShift", "needed", "bitwise_right_shift", numbers=1)
_floor_divide = _function("FloorDivide", "kept", "floor_divide", numbers=1)
_fmin = _function("Fmin", "kept", numbers=1)
_fmod = _function("Fmod", "refused", numbers=1)
_hypot = _function("Hypot", numbers=1)
_logaddexp = _function("LogAddExp", numbers=1)
_logaddexp2 = _function("LogAddExp2", numbers=1)
_hardtanh, _prelu, _softplus = like_input("HardTanh"), like_input("Prelu"), like_input("Softplus")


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
    return _relu6(input if inplace else out, input)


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
    """floor(input / other). For floats, unlike in PyTorch, the quotient is rounded first. An integer over 0 is 0."""
    return _floor_divide(out, input, other)


def fmin(input: A, other: Array | float, *, out: A | None = None) -> A:
    """The smaller of the two, or the one that is not NaN."""
    return _fmin(out, input, other)


def fmod(input: A, other: Array | float, *, out: A | None = None) -> A:
    """The exact remainder of floats, with the sign of input."""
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


def hardtanh(
    input: A, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False, *, out: A | None = None
) -> A:
    """min(max(input, min_val), max_val), with the bounds rounded to float32."""
    return _hardtanh(input if inplace else out, input, min_val, max_val)


def softplus(input: A, beta: float = 1.0, threshold: float = 20.0, *, out: A | None = None) -> A:
    """ln(1 + exp(beta * input)) / beta, or input where beta * input exceeds the threshold."""
    return _softplus(out, input, beta, threshold)


def prelu(input: A, weight: Array, *, out: A | None = None) -> A:
    """input where it is positive, and otherwise weight * input. A weight of several elements is for dimension 1."""
    return _prelu(out, input, weight)


@planned(run_scalars=1)
def _addcmul(plan: Plan, x: View, a: View, b: View, value: Scalar) -> None:
    dtype = result_type(x, a, b)
    if category(dtype) != FLOAT and category(dtype_of(value)) == FLOAT:
        raise Error(f"value must be an integer for a result of {dtype}")
    evaluate(plan, "value * a * b + x", dtype, x=x, a=a, b=b, value=value)


def addcmul(input: A, tensor1: Array, tensor2: Array, *, value: float = 1, out: A | None = None) -> A:
    """input + value * tensor1 * tensor2"""
    return _addcmul(out, input, tensor1, tensor2, value)


@planned(run_scalars=2)
def _clip(plan: Plan, x: View, low: Operand | None, high: Operand | None) -> None:
    bounds = {name: bound for name, bound in (("low", low), ("high", high)) if bound is not None}
    if not bounds:
        raise Error("clip needs min or max")
    raised = "x" if low is None else "maximum(x, low)"
    evaluate(
        plan, raised if high is None else f"minimum({raised}, high)", result_type(x, *bounds.values()), x=x, **bounds
    )


def clip(input: A, min: Array | float | None = None, max: Array | float | None = None, *, out: A | None = None) -> A:
    """Limits input to [min, max]. Where the bounds cross, max wins, as in PyTorch; in the C operator min does."""
    return _clip(out, input, min, max)


@planned(run_scalars=1)
def _eq(plan: Plan, a: View, b: Operand) -> None:
    cast = CASTS.get(result_type(a, b), "") if a.dtype != dtype_of(b) else ""
    evaluate(plan, f"{cast}(a) == {cast}(b)", "bool", a=a, b=b)


def eq(input: A, other: Array | float, *, out: A | None = None) -> A:
    """input == other, as an array of bool."""
    return _eq(out, input, other)


@planned(run_scalars=1)
def _float_power(plan: Plan, x: View, exponent: Operand) -> None:
    evaluate(plan, "float_power(f64(x), exponent)", "float64", x=x, exponent=exponent)


def float_power(input: A, exponent: Array | float, *, out: A | None = None) -> A:
    """input ** exponent, in float64."""
    return _float_power(out, input, exponent)


@planned(run_scalars=1)
def _ldexp(plan: Plan, x: View, n: Operand) -> None:
    dtype = result_type(x, n)
    evaluate(plan, "ldexp(x, n)", dtype if category(dtype) == FLOAT else "float32", x=x, n=n)


def ldexp(input: A, other: Array | float, *, out: A | None = None) -> A:
    """input * 2 ** other. Unlike in PyTorch, a fraction in other is dropped."""
    return _ldexp(out, input, other)


@planned(run_scalars=1)
def _lerp(plan: Plan, start: View, end: View, weight: Operand) -> None:
    if category(dtype := result_type(start, end)) != FLOAT:
        raise Error(f"lerp does not take {dtype}", "BAD_TENSOR_DTYPE")
    if isinstance(weight, View) and start.dtype == end.dtype == weight.dtype:
        y = plan.output(broadcast_shapes(start.shape, end.shape, weight.shape), dtype)
        plan.call("Lerp", y, start, end, weight, create=[0])
    else:
        evaluate(plan, "lerp(a, b, weight)", result_type(start, end, weight), a=start, b=end, weight=weight)


def lerp(input: A, end: Array, weight: Array | float, *, out: A | None = None) -> A:
    """input + weight * (end - input)"""
    return _lerp(out, input, end, weight)
