"""Results that no operator gives directly, as fused expressions with PyTorch's promotion."""

import math
import re

from infiniop import _core
from infiniop._dtypes import REALS, Operand, dtype_of, require_dtype, result_type, widened
from infiniop._plan import Plan
from infiniop._views import View, broadcast_shapes

CASTS = {"float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64", "int32": "i32", "int64": "i64"}
LONGEST_ROW = 1 << 14  # An expression gives each row to one thread or block.


def assign(plan: Plan, y: View, text: str, /, **operands: Operand | None) -> View:
    """Sets y to the last statement of the text, which has no left side. Operands that are None are left out."""
    given = {name: x for name, x in operands.items() if x is not None}
    require_dtype(REALS, *given.values())
    if result_type(*given.values()) == "float64":  # Or else a step on narrower arrays alone would be in F32.
        narrower = [name for name, x in given.items() if isinstance(x, View) and x.dtype != "float64"]
        text = re.sub(r"\b\w+\b", lambda word: f"f64({word[0]})" if word[0] in narrower else word[0], text)
    steps, _, last = text.rpartition(";")
    plan.evaluate(f"{steps}; y = {last}", {"y": y}, given)
    return y


def common_shape(*operands: Operand | None) -> tuple[int, ...]:
    return broadcast_shapes(*(x.shape for x in operands if isinstance(x, View)))


def evaluate(plan: Plan, text: str, dtype: str, /, **operands: Operand | None) -> None:
    """Assigns the call's result."""
    require_dtype(REALS, *operands.values())
    assign(plan, plan.output(common_shape(*operands.values()), dtype), text, **operands)


def interim(plan: Plan, text: str, dtype: str, /, **operands: Operand | None) -> View:
    """Assigns a temporary."""
    return assign(plan, plan.temporary(common_shape(*operands.values()), dtype), text, **operands)


def cast(name: str, operand: Operand, dtype: str) -> str:
    """The text of an operand once it is rounded or wrapped to a dtype."""
    if dtype == "bool" or (isinstance(operand, View) and dtype_of(operand) == dtype):
        return name
    if dtype in CASTS:
        return f"{CASTS[dtype]}({name})"
    values = 1 << 8 * _core.DTYPE_SIZES[dtype]
    return f"({name} - {values} * floor_divide({name} + {0 if dtype.startswith('u') else values // 2}, {values}))"


def norm(name: str, p: float) -> str:
    """The text of the p-norm of each row. The operand p must have that value."""
    named = {
        0: f"sum({name} != 0)",
        1: f"sum(abs({name}))",
        2: f"sqrt(sum({name} * {name}))",
        math.inf: f"max(abs({name}))",
        -math.inf: f"(-max(-abs({name})))",
    }
    return named.get(p, f"float_power(sum(float_power(abs({name}), p)), 1 / p)")


def sum_rows(plan: Plan, y: View, rows: View) -> None:
    """y has a last extent of 1. Long rows are summed in parts, to share them between threads."""
    last = rows.rank - 1
    whole, rest = divmod(rows.shape[last], LONGEST_ROW)
    if whole > 1:
        parts = plan.temporary((*rows.shape[:last], whole + 1), widened(rows.dtype))
        head = rows.narrow(last, 0, whole * LONGEST_ROW).split(last, LONGEST_ROW)
        sum_rows(plan, parts.narrow(last, 0, whole).unsqueeze(rows.rank), head)
        sum_rows(plan, parts.narrow(last, whole, 1), rows.narrow(last, whole * LONGEST_ROW, rest))
        rows = parts
    assign(plan, y, "sum(x)", x=rows)
