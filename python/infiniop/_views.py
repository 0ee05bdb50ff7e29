"""Layouts of a call's tensors. Planning sees these, never the data."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest

from infiniop._error import Error, require_shape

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

    def __post_init__(self) -> None:
        if max(map(abs, (*self.shape, *self.strides, self.offset, math.prod(self.shape)))) >= 1 << 63:
            raise Error(f"a tensor would be {list(self.shape)}, whose size does not fit in 63 bits", "BAD_TENSOR_SHAPE")

    @property
    def rank(self) -> int:
        return len(self.shape)

    def expand(self, shape: Shape) -> View:
        require_shape(
            broadcast_shapes(self.shape, shape) == shape, f"{list(self.shape)} does not broadcast to {list(shape)}"
        )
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
