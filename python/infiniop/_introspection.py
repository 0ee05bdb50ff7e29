"""The C operators' parameters, as the library lists them."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from itertools import pairwise

from infiniop import _core


class Kind(IntEnum):
    """infiniopParameterKind_t"""

    TENSOR_DESCRIPTOR = 0
    TENSOR_DATA = 1
    NUMBER = 2
    DTYPE = 3
    TEXT = 4
    NUMBER_ARRAY = 5
    TENSOR_DESCRIPTOR_ARRAY = 6
    POINTER_ARRAY = 7
    POINTER = 8
    CONST_POINTER = 9


@dataclass(frozen=True)
class Parameters:
    """By name, as a Step takes them."""

    tensors: list[str]
    create: list[str]
    run: list[str]
    has_tensor_list: bool  # The last tensor stands for several, and the last of `create` counts them.
    is_checked: bool  # Otherwise it takes memory whose size the library cannot check.


@cache
def parameters_of(operator: str) -> Parameters:
    create, run = _core.parameters(operator)
    has_list = any(kind == Kind.TENSOR_DESCRIPTOR_ARRAY for _, kind in create)
    data = (Kind.TENSOR_DATA, Kind.POINTER_ARRAY) if has_list else (Kind.TENSOR_DATA,)
    # A pointer and then a dtype are one number of any type.
    typed = {name for (name, _), (_, following) in pairwise(run) if following == Kind.DTYPE}
    pointers = {Kind.POINTER_ARRAY, Kind.POINTER, Kind.CONST_POINTER} - set(data)
    is_unchecked = any(kind in pointers and name not in typed for name, kind in run)
    return Parameters(
        tensors=[name for name, kind in run if kind in data],
        create=[name for name, kind in create if kind not in (Kind.TENSOR_DESCRIPTOR, Kind.TENSOR_DESCRIPTOR_ARRAY)],
        run=[name for name, kind in run if kind not in (*data, Kind.DTYPE)],
        has_tensor_list=has_list,
        is_checked=not is_unchecked and all(kind != Kind.CONST_POINTER for _, kind in create),
    )
