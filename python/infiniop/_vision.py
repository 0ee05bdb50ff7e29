"""Resampling."""

from collections.abc import Sequence

from infiniop._arrays import A
from infiniop._dtypes import FLOATS, INTEGERS, require_dtype
from infiniop._error import refuse, require, require_shape
from infiniop._plan import Plan, planned
from infiniop._rearranging import as_floats, moved_as_floats
from infiniop._views import View
from infiniop._windows import Sizes, per_axis, require_pixels

Scales = float | Sequence[float] | None
# PyTorch's names for 1, 2 and 3 spatial dimensions, and the operator's.
BLENDING_MODES = {"linear": "linear"}, {"bilinear": "linear", "bicubic": "cubic"}, {"trilinear": "linear"}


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
    modes = "nearest", "nearest-exact", "area", *BLENDING_MODES[axes - 1]
    require(mode in modes, f"mode is {mode!r}, but {input}; need one of {', '.join(modes)}")
    require(not align_corners or mode in BLENDING_MODES[axes - 1], f"align_corners is set, but mode is {mode!r}")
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
    settings = [BLENDING_MODES[axes - 1].get(mode, mode), [*map(float, factors)] or None, bool(align_corners)]
    if mode.startswith("nearest"):
        with moved_as_floats(plan, out) as y:
            plan.call("Resize", y, as_floats(plan, input), create=settings)
    else:
        refuse(input.dtype in INTEGERS, f"mode {mode!r} for an input of {input.dtype}")
        require_dtype(FLOATS, input)
        plan.call("Resize", out, input, create=settings)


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
    """Resizes [N, C, spatial...] in mode nearest, nearest-exact, linear, bilinear, bicubic, trilinear or area."""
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
