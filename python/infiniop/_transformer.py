"""Attention, its caches, rotary embeddings and sampling. The C headers of the same names give every detail."""

from collections.abc import Sequence
from typing import Any

from infiniop._arrays import A, Array
from infiniop._dtypes import UP_TO_F32, require_dtype, require_same_dtype
from infiniop._error import Error, refuse, require_shape
from infiniop._plan import Plan, Scalar, in_place, like_input, planned
from infiniop._views import View, broadcast_shapes
from infiniop._windows import batched

WIDEST_HEAD = 576

_kv_caching = in_place("KVCaching")
_rope, _fused_ffn = like_input("RoPE"), like_input("FusedFFN")


def _attended(plan: Plan, q: View, v: View, scale: float | None) -> tuple[View, float]:
    require_shape(q.rank > 1 and v.rank > 1, "queries, keys and values need rank 2 or more")
    return plan.output((*q.shape[:-1], v.shape[-1]), q.dtype), max(q.shape[-1], 1) ** -0.5 if scale is None else scale


@planned()
def _dot_product_attention(
    plan: Plan, query: View, key: View, value: View, is_causal: bool, scale: float | None, enable_gqa: bool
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
    scale = max(q.shape[-1], 1) ** -0.5 if scale is None else scale
    out = plan.output(shape[-rank:], q.dtype)
    if 0 in shape:
        return
    q, k, v = (plan.merged(t.expand((*batch, n, *t.shape[-2:])), 3) for t, n in ((q, heads), (k, groups), (v, groups)))
    with plan.reshaped_output(batched(out, 3), lambda view: view.merged(3)) as result:
        _attend_from_first_key(plan, result, q, k, v, is_causal, scale)


def _attend_from_first_key(plan: Plan, result: View, q: View, k: View, v: View, causal: bool, scale: float) -> None:
    def attend(first: int, rows: int, keys: int, masked: bool) -> None:
        lengths = plan.constant(keys, "int32").expand(q.shape[:1])
        plan.call(
            "FlashAttention",
            result.narrow(2, first, rows),
            q.narrow(2, first, rows),
            k,
            v,
            lengths,
            create=[scale, masked],
        )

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
    attn_mask: None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    *,
    out: A | None = None,
) -> A:
    """PyTorch's function, without a mask of your own or dropout. With is_causal, row i sees the keys 0 to i."""
    if attn_mask is not None or dropout_p != 0:
        raise Error("attn_mask and dropout_p are not supported", "NOT_IMPLEMENTED")
    return _dot_product_attention(out, query, key, value, is_causal, scale, enable_gqa)


@planned()
def _flash_attention(
    plan: Plan, q: View, k: View, v: View, lengths: View | None, causal: bool, scale: float | None
) -> None:
    out, scale = _attended(plan, q, v, scale)
    lengths = lengths or plan.constant(k.shape[-2], "int32").expand(q.shape[:1])
    plan.call("FlashAttention", out, q, k, v, lengths, create=[scale, causal])


def flash_attention(
    query: A,
    key: Array,
    value: Array,
    lengths: Array | None = None,
    is_causal: bool = False,
    scale: float | None = None,
    *,
    out: A | None = None,
) -> A:
    """Attention of [B, H, S, D] over the first lengths[b] keys, or all. With is_causal, the last row sees them all."""
    return _flash_attention(out, query, key, value, lengths, is_causal, scale)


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


@planned()
def _paged(plan: Plan, q: View, operator: str, scale: float | None, k: View, v: View, *others: View | None) -> None:
    out, scale = _attended(plan, q, v, scale)
    plan.call(operator, out, q, k, v, *others, create=[scale])
    if operator == "PagedAttentionPrefill" and plan.arguments[0] is None:
        plan.call("ZeroPadding", out, others[2])


def paged_attention(
    query: A,
    k_cache: Array,
    v_cache: Array,
    block_tables: Array,
    seq_lens: Array,
    alibi_slopes: Array | None = None,
    scale: float | None = None,
    *,
    out: A | None = None,
) -> A:
    """Attention of one token for each sequence, [N, H, D], over caches of [blocks, KV heads, block size, D]."""
    return _paged(out, query, "PagedAttention", scale, k_cache, v_cache, block_tables, seq_lens, alibi_slopes)


def paged_attention_prefill(
    query: A,
    k_cache: Array,
    v_cache: Array,
    block_tables: Array,
    seq_lens: Array,
    cum_seq_lens_q: Array,
    alibi_slopes: Array | None = None,
    scale: float | None = None,
    *,
    out: A | None = None,
) -> A:
    """Causal attention of the packed new tokens of several sequences, [T, H, D], over caches that already hold them."""
    return _paged(
        out,
        query,
        "PagedAttentionPrefill",
        scale,
        k_cache,
        v_cache,
        block_tables,
        seq_lens,
        cum_seq_lens_q,
        alibi_slopes,
    )


def kv_caching(k_cache: Array, v_cache: Array, key: Array, value: Array, past_lengths: Array) -> None:
    """Writes the tokens [B, H, S, D] into dense caches, after each batch's earlier ones."""
    _kv_caching(k_cache, v_cache, key, value, past_lengths)


def rope(input: A, positions: Array, sin: Array, cos: Array, interleaved: bool = False, *, out: A | None = None) -> A:
    """Rotates the heads [..., S, H, D] by rows of the tables [P, D / 2]. Pairs are the two halves, or neighbours."""
    return _rope(out, input, positions, sin, cos, 0 if interleaved else 1)


@planned(outputs=2)
def _mrope(
    plan: Plan,
    q: View,
    k: View,
    positions: View,
    sin: View,
    cos: View,
    size: int,
    sections: Sequence[int],
    interleaved: bool,
) -> None:
    if len(sections) != 3:
        raise Error(f"sections is {sections}; need three numbers")
    plan.call(
        "MRoPE",
        plan.like(q),
        plan.like(k, 1),
        q,
        k,
        cos,
        sin,
        positions,
        create=[size, 2 * sum(sections), *sections, interleaved],
    )


def mrope(
    query: A,
    key: A,
    positions: Array,
    sin: Array,
    cos: Array,
    head_size: int,
    sections: Sequence[int],
    interleaved_sections: bool = False,
    *,
    out: tuple[A | None, A | None] = (None, None),
) -> tuple[A, A]:
    """Rotates query and key, [N, H * head_size], by the positions [3, N]. `sections` gives each axis its pairs."""
    query_out, key_out = out
    return _mrope(query_out, key_out, query, key, positions, sin, cos, head_size, sections, interleaved_sections)


def fused_ffn(
    input: A,
    norm_weight: Array,
    gate_up_weight: Array,
    down_weight: Array,
    residual: Array | None = None,
    eps: float = 1e-6,
    *,
    out: A | None = None,
) -> A:
    """linear(silu_and_mul(linear(rms_norm(input), gate_up_weight)), down_weight) + residual, for an input [N, D]."""
    return _fused_ffn(out, input, residual, norm_weight, gate_up_weight, down_weight, eps)


@planned()
def _select_last(plan: Plan, states: View, offsets: View) -> None:
    require_shape(offsets.rank == 1 and offsets.shape[0] > 0, f"input_offsets is {list(offsets.shape)}; need [N + 1]")
    plan.call(
        "SelectLastTokenHidden",
        plan.output((1, offsets.shape[0] - 1, *states.shape[-1:]), states.dtype),
        states,
        offsets,
    )


def select_last_token_hidden(hidden_states: A, input_offsets: Array, *, out: A | None = None) -> A:
    """From [B, S, D], the row before each of input_offsets[1:], as [1, N, D]."""
    return _select_last(out, hidden_states, input_offsets)


@planned(run_scalars=4)
def _random_sample(plan: Plan, logits: View, *scalars: Scalar) -> None:
    if not all(isinstance(scalar, Scalar) for scalar in scalars):
        raise TypeError("random_val, top_p, top_k and temperature must be numbers or lists, not arrays")
    result = plan.output(logits.shape[:-1], None if plan.arguments[0] else "int64")
    batch = logits.shape[:-1]
    plan.call("RandomSampleBatch" if batch else "RandomSample", result, logits, run=[*scalars, *batch[:1]])


def random_sample(
    logits: A,
    random_val: float | Sequence[float],
    top_p: float | Sequence[float] = 1.0,
    top_k: int | Sequence[int] = 0,
    temperature: float | Sequence[float] = 1.0,
    *,
    out: A | None = None,
) -> A:
    """The index that a random number in [0, 1] picks from logits [V]. For [B, V], random_val is a list of B."""
    scalars: list[Any] = [random_val, top_p, top_k, temperature]
    if isinstance(random_val, Sequence):
        scalars = [value if isinstance(value, Sequence) else [value] * len(random_val) for value in scalars]
    return _random_sample(out, logits, *scalars)
