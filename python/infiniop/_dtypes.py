"""PyTorch's promotion of dtypes."""

import numbers
from functools import reduce

from infiniop import _core
from infiniop._plan import Scalar
from infiniop._views import View

BOOL, INTEGER, FLOAT = range(3)


def category(dtype: str) -> int:
    return BOOL if dtype == "bool" else INTEGER if "int" in dtype else FLOAT


def name_of(dtype: object) -> str:
    """Of a name, or of a dtype of PyTorch, NumPy or CuPy."""
    name = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")
    if name not in _core.DTYPE_SIZES:
        raise TypeError(f"{dtype!r} is not a dtype")
    return name


def _promoted(a: str, b: str) -> str:
    low, high = sorted((a, b), key=lambda dtype: (category(dtype), _core.DTYPE_SIZES[dtype], dtype.startswith("u")))
    if low == high or category(low) != category(high):
        return high
    if {low, high} == {"float16", "bfloat16"}:
        return "float32"
    needs_sign = high.startswith("u") and not low.startswith("u")
    return f"int{min(16 * _core.DTYPE_SIZES[high], 64)}" if needs_sign else high


def dtype_of(operand: View | Scalar) -> str:
    if isinstance(operand, View):
        return operand.dtype
    return "bool" if operand.kind is bool else "int64" if issubclass(operand.kind, numbers.Integral) else "float32"


def result_type(*operands: View | Scalar) -> str:
    """Arrays of rank 0, and then numbers, count only if they are of a higher category than all before them."""
    groups: list[list[str]] = [[], [], []]
    for operand in operands:
        groups[2 if isinstance(operand, Scalar) else 0 if operand.rank else 1].append(dtype_of(operand))
    return max((reduce(_promoted, group) for group in groups if group), key=category)
