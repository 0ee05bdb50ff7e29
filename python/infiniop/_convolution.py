"""Convolutions. As in PyTorch, they take an input without its batch too."""

from infiniop._arrays import A, Array
from infiniop._dtypes import UP_TO_F32, require_dtype, require_same_dtype
from infiniop._error import require, require_shape
from infiniop._plan import Plan, planned
from infiniop._rearranging import padded
from infiniop._views import View
from infiniop._windows import Sizes, batched, options_struct, per_axis, places, require_images


def _filters_of(input: View, weight: View, bias: View | None, axes: int, groups: int, transposed: bool) -> int:
    """Checks all but the spatial dimensions, and returns the number of output channels."""
    require_dtype(UP_TO_F32, input)
    require_same_dtype(input, weight, bias)
    require_images(input, axes)
    require_shape(weight.rank == axes + 2, f"{weight}; need rank {axes + 2}")
    filters, channels = (weight.shape[0], weight.shape[1] * groups)[:: -1 if transposed else 1]
    fits = groups > 0 and weight.shape[0] % groups == 0 and input.shape[-axes - 1] == channels
    require_shape(fits, f"{input} and {weight}, which do not make {groups} groups of channels")
    require_shape(not bias or bias.shape == (filters,), f"{bias}, but {weight}")
    return filters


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
    x, filters, kernel = input, _filters_of(input, weight, bias, axes, groups, False), weight.shape[2:]
    stride, dilation = per_axis("stride", stride, axes), per_axis("dilation", dilation, axes)
    if isinstance(padding, str):
        require(padding in ("same", "valid"), f"padding is {padding!r}; need numbers, 'same' or 'valid'")
        require(padding == "valid" or max(stride) == 1, f"padding is 'same', but stride is {list(stride)}")
        totals = [d * max(k - 1, 0) * (padding == "same") for k, d in zip(kernel, dilation, strict=True)]
        at_ends = [amount for total in reversed(totals) for amount in (0, total % 2)]
        x, padding = padded(plan, x, at_ends) if any(at_ends) else x, [total // 2 for total in totals]
    padding = per_axis("padding", padding, axes, 0)
    y = plan.output((*x.shape[: -axes - 1], filters, *places(x, kernel, stride, padding, dilation)), x.dtype)
    options = options_struct(groups, False, stride, dilation, padding, ())
    plan.call("Convolution", batched(y, weight.rank), batched(x, weight.rank), weight, bias, create=[options])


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


@planned()
def _conv_transpose(
    plan: Plan,
    input: View,
    weight: View,
    bias: View | None,
    axes: int,
    stride: Sizes,
    padding: Sizes,
    output_padding: Sizes,
    groups: int,
    dilation: Sizes,
) -> None:
    filters, kernel = _filters_of(input, weight, bias, axes, groups, True), weight.shape[2:]
    stride, dilation = per_axis("stride", stride, axes), per_axis("dilation", dilation, axes)
    padding, added = per_axis("padding", padding, axes, 0), per_axis("output_padding", output_padding, axes, 0)
    fits = all(a < max(s, d) for a, s, d in zip(added, stride, dilation, strict=True))
    require(fits, f"output_padding is {list(added)}; need less than stride {list(stride)} or dilation {list(dilation)}")
    settings = zip(input.shape[-axes:], kernel, stride, padding, dilation, added, strict=True)
    extents = [(n - 1) * s + d * (k - 1) + 1 - 2 * p + a for n, k, s, p, d, a in settings]
    fits = min(*extents, *kernel, *input.shape[-axes:]) > 0
    require_shape(fits, f"{input}, {weight} and padding is {list(padding)}, which leave no output")
    y = plan.output((*input.shape[: -axes - 1], filters, *extents), input.dtype)
    options = options_struct(groups, True, stride, dilation, padding, added)
    plan.call("Convolution", batched(y, weight.rank), batched(input, weight.rank), weight, bias, create=[options])


def conv_transpose1d(
    input: A,
    weight: Array,
    bias: Array | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
    *,
    out: A | None = None,
) -> A:
    """The transpose of conv1d, of [N, Cin, L] with [Cin, Cout / groups, K]."""
    return _conv_transpose(out, input, weight, bias, 1, stride, padding, output_padding, groups, dilation)


def conv_transpose2d(
    input: A,
    weight: Array,
    bias: Array | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
    *,
    out: A | None = None,
) -> A:
    """The transpose of conv2d, of [N, Cin, H, W] with [Cin, Cout / groups, kH, kW]."""
    return _conv_transpose(out, input, weight, bias, 2, stride, padding, output_padding, groups, dilation)


def conv_transpose3d(
    input: A,
    weight: Array,
    bias: Array | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
    *,
    out: A | None = None,
) -> A:
    """The transpose of conv3d, of [N, Cin, D, H, W] with [Cin, Cout / groups, kD, kH, kW]."""
    return _conv_transpose(out, input, weight, bias, 3, stride, padding, output_padding, groups, dilation)
