"""Elementwise operators, casts and constants as formulas.

Between 16-bit operators a value stays in F32, as in Inductor. It is rounded where a last digit could flip a result.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import infiniop
from infiniop import _core
from infiniop._arithmetic import SIMPLE_POWERS, assign_range
from infiniop._compile.ir import POSITIONS, Value
from infiniop._compile.kinds import function_of
from infiniop._compile.lowering import Builder, aten, lowers, prims
from infiniop._compile.sizes import is_symbolic
from infiniop._dtypes import FLOAT, INTEGER, category, result_type
from infiniop._error import refuse
from infiniop._expressions import cast
from infiniop._formulas import INTEGER_FMOD, INTEGER_TRUNCATED
from infiniop._plan import Plan
from infiniop._views import View


def _dtype_of(operand: Any) -> str:
    if isinstance(operand, Value):
        return operand.dtype
    if is_symbolic(operand):
        return "int64" if operand.is_integer else "bool" if operand.is_Boolean or operand.is_Relational else "float64"
    refuse(not isinstance(operand, int | float), f"an operand of {operand!r}")
    return "bool" if isinstance(operand, bool) else "int64" if isinstance(operand, int) else "float64"


def _common_dtype(*operands: Any) -> str:
    numbers = {"bool": False, "int64": 0, "float64": 0.0}
    return result_type(
        *(View(0, x.dtype, (1,) * x.rank, ()) if isinstance(x, Value) else numbers[_dtype_of(x)] for x in operands)
    )


def _converted(text: str, dtype: str) -> str:
    return f"bool({text})" if dtype == "bool" else cast(f"({text})", 0.0, dtype)


def apply(
    builder: Builder,
    out: Value,
    text: str,
    *operands: Any,
    dtype: str | None = None,
    exact: bool = False,
    **options: Any,
) -> Value:
    """Computes in `dtype`, by default that of out. With `exact`, the operands are first rounded to it."""
    dtype = dtype or out.dtype
    names, given = [], []
    for i, operand in enumerate(operands):
        name, own = f"{{{i}}}", _dtype_of(operand)
        is_number = not isinstance(operand, Value)
        if exact or (is_number and category(dtype) != FLOAT) or (not is_number and dtype == "float64" != own):
            name = _converted(name, dtype if exact or not is_number else "int64")
        elif category(own) != FLOAT == category(dtype):
            if is_number and not is_symbolic(operand):
                operand = float(operand)
            else:
                name = _converted(name, "float64" if is_number else "float32")
        names.append(name)
        given.append(operand)
    text = text.format(*names)
    if category(out.dtype) != FLOAT and out.dtype != "int64" and dtype == out.dtype:
        text = _converted(text, out.dtype)  # Integers wrap.
    return builder.formula(out, text, *given, **options)


def _overloads(name: str) -> list[Any]:
    packet = getattr(aten, name)
    forms = ("default", "Tensor", "Scalar", "Scalar_Tensor", "Tensor_Scalar", "Tensor_Tensor")
    return [getattr(packet, form) for form in forms if form in packet.overloads()]


def _register(table: dict[str, str], **options: Any) -> None:
    for name, text in table.items():
        lowers(*_overloads(name))(partial(_by_text, text, options))


def _by_text(text: str, options: dict[str, Any], builder: Builder, out: Value, *operands: Any) -> None:
    apply(builder, out, text, *operands, **options)


_SAME_NAMES = (
    "abs acos asin asinh atanh cos digamma erf erfc erfinv exp expm1 log log10 log1p rsqrt sign sin sinh sqrt tan"
)
_register({name: f"{name}({{0}})" for name in _SAME_NAMES.split()})
_register({name: f"{name}({{0}}, {{1}})" for name in ("minimum", "maximum", "fmin", "hypot", "logaddexp")})
_register({f"bitwise_{name}": f"bitwise_{name}({{0}}, {{1}})" for name in ("left_shift", "right_shift")})
_register(
    {
        "neg": "-{0}",
        "mul": "{0} * {1}",
        "div": "{0} / {1}",
        "reciprocal": "1 / {0}",
        "log2": "log({0}) * 1.4426950408889634",
        "cosh": "hypot(sinh({0}), 1.0)",
        "acosh": "asinh(sqrt({0} - 1) * sqrt({0} + 1))",
        "atan": "where(abs({0}) > 1, sign({0}) * acos(1 / hypot({0}, 1.0)), asin({0} / hypot({0}, 1.0)))",
        "fmax": "where({1} != {1} || {0} > {1}, {0}, {1})",
        "exp2": "pow(2.0, {0})",
        "relu": "maximum({0}, 0)",
        "clamp_min": "maximum({0}, {1})",
        "clamp_max": "minimum({0}, {1})",
        "hardtanh": "minimum(maximum({0}, {1}), {2})",
        "hardswish": "hardswish({0})",
        "leaky_relu": "where({0} > 0, {0}, {0} * {1})",
        "softplus": "softplus({0}, {1}, {2})",
        "elu": "{2} * where({0} > 0, {0}, {1} * expm1({0} * {3}))",
    }
)
_register({name: f"{name}({{0}})" for name in ("floor", "ceil", "trunc", "round")}, exact=True)
_register({name: f"{name}({{0}}, {{1}})" for name in ("floor_divide", "remainder")}, exact=True)


def _activation(name: str, function: Callable[..., Any], builder: Builder, out: Value, x: Value) -> None:
    apply(builder, out, f"{name}({{0}})", x, function=function if x.dtype == out.dtype else None)


for _name in ("sigmoid", "silu", "tanh"):
    lowers(getattr(aten, _name).default)(partial(_activation, _name, getattr(infiniop, _name)))
_GELUS: dict[str, tuple[str, Callable[..., Any]]] = {
    "none": ("gelu", infiniop.gelu),
    "tanh": ("gelutanh", partial(infiniop.gelu, approximate="tanh")),
}


@lowers(aten.gelu.default)
def _gelu(builder: Builder, out: Value, x: Value, approximate: str) -> None:
    _activation(*_GELUS[approximate], builder, out, x)


def _add(text: str, builder: Builder, out: Value, a: Any, b: Any, alpha: Any) -> None:
    if alpha == 1:
        apply(builder, out, text.replace(" * {2}", ""), a, b)
    else:
        apply(builder, out, text, a, b, alpha)


for _name, _text in (("add", "{0} + {1} * {2}"), ("sub", "{0} - {1} * {2}"), ("rsub", "{1} - {0} * {2}")):
    lowers(getattr(aten, _name).Tensor, getattr(aten, _name).Scalar)(partial(_add, _text))


@lowers(aten.div.Tensor_mode, aten.div.Scalar_mode)
def _div(builder: Builder, out: Value, a: Any, b: Any, mode: str | None) -> None:
    truncated = f"trunc({_converted('{0} / {1}', out.dtype)})" if category(out.dtype) == FLOAT else INTEGER_TRUNCATED
    text = {None: "{0} / {1}", "floor": "floor_divide({0}, {1})", "trunc": truncated}[mode]
    apply(builder, out, text, a, b, exact=mode is not None)


@lowers(*_overloads("fmod"))
def _fmod(builder: Builder, out: Value, a: Any, b: Any) -> None:
    apply(builder, out, "fmod({0}, {1})" if category(out.dtype) == FLOAT else INTEGER_FMOD, a, b, exact=True)


@lowers(*_overloads("pow"))
def _pow(builder: Builder, out: Value, x: Any, exponent: Any) -> None:
    if isinstance(exponent, int | float) and exponent in SIMPLE_POWERS:
        apply(builder, out, SIMPLE_POWERS[exponent].replace("x", "{0}"), x)
    else:
        apply(builder, out, "pow({0}, {1})", x, exponent)


@lowers(aten.clamp.default, aten.clamp.Tensor)
def _clamp(builder: Builder, out: Value, x: Value, least: Any, most: Any) -> None:
    text, operands = "{0}", [x]
    for function, bound in (("maximum", least), ("minimum", most)):
        if bound is not None:
            text = f"{function}({text}, {{{len(operands)}}})"
            operands.append(bound)
    apply(builder, out, text, *operands)


def _compare(text: str, builder: Builder, out: Value, *operands: Any) -> None:
    dtype = _common_dtype(*operands)
    # A number beyond a narrow integer's range must not wrap.
    apply(builder, out, text, *operands, dtype="int64" if category(dtype) != FLOAT else dtype, exact=True)


for _name, _sign in (("eq", "=="), ("ne", "!="), ("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">=")):
    lowers(getattr(aten, _name).Tensor, getattr(aten, _name).Scalar)(partial(_compare, f"{{0}} {_sign} {{1}}"))
lowers(aten.isnan.default)(partial(_compare, "{0} != {0}"))
lowers(aten.isinf.default)(partial(_compare, "abs({0}) == inf"))

_LOGIC = {"and": "{0} && {1}", "or": "{0} || {1}", "xor": "bool({0}) != bool({1})", "not": "!{0}"}


def _logical(text: str, builder: Builder, out: Value, *operands: Any) -> None:
    builder.formula(out, text, *operands)


def _bitwise(name: str, builder: Builder, out: Value, *operands: Any) -> None:
    if out.dtype == "bool":
        builder.formula(out, _LOGIC[name], *operands)
    else:
        apply(builder, out, f"bitwise_{name}({{0}}{', {1}' * (name != 'not')})", *operands)


for _name, _text in _LOGIC.items():
    lowers(getattr(aten, f"logical_{_name}").default)(partial(_logical, _text))
    lowers(*_overloads(f"bitwise_{_name}"))(partial(_bitwise, _name))


@lowers(aten.where.self)
def _where(builder: Builder, out: Value, condition: Value, a: Any, b: Any) -> None:
    names = (
        f"{{{i}}}" if _dtype_of(x) == out.dtype and isinstance(x, Value) else _converted(f"{{{i}}}", out.dtype)
        for i, x in ((1, a), (2, b))
    )
    builder.formula(out, "where({{0}}, {}, {})".format(*names), condition, a, b)


@lowers(aten.masked_fill.Scalar, aten.masked_fill.Tensor)
def _masked_fill(builder: Builder, out: Value, x: Value, mask: Value, filler: Any) -> None:
    _where(builder, out, mask, filler, x)


@lowers(aten._to_copy.default, aten.clone.default, aten.lift_fresh_copy.default, prims.convert_element_type.default)
def convert(builder: Builder, out: Value, x: Value, *_: Any) -> None:
    if x.dtype == out.dtype:
        builder.copy(out, x)
        return
    rounded = _converted("{0}", x.dtype) if category(x.dtype) == FLOAT != category(out.dtype) else "{0}"
    whole = f"i64({rounded})" if category(out.dtype) == INTEGER else rounded
    builder.formula(out, _converted(whole, out.dtype), x if x.shape == out.shape else x.expand(out.shape))


@lowers(aten.copy.default, aten.copy_.default)
def _copy(builder: Builder, out: Value, _target: Value, source: Value, _non_blocking: bool) -> None:
    convert(builder, out, source)


def fill(builder: Builder, out: Value, number: Any) -> None:
    whole = "i64({0})" if category(out.dtype) == INTEGER else "{0}"
    builder.formula(out, _converted(whole, out.dtype), number)


def _fill_with(number: int | None, position: int, builder: Builder, out: Value, *arguments: Any) -> None:
    fill(builder, out, arguments[position] if number is None else number)


for _number, _position, _constants in (
    (0, 0, (aten.zeros.default, aten.zeros_like.default, aten.new_zeros.default, aten.zero.default)),
    (0, 0, (aten.empty.memory_format, aten.empty_like.default, aten.new_empty.default, aten.empty_strided.default)),
    (0, 0, (aten.empty_permuted.default, aten.new_empty_strided.default)),
    (1, 0, (aten.ones.default, aten.ones_like.default, aten.new_ones.default)),
    (None, 0, (aten.scalar_tensor.default,)),
    (None, 1, (aten.full.default, aten.full_like.default, aten.fill.Scalar)),
    (None, 2, (aten.new_full.default,)),
):
    lowers(*_constants)(partial(_fill_with, _number, _position))


@function_of
def _range(plan: Plan, start: float, step: float) -> None:
    assign_range(plan, plan.arguments[0], start, step)


def _arange(builder: Builder, out: Value, start: Any, step: Any) -> None:
    refuse(
        category(out.dtype) != FLOAT and "float64" in map(_dtype_of, (start, step)), "a range of fractions as integers"
    )
    if (out.dtype, step) == ("int64", 1) and (is_symbolic(start) or abs(start) < 1 << 48):
        builder.copy(out, Value(POSITIONS, out.dtype, out.shape, (1,), start * _core.DTYPE_SIZES[out.dtype]))
    else:
        builder.call(_range, out, start, step)


lowers(aten.arange.default)(lambda builder, out, *_: _arange(builder, out, 0, 1))
lowers(aten.arange.start)(lambda builder, out, start, *_: _arange(builder, out, start, 1))
lowers(aten.arange.start_step)(lambda builder, out, start, _end, step, *_: _arange(builder, out, start, step))
lowers(prims.iota.default)(lambda builder, out, _length, start, step, *_: _arange(builder, out, start, step))
