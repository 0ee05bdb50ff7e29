"""Convolution, pooling and resampling. As in PyTorch, convolution and pooling take an input without its batch too."""

from collections.abc import Sequence

from infiniop._arrays import A, Array
from infiniop._error import Error, require_shape
from infiniop._plan import Plan, planned
from infiniop._views import Shape, View
from infiniop._windows import Sizes, batched, per_axis, places, require_images

Scales = float | Sequence[float] | None


@planned()
def _conv(
    plan: Plan, x: View, w: View, bias: View | None, axes: int, stride: Sizes, padding: Sizes, dilation: Sizes
) -> None:
    require_images(x, axes)
    require_shape(w.rank == axes + 2, f"weight is {list(w.shape)}; need rank {axes + 2}")
    stride, padding, dilation = (per_axis(setting, axes) for setting in (stride, padding, dilation))
    y = plan.output((*x.shape[: -axes - 1], w.shape[0], *places(x, w.shape[2:], stride, padding, dilation)), x.dtype)
    plan.call("Conv", batched(y, w.rank), batched(x, w.rank), w, bias, create=[padding, stride, dilation, axes])


def conv1d(
    input: A,
    weight: Array,
    bias: Array | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    *,
    out: A | None = None,
) -> A:
    """The cross-correlation of [N, Cin, L] with [Cout, Cin, K], in one group. F32 never uses TF32."""
    return _conv(out, input, weight, bias, 1, stride, padding, dilation)


def conv2d(
    input: A,
    weight: Array,
    bias: Array | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    *,
    out: A | None = None,
) -> A:
    """As conv1d, of [N, Cin, H, W] with [Cout, Cin, kH, kW]."""
    return _conv(out, input, weight, bias, 2, stride, padding, dilation)


def conv3d(
    input: A,
    weight: Array,
    bias: Array | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    *,
    out: A | None = None,
) -> A:
    """As conv1d, of [N, Cin, D, H, W] with [Cout, Cin, kD, kH, kW]."""
    return _conv(out, input, weight, bias, 3, stride, padding, dilation)


@planned()
def _avg_pool(plan: Plan, x: View, axes: int, kernel: Sizes, stride: Sizes | None, padding: Sizes) -> None:
    require_images(x, axes)
    kernel, stride, padding = (per_axis(setting, axes) for setting in (kernel, stride or kernel, padding))
    y = plan.output(x.shape[:-axes] + places(x, kernel, stride, padding, (1,) * axes), x.dtype)
    create = [setting[0] if axes == 1 else setting for setting in (kernel, stride, padding)]
    plan.call(f"AvgPool{axes}d", batched(y, axes + 2), batched(x, axes + 2), create=create)


def avg_pool1d(
    input: A, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0, *, out: A | None = None
) -> A:
    """The means of sliding windows of [N, C, L]. The padding is zeros, which count."""
    return _avg_pool(out, input, 1, kernel_size, stride, padding)


def avg_pool3d(
    input: A, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0, *, out: A | None = None
) -> A:
    """The means of sliding boxes of [N, C, D, H, W]. The padding is zeros, which count."""
    return _avg_pool(out, input, 3, kernel_size, stride, padding)


@planned()
def _adaptive_pool(plan: Plan, x: View, name: str, axes: int, size: int | Sequence[int | None]) -> None:
    require_images(x, axes)
    if isinstance(size, Sequence) and len(size) == axes:
        size = [old if new is None else new for new, old in zip(size, x.shape[-axes:], strict=True)]
    extents = per_axis(size, axes)  # type: ignore[arg-type]
    y = plan.output(x.shape[:-axes] + extents, x.dtype)
    create = {"AdaptiveAvgPool1d": (), "AdaptiveMaxPool1d": extents, "AdaptiveAvgPool3D": (extents,)}[name]
    plan.call(name, batched(y, axes + 2), batched(x, axes + 2), create=create)


def adaptive_avg_pool1d(input: A, output_size: Sizes, *, out: A | None = None) -> A:
    """The means of output_size windows that cover the last dimension of [N, C, L]."""
    return _adaptive_pool(out, input, "AdaptiveAvgPool1d", 1, output_size)


def adaptive_max_pool1d(input: A, output_size: Sizes, *, out: A | None = None) -> A:
    """The maxima of output_size windows that cover the last dimension of [N, C, L], without their indices."""
    return _adaptive_pool(out, input, "AdaptiveMaxPool1d", 1, output_size)


def adaptive_avg_pool3d(input: A, output_size: int | Sequence[int | None], *, out: A | None = None) -> A:
    """The means of boxes that cover the last three dimensions of [N, C, D, H, W]. None keeps an extent."""
    return _adaptive_pool(out, input, "AdaptiveAvgPool3D", 3, output_size)


def _resized(x: View, size: Sizes | None, scale: Scales) -> Shape:
    require_shape(3 <= x.rank <= 5, f"input is {list(x.shape)}; need rank 3 to 5")
    if size is not None and scale is None:
        return x.shape[:2] + per_axis(size, x.rank - 2)
    if size is not None or scale is None:
        raise Error("need exactly one of size and scale_factor")
    scales = scale if isinstance(scale, Sequence) else [scale] * (x.rank - 2)
    require_shape(len(scales) == x.rank - 2, f"scale_factor is {scale}, but input is {list(x.shape)}")
    return _resized(x, [int(extent * factor) for extent, factor in zip(x.shape[2:], scales, strict=True)], None)


@planned()
def _interpolate(plan: Plan, x: View, size: Sizes | None, scale: Scales, mode: str, corners: bool | None) -> None:
    y = plan.output(_resized(x, size, scale), x.dtype)
    plan.call("Interpolate", y, x, create=[mode, y.shape[2:], None, bool(corners)])


def interpolate(
    input: A,
    size: Sizes | None = None,
    scale_factor: Scales = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    *,
    out: A | None = None,
) -> A:
    """Resizes [N, C, spatial...] in mode nearest, linear, bilinear, trilinear or area.

    Sampling depends on the two shapes alone, as with PyTorch's recompute_scale_factor=True.
    """
    return _interpolate(out, input, size, scale_factor, mode, align_corners)


@planned()
def _upsample(plan: Plan, x: View, size: Sizes | None, scale: Scales, bilinear: bool) -> None:
    require_shape(x.rank == 4 or (x.rank == 3 and not bilinear), f"input is {list(x.shape)}; need [N, C, H, W]")
    y = plan.output(_resized(x, size, scale), x.dtype)
    plan.call("UpsampleBilinear" if bilinear else "UpsampleNearest", y, x, create=[1] if bilinear else [])


def upsample_nearest(input: A, size: Sizes | None = None, scale_factor: Scales = None, *, out: A | None = None) -> A:
    """interpolate in mode nearest, for [N, C, W] or [N, C, H, W]. It takes integers too."""
    return _upsample(out, input, size, scale_factor, False)


def upsample_bilinear(input: A, size: Sizes | None = None, scale_factor: Scales = None, *, out: A | None = None) -> A:
    """interpolate in mode bilinear, with the corners aligned."""
    return _upsample(out, input, size, scale_factor, True)


@planned()
def _affine_grid(plan: Plan, theta: View, size: Sequence[int], corners: bool | None) -> None:
    require_shape(len(size) == 4 and min(size) >= 0, f"size is {list(size)}; need [N, C, H, W]")
    plan.call("AffineGrid", plan.output((size[0], *size[2:], 2), theta.dtype), theta, create=[bool(corners)])


def affine_grid(theta: A, size: Sequence[int], align_corners: bool | None = None, *, out: A | None = None) -> A:
    """The [N, H, W, 2] sampling grid of the [N, 2, 3] maps theta, for images of size [N, C, H, W]."""
    return _affine_grid(out, theta, size, align_corners)
