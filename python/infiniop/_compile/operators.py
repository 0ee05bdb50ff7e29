"""Matrix products, norms, reductions and attention."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch

import infiniop
import infiniop.torch
from infiniop._compile.ir import Value
from infiniop._compile.lowering import Builder, aten, calls, lowers, require_unused
from infiniop._compile.pointwise import apply, convert, fill
from infiniop._dtypes import FLOATS, widened
from infiniop._error import Error, require
from infiniop._expressions import LONGEST_ROW
from infiniop._packed_linear import multiply_packed

SHORTEST_ROW = 16  # An expression takes some time for each row, however short.

calls(infiniop.matmul, aten.mm.default, aten.bmm.default, aten.mv.default, aten.dot.default)


@lowers(aten.addmm.default, aten.baddbmm.default)
def _addmm(builder: Builder, out: Value, bias: Value, a: Value, b: Value, beta: Any, alpha: Any) -> None:
    if (beta, alpha) == (1, 1) and out.rank == 2:
        builder.call(infiniop.linear, out, a, b.permuted((1, 0)), bias)
        return
    builder.call(infiniop.matmul, product := Value.dense(out.dtype, out.shape), a, b)
    added = (bias, beta) if beta != 0 else ()  # Otherwise even NaN is ignored.
    apply(builder, out, "{0} * {1}" + " + {2} * {3}" * bool(added), product, alpha, *added)


@lowers(aten._grouped_mm.default, "transformers.grouped_mm_fallback.default")
def _grouped_mm(builder: Builder, out: Value, x: Value, weights: Value, ends: Value | None, *options: Any) -> None:
    if ends is None or (x.rank, weights.rank) != (2, 3) or any(options):
        raise Error("only rows in groups by a stack of matrices are supported")
    offsets = Value.dense("int32", [ends.shape[0] + 1])
    fill(builder, offsets.narrow(0, 0, 1), 0)
    convert(builder, offsets.narrow(0, 1, ends.shape[0]), ends)
    builder.call(infiniop.grouped_gemm, out, x, weights.permuted((0, 2, 1)), offsets)


def _softmax(function: Callable[..., Any], builder: Builder, out: Value, x: Value, dim: int, _widens: bool) -> None:
    builder.call(function, out, x, dim, out.dtype)


lowers(aten._softmax.default)(partial(_softmax, infiniop.softmax))
lowers(aten._log_softmax.default)(partial(_softmax, infiniop.log_softmax))


@lowers(aten.native_layer_norm.default)
def _layer_norm(builder: Builder, outs: Sequence[Value], x: Value, shape: Any, w: Any, b: Any, eps: float) -> None:
    y, mean, rstd = outs
    builder.call(infiniop.layer_norm, y, x, shape, w, b, eps)
    if len(shape) > 1:
        require_unused(mean, rstd)
    else:
        builder.formula(mean, "mean({0})", x, reduces=True)
        builder.formula(rstd, "rsqrt(mean(({0} - mean({0})) * ({0} - mean({0}))) + {1})", x, eps, reduces=True)


@lowers(aten._fused_rms_norm.default)
def _rms_norm(builder: Builder, outs: Sequence[Value], *arguments: Any) -> None:
    require_unused(outs[1])
    builder.call(infiniop.rms_norm, outs[0], *arguments)


@lowers(aten.native_group_norm.default)
def _group_norm(builder: Builder, outs: Sequence[Value], x: Value, w: Any, b: Any, *sizes_and_epsilon: Any) -> None:
    require_unused(*outs[1:])
    groups, eps = sizes_and_epsilon[-2:]
    builder.call(infiniop.group_norm, outs[0], x, groups, w, b, eps)


@lowers(aten._native_batch_norm_legit_no_training.default)
def _batch_norm(
    builder: Builder,
    outs: Sequence[Value],
    x: Value,
    w: Any,
    b: Any,
    mean: Value,
    variance: Value,
    _momentum: float,
    eps: float,
) -> None:
    """As formulas, so that the activation and the residual join them."""
    require_unused(*outs[1:])
    scale = Value.dense(widened(x.dtype), mean.shape)
    apply(builder, scale, "rsqrt({0} + {1})" + " * {2}" * bool(w), variance, eps, *filter(None, [w]), prepares=True)
    per_channel = list(filter(None, (mean, scale, b)))
    for _ in range(x.rank - 2):
        per_channel = [value.unsqueeze(1) for value in per_channel]
    apply(builder, outs[0], "({0} - {1}) * {2}" + " + {3}" * bool(b), x, *per_channel)


def _as(builder: Builder, x: Value, dtype: str) -> Value:
    if x.dtype != dtype:
        convert(builder, converted := Value.dense(dtype, x.shape), x)
        return converted
    return x


def _reduce(
    text: str,
    function: Callable[..., Any],
    builder: Builder,
    out: Value,
    x: Value,
    dims: Any = (),
    keeps: bool = False,
    *_: Any,
) -> None:
    """Along dense rows it is a formula, which may be fused."""
    dims = tuple(dims) if dims else tuple(range(x.rank))
    is_last = x.rank > 0 and dims in ((-1,), (x.rank - 1,)) and x.strides[-1] == 1
    x = _as(builder, x, out.dtype)
    if is_last and (SHORTEST_ROW if x.dtype in FLOATS else 1) <= builder.hint(x.shape[-1]) <= LONGEST_ROW:
        builder.formula(out if keeps else out.unsqueeze(out.rank), text, x, reduces=True)
    else:
        builder.call(function, out, x, dims or None, keeps)


def _reduce_all(text: str, function: Callable[..., Any], builder: Builder, out: Value, x: Value, *_: Any) -> None:
    _reduce(text, function, builder, out, x)


for _text, _function, _along, _whole in (
    ("sum({0})", infiniop.sum, aten.sum.dim_IntList, aten.sum.default),
    ("mean({0})", infiniop.mean, aten.mean.dim, aten.mean.default),
    ("max({0})", infiniop.amax, aten.amax.default, aten.max.default),
    ("min({0})", infiniop.amin, aten.amin.default, aten.min.default),
):
    lowers(_along)(partial(_reduce, _text, _function))
    lowers(_whole)(partial(_reduce_all, _text, _function))


def _extreme(
    text: str,
    values: Callable[..., Any],
    both: Callable[..., Any],
    builder: Builder,
    outs: tuple[Value, Value],
    x: Value,
    dim: int,
    keeps: bool,
) -> None:
    if outs[1].storage.is_used:
        builder.call(both, outs, x, dim, keeps)
    else:
        _reduce(text, values, builder, outs[0], x, (dim,), keeps)


lowers(aten.max.dim)(partial(_extreme, "max({0})", infiniop.amax, infiniop.max))
lowers(aten.min.dim)(partial(_extreme, "min({0})", infiniop.amin, infiniop.min))


def _cumsum(x: Any, dim: int, _dtype: Any, *, out: Any) -> Any:
    return infiniop.cumsum(x, dim, dtype=out.dtype, out=out)


def _quantify(negation: str, builder: Builder, out: Value, x: Value, dims: Any = None, keeps: bool = False) -> None:
    """any(x) is !all(!x)."""
    truths = builder.formula(Value.dense("bool", x.shape), f"{negation}bool({{0}})", x)
    builder.call(infiniop.all, every := Value.dense("bool", out.shape), truths, dims, keeps)
    builder.formula(out, f"{negation}{{0}}", every)


lowers(aten.all.default, aten.all.dim, aten.all.dims)(partial(_quantify, ""))
lowers(aten.any.default, aten.any.dim, aten.any.dims)(partial(_quantify, "!"))


@lowers(aten.histc.default)
def _histc(builder: Builder, out: Value, x: Value, *bins: Any) -> None:
    """On a GPU, PyTorch takes integers too, as the routers of experts give it."""
    if x.dtype in FLOATS:
        builder.call(infiniop.histc, out, x, *bins)
        return
    require(0 < max(map(abs, bins[1:])) * bins[0] < 1 << 50, "integers whose bins float64 may not tell exactly")
    require(builder.hint(math.prod(x.shape)) <= 1 << 24, "more integers than float32 counts exactly")
    builder.call(infiniop.histc, counts := Value.dense("float64", out.shape), _as(builder, x, "float64"), *bins)
    convert(builder, out, counts)


def _moments(function: Callable[..., Any], x: Any, dims: Any, correction: Any, keeps: bool, *, out: Any) -> Any:
    return function(x, dims or None, keepdim=keeps, correction=1 if correction is None else correction, out=out)


calls(partial(_moments, infiniop.var), aten.var.correction)
calls(partial(_moments, infiniop.var_mean), aten.var_mean.correction)
calls(infiniop.argmax, aten.argmax.default)
calls(infiniop.argmin, aten.argmin.default)
calls(_cumsum, aten.cumsum.default)
calls(infiniop.sort, aten.sort.default)
lowers(aten.sort.stable)(lambda builder, outs, x, _stable, *order: builder.call(infiniop.sort, outs, x, *order))
calls(infiniop.topk, aten.topk.default)
calls(infiniop.kthvalue, aten.kthvalue.default)
lowers(aten._cdist_forward.default)(lambda builder, out, a, b, p, _mode: builder.call(infiniop.cdist, out, a, b, p))
calls(infiniop.logcumsumexp, aten.logcumsumexp.default)

for _name in (
    "layer_norm",
    "rms_norm",
    "add_rms_norm",
    "softmax",
    "log_softmax",
    "gelu",
    "silu",
    "tanh",
    "swiglu",
    "silu_and_mul",
    "rope",
    "linear",
):
    calls(getattr(infiniop, _name), getattr(torch.ops.infiniop, _name).default)
calls(infiniop.flash_attention, torch.ops.infiniop.flash_attention.default, takes_any_layout=True)
calls(infiniop.paged_attention, torch.ops.infiniop.paged_attention.default)


calls(infiniop.torch._experts, torch.ops.infiniop.experts.default)
calls(multiply_packed, torch.ops.infiniop.packed_linear.default)


def _evaluate(text: str, outputs: str, dtypes: str, *operands: Any, out: Any) -> Any:
    return infiniop.torch._expression(text, outputs, dtypes)(*operands, out=out)


@lowers(torch.ops.infiniop.fuse.default)
def _fused(builder: Builder, outs: tuple[Value, ...], *arguments: Any) -> None:
    *words, tensors, numbers = arguments
    rest = iter(numbers)
    builder.call(_evaluate, outs, *words, *(x or next(rest) for x in tensors))


def _without_repeats(builder: Builder, x: Value) -> Value:
    """The keys or values that were copied for each query head of their group, or else x."""
    copy = builder.earlier.get(x.storage)
    if not (copy and copy.is_copy and copy.out.rank == 5 and (source := copy.reads[0]).strides[2] == 0):
        return x
    (batch, groups, repeats, *rest), strides = source.shape, copy.out.strides
    merged = replace(copy.out, shape=(batch, groups * repeats, *rest), strides=(strides[0], *strides[2:]))
    if x != merged or strides[1] != repeats * strides[2]:
        return x
    return replace(source, shape=(batch, groups, *rest), strides=(*source.strides[:2], *source.strides[3:]))


@lowers(torch.ops.infiniop.scaled_dot_product_attention.default)
def _attention(builder: Builder, out: Value, q: Value, k: Value, v: Value, *options: Any) -> None:
    keys, values = _without_repeats(builder, k), _without_repeats(builder, v)
    if keys is not k and values is not v and keys.shape[1] == values.shape[1] and q.shape[-3:-2] == k.shape[1:2]:
        k, v, options = keys, values, (*options[:-1], True)
    builder.call(infiniop.scaled_dot_product_attention, out, q, k, v, *options, takes_any_layout=True)


def _aten_attention(operator: Any, builder: Builder, outs: Sequence[Value], *arguments: Any) -> None:
    """Dynamo does not look inside some functions that attend, such as that of nn.MultiheadAttention."""
    require_unused(*outs[1:])
    given = {parameter.name: x for parameter, x in zip(operator._schema.arguments, arguments, strict=True)}
    options = given.get("attn_mask") or given.get("attn_bias"), given["dropout_p"], given["is_causal"], given["scale"]
    _attention(builder, outs[0], *arguments[:3], *options, True)


for _name in ("flash_attention_for_cpu", "flash_attention", "efficient_attention", "cudnn_attention"):
    _operator = getattr(aten, f"_scaled_dot_product_{_name}").default
    lowers(_operator)(partial(_aten_attention, _operator))
