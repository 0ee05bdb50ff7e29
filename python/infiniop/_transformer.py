"""The caches of attention, and rotary embeddings. The C headers of the same names give every detail."""

from collections.abc import Sequence

from infiniop._arrays import A, Array
from infiniop._error import Error, require_shape
from infiniop._plan import Plan, in_place, like_input, planned
from infiniop._views import View

_kv_caching = in_place("KVCaching")
_rope, _fused_ffn = like_input("RoPE"), like_input("FusedFFN")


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
