"""Resampling."""

from collections.abc import Sequence
from dataclasses import replace

from infiniop._arrays import A
from infiniop._dtypes import FLOATS, INTEGERS, require_dtype, widened
from infiniop._error import refuse, require, require_shape
from infiniop._plan import Plan, planned
from infiniop._rearranging import as_floats, moved_as_floats
from infiniop._views import View
from infiniop._windows import Sizes, per_axis, require_pixels

Scales = float | Sequence[float] | None
LINEAR_MODES = ("linear", "bilinear", "trilinear")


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
    require_pixels(input, axes)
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
