"""Functions that only move elements: padding, flips, shuffles, windows and lookups."""

import math
from collections.abc import Sequence

from infiniop._arrays import A, Array
from infiniop._error import Error, require_shape
from infiniop._plan import Plan, like_input, planned
from infiniop._views import Shape, View
from infiniop._windows import Sizes, batched, per_axis, places

_flipud = like_input("Flipud")


@planned()
def _block_diag(plan: Plan, *tensors: View) -> None:
    blocks = [batched(t, 2) for t in tensors]
    require_shape(
        all(b.rank == 2 for b in blocks), f"the shapes are {[list(t.shape) for t in tensors]}; need rank 0 to 2"
    )
    shape = sum(b.shape[0] for b in blocks), sum(b.shape[1] for b in blocks)
    plan.call("BlockDiag", plan.output(shape, blocks[0].dtype), *blocks, create=[len(blocks)])


def block_diag(*tensors: A, out: A | None = None) -> A:
    """A matrix with 1 to 31 arrays of one dtype along its diagonal, and zeros elsewhere. A vector counts as a row."""
    return _block_diag(out, *tensors)


@planned()
def _broadcast_to(plan: Plan, x: View, size: Sequence[int]) -> None:
    known = (-1,) * (len(size) - x.rank) + x.shape
    shape = tuple(old if new == -1 else new for new, old in zip(size, known, strict=False))
    require_shape(min(shape, default=0) >= 0, f"{list(x.shape)} does not broadcast to {list(size)}")
    plan.call("BroadcastTo", plan.output(shape, x.dtype), x)


def broadcast_to(input: A, size: Sequence[int], *, out: A | None = None) -> A:
    """input, repeated to that shape, in which -1 keeps an extent. Unlike PyTorch's, the result is a copy."""
    return _broadcast_to(out, input, size)


def flipud(input: A, *, out: A | None = None) -> A:
    """input with its first dimension reversed."""
    return _flipud(out, input)


@planned()
def _pad(plan: Plan, x: View, amounts: Sequence[int], mode: str, value: float | None) -> None:
    if mode not in ("constant", "reflect", "replicate", "circular") or (value and mode != "constant"):
        raise Error(f"mode is {mode!r} and value is {value}; need constant, or else reflect, replicate or circular")
    if len(amounts) % 2 or len(amounts) > 2 * x.rank:
        raise Error(f"pad is {list(amounts)}; need at most {x.rank} pairs")
    shape: Shape = x.shape
    for pair, (before, after) in enumerate(zip(amounts[::2], amounts[1::2], strict=True)):
        d = x.rank - 1 - pair
        shape = (*shape[:d], shape[d] + before + after, *shape[d + 1 :])
        if mode == "constant":  # In the other modes the operator refuses a negative amount.
            kept = x.shape[d] + min(before, 0) + min(after, 0)
            require_shape(kept >= 0, f"pad is {list(amounts)}, which removes more than dimension {d} has")
            x = x.narrow(d, -min(before, 0), kept)
    amounts = [max(amount, 0) if mode == "constant" else amount for amount in amounts] or [0, 0]
    out = plan.output(tuple(max(extent, 0) for extent in shape), x.dtype)
    plan.call("Pad", batched(out, 1), batched(x, 1), create=[amounts, 4 * len(amounts), mode, value or 0])


def pad(input: A, pad: Sequence[int], mode: str = "constant", value: float | None = None, *, out: A | None = None) -> A:
    """Pads by (before, after) pairs, the first for the last dimension. In constant mode a negative amount crops."""
    return _pad(out, input, pad, mode, value)


@planned()
def _pixel_shuffle(plan: Plan, x: View, r: int) -> None:
    require_shape(x.rank >= 3, f"input is {list(x.shape)}; need rank 3 or more")
    *batch, channels, height, width = x.shape
    shape = (*batch, channels // max(r * r, 1), height * abs(r), width * abs(r))
    with plan.merged_output(shape, x.dtype, 3) as out:
        plan.call("PixelShuffle", out, plan.merged(x, 3), create=[r])


def pixel_shuffle(input: A, upscale_factor: int, *, out: A | None = None) -> A:
    """From [..., C * r * r, H, W] to [..., C, H * r, W * r]."""
    return _pixel_shuffle(out, input, upscale_factor)


@planned()
def _take(plan: Plan, x: View, index: View) -> None:
    plan.call("Take", plan.output(index.shape, x.dtype), x, index)


def take(input: A, index: Array, *, out: A | None = None) -> A:
    """input.flatten()[index]. Unlike in PyTorch, an index that is negative or too large gives 0."""
    return _take(out, input, index)


@planned()
def _unfold(plan: Plan, x: View, *settings: Sizes) -> None:
    require_shape(x.rank in (3, 4), f"input is {list(x.shape)}; need rank 3 or 4")
    kernel, stride, padding, dilation = (per_axis(setting, 2) for setting in settings)
    columns = math.prod(places(x, kernel, stride, padding, dilation))
    out = plan.output((*x.shape[:-3], x.shape[-3] * math.prod(kernel), columns), x.dtype)
    plan.call("Unfold", batched(out, 3), batched(x, 4), create=[kernel, stride, padding, dilation])


def unfold(
    input: A, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1, *, out: A | None = None
) -> A:
    """The sliding windows of [N, C, H, W] as the columns of [N, C * kH * kW, windows]. N may be absent."""
    return _unfold(out, input, kernel_size, stride, padding, dilation)
