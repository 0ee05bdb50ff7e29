"""Norms and softmax."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from infiniop._arrays import A, Array
from infiniop._dtypes import FLOATS, UP_TO_F32, name_of, narrows, require_dtype
from infiniop._error import refuse, require, require_shape
from infiniop._expressions import assign
from infiniop._plan import Plan, like_input, planned
from infiniop._views import View
from infiniop._windows import Sizes, batched

_causal_softmax = like_input("CausalSoftmax")
RMS_NORM = "x * rsqrt(mean(x * x) + eps) * w"


def _normalized_dims(input: View, normalized_shape: Sizes, *parameters: View | None) -> range:
    require_dtype(FLOATS, input, *parameters)
    shape = tuple(normalized_shape) if isinstance(normalized_shape, Sequence) else (normalized_shape,)
    require_shape(shape and input.shape[-len(shape) :] == shape, f"normalized_shape is {list(shape)}, but {input}")
    for parameter in filter(None, parameters):
        require_shape(parameter.shape == shape, f"{parameter}; need {list(shape)}")
    return range(input.rank - len(shape), input.rank)


def _takes(x: View, eps: float) -> bool:
    """Whether the operators do."""
    return eps >= 0 and not narrows(x.dtype, eps)


def _default_epsilon(x: View) -> float:
    return 2.0**-52 if x.dtype == "float64" else 2.0**-23


@planned()
def _layer_norm(
    plan: Plan, input: View, normalized_shape: Sizes, weight: View | None, bias: View | None, eps: float
) -> None:
    dims, out = _normalized_dims(input, normalized_shape, weight, bias), plan.like(input)
    if all(p.dtype == input.dtype for p in (weight, bias) if p) and _takes(input, eps):
        plan.call("LayerNormFromAxis", out, None, None, input, weight, bias, create=[dims[0], eps])
        return
    w, b = (p and plan.merged(p, 0) for p in (weight, bias))
    # The second mean removes what the first one's rounding left.
    text = "d = x - mean(x); c = d - mean(d); c * rsqrt(mean(c * c) + eps)" + " * w" * bool(w) + " + b" * bool(b)
    with plan.rows_output(out, dims) as y:
        assign(plan, y, text, x=plan.rows(input, dims), w=w, b=b, eps=eps)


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
def _rms_norm(plan: Plan, input: View, normalized_shape: Sizes, weight: View | None, eps: float | None) -> None:
    eps = _default_epsilon(input) if eps is None else eps
    dims = _normalized_dims(input, normalized_shape, weight)
    x = plan.rows(input, dims)
    w = plan.merged(weight, 0) if weight else plan.constant(1, x.dtype).expand(x.shape[-1:])
    takes_weight = w.dtype == x.dtype or (x.dtype in ("float16", "bfloat16") and w.dtype in UP_TO_F32)
    with plan.rows_output(plan.like(input), dims) as y:
        if takes_weight and _takes(x, eps):
            plan.call("RMSNorm", y, x, w, create=[eps])
        else:
            assign(plan, y, RMS_NORM, x=x, w=w, eps=eps)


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
def _add_rms_norm(plan: Plan, input: View, residual: View, weight: View, eps: float | None) -> None:
    eps = _default_epsilon(input) if eps is None else eps
    normed, total = plan.like(input), plan.like(input, 1)
    if input.dtype == residual.dtype == weight.dtype == "float64" and narrows(input.dtype, eps):
        _normalized_dims(input, input.shape[-1:], weight)
        require_shape(residual.shape == input.shape, f"{residual}, but {input}")
        operands = {"a": input, "b": residual, "w": weight}
        plan.evaluate(f"x = a + b; y = {RMS_NORM}", {"y": normed, "x": total}, {**operands, "eps": eps})
    else:
        plan.call("AddRMSNorm", normed, total, input, residual, weight, create=[eps])


def add_rms_norm(
    input: A, residual: Array, weight: Array, eps: float | None = None, *, out: tuple[A | None, A | None] = (None, None)
) -> tuple[A, A]:
    """The RMS norm of input + residual over the last dimension, and that sum."""
    normed, total = out
    return _add_rms_norm(normed, total, input, residual, weight, eps)


def _require_channels(input: View, eps: float, *parameters: View | None) -> None:
    require_dtype(FLOATS, input, *parameters)
    require_shape(input.rank >= 2, f"{input}; need rank 2 or more")
    refuse(eps < 0, "a negative eps")
    for parameter in filter(None, parameters):
        require_shape(parameter.shape == input.shape[1:2], f"{parameter}, but {input}; need {[input.shape[1]]}")


@planned()
def _group_norm(plan: Plan, input: View, num_groups: int, weight: View | None, bias: View | None, eps: float) -> None:
    _require_channels(input, eps, weight, bias)
    fits = num_groups > 0 and input.shape[1] % num_groups == 0
    require(fits, f"num_groups is {num_groups}, but {input}; need a divisor of {input.shape[1]}")
    plan.call("GroupNorm", plan.like(input), input, weight, bias, create=[num_groups, eps])


def group_norm(
    input: A,
    num_groups: int,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
    *,
    out: A | None = None,
) -> A:
    """Normalises each group of channels in each item of [N, C, ...]. weight and bias are [C]."""
    return _group_norm(out, input, num_groups, weight, bias, eps)


@planned()
def _batch_norm(
    plan: Plan, input: View, running_mean: View, running_var: View, weight: View | None, bias: View | None, eps: float
) -> None:
    if input.shape == (0,):  # PyTorch lets this pass, though it has no channels.
        plan.like(input)
        return
    _require_channels(input, eps, running_mean, running_var, weight, bias)
    plan.call("BatchNorm", plan.like(input), input, weight, bias, running_mean, running_var, create=[eps])


def batch_norm(
    input: A,
    running_mean: Array | None,
    running_var: Array | None,
    weight: Array | None = None,
    bias: Array | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    out: A | None = None,
) -> A:
    """Normalises each channel of [N, C, ...] by its running statistics, as in inference."""
    refuse(training, "training")
    return _batch_norm(out, input, running_mean, running_var, weight, bias, eps)


def _along(operator: str, plan: Plan, input: View, dim: int | None, dtype: str | None) -> None:
    x = plan.converted(input, dtype or input.dtype)
    require_dtype(FLOATS, replace(x, name="dtype") if dtype else x)
    axis = x.axis(int(x.rank not in (0, 1, 3)) if dim is None else dim)
    plan.call(operator, batched(plan.like(x), 1), batched(x, 1), create=[axis])


_softmax, _log_softmax = (planned()(partial(_along, name)) for name in ("Softmax", "LogSoftmax"))


def softmax(input: A, dim: int | None = None, dtype: Any = None, *, out: A | None = None) -> A:
    """exp(input) / sum(exp(input)) along a dimension, after any conversion to dtype."""
    return _softmax(out, input, dim, None if dtype is None else name_of(dtype))


def log_softmax(input: A, dim: int | None = None, dtype: Any = None, *, out: A | None = None) -> A:
    """input - log(sum(exp(input))) along a dimension, after any conversion to dtype."""
    return _log_softmax(out, input, dim, None if dtype is None else name_of(dtype))


def causal_softmax(input: A, *, out: A | None = None) -> A:
    """For [..., S, L]: row i is the softmax of its first L - S + i + 1 elements, and then zeros."""
    return _causal_softmax(out, input)
