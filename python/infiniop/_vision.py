"""Convolution, pooling and resampling. As in PyTorch, convolution and pooling take an input without its batch too."""

import math
from collections.abc import Sequence
from dataclasses import replace

from infiniop._arrays import A, Array
from infiniop._dtypes import FLOATS, INTEGERS, UP_TO_F32, require_dtype, require_same_dtype, widened
from infiniop._error import refuse, require, require_shape
from infiniop._expressions import assign
from infiniop._plan import Plan, planned
from infiniop._rearranging import as_floats, moved_as_floats, padded
from infiniop._views import Shape, View
from infiniop._windows import Sizes, batched, per_axis, places, require_images

Scales = float | Sequence[float] | None
LINEAR_MODES = ("linear", "bilinear", "trilinear")


def _padded_at_ends(plan: Plan, x: View, before: Sequence[int], after: Sequence[int]) -> View:
    amounts = [amount for pair in zip(before[::-1], after[::-1], strict=True) for amount in pair]
    return padded(plan, x, amounts) if any(amounts) else x


@planned()
def _conv(
    plan: Plan,
    input: View,
    weight: View,
    bias: View | None,
    axes: int,
    stride: Sizes,
    padding: Sizes | str,
    dilation: Sizes,
    groups: int,
) -> None:
    require_dtype(UP_TO_F32, input)
    require_same_dtype(input, weight, bias)
    require_images(input, axes)
    require_shape(weight.rank == axes + 2, f"{weight}; need rank {axes + 2}")
    require_shape(not bias or bias.shape == weight.shape[:1], f"{bias}, but {weight}")
    x, (filters, channels), kernel = input, weight.shape[:2], weight.shape[2:]
    fits = groups > 0 and filters % groups == 0 and x.shape[-axes - 1] == channels * groups
    require_shape(fits, f"{input} and {weight}, which do not make {groups} groups of channels")
    stride, dilation = per_axis("stride", stride, axes), per_axis("dilation", dilation, axes)
    if isinstance(padding, str):
        require(padding in ("same", "valid"), f"padding is {padding!r}; need numbers, 'same' or 'valid'")
        require(padding == "valid" or max(stride) == 1, f"padding is 'same', but stride is {list(stride)}")
        totals = [d * max(k - 1, 0) * (padding == "same") for k, d in zip(kernel, dilation, strict=True)]
        x, padding = _padded_at_ends(plan, x, [0] * axes, [n % 2 for n in totals]), [n // 2 for n in totals]
    padding = per_axis("padding", padding, axes, 0)
    y = plan.output((*x.shape[: -axes - 1], filters, *places(x, kernel, stride, padding, dilation)), x.dtype)
    x, size = batched(x, weight.rank), filters // groups
    with plan.piecewise_output(batched(y, weight.rank), groups) as y:
        for group in range(groups):
            tensors = y.narrow(1, group * size, size), x.narrow(1, group * channels, channels)
            parameters = (t and t.narrow(0, group * size, size) for t in (weight, bias))
            plan.call("Conv", *tensors, *parameters, create=[padding, stride, dilation, axes])


def conv1d(
    input: A,
    weight: Array,
    bias: Array | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    *,
    out: A | None = None,
) -> A:
    """The cross-correlation of [N, Cin, L] with [Cout, Cin / groups, K]. F32 never uses TF32."""
    return _conv(out, input, weight, bias, 1, stride, padding, dilation, groups)


def conv2d(
    input: A,
    weight: Array,
    bias: Array | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    *,
    out: A | None = None,
) -> A:
    """As conv1d, of [N, Cin, H, W] with [Cout, Cin / groups, kH, kW]."""
    return _conv(out, input, weight, bias, 2, stride, padding, dilation, groups)


def conv3d(
    input: A,
    weight: Array,
    bias: Array | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    *,
    out: A | None = None,
) -> A:
    """As conv1d, of [N, Cin, D, H, W] with [Cout, Cin / groups, kD, kH, kW]."""
    return _conv(out, input, weight, bias, 3, stride, padding, dilation, groups)


def _pool(plan: Plan, y: View, x: View, kernel: Shape, stride: Shape, padding: Shape) -> View:
    axes = len(kernel)
    create = [setting[0] if axes == 1 else setting for setting in (kernel, stride, padding)]
    plan.call(f"AvgPool{axes}d", batched(y, axes + 2), batched(x, axes + 2), create=create)
    return y


def _overhang(extent: int, kernel: int, stride: int, padding: int) -> int:
    """How far ceil_mode lets the last window reach beyond the padding. It must start before that."""
    missing = (kernel - extent - 2 * padding) % stride
    return missing if 0 <= extent + 2 * padding + missing - kernel < extent + padding else 0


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
    require_dtype(FLOATS, input)
    require_images(input, axes)
    require(divisor_override != 0, "divisor_override is 0")
    kernel, padding = per_axis("kernel_size", kernel_size, axes), per_axis("padding", padding, axes, 0)
    stride = kernel if stride in (None, ()) else per_axis("stride", stride, axes)
    fits = all(2 * p <= k for p, k in zip(padding, kernel, strict=True))
    require(fits, f"padding is {list(padding)}; need at most half of kernel_size {list(kernel)}")
    extents, none = input.shape[-axes:], (0,) * axes
    beyond = tuple(map(_overhang, extents, kernel, stride, padding)) if ceil_mode else none
    is_plain = not any(beyond) and (count_include_pad or not any(padding)) and divisor_override is None
    x = input if is_plain else _padded_at_ends(plan, plan.converted(input, widened(input.dtype)), none, beyond)
    out = plan.output(x.shape[:-axes] + places(x, kernel, stride, padding, (1,) * axes), input.dtype)
    if is_plain:
        _pool(plan, out, x, kernel, stride, padding)
        return
    means = _pool(plan, plan.temporary(out.shape, x.dtype), x, kernel, stride, padding)
    if divisor_override is not None:
        assign(plan, out, "x / share", x=means, share=divisor_override / math.prod(kernel))
        return
    # Pooling ones gives the share of each window that counts.
    uncounted = none if count_include_pad else padding
    ones = plan.constant(1, x.dtype).expand(
        tuple(n + 2 * (p - u) for n, p, u in zip(extents, padding, uncounted, strict=True))
    )
    shares = plan.temporary(out.shape[-axes:], x.dtype)
    _pool(plan, shares, _padded_at_ends(plan, ones, none, beyond), kernel, stride, uncounted)
    assign(plan, out, "x / share", x=means, share=shares)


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


def _require_pixels(input: View, axes: int) -> None:
    require_shape(0 not in input.shape[-axes:], f"{input}; need no empty spatial dimension")


@planned()
def _adaptive_pool(plan: Plan, input: View, name: str, axes: int, output_size: int | Sequence[int | None]) -> None:
    require_dtype(FLOATS, input)
    require_images(input, axes)
    _require_pixels(input, axes)
    size = output_size
    if isinstance(size, Sequence):
        require(len(size) == axes, f"output_size is {size}; need a number, or a list of {axes}")
        size = [old if new is None else new for new, old in zip(size, input.shape[-axes:], strict=True)]
    extents = per_axis("output_size", size, axes, 0, bits=62)
    y = plan.output(input.shape[:-axes] + extents, input.dtype)
    create = {"AdaptiveAvgPool1d": (), "AdaptiveMaxPool1d": extents, "AdaptiveAvgPool3D": (extents,)}[name]
    if 0 not in extents:
        plan.call(name, batched(y, axes + 2), batched(input, axes + 2), create=create)


def adaptive_avg_pool1d(input: A, output_size: Sizes, *, out: A | None = None) -> A:
    """The means of output_size windows that cover the last dimension of [N, C, L]."""
    return _adaptive_pool(out, input, "AdaptiveAvgPool1d", 1, output_size)


def adaptive_max_pool1d(input: A, output_size: Sizes, return_indices: bool = False, *, out: A | None = None) -> A:
    """The maxima of output_size windows that cover the last dimension of [N, C, L], without their indices."""
    refuse(return_indices, "return_indices")
    return _adaptive_pool(out, input, "AdaptiveMaxPool1d", 1, output_size)


def adaptive_avg_pool3d(input: A, output_size: int | Sequence[int | None], *, out: A | None = None) -> A:
    """The means of boxes that cover the last three dimensions of [N, C, D, H, W]. None keeps an extent."""
    return _adaptive_pool(out, input, "AdaptiveAvgPool3D", 3, output_size)


def _resize(plan: Plan, y: View, x: View, mode: str, factors: Sequence[float], corners: bool) -> None:
    """Without factors, the shapes alone space the samples."""
    if len(set(factors)) < 2:
        size, scale = (None, factors[:1]) if factors else (y.shape[2:], None)
        plan.call("Interpolate", y, x, create=[mode, size, scale, corners])
        return
    # The operator takes one factor, so the dimensions take turns.
    mode, dtype = ("linear", widened(x.dtype)) if mode in LINEAR_MODES else (mode, x.dtype)
    x = plan.dense_copy(x, dtype)
    for d, factor in enumerate(factors, 2):
        resized = plan.temporary((*y.shape[: d + 1], *x.shape[d + 1 :]), dtype)
        lines = (plan.merged(plan.rows(t, range(d + 1, t.rank)), 2).transposed() for t in (resized, x))
        plan.call("Interpolate", *lines, create=[mode, None, [factor], False])
        x = resized
    plan.copy(y, x)


def _resize_to_centres(plan: Plan, y: View, x: View, factors: Sequence[float]) -> None:
    """nearest-exact takes every second sample of nearest at twice the size."""
    extents = [int(n * 2 * f) for n, f in zip(x.shape[2:], factors, strict=False)] or [2 * n for n in y.shape[2:]]
    twice = plan.temporary((*y.shape[:2], *extents), y.dtype)
    _resize(plan, twice, x, "nearest", [2 * factor for factor in factors], False)
    strides = (*twice.strides[:2], *(2 * stride for stride in twice.strides[2:]))
    plan.copy(y, replace(twice, shape=y.shape, strides=strides, offset=twice.offset + sum(twice.strides[2:])))


@planned()
def _interpolate(
    plan: Plan,
    input: View,
    size: Sizes | None,
    scale_factor: Scales,
    mode: str,
    align_corners: bool | None,
    recompute_scale_factor: bool | None,
) -> None:
    require_shape(3 <= input.rank <= 5, f"{input}; need rank 3 to 5")
    axes = input.rank - 2
    factors: Sequence[float] = ()
    _require_pixels(input, axes)
    modes = "nearest", "nearest-exact", "area", LINEAR_MODES[axes - 1]
    refuse(mode == "bicubic", "mode 'bicubic'")
    require(mode in modes, f"mode is {mode!r}, but {input}; need one of {', '.join(modes)}")
    require(not align_corners or mode in LINEAR_MODES, f"align_corners is set, but mode is {mode!r}")
    require((size is None) != (scale_factor is None), "need exactly one of size and scale_factor")
    if scale_factor is not None:
        factors = scale_factor if isinstance(scale_factor, Sequence) else [scale_factor] * axes
        scaled = [extent * factor for extent, factor in zip(input.shape[2:], factors, strict=False)]
        fits = len(factors) == axes and all(1 <= extent < 1 << 62 for extent in scaled)
        require_shape(fits, f"scale_factor is {scale_factor}, but {input}")
        size = [*map(int, scaled)]
        if recompute_scale_factor or align_corners or mode == "area" or size == scaled:
            factors = ()
    assert size is not None
    out = plan.output(input.shape[:2] + per_axis("size", size, axes, bits=62), input.dtype)
    if not mode.startswith("nearest"):
        refuse(input.dtype in INTEGERS, f"mode {mode!r} for an input of {input.dtype}")
        require_dtype(FLOATS, input)
        _resize(plan, out, input, mode, factors, bool(align_corners))
        return
    x = as_floats(plan, input)
    with moved_as_floats(plan, out) as y:
        if mode == "nearest":
            _resize(plan, y, x, mode, factors, False)
        else:
            _resize_to_centres(plan, y, x, factors)


def interpolate(
    input: A,
    size: Sizes | None = None,
    scale_factor: Scales = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    *,
    out: A | None = None,
) -> A:
    """Resizes [N, C, spatial...] in mode nearest, nearest-exact, linear, bilinear, trilinear or area."""
    refuse(antialias, "antialias")
    return _interpolate(out, input, size, scale_factor, mode, align_corners, recompute_scale_factor)


def upsample_nearest(input: A, size: Sizes | None = None, scale_factor: Scales = None, *, out: A | None = None) -> A:
    """interpolate in mode nearest, which takes integers too."""
    return _interpolate(out, input, size, scale_factor, "nearest", None, None)


def upsample_bilinear(input: A, size: Sizes | None = None, scale_factor: Scales = None, *, out: A | None = None) -> A:
    """interpolate in mode bilinear, with the corners aligned."""
    return _interpolate(out, input, size, scale_factor, "bilinear", True, None)


@planned()
def _affine_grid(plan: Plan, theta: View, size: Sequence[int], align_corners: bool | None) -> None:
    require_dtype(FLOATS, theta)
    refuse(len(size) == 5, "a size of [N, C, D, H, W]")
    require_shape(len(size) == 4 and min(size) >= 0, f"size is {list(size)}; need [N, C, H, W]")
    require_shape(theta.shape == (size[0], 2, 3), f"{theta}; need [{size[0]}, 2, 3]")
    plan.call("AffineGrid", plan.output((size[0], *size[2:], 2), theta.dtype), theta, create=[bool(align_corners)])


def affine_grid(theta: A, size: Sequence[int], align_corners: bool | None = None, *, out: A | None = None) -> A:
    """The [N, H, W, 2] sampling grid of the [N, 2, 3] maps theta, for images of size [N, C, H, W]."""
    return _affine_grid(out, theta, size, align_corners)
