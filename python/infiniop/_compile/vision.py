"""Convolutions, pooling and resampling."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import infiniop
from infiniop import _pooling
from infiniop._compile.ir import Value
from infiniop._compile.layouts import is_dense, laid_out
from infiniop._compile.lowering import Builder, aten, calls, lowers, require_unused
from infiniop._compile.sizes import Size


def _has_separate_windows(weight: Value, stride: Sequence[Any], dilation: Sequence[Any]) -> bool:
    sizes = weight.shape[2:]
    if not all(isinstance(n, int) for n in (*weight.shape, *stride, *dilation)):
        return False
    has_packs = weight.elements > 0 and weight.shape[0] % 8 == math.prod(weight.shape[1:]) % 8 == 0
    return has_packs and is_dense(weight) and max(dilation) == 1 and all(map(operator.le, sizes, stride))


def _multiply_patches(
    builder: Builder, pixels: Value, x: Value, weight: Value, bias: Value | None, stride: Sequence[int]
) -> None:
    """im2col, which copies no element twice. For 1 x 1 filters with the channels last, it copies none."""
    steps = tuple(map(operator.mul, x.strides[2:], stride))
    patches = Value.dense(x.dtype, (*pixels.shape[:-1], *weight.shape[1:]))
    builder.copy(patches, replace(x, shape=patches.shape, strides=(x.strides[0], *steps, *x.strides[1:])))
    count, size = math.prod(pixels.shape[:-1]), math.prod(weight.shape[1:])

    def matrix(dense: Value, rows: Size, columns: Size) -> Value:
        return replace(dense, shape=(rows, columns), strides=(columns, 1))

    filters = weight.shape[0]
    builder.call(
        infiniop.linear,
        matrix(pixels, count, filters),
        matrix(patches, count, size),
        matrix(weight, filters, size),
        bias,
    )


@lowers(aten.convolution.default)
def _convolution(builder: Builder, out: Value, x: Value, weight: Value, bias: Value | None, *settings: Any) -> None:
    *windows, is_transposed, output_padding, groups = settings
    rank = weight.rank - 2
    stride, padding, dilation = (sizes * (rank // len(sizes)) for sizes in windows)
    function = getattr(infiniop, f"conv{'_transpose' * is_transposed}{rank}d")
    options = (output_padding, groups, dilation) if is_transposed else (dilation, groups)
    if builder.device == "cpu" or out.dtype not in ("float16", "bfloat16") or groups > 1 or is_transposed:
        builder.call(function, out, x, weight, bias, stride, padding, *options)
        return
    # Tensor cores give the channels last. The copy or the bias then joins what follows.
    pixels = Value.dense(out.dtype, (out.shape[0], *out.shape[2:], out.shape[1]))
    image = pixels.permuted((0, rank + 1, *range(1, rank + 1)))
    if not any(padding) and _has_separate_windows(weight, stride, dilation):
        _multiply_patches(builder, pixels, x, weight, bias, stride)
        builder.copy(out, image)
        return
    filters = laid_out(Value.dense(weight.dtype, weight.shape), (0, *range(2, rank + 2), 1))
    builder.formula(filters, "{0}", weight, prepares=True)
    builder.call(function, image, x, filters, None, stride, padding, *options)
    if bias:
        builder.formula(
            out, "{0} + {1}", image, replace(bias, shape=bias.shape + (1,) * rank, strides=bias.strides + (0,) * rank)
        )
    else:
        builder.copy(out, image)


def _max_pool(axes: int, x: Any, *options: Any, out: Any) -> Any:
    return _pooling._max_pool(out, x, axes, *options)


def _adaptive_max_pool(axes: int, x: Any, size: Any, *, out: Any) -> Any:
    return _pooling._adaptive_pool(out, x, True, axes, size)


def _without_indices(function: Callable[..., Any], builder: Builder, outs: Sequence[Value], *arguments: Any) -> None:
    require_unused(outs[1])
    builder.call(function, outs[0], *arguments)


for _operator, _function in (
    (aten.max_pool2d_with_indices, partial(_max_pool, 2)),
    (aten.max_pool3d_with_indices, partial(_max_pool, 3)),
    (aten.adaptive_max_pool2d, partial(_adaptive_max_pool, 2)),
    (aten.adaptive_max_pool3d, partial(_adaptive_max_pool, 3)),
):
    lowers(_operator.default)(partial(_without_indices, _function))
calls(infiniop.avg_pool2d, aten.avg_pool2d.default)
calls(infiniop.avg_pool3d, aten.avg_pool3d.default)
calls(infiniop.adaptive_avg_pool2d, aten._adaptive_avg_pool2d.default)
calls(infiniop.adaptive_avg_pool3d, aten._adaptive_avg_pool3d.default)
