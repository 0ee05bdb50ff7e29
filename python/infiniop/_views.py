"""Layouts of a call's tensors. Planning sees these, never the data."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, product, zip_longest

from infiniop._error import Error, require, require_shape

Shape = tuple[int, ...]


def dense_strides(shape: Sequence[int]) -> Shape:
    return tuple(math.prod(max(extent, 1) for extent in shape[d + 1 :]) for d in range(len(shape)))


def broadcast_shapes(*shapes: Shape) -> Shape:
    extents = [set(column) - {1} for column in zip_longest(*map(reversed, shapes), fillvalue=1)]
    require_shape(
        all(len(column) < 2 for column in extents),
        f"the shapes {' and '.join(str(list(s)) for s in shapes)} do not broadcast",
    )
    return tuple(max(column, default=1) for column in reversed(extents))


@dataclass(frozen=True)
class View:
    """`base` is the position of an argument, or one beyond the last for the workspace. The rest counts elements."""

    base: int
    dtype: str
    shape: Shape
    strides: Shape
    offset: int = 0
    name: str = field(default="an array", compare=False)  # For messages

    def __str__(self) -> str:
        return f"{self.name} is {list(self.shape)}"

    def __post_init__(self) -> None:
        if max(map(abs, (*self.shape, *self.strides, self.offset, math.prod(self.shape)))) >= 1 << 63:
            raise Error(f"a tensor would be {list(self.shape)}, whose size does not fit in 63 bits", "BAD_TENSOR_SHAPE")

    @property
    def rank(self) -> int:
        return len(self.shape)

    def axis(self, dim: int) -> int:
        """Counted from the front. A scalar has one axis."""
        rank = max(self.rank, 1)
        require(-rank <= dim < rank, f"dim is {dim}, but {self}; need {-rank} to {rank - 1}")
        return dim % rank

    def expand(self, shape: Shape) -> View:
        fits = all(own in (1, extent) for own, extent in zip(self.shape[::-1], shape[::-1], strict=False))
        require_shape(fits and self.rank <= len(shape), f"{self}, which does not broadcast to {list(shape)}")
        strides = (0 if extent == 1 else stride for extent, stride in zip(self.shape, self.strides, strict=True))
        return replace(self, shape=shape, strides=(0,) * (len(shape) - self.rank) + tuple(strides))

    def unsqueeze(self, dim: int) -> View:
        """`dim` counts from the front."""
        return replace(
            self, shape=(*self.shape[:dim], 1, *self.shape[dim:]), strides=(*self.strides[:dim], 0, *self.strides[dim:])
        )

    def transposed(self) -> View:
        return replace(
            self, shape=(*self.shape[:-2], *self.shape[:-3:-1]), strides=(*self.strides[:-2], *self.strides[:-3:-1])
        )

    def permuted(self, order: Sequence[int]) -> View:
        return replace(self, shape=tuple(self.shape[d] for d in order), strides=tuple(self.strides[d] for d in order))

    def with_last(self, *dims: int) -> View:
        return self.permuted([*(d for d in range(self.rank) if d not in dims), *dims])

    def items(self, kept: int) -> Iterator[View]:
        """The last `kept` dimensions at each index of the others."""
        item = replace(self, shape=self.shape[-kept:], strides=self.strides[-kept:])
        for index in product(*map(range, self.shape[:-kept])):
            yield replace(item, offset=self.offset + sum(i * s for i, s in zip(index, self.strides, strict=False)))

    def split(self, dim: int, size: int) -> View:
        """With a dimension as two, the second of that size."""
        shape = (*self.shape[:dim], self.shape[dim] // size, size, *self.shape[dim + 1 :])
        return replace(self, shape=shape, strides=(*self.strides[:dim], self.strides[dim] * size, *self.strides[dim:]))

    def narrow(self, dim: int, start: int, length: int) -> View:
        return replace(
            self,
            shape=(*self.shape[:dim], length, *self.shape[dim + 1 :]),
            offset=self.offset + start * self.strides[dim],
        )

    def merged(self, kept: int) -> View | None:
        """With all but the last `kept` dimensions as one, if the strides allow that."""
        split = self.rank - kept
        outer = [
            (extent, stride) for extent, stride in zip(self.shape[:split], self.strides, strict=False) if extent != 1
        ]
        if 0 not in self.shape and any(a[1] != b[0] * b[1] for a, b in pairwise(outer)):
            return None
        return replace(
            self,
            shape=(math.prod(self.shape[:split]), *self.shape[split:]),
            strides=(outer[-1][1] if outer else 0, *self.strides[split:]),
        )

    def as_rows(self, count: int) -> View | None:
        """With the last `count` dimensions as one, if the strides allow that."""
        merged = self.with_last(*range(self.rank - count)).merged(self.rank - count)
        return merged and merged.with_last(0)
