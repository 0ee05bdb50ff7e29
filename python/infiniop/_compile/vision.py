"""Convolutions, pooling and resampling."""

from collections.abc import Sequence
from typing import Any

import infiniop
from infiniop._compile.ir import Value
from infiniop._compile.lowering import Builder, aten, calls, lowers, require_unused


@lowers(aten.convolution.default)
def _convolution(builder: Builder, out: Value, x: Value, weight: Value, bias: Value | None, *settings: Any) -> None:
    *windows, is_transposed, output_padding, groups = settings
    rank = weight.rank - 2
    stride, padding, dilation = (sizes * (rank // len(sizes)) for sizes in windows)
    function = getattr(infiniop, f"conv{'_transpose' * is_transposed}{rank}d")
    options = (output_padding, groups, dilation) if is_transposed else (dilation, groups)
    builder.call(function, out, x, weight, bias, stride, padding, *options)


@lowers(aten.max_pool2d_with_indices.default)
def _max_pool(builder: Builder, outs: Sequence[Value], x: Value, kernel: Any, stride: Any, *options: Any) -> None:
    require_unused(outs[1])
    builder.call(infiniop.max_pool2d, outs[0], x, kernel, stride or None, *options)


@lowers(aten.avg_pool2d.default)
def _avg_pool(builder: Builder, out: Value, x: Value, kernel: Any, stride: Any, *options: Any) -> None:
    builder.call(infiniop.avg_pool2d, out, x, kernel, stride or None, *options)


calls(infiniop.adaptive_avg_pool2d, aten._adaptive_avg_pool2d.default)
calls(infiniop.adaptive_avg_pool3d, aten._adaptive_avg_pool3d.default)
