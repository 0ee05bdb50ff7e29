import re
from typing import Any


class Error(RuntimeError):
    """A refusal or a failure of the library. `status` is the C status without its prefix, such as "BAD_PARAM"."""

    def __init__(self, message: str, status: str = "BAD_PARAM") -> None:
        # Which C function came across a fault on the device says nothing to the caller.
        super().__init__(re.sub(r"^\w+: (?=an earlier run of )", "", message))
        self.status = status


def require(condition: object, message: str) -> None:
    if not condition:
        raise Error(message)


def refuse(condition: object, feature: str) -> None:
    """For what PyTorch does and this library does not."""
    if condition:
        raise Error(f"{feature} is not supported", "NOT_IMPLEMENTED")


def require_shape(condition: object, message: str) -> None:
    if not condition:
        raise Error(message, "BAD_TENSOR_SHAPE")


def require_rank(rank: int, **arrays: Any) -> None:
    for name, array in arrays.items():
        require_shape(array.rank == rank, f"{name} is {list(array.shape)}; need rank {rank}")
