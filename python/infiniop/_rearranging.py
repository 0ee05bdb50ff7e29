"""Functions that only move elements: padding, flips, shuffles, windows and lookups."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from infiniop import _core
from infiniop._arrays import A, Array
from infiniop._dtypes import FLOATS, INDICES, REALS, element, promoted, require_dtype
from infiniop._error import refuse, require, require_shape
from infiniop._plan import Plan, planned
from infiniop._views import View
from infiniop._windows import Sizes, batched, per_axis, places

MOST_BLOCKS = 31  # Of one native call


def as_floats(plan: Plan, x: View) -> View:
    """For an operator that moves floats bit for bit: x's own bits, or a wider copy of bytes."""
    require_dtype((*REALS, "uint64"), x)
    size = _core.DTYPE_SIZES[x.dtype]
    return (
        x if x.dtype in FLOATS else plan.converted(x, "float16") if size == 1 else replace(x, dtype=f"float{8 * size}")
    )


@contextmanager
def moved_as_floats(plan: Plan, out: View) -> Iterator[View]:
    """The result of such an operator."""
    with plan.converted_output(out, "float16" if _core.DTYPE_SIZES[out.dtype] == 1 else out.dtype) as y:
        yield as_floats(plan, y)


@planned()
def _block_diag(plan: Plan, *tensors: View) -> None:
    blocks = [replace(batched(t, 2), name="one of the tensors") for t in tensors]
    require_dtype(REALS, *blocks)
    for block in blocks:
        require_shape(block.rank == 2, f"{block}; need rank 0 to 2")
    out = plan.output((sum(b.shape[0] for b in blocks), sum(b.shape[1] for b in blocks)), promoted(*blocks))
    blocks = [as_floats(plan, plan.converted(block, out.dtype)) for block in blocks]
    with moved_as_floats(plan, out) as y:
        plan.call("BlockDiag", y, *blocks, create=[len(blocks)])


def block_diag(*tensors: A, out: A | None = None) -> A:
    """A matrix with one or more arrays along its diagonal, and zeros elsewhere. A vector counts as a row."""
    while len(tensors) > MOST_BLOCKS:
        tensors = tuple(block_diag(*tensors[i : i + MOST_BLOCKS]) for i in range(0, len(tensors), MOST_BLOCKS))
    return _block_diag(out, *tensors)


@planned()
def _broadcast_to(plan: Plan, input: View, size: Sequence[int]) -> None:
    known = (-1,) * (len(size) - input.rank) + input.shape
    shape = tuple(old if new == -1 else new for new, old in zip(size, known, strict=False))
    require_shape(min(shape, default=0) >= 0, f"{input}, which does not broadcast to {list(size)}")
    plan.copy(plan.output(input.expand(shape).shape, input.dtype), input)


def broadcast_to(input: A, size: Sequence[int], *, out: A | None = None) -> A:
    """input, repeated to that shape, in which -1 keeps an extent. Unlike PyTorch's, the result is a copy."""
    return _broadcast_to(out, input, size)


@planned()
def _flipud(plan: Plan, input: View) -> None:
    require_shape(input.rank, f"{input}; need rank 1 or more")
    plan.call("Flipud", plan.like(input), input)


def flipud(input: A, *, out: A | None = None) -> A:
    """input with its first dimension reversed."""
    return _flipud(out, input)


def _pairs(x: View, amounts: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """Each padded dimension, and the amounts before and after it."""
    return zip(reversed(range(x.rank)), amounts[::2], amounts[1::2], strict=False)


def _cropped(x: View, amounts: Sequence[int]) -> View:
    """By the negative amounts."""
    for d, before, after in _pairs(x, amounts):
        kept = x.shape[d] + min(before, 0) + min(after, 0)
        require_shape(kept >= 0, f"pad is {list(amounts)}, which removes more than dimension {d} has")
        x = x.narrow(d, -min(before, 0), kept)
    return x


def _padded_shape(x: View, amounts: Sequence[int]) -> tuple[int, ...]:
    added = {d: before + after for d, before, after in _pairs(x, amounts)}
    return tuple(extent + added.get(d, 0) for d, extent in enumerate(x.shape))


def _extend(plan: Plan, y: View, x: View, amounts: Sequence[int], mode: str, value: float) -> None:
    """By amounts that are not negative."""
    if mode == "constant" and x.dtype not in FLOATS:
        plan.call("Fill", y, run=[value])
        plan.copy(_cropped(y, [-amount for amount in amounts]), x)
        return
    amounts = amounts or [0, 0]
    with moved_as_floats(plan, y) as y:
        plan.call("Pad", batched(y, 1), batched(as_floats(plan, x), 1), create=[amounts, 4 * len(amounts), mode, value])


def padded(plan: Plan, x: View, amounts: Sequence[int], mode: str = "constant") -> View:
    """A temporary."""
    _extend(plan, y := plan.temporary(_padded_shape(x, amounts), x.dtype), x, amounts, mode, 0)
    return replace(y, name=x.name)


@planned()
def _pad(plan: Plan, input: View, pad: Sequence[int], mode: str, value: float | None) -> None:
    require_dtype(REALS, input)
    modes = "constant", "reflect", "replicate", "circular"
    require(mode in modes, f"mode is {mode!r}; need one of {', '.join(modes)}")
    require(mode == "constant" or not value, f"value is {value}, but mode is {mode!r}")
    require(len(pad) % 2 == 0 and len(pad) <= 2 * input.rank, f"pad is {list(pad)}; need at most {input.rank} pairs")
    require(max(pad, default=0) < 1 << 31, f"pad is {list(pad)}; need amounts below 2^31")
    # The ends of the whole input are mirrored or repeated, whatever is cropped.
    crops_last = mode in ("reflect", "replicate") and min(pad, default=0) < 0
    x, amounts = input if crops_last else _cropped(input, pad), [max(amount, 0) for amount in pad]
    for d, before, after in _pairs(x, amounts):
        least = 0 if mode == "constant" or before + after == 0 else 1 + max(before, after) * (mode == "reflect")
        require_shape(x.shape[d] >= least, f"pad is {list(pad)} and {input}; {mode} needs {least} elements or more")
    if crops_last:
        result = _cropped(padded(plan, x, amounts, mode), pad)
        plan.copy(plan.like(result), result)
    else:
        out = plan.output(_padded_shape(x, amounts), x.dtype)
        _extend(plan, out, x, amounts, mode, element("value", float(value or 0), x.dtype))


def pad(input: A, pad: Sequence[int], mode: str = "constant", value: float | None = None, *, out: A | None = None) -> A:
    """Pads by (before, after) pairs, the first for the last dimension. A negative amount crops."""
    return _pad(out, input, pad, mode, value)


@planned()
def _pixel_shuffle(plan: Plan, input: View, upscale_factor: int) -> None:
    require_shape(input.rank >= 3, f"{input}; need rank 3 or more")
    (r,) = per_axis("upscale_factor", upscale_factor, 1)
    *batch, channels, height, width = input.shape
    require_shape(channels % (r * r) == 0, f"{input} and upscale_factor is {r}; need a multiple of {r * r} channels")
    x = plan.merged(as_floats(plan, input), 3)
    shape = (*batch, channels // (r * r), height * r, width * r)
    with plan.merged_output(shape, input.dtype, 3) as out, moved_as_floats(plan, out) as y:
        plan.call("PixelShuffle", y, x, create=[r])


def pixel_shuffle(input: A, upscale_factor: int, *, out: A | None = None) -> A:
    """From [..., C * r * r, H, W] to [..., C, H * r, W * r]."""
    return _pixel_shuffle(out, input, upscale_factor)


@planned()
def _take(plan: Plan, input: View, index: View) -> None:
    require_dtype(INDICES, index)
    refuse(input.dtype == "complex128", "an input of complex128")
    plan.call("Take", plan.output(index.shape, input.dtype), input, index)


def take(input: A, index: Array, *, out: A | None = None) -> A:
    """input.flatten()[index]. A negative index counts from the end."""
    return _take(out, input, index)


@planned()
def _unfold(plan: Plan, input: View, kernel_size: Sizes, stride: Sizes, padding: Sizes, dilation: Sizes) -> None:
    require_shape(input.rank in (3, 4), f"{input}; need rank 3 or 4")
    kernel = per_axis("kernel_size", kernel_size, 2)
    window = (
        kernel,
        per_axis("stride", stride, 2),
        per_axis("padding", padding, 2, 0),
        per_axis("dilation", dilation, 2),
    )
    columns = math.prod(places(input, *window))
    x = batched(as_floats(plan, input), 4)
    out = plan.output((*input.shape[:-3], input.shape[-3] * math.prod(kernel), columns), input.dtype)
    with moved_as_floats(plan, out) as y:
        plan.call("Unfold", batched(y, 3), x, create=window)


def unfold(
    input: A, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1, *, out: A | None = None
) -> A:
    """The sliding windows of [N, C, H, W] as the columns of [N, C * kH * kW, windows]. N may be absent."""
    return _unfold(out, input, kernel_size, stride, padding, dilation)
