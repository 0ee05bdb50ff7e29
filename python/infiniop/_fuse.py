"""Fused expressions as Python functions."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from infiniop._dtypes import FLOAT, category, name_of, result_type
from infiniop._error import Error
from infiniop._plan import Plan, Scalar, planned
from infiniop._views import View, broadcast_shapes

CONSTANTS = {"inf"}
# A name that is not part of a number and is not called. The second group is there if it is assigned.
NAME = re.compile(r"(?<![\w.])([A-Za-z_]\w*)\b(?!\s*\()(\s*=(?!=))?", re.ASCII)
COMMENT = re.compile("#.*")


def _names(text: str) -> tuple[list[str], list[str]]:
    """Those that are used before any assignment, and those whose last value is never used."""
    inputs: dict[str, None] = {}
    unused: dict[str, bool] = {}
    target = None  # It has its value only once its statement has ended.
    for name, assignment in NAME.findall(COMMENT.sub("", text)):
        if assignment:
            unused |= {target: True} if target else {}
            target = name
        elif name in unused:
            unused[name] = False
        elif name not in CONSTANTS:
            inputs[name] = None
    unused |= {target: True} if target else {}
    if both := [name for name in inputs if name in unused]:
        raise Error(f"{both[0]} is used before it is assigned, so it is an input, and cannot be assigned")
    return list(inputs), [name for name in unused if unused[name]]


def _evaluate(
    text: str, inputs: list[str], outputs: list[str], dtypes: Mapping[str, str], plan: Plan, *operands: View | Scalar
) -> None:
    if None in operands:
        raise TypeError("an input is None; need an array or a number")
    arrays = [operand for operand in operands if isinstance(operand, View)]
    shape = broadcast_shapes(*(array.shape for array in arrays))
    floats = [array for array in arrays if category(array.dtype) == FLOAT]
    usual = result_type(*floats) if floats else None
    results = {}
    for position, name in enumerate(outputs):
        given = plan.arguments[position]
        if given is None and not dtypes.get(name, usual):
            raise Error(f"no input is floating-point, so {name} needs an entry in dtypes, or out", "BAD_TENSOR_DTYPE")
        results[name] = plan.output(shape, dtypes.get(name, usual), position) if given is None else given
    plan.evaluate(text, results, dict(zip(inputs, operands, strict=True)))


class Expression:
    """What fuse() returns. `inputs` and `outputs` are the names, in the order of a call and of its results."""

    def __init__(self, text: str, outputs: Sequence[str] | None, dtypes: Mapping[str, Any]) -> None:
        self.inputs, unused = _names(text)
        self.outputs = unused if outputs is None else list(outputs)
        if not self.outputs or not dtypes.keys() <= set(self.outputs):
            raise Error(f"the outputs are {self.outputs}; need at least one, and dtypes for no other name")
        names = {name: name_of(dtype) for name, dtype in dtypes.items()}
        self._function = planned(len(self.outputs), len(self.inputs))(
            partial(_evaluate, text, self.inputs, self.outputs, names)
        )
        self._fresh = (None,) * len(self.outputs)

    def ordered(self, operands: Sequence[Any], named: Mapping[str, Any]) -> tuple[Any, ...]:
        """The inputs of a call, all by position."""
        rest = self.inputs[len(operands) :]
        if len(operands) > len(self.inputs) or set(named) != set(rest):
            raise TypeError(f"the expression takes {', '.join(self.inputs)}")
        return (*operands, *[named[name] for name in rest])

    def __call__(self, /, *operands: Any, out: Any = None, **named: Any) -> Any:
        """Each input is an array or a number. `out` is an array, or a tuple with an array or None for each output."""
        if named or len(operands) != len(self.inputs):
            operands = self.ordered(operands, named)
        targets = self._fresh if out is None else out if isinstance(out, tuple) else (out,)
        if len(targets) != len(self._fresh):
            raise TypeError(f"out needs an entry for each of {', '.join(self.outputs)}")
        return self._function(*targets, *operands)


def fuse(text: str, *, outputs: Sequence[str] | None = None, dtypes: Mapping[str, Any] | None = None) -> Expression:
    """Makes text such as "y = x * rsqrt(mean(x * x) + eps)" into a function that takes one pass over memory.

    Its inputs are the names that the text never assigns, in the order of their first use. Its outputs are those whose
    last value it never uses, unless `outputs` lists them. A new output has the inputs' common shape, and the dtype
    that `dtypes` gives for its name or else that of the floating-point inputs.
    """
    return Expression(text, outputs, dtypes or {})
