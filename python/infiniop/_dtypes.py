"""PyTorch's promotion and conversion of dtypes."""

import math
import struct
from collections.abc import Sequence
from functools import reduce

from infiniop import _core
from infiniop._arguments import Scalar
from infiniop._error import Error, require
from infiniop._views import View

Operand = View | Scalar | float

BOOL, INTEGER, FLOAT = range(3)
UP_TO_F32 = ("float16", "bfloat16", "float32")
FLOATS = (*UP_TO_F32, "float64")
INDICES = ("int32", "int64")
INTEGERS = ("int8", "int16", *INDICES, "uint8", "uint16", "uint32")
NUMBERS = FLOATS + INTEGERS
REALS = (*NUMBERS, "bool")  # What expressions take


def category(dtype: str) -> int:
    return BOOL if dtype == "bool" else INTEGER if "int" in dtype else FLOAT


def name_of(dtype: object) -> str:
    """Of a name, or of a dtype of PyTorch, NumPy or CuPy."""
    name = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")
    name = {"int": "int64", "float": "float64"}.get(name, name)
    if name not in _core.DTYPE_SIZES:
        raise TypeError(f"{dtype!r} is not a dtype")
    return name


def require_dtype(allowed: Sequence[str], *operands: Operand | None) -> None:
    """Of those that are arrays."""
    for x in operands:
        if isinstance(x, View) and x.dtype not in allowed:
            raise Error(f"{x.name} is {x.dtype}; need {', '.join(allowed)}", "BAD_TENSOR_DTYPE")


def require_same_dtype(model: View, *others: View | None) -> None:
    for x in others:
        if x and x.dtype != model.dtype:
            raise Error(f"{x.name} is {x.dtype}, but {model.name} is {model.dtype}", "BAD_TENSOR_DTYPE")


def widened(dtype: str) -> str:
    """The dtype that arithmetic on it is done in."""
    return "int64" if category(dtype) != FLOAT else "float64" if dtype == "float64" else "float32"


def narrows(dtype: str, *numbers: float) -> bool:
    """Whether a result of this dtype would lose digits to an operator that takes these numbers as C floats."""

    def is_float32(number: float) -> bool:
        return math.isinf(number) or (
            abs(number) < 2**127 and struct.unpack("f", struct.pack("f", number))[0] == number
        )

    return dtype not in UP_TO_F32 and not all(map(is_float32, numbers))


def element(name: str, number: float, dtype: str) -> float:
    """The number as PyTorch stores it in a dtype: truncated, and wrapped if a negative int for an unsigned one."""
    if category(dtype) != INTEGER:
        return number if category(dtype) == FLOAT else int(number != 0)
    values = 1 << 8 * _core.DTYPE_SIZES[dtype]
    unsigned = dtype.startswith("u")
    least = -values // 2 if not unsigned else 1 - values if isinstance(number, int) else 0
    require(least <= number < (values if unsigned else values // 2), f"{name} is {number}, which {dtype} cannot hold")
    return int(number) % values if unsigned else int(number)


def _promoted(a: str, b: str) -> str:
    low, high = sorted((a, b), key=lambda dtype: (category(dtype), _core.DTYPE_SIZES[dtype], dtype.startswith("u")))
    if low == high or category(low) != category(high):
        return high
    if {low, high} == {"float16", "bfloat16"}:
        return "float32"
    needs_sign = high.startswith("u") and not low.startswith("u")
    return f"int{min(16 * _core.DTYPE_SIZES[high], 64)}" if needs_sign else high


def promoted(*arrays: View | None) -> str:
    """The dtype that holds them all, whatever their ranks."""
    return reduce(_promoted, (x.dtype for x in arrays if x))


def dtype_of(operand: Operand) -> str:
    if isinstance(operand, View):
        return operand.dtype
    kind = operand.kind if isinstance(operand, Scalar) else type(operand)
    return "bool" if kind is bool else "int64" if kind is int else "float32"


def result_type(*operands: Operand) -> str:
    """Arrays of rank 0, and then numbers, count only if they are of a higher category than all before them."""
    groups: list[list[str]] = [[], [], []]
    for operand in operands:
        groups[2 if not isinstance(operand, View) else 0 if operand.rank else 1].append(dtype_of(operand))
    return max((reduce(_promoted, group) for group in groups if group), key=category)
