"""The operators that are traced as others: by PyTorch's decompositions, and by a few of ours where it has none."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch._decomp import _core_aten_decompositions_post_autograd, get_decompositions
from torch.nn import functional as F

from infiniop._attention import WIDEST_HEAD
from infiniop._compile import indexing, operators, vision  # noqa: F401 (they fill the table)
from infiniop._compile.lowering import LOWERINGS, aten

MOST_BOUNDARIES = 256
# Beyond those that lead to Core ATen.
FURTHER_DECOMPOSED = """
_addmm_activation _batch_norm_no_update _native_batch_norm_legit _native_batch_norm_legit_functional addmv
grid_sampler_2d linalg_vector_norm round upsample_bicubic2d upsample_bilinear2d upsample_trilinear3d
"""


def _masked_scatter(x: Any, mask: Any, source: Any) -> Any:
    """As models place an image among the tokens. Too short a source is an index out of range."""
    if source.numel() == 0 or torch.broadcast_shapes(x.shape, mask.shape) != x.shape:
        return NotImplemented
    places = (mask.expand(x.shape).flatten().cumsum(0) - 1).clamp(min=0)
    return torch.where(mask, source.flatten()[places].view(x.shape), x).contiguous()


def _bucketize(x: Any, boundaries: Any, *, out_int32: bool = False, right: bool = False) -> Any:
    """Counts, where PyTorch's binary search could not be traced. NaN is beyond them all."""
    if boundaries.shape[0] > MOST_BOUNDARIES:
        return NotImplemented
    is_before = (torch.lt if right else torch.le)(x.contiguous()[..., None], boundaries)
    return (~is_before).sum(-1, dtype=torch.int32 if out_int32 else torch.int64)


def _multi_head_attention(
    query: Any,
    key: Any,
    value: Any,
    width: int,
    heads: int,
    in_weight: Any,
    in_bias: Any,
    out_weight: Any,
    out_bias: Any,
    mask: Any = None,
    gives_weights: bool = True,
    averages: bool = True,
    mask_type: int | None = None,
) -> Any:
    """The fast path of nn.MultiheadAttention. Its mask is not 0 at hidden keys, and of type 1 is [batch, keys]."""
    if query.is_nested:
        return NotImplemented
    if query is key is value:
        projected = F.linear(query, in_weight, in_bias).chunk(3, -1)
    else:
        projected = map(F.linear, (query, key, value), in_weight.chunk(3), in_bias.chunk(3))
    q, k, v = (x.unflatten(-1, (heads, width // heads)).transpose(1, 2) for x in projected)
    visible = None if mask is None else (mask[:, None, None] if mask_type == 1 and mask.ndim == 2 else mask) == 0
    weights = query.new_empty(0)
    if gives_weights or q.dtype == torch.float64 or width // heads > WIDEST_HEAD:
        scores = q @ k.mT * (width // heads) ** -0.5
        shares = (scores if visible is None else scores.where(visible, -torch.inf)).softmax(-1)
        attended = shares @ v
        weights = (shares.mean(1) if averages else shares) if gives_weights else weights
    else:
        attended = torch.ops.infiniop.scaled_dot_product_attention(q, k, v, visible)
    return F.linear(attended.transpose(1, 2).flatten(2), out_weight, out_bias), weights


def _encoder_layer(x: Any, *arguments: Any) -> Any:
    """The fast path of nn.TransformerEncoderLayer."""
    if x.is_nested:
        return NotImplemented
    attention, (uses_gelu, norms_first, eps), masking = arguments[:6], arguments[6:9], arguments[17:]
    first_norm, second_norm, up, down = (arguments[i : i + 2] for i in range(9, 17, 2))
    mask, mask_type = (*masking, None, None)[:2]

    def attend(y: Any) -> Any:
        return _multi_head_attention(y, y, y, *attention, mask, False, True, mask_type)[0]  # type: ignore[call-arg]

    def feed_forward(y: Any) -> Any:
        return F.linear((F.gelu if uses_gelu else F.relu)(F.linear(y, *up)), *down)

    for block, norm in ((attend, first_norm), (feed_forward, second_norm)):
        if norms_first:
            x = x + block(F.layer_norm(x, x.shape[-1:], *norm, eps))
        else:
            x = F.layer_norm(x + block(x), x.shape[-1:], *norm, eps)
    return x


OURS = {
    aten.bucketize.Tensor: _bucketize,
    aten.masked_scatter.default: _masked_scatter,
    aten._native_multi_head_attention.default: _multi_head_attention,
    aten._transformer_encoder_layer_fwd.default: _encoder_layer,
}


@cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    further = get_decompositions([getattr(aten, name) for name in FURTHER_DECOMPOSED.split()])
    table = _core_aten_decompositions_post_autograd() | further | OURS
    whole = {aten._unsafe_view.default, *LOWERINGS}
    whole |= {aten.index_fill.int_Scalar, aten.index_fill.int_Tensor}  # Their decompositions are not functional.
    return {op: f for op, f in table.items() if op not in whole and not getattr(op, "is_view", False)}
