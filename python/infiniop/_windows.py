"""The arguments and the shapes of functions with spatial dimensions."""

import operator
from collections.abc import Sequence

from infiniop._error import Error, require_shape
from infiniop._views import Shape, View

Sizes = int | Sequence[int]  # One for all spatial dimensions, or one for each


def per_axis(setting: Sizes, axes: int) -> Shape:
    sizes = tuple(map(operator.index, setting if isinstance(setting, Sequence) else [setting]))
    if len(sizes) not in (1, axes) or min(sizes) < 0:
        raise Error(f"an argument is {setting}; need 1 or {axes} numbers, none negative")
    return sizes * (axes // len(sizes))


def batched(tensor: View, rank: int) -> View:
    """With leading extents of 1, up to that rank."""
    return tensor if tensor.rank >= rank else batched(tensor.unsqueeze(0), rank)


def require_images(x: View, axes: int) -> None:
    require_shape(x.rank - axes in (1, 2), f"input is {list(x.shape)}; need rank {axes + 1} or {axes + 2}")


def places(x: View, kernel: Shape, stride: Shape, padding: Shape, dilation: Shape) -> Shape:
    """How often a window fits along the last dimensions. Where that makes no sense, the operator says why."""
    axes = zip(x.shape[-len(kernel) :], kernel, stride, padding, dilation, strict=True)
    return tuple(max((n + 2 * p - d * (k - 1) - 1) // max(s, 1) + 1, 0) for n, k, s, p, d in axes)
