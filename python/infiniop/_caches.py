"""What comes before and after attention over a paged cache: filling the cache, and merging partial results."""

from infiniop._arrays import A, Array
from infiniop._plan import Plan, like_input, planned
from infiniop._views import View

_norm_rope_caching = like_input("NormRoPECaching")


@planned(outputs=0)
def _paged_caching(
    plan: Plan,
    k_cache: View,
    v_cache: View,
    key: View,
    value: View,
    slot_mapping: View,
    k_scale: View | None,
    v_scale: View | None,
) -> None:
    if k_scale or v_scale or k_cache.dtype == "float8_e4m3fn" != key.dtype:
        plan.call("Fp8PagedCaching", k_cache, v_cache, key, value, slot_mapping, k_scale, v_scale)
    else:
        plan.call("PagedCaching", k_cache, v_cache, key, value, slot_mapping)


def paged_caching(
    k_cache: Array,
    v_cache: Array,
    key: Array,
    value: Array,
    slot_mapping: Array,
    k_scale: Array | None = None,
    v_scale: Array | None = None,
) -> None:
    """Writes the tokens [N, H, D] into those slots of paged caches. A negative slot is skipped.

    Wider tokens go into float8_e4m3fn caches divided by the scales, which are float32 arrays of 1 or H elements.
    """
    _paged_caching(k_cache, v_cache, key, value, slot_mapping, k_scale, v_scale)


def norm_rope_caching(
    query: A,
    key: Array,
    value: Array,
    k_cache: Array,
    v_cache: Array,
    positions: Array,
    slot_mapping: Array,
    *,
    sin: Array | None = None,
    cos: Array | None = None,
    inv_freq: Array | None = None,
    interleaved: bool = False,
    q_weight: Array | None = None,
    k_weight: Array | None = None,
    eps: float = 1e-6,
    weight_offset: float = 0.0,
    k_scale: Array | None = None,
    v_scale: Array | None = None,
    out: A | None = None,
) -> A:
    """rms_norm and rope of the heads [N, H, D] of query and key, then paged_caching, in one launch. Returns the query.

    The first R elements of a head turn by float32 angles: from the tables sin and cos, [P, R / 2], or from inv_freq,
    [R / 2]. Only heads with a weight are normalised, and they are multiplied by weight_offset + weight.
    """
    required = key, value, k_cache, v_cache, positions, slot_mapping
    optional = sin, cos, inv_freq, q_weight, k_weight, k_scale, v_scale
    return _norm_rope_caching(out, query, *required, *optional, 0 if interleaved else 1, eps, weight_offset)


@planned(outputs=2)
def _merge_attention(plan: Plan, out_a: View, lse_a: View, out_b: View, lse_b: View) -> None:
    plan.call("MergeAttention", plan.like(out_a), plan.like(lse_a, 1), out_a, lse_a, out_b, lse_b)


def merge_attention(
    out_a: A, lse_a: A, out_b: Array, lse_b: Array, *, out: tuple[A | None, A | None] = (None, None)
) -> tuple[A, A]:
    """Attention [..., D] over two sets of keys and its float32 log-sum-exp [...], from those over each set.

    A row whose log-sum-exp is -inf saw no key, and may hold anything.
    """
    merged, lse = out
    return _merge_attention(merged, lse, out_a, lse_a, out_b, lse_b)
