"""Norms and softmax."""

from collections.abc import Sequence
from dataclasses import replace

from infiniop._arrays import A, Array
from infiniop._error import require_shape
from infiniop._plan import Plan, like_input, planned
from infiniop._views import View, dense_strides

_softmax, _log_softmax, _causal_softmax = map(like_input, ("Softmax", "LogSoftmax", "CausalSoftmax"))


def _normalized_rank(x: View, normalized_shape: int | Sequence[int]) -> int:
    shape = tuple(normalized_shape) if isinstance(normalized_shape, Sequence) else (normalized_shape,)
    require_shape(
        shape and x.shape[-len(shape) :] == shape, f"normalized_shape is {list(shape)}, but input is {list(x.shape)}"
    )
    return len(shape)


def _default_epsilon(x: View) -> float:
    return 2.0**-52 if x.dtype == "float64" else 2.0**-23


@planned()
def _layer_norm(plan: Plan, x: View, shape: Sequence[int], weight: View | None, bias: View | None, eps: float) -> None:
    plan.call("LayerNormFromAxis", plan.like(x), None, None, x, weight, bias, create=[-_normalized_rank(x, shape), eps])


def layer_norm(
    input: A,
    normalized_shape: int | Sequence[int],
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
    *,
    out: A | None = None,
) -> A:
    """(input - mean) / sqrt(variance + eps) * weight + bias, over the last dimensions, which have that shape."""
    return _layer_norm(out, input, normalized_shape, weight, bias, eps)


@planned()
def _rms_norm(plan: Plan, x: View, shape: Sequence[int], weight: View | None, eps: float | None) -> None:
    rank = _normalized_rank(x, shape)
    y, normalized, create = plan.like(x), x.shape[-rank:], [_default_epsilon(x) if eps is None else eps]
    weight = weight or plan.constant(1, x.dtype).expand(normalized)
    require_shape(weight.shape == normalized, f"weight is {list(weight.shape)}; need {list(normalized)}")
    if rank == 1:
        plan.call("RMSNorm", y, x, weight, create=create)
        return
    # The operator takes one dimension, so it works on dense copies.
    dense, weight = plan.temporary(x.shape, x.dtype), plan.merged(weight, 0)
    rows = replace(dense, shape=(shape := (*x.shape[:-rank], *weight.shape)), strides=dense_strides(shape))
    plan.call("Rearrange", dense, x)
    plan.call("RMSNorm", rows, rows, weight, create=create)
    plan.call("Rearrange", y, dense)


def rms_norm(
    input: A,
    normalized_shape: int | Sequence[int],
    weight: Array | None = None,
    eps: float | None = None,
    *,
    out: A | None = None,
) -> A:
    """input / sqrt(mean(input^2) + eps) * weight, over the last dimensions. eps defaults to the arithmetic's own."""
    return _rms_norm(out, input, normalized_shape, weight, eps)


@planned(outputs=2)
def _add_rms_norm(plan: Plan, x: View, residual: View, weight: View, eps: float | None) -> None:
    plan.call(
        "AddRMSNorm",
        plan.like(x),
        plan.like(x, 1),
        x,
        residual,
        weight,
        create=[_default_epsilon(x) if eps is None else eps],
    )


def add_rms_norm(
    input: A, residual: Array, weight: Array, eps: float | None = None, *, out: tuple[A | None, A | None] = (None, None)
) -> tuple[A, A]:
    """The RMS norm of input + residual over the last dimension, and that sum."""
    normed, total = out
    return _add_rms_norm(normed, total, input, residual, weight, eps)


def softmax(input: A, dim: int, *, out: A | None = None) -> A:
    """exp(input) / sum(exp(input)) along a dimension."""
    return _softmax(out, input, dim)


def log_softmax(input: A, dim: int, *, out: A | None = None) -> A:
    """input - log(sum(exp(input))) along a dimension."""
    return _log_softmax(out, input, dim)


def causal_softmax(input: A, *, out: A | None = None) -> A:
    """For [..., S, L]: row i is the softmax of its first L - S + i + 1 elements, and then zeros."""
    return _causal_softmax(out, input)
