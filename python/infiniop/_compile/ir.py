"""What ATen's nodes are lowered to. A value has the strides that PyTorch would give it, so a view costs nothing."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from infiniop import _core
from infiniop._compile.sizes import Size, simplified


@dataclass(eq=False)
class Storage:
    bytes: Size
    node: Any = None  # Of the graph, if this is its tensor.
    is_given: bool = False  # Made by PyTorch, or by the caller.
    base: Storage | None = None  # If PyTorch made it as a view of that.
    is_used: bool = True
    is_reordered: bool = False  # PyTorch would have it contiguous, and we do not.


POSITIONS = Storage(0)  # 0, 1, 2 and so on in int64. It has no memory, and only formulas read it.


@dataclass(frozen=True)
class Value:
    storage: Storage
    dtype: str
    shape: tuple[Size, ...]
    strides: tuple[Size, ...]
    offset: Size = 0  # In bytes

    @staticmethod
    def dense(dtype: str, shape: Sequence[Size]) -> Value:
        strides = tuple(math.prod(shape[d + 1 :]) for d in range(len(shape)))
        return Value(Storage(math.prod(shape) * _core.DTYPE_SIZES[dtype]), dtype, tuple(shape), strides)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def elements(self) -> Size:
        return math.prod(self.shape)

    def expand(self, shape: Sequence[Size]) -> Value:
        strides = (0 if extent == 1 else stride for extent, stride in zip(self.shape, self.strides, strict=True))
        return replace(self, shape=tuple(shape), strides=(0,) * (len(shape) - self.rank) + tuple(strides))

    def permuted(self, order: Sequence[int]) -> Value:
        return replace(self, shape=tuple(self.shape[d] for d in order), strides=tuple(self.strides[d] for d in order))

    def unsqueeze(self, dim: int) -> Value:
        return replace(
            self, shape=(*self.shape[:dim], 1, *self.shape[dim:]), strides=(*self.strides[:dim], 0, *self.strides[dim:])
        )

    def narrow(self, dim: int, start: Size, length: Size, step: Size = 1) -> Value:
        shape, strides = list(self.shape), list(self.strides)
        shape[dim], strides[dim] = simplified(length), strides[dim] * step
        offset = self.offset + start * self.strides[dim] * _core.DTYPE_SIZES[self.dtype]
        return replace(self, shape=tuple(shape), strides=tuple(strides), offset=simplified(offset))


def values_among(arguments: Sequence[Any]) -> Iterator[Value]:
    return (argument for argument in arguments if isinstance(argument, Value))


def told_apart(arguments: Sequence[Any]) -> tuple[str | None, ...]:
    """Tells apart the numbers that compare equal: 1, 1.0 and True, or 0.0 and -0.0."""
    return tuple(repr(x) if isinstance(x, float | bool) else None for x in arguments)


def _replaced(arguments: Sequence[Any], values: Mapping[Value, Any]) -> tuple[Any, ...]:
    return tuple(values.get(x, x) if isinstance(x, Value) else x for x in arguments)


@dataclass(eq=False)
class Formula:
    """out = text, in the language of fused expressions, where {0} is the first operand: a value or a number."""

    out: Value
    text: str
    operands: tuple[Any, ...]
    reduces: bool = False  # Its operand's last axis.
    function: Callable[..., Any] | None = None  # Of the operands. It is faster where nothing is fused with the formula.
    prepares: bool = False  # It works on weights, for calls or larger formulas.

    @property
    def writes(self) -> tuple[Value, ...]:
        return (self.out,)

    @property
    def reads(self) -> list[Value]:
        return list(values_among(self.operands))

    @property
    def is_copy(self) -> bool:
        return self.text == "{0}" and [x.dtype for x in self.reads] == [self.out.dtype]

    def with_values(self, values: Mapping[Value, Any]) -> Formula:
        return replace(self, out=values.get(self.out, self.out), operands=_replaced(self.operands, values))


@dataclass(eq=False)
class Call:
    """function(*arguments, out=writes), which must call one planned function."""

    function: Callable[..., Any]
    writes: tuple[Value, ...]
    arguments: tuple[Any, ...]
    takes_any_layout: bool = False  # At the same speed, if the rows are dense.
    may_update: bool = False  # Given its first argument as its result, it writes only what changes.

    @property
    def reads(self) -> list[Value]:
        return list(values_among(self.arguments))

    def with_values(self, values: Mapping[Value, Any]) -> Call:
        return replace(self, writes=_replaced(self.writes, values), arguments=_replaced(self.arguments, values))


Operation = Formula | Call


@dataclass
class Uses:
    """The positions of the operations that read and that write each storage."""

    readers: dict[Storage, list[int]] = field(default_factory=dict)
    writers: dict[Storage, list[int]] = field(default_factory=dict)

    @staticmethod
    def of(operations: Sequence[Operation]) -> Uses:
        uses = Uses()
        for position, operation in enumerate(operations):
            for table, values in ((uses.readers, operation.reads), (uses.writers, operation.writes)):
                for storage in {value.storage for value in values}:
                    table.setdefault(storage, []).append(position)
        return uses

    def is_temporary(self, storage: Storage, kept: Collection[Storage]) -> bool:
        """Whether these operations make it, and nothing else sees it."""
        return storage in self.writers and not storage.is_given and storage not in kept

    def next_change(self, storage: Storage, position: int) -> int:
        """The first position from that one on where it is written, or else a large number."""
        return min((p for p in self.writers.get(storage.base or storage, ()) if p >= position), default=sys.maxsize)


def live_operations(operations: Sequence[Operation], needed: set[Storage]) -> list[Operation]:
    """Those whose results are needed. What they read is added to that."""
    live = []
    for operation in reversed(operations):
        if any(x.storage.is_given or x.storage in needed for x in operation.writes):
            needed.update(x.storage for x in operation.reads)
            live.append(operation)
    return live[::-1]
