"""The table of lowerings, and what they build with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch

from infiniop._compile.ir import Call, Formula, Operation, Storage, Value
from infiniop._compile.kinds import Kind
from infiniop._compile.sizes import Size, Symbols, resolved
from infiniop._dtypes import REALS
from infiniop._error import refuse

aten, prims = torch.ops.aten, torch.ops.prims
F = TypeVar("F", bound=Callable[..., None])


@dataclass
class Builder:
    """Collects the operations of one node. An Error, from here or from a lowering, leaves the node to PyTorch."""

    device: str
    hints: Symbols  # The sizes that the graph was traced with.
    earlier: Mapping[Storage, Formula]  # The last formula that wrote each, if its operands are unchanged since.
    creates: bool  # Descriptors too, for the checks that only they make.
    operations: list[Operation] = field(default_factory=list)

    def hint(self, size: Size) -> int:
        return int(resolved(size, self.hints))

    def formula(self, out: Value, text: str, *operands: Any, **options: Any) -> Value:
        formula = Formula(out, text, operands, **options)
        for value in (out, *formula.reads):
            refuse(value.dtype not in REALS, f"arithmetic on {value.dtype}")
        self.operations.append(formula)
        return out

    def copy(self, out: Value, source: Value) -> None:
        """Between equal dtypes."""
        self.formula(out, "{0}", source if source.shape == out.shape else source.expand(out.shape))

    def call(
        self, function: Callable[..., Any], out: Value | tuple[Value, ...], *arguments: Any, **options: Any
    ) -> None:
        call = Call(function, out if isinstance(out, tuple) else (out,), arguments, **options)
        create, _ = Kind(call).planned(self.device, self.hints)  # Only planning knows all that a function takes.
        if self.creates:
            create()
        self.operations.append(call)


# By operator, or by the name of one that another package defines:
# lowering(builder, the result or a tuple of them, *every argument of the schema, with values for tensors)
LOWERINGS: dict[Any, Callable[..., None]] = {}


def lowers(*overloads: Any) -> Callable[[F], F]:
    def register(lowering: F) -> F:
        LOWERINGS.update(dict.fromkeys(overloads, lowering))
        return lowering

    return register


def calls(function: Callable[..., Any], *overloads: Any, **options: Any) -> None:
    """For a function that takes the schema's arguments."""
    lowers(*overloads)(lambda builder, out, *arguments: builder.call(function, out, *arguments, **options))


def require_unused(*values: Value) -> None:
    refuse(any(value.storage.is_used for value in values), "a result that only a backward pass or unpooling needs")
