"""Recurrences along tokens. The C headers of the same names give every detail.

Each function updates `state` in place and returns the outputs. Request r reads the slot initial_state_indices[r], and
writes final_state_indices[r]. The second defaults to the first, and that to r. For speculation,
final_state_indices may be [B, T]: then it has a slot for the state after each token.
"""

from dataclasses import replace
from typing import Any

from infiniop._arrays import A, Array
from infiniop._plan import Plan, like_input, planned
from infiniop._views import View

_mamba, _rwkv = like_input("MambaSelectiveScan"), like_input("Rwkv5Wkv")


@planned()
def _follow(
    plan: Plan,
    first: View,
    operator: str,
    like: int,
    settings: tuple[Any, ...],
    state: View,
    reads: View | None,
    writes: View | None,
    *others: View | None,
) -> None:
    """The result is like the input at position `like`."""
    inputs, writes = (first, *others), writes or reads
    out = plan.like(inputs[like])  # type: ignore[arg-type]
    plan.call(operator, out, state, None if writes else state, *inputs, reads, writes, create=settings)
    if operator != "RecurrentGatedDeltaRule" and (cu_seqlens := inputs[-1]) and plan.arguments[0] is None:
        plan.call("ZeroPadding", replace(out, shape=out.shape[1:], strides=out.strides[1:]), cu_seqlens)


def causal_conv1d(
    input: A,
    weight: Array,
    bias: Array | None,
    state: Array,
    cu_seqlens: Array | None = None,
    initial_state_indices: Array | None = None,
    final_state_indices: Array | None = None,
    *,
    out: A | None = None,
) -> A:
    """Convolves each channel of [B, T, C] with weight [C, 1, W], continuing from state [slots, C, W - 1]."""
    return _follow(
        out, input, "CausalConv1d", 0, (), state, initial_state_indices, final_state_indices, weight, bias, cu_seqlens
    )


def chunk_gated_delta_rule(
    q: A,
    k: Array,
    v: Array,
    g: Array,
    beta: Array,
    state: Array,
    cu_seqlens: Array | None = None,
    initial_state_indices: Array | None = None,
    final_state_indices: Array | None = None,
    use_qk_l2norm: bool = True,
    *,
    out: A | None = None,
) -> A:
    """The gated delta rule on [B, T, heads, size], with a state of [slots, value heads, value size, key size]."""
    return _follow(
        out,
        q,
        "ChunkGatedDeltaRule",
        2,
        (use_qk_l2norm, 64),
        state,
        initial_state_indices,
        final_state_indices,
        k,
        v,
        g,
        beta,
        cu_seqlens,
    )


def recurrent_gated_delta_rule(
    q: A,
    k: Array,
    v: Array,
    g: Array,
    beta: Array,
    state: Array,
    initial_state_indices: Array | None = None,
    final_state_indices: Array | None = None,
    use_qk_l2norm: bool = True,
    *,
    out: A | None = None,
) -> A:
    """chunk_gated_delta_rule for one token of each request, or a few."""
    return _follow(
        out,
        q,
        "RecurrentGatedDeltaRule",
        2,
        (use_qk_l2norm,),
        state,
        initial_state_indices,
        final_state_indices,
        k,
        v,
        g,
        beta,
    )


def kimi_delta_attention(
    q: A,
    k: Array,
    v: Array,
    g: Array,
    beta: Array,
    a_log: Array,
    dt_bias: Array,
    state: Array,
    cu_seqlens: Array | None = None,
    initial_state_indices: Array | None = None,
    final_state_indices: Array | None = None,
    scale: float | None = None,
    lower_bound: float = -5,
    use_qk_l2norm: bool = True,
    *,
    out: A | None = None,
) -> A:
    """The delta rule with a decay for each key channel, from the logits g and beta. scale defaults to 1 / sqrt(D)."""
    settings = q.shape[-1] ** -0.5 if scale is None else scale, lower_bound, use_qk_l2norm  # type: ignore[attr-defined]
    return _follow(
        out,
        q,
        "KimiDeltaAttention",
        2,
        settings,
        state,
        initial_state_indices,
        final_state_indices,
        k,
        v,
        g,
        beta,
        a_log,
        dt_bias,
        cu_seqlens,
    )


@planned(outputs=2)
def _gating(plan: Plan, a: View, b: View, a_log: View, dt_bias: View, beta: float, threshold: float) -> None:
    outputs = (plan.output(a.shape, "float32", i) for i in range(2))
    plan.call("FusedGatedDeltaNetGating", *outputs, a_log, a, b, dt_bias, create=[beta, threshold])


def fused_gated_delta_net_gating(
    a: A, b: Array, a_log: Array, dt_bias: Array, beta: float = 1, threshold: float = 20
) -> tuple[A, A]:
    """The g and the beta of the gated delta rules, in F32: -exp(a_log) * softplus(a + dt_bias), and sigmoid(b)."""
    return _gating(None, None, a, b, a_log, dt_bias, beta, threshold)


def mamba_selective_scan(
    x: A,
    dt: Array,
    b: Array,
    c: Array,
    a_log: Array,
    d: Array,
    gate: Array,
    dt_bias: Array,
    state: Array,
    *,
    out: A | None = None,
) -> A:
    """Mamba's scan of [B, T, C], with its skip term and its gate, on an F32 state of [B, C, N]."""
    return _mamba(out, x, dt, b, c, a_log, d, gate, dt_bias, state)


def mamba2_scan(
    x: A,
    dt: Array,
    b: Array,
    c: Array,
    a_log: Array,
    d: Array,
    dt_bias: Array,
    state: Array,
    cu_seqlens: Array | None = None,
    initial_state_indices: Array | None = None,
    final_state_indices: Array | None = None,
    *,
    out: A | None = None,
) -> A:
    """Mamba-2's scan of [B, T, H, P] with b and c of [B, T, groups, N], on a state of [slots, H, P, N]."""
    slots = initial_state_indices, final_state_indices
    return _follow(out, x, "Mamba2Scan", 0, (), state, *slots, dt, b, c, a_log, d, dt_bias, cu_seqlens)


def rwkv5_wkv(
    receptance: A, key: Array, value: Array, time_decay: Array, time_faaaa: Array, state: Array, *, out: A | None = None
) -> A:
    """RWKV-5's time mix of [B, T, H * D], on an F32 state of [B, H, D, D]."""
    return _rwkv(out, receptance, key, value, time_decay, time_faaaa, state)
