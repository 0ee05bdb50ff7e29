"""The arguments and the shapes of functions with spatial dimensions."""

from collections.abc import Sequence

from infiniop._error import require, require_shape
from infiniop._views import Shape, View

Sizes = int | Sequence[int]  # One for all spatial dimensions, or one for each


def per_axis(name: str, setting: Sizes, axes: int, least: int = 1, bits: int = 31) -> Shape:
    sizes = tuple(setting) if isinstance(setting, Sequence) else (setting,)
    counts = "1 number" if axes == 1 else f"1 or {axes} numbers"
    fits = len(sizes) in (1, axes) and least <= min(sizes) and max(sizes) < 1 << bits
    require(fits, f"{name} is {setting}; need {counts} from {least} to 2^{bits} - 1")
    return sizes * (axes // len(sizes))


def batched(tensor: View, rank: int) -> View:
    """With leading extents of 1, up to that rank."""
    return tensor if tensor.rank >= rank else batched(tensor.unsqueeze(0), rank)


def require_images(x: View, axes: int) -> None:
    require_shape(x.rank - axes in (1, 2), f"{x}; need rank {axes + 1} or {axes + 2}")


def require_pixels(input: View, axes: int) -> None:
    require_shape(0 not in input.shape[-axes:], f"{input}; need no empty spatial dimension")


def options_struct(*members: int | Shape) -> list[int]:
    """The words of a struct that has its size, and then 64-bit integers and arrays of three."""
    words = [word for member in members for word in ([member] if isinstance(member, int) else (*member, 0, 0, 0)[:3])]
    return [8 * (1 + len(words)), *map(int, words)]


def places(x: View, kernel: Shape, stride: Shape, padding: Shape, dilation: Shape) -> Shape:
    """How often a window fits along the last dimensions."""
    axes = zip(x.shape[-len(kernel) :], kernel, stride, padding, dilation, strict=True)
    counts = tuple((n + 2 * p - d * (k - 1) - 1) // s + 1 for n, k, s, p, d in axes)
    window = f"a kernel of {list(kernel)} with dilation {list(dilation)}"
    require_shape(min(*counts, *kernel) > 0, f"{x} and padding is {list(padding)}; {window} does not fit")
    return counts
