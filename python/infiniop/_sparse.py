"""Sparse attention and its caches. The C headers of the same names give every detail."""

from typing import Any

from infiniop._arrays import A, Array
from infiniop._plan import Plan, like_input, planned
from infiniop._views import View

_nsa_paged_attention = like_input("NsaPagedAttention")


@planned(outputs=2)
def _quantize(plan: Plan, q: View, settings: tuple[Any, ...], cache: View | None, *others: View) -> None:
    outputs = plan.output(q.shape, "float8_e4m3fn"), plan.output(q.shape[:2], "float32", 1)
    plan.call(
        "FusedFp8Indexer" if cache else "Fp8IndexerQuant", *outputs, *[cache] * bool(cache), q, *others, create=settings
    )


def fp8_indexer_quant(q: A, weights: Array) -> tuple[A, A]:
    """Each head of q [T, H, D] in F8, and weights [T, H] times its scale, in F32."""
    return _quantize(None, None, q, (), None, weights)


def fused_fp8_indexer(
    q: A,
    k_weights: Array,
    norm_weight: Array,
    norm_bias: Array,
    positions: Array,
    cos_sin_cache: Array,
    k_cache: Array,
    slot_mapping: Array,
    rope_dim: int = 64,
    eps: float = 1e-6,
    weights_scale: float = 1,
) -> tuple[A, A]:
    """fp8_indexer_quant of the rotated q. It also normalises, rotates and caches each token's key."""
    return _quantize(
        None,
        None,
        q,
        (rope_dim, eps, weights_scale),
        k_cache,
        k_weights,
        norm_weight,
        norm_bias,
        positions,
        cos_sin_cache,
        slot_mapping,
    )


@planned()
def _logits(plan: Plan, q: View, length: int, *others: View) -> None:
    plan.call("Fp8IndexerLogits", plan.output((*q.shape[:1], length), "float32"), q, *others)


def fp8_indexer_logits(
    q: A,
    weights: Array,
    k_cache: Array,
    block_tables: Array,
    positions: Array,
    request_ids: Array,
    length: int,
    *,
    out: A | None = None,
) -> A:
    """Each token's scores of its request's first `length` keys; -inf for those that it does not see."""
    return _logits(out, q, length, k_cache, block_tables, weights, positions, request_ids)


@planned(outputs=0)
def _write(plan: Plan, operator: str, settings: tuple[Any, ...], *tensors: View | None) -> None:
    plan.call(operator, *tensors, create=settings)


def fp8_mla_rmsnorm_cache(
    cache: Array,
    compressed_kv: Array,
    norm_weight: Array,
    rope: Array,
    slot_mapping: Array,
    eps: float = 1e-6,
    decoded_cache: Array | None = None,
) -> None:
    """Normalises and quantises each token's latent values, and writes them with its rotary ones to its slot."""
    _write("Fp8MlaRmsnormCache", (eps,), cache, decoded_cache, compressed_kv, norm_weight, rope, slot_mapping)


@planned()
def _sparse_mla(plan: Plan, q: View, cache: View, indices: View, lengths: View, scale: float) -> None:
    records = cache.merged(1) or cache
    lists = indices.unsqueeze(1) if indices.rank == 2 else indices
    plan.call(
        "Fp8SparseMla",
        plan.output((*q.shape[:-1], 512), q.dtype),
        q,
        records.unsqueeze(1),
        lists,
        lengths,
        create=[scale],
    )


def fp8_sparse_mla(query: A, cache: Array, indices: Array, lengths: Array, scale: float, *, out: A | None = None) -> A:
    """Attention of query [T, H, 576] over the first lengths[t] slots of indices [T, K], in that function's cache."""
    return _sparse_mla(out, query, cache, indices, lengths, scale)


def nsa_compress_paged_cache(
    k_cmp: Array,
    v_cmp: Array,
    k_cache: Array,
    v_cache: Array,
    block_tables: Array,
    seq_lens: Array,
    block_size: int = 64,
    last_only: bool = False,
) -> None:
    """Writes the mean key and value of each block of each sequence, or only of its last."""
    _write("NsaCompressPagedCache", (block_size, last_only), k_cmp, v_cmp, k_cache, v_cache, block_tables, seq_lens)


def nsa_paged_attention(
    query: A,
    k_cmp: Array,
    v_cmp: Array,
    k_cache: Array,
    v_cache: Array,
    block_tables: Array,
    seq_lens: Array,
    gates: Array,
    window_size: int,
    select_blocks: int,
    block_size: int = 64,
    scale: float = 128**-0.5,
    *,
    out: A | None = None,
) -> A:
    """The gated sum of attention over the blocks' means, over the best blocks, and over the last tokens."""
    return _nsa_paged_attention(
        out,
        query,
        k_cmp,
        v_cmp,
        k_cache,
        v_cache,
        block_tables,
        seq_lens,
        gates,
        scale,
        block_size,
        window_size,
        select_blocks,
    )
