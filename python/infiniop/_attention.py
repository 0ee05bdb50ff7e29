"""Attention. <infiniop/ops/general_attention.h> gives every detail."""

import struct
from collections.abc import Sequence
from typing import Any

from infiniop._arrays import A, Array
from infiniop._dtypes import UP_TO_F32, require_dtype, require_same_dtype
from infiniop._error import Error, refuse, require, require_shape
from infiniop._introspection import parameters_of
from infiniop._plan import Plan, planned
from infiniop._views import View, broadcast_shapes
from infiniop._windows import batched

WIDEST_HEAD = 576
_OPTIONS = struct.Struct("NffiiiiPP")  # infiniopAttentionOptions_t
_LARGEST_F32 = 3.4028234e38


def _call(
    plan: Plan, scale: float | None, causal: bool, window: int = 0, softcap: float = 0, **tensors: View | None
) -> None:
    for name, number in (("scale", scale or 0), ("softcap", softcap)):
        require(abs(number) <= _LARGEST_F32, f"{name} is {number}; need a finite number")
    # To the operator, a scale of +0 is the usual one.
    scale, window = 0.0 if scale is None else scale if scale > 1e-45 else -abs(float(scale)), min(window, 2**31 - 1)
    options = _OPTIONS.pack(_OPTIONS.size, scale, softcap, bool(causal), window, window, 0, 0, 0)
    operands = map(tensors.get, parameters_of("GeneralAttention").tensors)
    plan.call("GeneralAttention", *operands, create=[memoryview(options).cast("q").tolist()])


@planned()
def _dot_product_attention(
    plan: Plan,
    query: View,
    key: View,
    value: View,
    attn_mask: View | None,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> None:
    require_dtype(UP_TO_F32, query)
    require_same_dtype(query, key, value)
    shapes = f"{query}, {key} and {value}"
    require_shape(
        min(query.rank, key.rank, value.rank) > 1 and key.shape[-2:] == (value.shape[-2], query.shape[-1]),
        f"{shapes}; need [..., L, E], [..., S, E] and [..., S, Ev]",
    )
    refuse(max(query.shape[-1], value.shape[-1]) > WIDEST_HEAD, f"a query or value wider than {WIDEST_HEAD}")
    rank = max(query.rank, key.rank, value.rank)
    q, k, v = (batched(t, max(rank, 3)) for t in (query, key, value))
    batch = broadcast_shapes(q.shape[:-3], k.shape[:-3], v.shape[:-3])
    refuse(enable_gqa and len({k.shape[-3], v.shape[-3]} - {1}) > 1, "enable_gqa with unequal heads in key and value")
    (groups,) = broadcast_shapes(k.shape[-3:-2], v.shape[-3:-2])
    heads = groups if q.shape[-3] == 1 and not enable_gqa else q.shape[-3]
    require_shape(
        groups in (1, heads) or (enable_gqa and groups and heads % groups == 0),
        f"query has {heads} heads and key has {groups}; {'need a multiple' if enable_gqa else 'pass enable_gqa=True'}",
    )
    shape = (*batch, heads, q.shape[-2], v.shape[-1])
    out = plan.output(shape[-rank:], q.dtype)
    if attn_mask is not None:
        if attn_mask.dtype not in ("bool", "float32", q.dtype):
            raise Error(f"attn_mask is {attn_mask.dtype}; need bool, float32 or {q.dtype}", "BAD_TENSOR_DTYPE")
        attn_mask = batched(attn_mask.expand((*out.shape[:-1], k.shape[-2])), 3)
    if 0 in shape:
        return
    q, k, v = (plan.merged(t.expand((*batch, n, *t.shape[-2:])), 3) for t, n in ((q, heads), (k, groups), (v, groups)))
    with plan.reshaped_output(batched(out, 3), lambda view: view.merged(3)) as result:
        _attend_from_first_key(plan, result, q, k, v, attn_mask and plan.merged(attn_mask, 3), is_causal, scale)


def _attend_from_first_key(
    plan: Plan, result: View, q: View, k: View, v: View, mask: View | None, causal: bool, scale: float | None
) -> None:
    def attend(first: int, rows: int, keys: int, masked: bool) -> None:
        out, queries, mask_rows = (t and t.narrow(2, first, rows) for t in (result, q, mask))
        _call(plan, scale, masked, out=out, q=queries, k=k.narrow(2, 0, keys), v=v.narrow(2, 0, keys), mask=mask_rows)

    # PyTorch aligns the mask to the first key, and the operator to the last. The two agree on a square.
    square = min(q.shape[2], k.shape[2]) if causal else 0
    if square:
        attend(0, square, square, True)
    if square < q.shape[2]:
        attend(square, q.shape[2] - square, k.shape[2], False)


def scaled_dot_product_attention(
    query: A,
    key: Array,
    value: Array,
    attn_mask: Array | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    *,
    out: A | None = None,
) -> A:
    """PyTorch's function, without dropout. With is_causal, row i sees the keys 0 to i."""
    if dropout_p != 0:
        raise Error("dropout_p is not supported", "NOT_IMPLEMENTED")
    return _dot_product_attention(out, query, key, value, attn_mask, is_causal, scale, enable_gqa)


def _attend(
    plan: Plan,
    query: View,
    key: View,
    value: View,
    lengths: View | None,
    block_tables: View | None,
    cum_seq_lens_q: View | None,
    alibi_slopes: View | None,
    is_causal: bool,
    scale: float | None,
    window: int | None,
    softcap: float | None,
    sinks: View | None,
    k_scale: View | float | None,
    v_scale: View | float | None,
    attn_mask: View | None,
    form: str,
    return_lse: bool,
) -> None:
    rank = 4 if form == "dense" else 3
    require_shape(query.rank == rank and value.rank == 4, f"{query} and {value}; need ranks {rank} and 4")
    require(window is None or window > 0, f"window is {window}; need 1 or more, or None")
    if form != "dense" and None in (block_tables, lengths, cum_seq_lens_q if form == "prefill" else query):
        raise TypeError("the block tables and the lengths must be arrays with DLPack, not None")
    results = [plan.output((*query.shape[:-1], value.shape[-1]), query.dtype)]
    results += [plan.output(query.shape[:-1], "float32", 1)] if return_lse else []
    rows = dict(zip(("q", "out", "lse"), (query, *results), strict=False))
    tensors = {name: t.unsqueeze(2) if form == "decode" else t for name, t in rows.items()}
    for name, given in (("k_scale", k_scale), ("v_scale", v_scale)):
        if given is not None:
            tensors[name] = given if isinstance(given, View) else plan.constant(given, "float32")
    _call(
        plan,
        scale,
        is_causal,
        window or 0,
        softcap or 0,
        k=key,
        v=value,
        seq_lens=lengths,
        block_tables=block_tables,
        cum_seq_lens_q=cum_seq_lens_q,
        alibi_slopes=alibi_slopes,
        sinks=sinks,
        mask=attn_mask,
        **tensors,
    )
    for position, result in enumerate(results):
        if form == "prefill" and plan.arguments[position] is None:
            plan.call("ZeroPadding", result, cum_seq_lens_q)


_attend_alone, _attend_with_lse = planned()(_attend), planned(outputs=2)(_attend)


def _attended(out: Array | None, return_lse: bool, arguments: Sequence[Any]) -> Any:
    return _attend_with_lse(out, None, *arguments, True) if return_lse else _attend_alone(out, *arguments, False)


def flash_attention(
    query: A,
    key: Array,
    value: Array,
    lengths: Array | None = None,
    is_causal: bool = False,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    sinks: Array | None = None,
    k_scale: Array | float | None = None,
    v_scale: Array | float | None = None,
    attn_mask: Array | None = None,
    *,
    return_lse: bool = False,
    out: A | None = None,
) -> Any:
    """Attention of [B, H, S, D] over the first lengths[b] keys, or all. With is_causal, the last row sees them all.

    A query sees `window` keys, its own included, and without is_causal as far to the right. Scores become
    softcap * tanh(score / softcap). `sinks`, [H], are one more logit for each head. key and value may be float8_e4m3fn,
    and are multiplied by k_scale and v_scale: numbers, or float32 for the tensor or for each KV head. With return_lse
    the result is a pair, whose second is the natural log-sum-exp of each row in float32. attn_mask broadcasts to
    [B, H, S, keys], and is boolean or is added to the scores after the soft cap.
    """
    options = scale, window, softcap, sinks, k_scale, v_scale, attn_mask
    return _attended(out, return_lse, (query, key, value, lengths, None, None, None, is_causal, *options, "dense"))


def paged_attention(
    query: A,
    k_cache: Array,
    v_cache: Array,
    block_tables: Array,
    seq_lens: Array,
    alibi_slopes: Array | None = None,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    sinks: Array | None = None,
    k_scale: Array | float | None = None,
    v_scale: Array | float | None = None,
    *,
    return_lse: bool = False,
    out: A | None = None,
) -> Any:
    """Attention of one token for each sequence, [N, H, D], over caches of [blocks, KV heads, block size, D].

    The options are those of flash_attention.
    """
    tensors = query, k_cache, v_cache, seq_lens, block_tables, None, alibi_slopes
    return _attended(out, return_lse, (*tensors, True, scale, window, softcap, sinks, k_scale, v_scale, None, "decode"))


def paged_attention_prefill(
    query: A,
    k_cache: Array,
    v_cache: Array,
    block_tables: Array,
    seq_lens: Array,
    cum_seq_lens_q: Array,
    alibi_slopes: Array | None = None,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    sinks: Array | None = None,
    k_scale: Array | float | None = None,
    v_scale: Array | float | None = None,
    *,
    return_lse: bool = False,
    out: A | None = None,
) -> Any:
    """Causal attention of the packed new tokens of several sequences, [T, H, D], over caches that already hold them.

    The options are those of flash_attention.
    """
    tensors = query, k_cache, v_cache, seq_lens, block_tables, cum_seq_lens_q, alibi_slopes
    return _attended(
        out, return_lse, (*tensors, True, scale, window, softcap, sinks, k_scale, v_scale, None, "prefill")
    )


@planned()
def _attention(plan: Plan, q: View, k: View, v: View, k_cache: View, v_cache: View, pos: int) -> None:
    require_shape(q.rank == v.rank == 3, "query and value need rank 3")
    plan.call(
        "Attention", plan.output((q.shape[1], q.shape[0], v.shape[2]), q.dtype), q, k, v, k_cache, v_cache, create=[pos]
    )


def attention(
    query: A, key: Array, value: Array, k_cache: Array, v_cache: Array, pos: int, *, out: A | None = None
) -> A:
    """Appends key and value to caches that hold `pos` tokens, then attends causally: [H, S, D] gives [S, H, D]."""
    return _attention(out, query, key, value, k_cache, v_cache, pos)
