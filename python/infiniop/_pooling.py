"""Pooling. As in PyTorch, it takes an input without its batch too."""

from collections.abc import Sequence

from infiniop._arrays import A
from infiniop._dtypes import FLOATS, require_dtype
from infiniop._error import refuse, require, require_shape
from infiniop._plan import Plan, planned
from infiniop._views import View
from infiniop._windows import Sizes, batched, options_struct, per_axis, require_images, require_pixels


def _require_input(input: View, axes: int) -> None:
    require_dtype(FLOATS, input)
    require_images(input, axes)
    require_pixels(input, axes)


def _pooled_extent(extent: int, kernel: int, stride: int, padding: int, dilation: int, ceil_mode: bool) -> int:
    """ceil_mode lets the last window reach beyond the padding. It must start before that."""
    last = (extent + 2 * padding - dilation * (kernel - 1) - 1 + (stride - 1 if ceil_mode else 0)) // stride
    return last if ceil_mode and last * stride >= extent + padding else last + 1


def _pool(
    plan: Plan,
    input: View,
    axes: int,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    ceil_mode: bool,
    *,
    maximum: bool = False,
    dilation: Sizes = 1,
    exclude_pads: bool = False,
    divisor: int = 0,
) -> None:
    _require_input(input, axes)
    kernel, padding = per_axis("kernel_size", kernel_size, axes), per_axis("padding", padding, axes, 0)
    stride = kernel if stride in (None, ()) else per_axis("stride", stride, axes)
    dilation = per_axis("dilation", dilation, axes)
    fits = all(2 * p <= k for p, k in zip(padding, kernel, strict=True))
    require(fits, f"padding is {list(padding)}; need at most half of kernel_size {list(kernel)}")
    extents = tuple(map(_pooled_extent, input.shape[-axes:], kernel, stride, padding, dilation, [ceil_mode] * axes))
    window = f"a kernel of {list(kernel)} with dilation {list(dilation)}"
    require_shape(min(extents) > 0, f"{input} and padding is {list(padding)}; {window} does not fit")
    y = plan.output(input.shape[:-axes] + extents, input.dtype)
    options = options_struct(maximum, kernel, stride, dilation, padding, bool(ceil_mode), exclude_pads, divisor)
    plan.call("Pool", batched(y, axes + 2), batched(input, axes + 2), create=[options])


@planned()
def _max_pool(
    plan: Plan,
    input: View,
    axes: int,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
) -> None:
    _pool(plan, input, axes, kernel_size, stride, padding, ceil_mode, maximum=True, dilation=dilation)


def max_pool2d(
    input: A,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    out: A | None = None,
) -> A:
    """The maxima of sliding rectangles of [N, C, H, W], without their indices."""
    refuse(return_indices, "return_indices")
    return _max_pool(out, input, 2, kernel_size, stride, padding, dilation, ceil_mode)


@planned()
def _avg_pool(
    plan: Plan,
    input: View,
    axes: int,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
) -> None:
    require(divisor_override != 0, "divisor_override is 0")
    window = kernel_size, stride, padding, ceil_mode
    _pool(plan, input, axes, *window, exclude_pads=not count_include_pad, divisor=divisor_override or 0)


def avg_pool1d(
    input: A,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    *,
    out: A | None = None,
) -> A:
    """The means of sliding windows of [N, C, L]. The padding is zeros."""
    return _avg_pool(out, input, 1, kernel_size, stride, padding, ceil_mode, count_include_pad, None)


def avg_pool2d(
    input: A,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    out: A | None = None,
) -> A:
    """The means of sliding rectangles of [N, C, H, W]. The padding is zeros."""
    return _avg_pool(out, input, 2, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)


def avg_pool3d(
    input: A,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    out: A | None = None,
) -> A:
    """The means of sliding boxes of [N, C, D, H, W]. The padding is zeros."""
    return _avg_pool(out, input, 3, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)


@planned()
def _adaptive_pool(plan: Plan, input: View, maximum: bool, axes: int, output_size: int | Sequence[int | None]) -> None:
    _require_input(input, axes)
    size = output_size
    if isinstance(size, Sequence):
        require(len(size) == axes, f"output_size is {size}; need a number, or a list of {axes}")
        size = [old if new is None else new for new, old in zip(size, input.shape[-axes:], strict=True)]
    extents = per_axis("output_size", size, axes, 0, bits=62)
    y = plan.output(input.shape[:-axes] + extents, input.dtype)
    if 0 not in extents:
        options = options_struct(maximum, (), (), (), (), 0, 0, 0)
        plan.call("Pool", batched(y, axes + 2), batched(input, axes + 2), create=[options])


def adaptive_avg_pool1d(input: A, output_size: Sizes, *, out: A | None = None) -> A:
    """The means of output_size windows that cover the last dimension of [N, C, L]."""
    return _adaptive_pool(out, input, False, 1, output_size)


def adaptive_max_pool1d(input: A, output_size: Sizes, return_indices: bool = False, *, out: A | None = None) -> A:
    """The maxima of output_size windows that cover the last dimension of [N, C, L], without their indices."""
    refuse(return_indices, "return_indices")
    return _adaptive_pool(out, input, True, 1, output_size)


def adaptive_avg_pool2d(input: A, output_size: int | Sequence[int | None], *, out: A | None = None) -> A:
    """The means of rectangles that cover the last two dimensions of [N, C, H, W]. None keeps an extent."""
    return _adaptive_pool(out, input, False, 2, output_size)


def adaptive_avg_pool3d(input: A, output_size: int | Sequence[int | None], *, out: A | None = None) -> A:
    """The means of boxes that cover the last three dimensions of [N, C, D, H, W]. None keeps an extent."""
    return _adaptive_pool(out, input, False, 3, output_size)
