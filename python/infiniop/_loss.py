"""Losses. `reduction` is "none", "mean" or "sum"; the deprecated size_average and reduce override it."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from infiniop._arrays import A, Array
from infiniop._dtypes import (
    FLOATS,
    INDICES,
    REALS,
    narrows,
    promoted,
    require_dtype,
    require_same_dtype,
    result_type,
    widened,
)
from infiniop._error import require, require_shape
from infiniop._expressions import assign, common_shape, interim, norm
from infiniop._plan import Plan, planned
from infiniop._reduction import broadcast, is_whole_power, total
from infiniop._views import Shape, View
from infiniop._windows import batched

REDUCTIONS = ("none", "mean", "sum")
IGNORED = -100  # The one target that CrossEntropy leaves out


def _chosen(size_average: bool | None, reduce: bool | None, reduction: str) -> str:
    if size_average is None and reduce is None:
        return reduction
    return "none" if reduce is not None and not reduce else "mean" if size_average is None or size_average else "sum"


def _code_of(reduction: str) -> int:
    require(reduction in REDUCTIONS, f"reduction is {reduction!r}; need 'none', 'mean' or 'sum'")
    return REDUCTIONS.index(reduction)


def _result(plan: Plan, shape: Shape, dtype: str, reduction: str) -> View:
    return plan.output(() if _code_of(reduction) else shape, dtype)


@contextmanager
def _reduced(plan: Plan, shape: Shape, dtype: str, reduction: str, weights: View | None = None) -> Iterator[View]:
    """Where to put the losses from which the result is made. A mean divides by their number, or by the weights' sum."""
    out = _result(plan, shape, dtype, reduction)
    losses = out if reduction == "none" else plan.temporary(shape, widened(dtype))
    yield losses
    if reduction != "none":
        divisor = 1.0 if reduction == "sum" else total(plan, weights) if weights else float(math.prod(shape))
        assign(plan, out, "x / divisor", x=total(plan, losses), divisor=divisor)


def _float_result(first: View, *others: View | None) -> str:
    require_dtype(REALS, first, *others)
    dtype = result_type(first, *filter(None, others))
    require_dtype(FLOATS, replace(first, dtype=dtype))
    return dtype


def _of_elements(plan: Plan, operator: str, dtype: str, inputs: list[View], reduction: str, *settings: Any) -> None:
    out = _result(plan, common_shape(*inputs), dtype, reduction)
    plan.call(operator, out, *broadcast(plan, dtype, *inputs), create=[*settings, _code_of(reduction)])


def _of_samples(plan: Plan, operator: str, x: View, others: list[View | None], reduction: str, *settings: Any) -> None:
    """The last dimension of x belongs to one sample. `others` are as the operator takes them."""
    with plan.merged_output(() if _code_of(reduction) else x.shape[:-1], x.dtype, 0) as out:
        plan.call(operator, out, plan.merged(x, 1), *others, create=[*settings, _code_of(reduction)])


@planned()
def _huber(plan: Plan, input: View, target: View, reduction: str, delta: float, weight: View | None) -> None:
    require(delta > 0, f"delta is {delta}; need more than 0")
    require_shape(not weight or weight.shape == input.shape, f"{weight}, but {input}")
    dtype = _float_result(input, target, weight)
    if not weight and input.dtype in FLOATS:  # PyTorch promotes only the weighted form.
        dtype = input.dtype
    if not weight and result_type(input, target) == dtype and not narrows(dtype, delta):
        _of_elements(plan, "HuberLoss", dtype, [input, target], reduction, delta)
        return
    text = "d = abs(a - b); where(d < delta, 0.5 * d * d, delta * (d - 0.5 * delta))" + " * w" * bool(weight)
    with _reduced(plan, common_shape(input, target), dtype, reduction) as losses:
        assign(plan, losses, text, a=input, b=target, w=weight, delta=delta)


def huber_loss(
    input: A,
    target: Array,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: Array | None = None,
    *,
    out: A | None = None,
) -> A:
    """With d = |input - target|: d^2 / 2 if d < delta, and otherwise delta * (d - delta / 2); times weight."""
    return _huber(out, input, target, reduction, delta, weight)


@planned()
def _smooth_l1(plan: Plan, input: View, target: View, reduction: str, beta: float) -> None:
    require(beta >= 0, f"beta is {beta}; need 0 or more")
    dtype = _float_result(input, target)
    if not narrows(dtype, beta):
        _of_elements(plan, "SmoothL1Loss", dtype, [input, target], reduction, beta)
        return
    text = "d = abs(a - b); where(d < beta, 0.5 * d * (d / beta), d - 0.5 * beta)"
    with _reduced(plan, common_shape(input, target), dtype, reduction) as losses:
        assign(plan, losses, text, a=input, b=target, beta=beta)


def smooth_l1_loss(
    input: A,
    target: Array,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
    *,
    out: A | None = None,
) -> A:
    """With d = |input - target|: d^2 / (2 beta) if d < beta, and otherwise d - beta / 2."""
    return _smooth_l1(out, input, target, _chosen(size_average, reduce, reduction), beta)


@planned()
def _hinge(plan: Plan, input: View, target: View, margin: float, reduction: str) -> None:
    require_dtype(FLOATS, input)
    if target.dtype != input.dtype:  # Rounding must not turn another value into 1 or -1.
        target = interim(plan, "(t == 1) - (t == -1)", input.dtype, t=target)
    _of_elements(plan, "HingeEmbeddingLoss", input.dtype, [input, target], reduction, margin)


def hinge_embedding_loss(
    input: A,
    target: Array,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    *,
    out: A | None = None,
) -> A:
    """input where target is 1, and max(0, margin - input) where it is -1."""
    return _hinge(out, input, target, margin, _chosen(size_average, reduce, reduction))


@planned()
def _gaussian(plan: Plan, input: View, target: View, var: View | float, full: bool, eps: float, reduction: str) -> None:
    if not isinstance(var, View):
        require(var >= 0, f"var is {var}; need 0 or more")
        var = plan.constant(var, _float_result(input, target))
    elif input.rank and var.shape == input.shape[:-1]:
        var = var.unsqueeze(var.rank)
    dtype = _float_result(input, target, var)
    _of_elements(plan, "GaussianNllLoss", dtype, [input, target, var], reduction, full, eps)


def gaussian_nll_loss(
    input: A,
    target: Array,
    var: Array | float,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
    *,
    out: A | None = None,
) -> A:
    """(log(v) + (input - target)^2 / v) / 2 with v = max(var, eps). var may lack the last dimension."""
    return _gaussian(out, input, target, var, full, eps, reduction)


@planned()
def _bce(plan: Plan, input: View, target: View, weight: View | None, pos_weight: View | None, reduction: str) -> None:
    require_dtype(FLOATS, input, target)
    require_dtype(REALS, weight, pos_weight)
    require_shape(target.shape == input.shape, f"{target}, but {input}")
    dtype = promoted(input, target, weight, pos_weight)
    inputs = [x and plan.converted(x, dtype).expand(input.shape) for x in (input, target, weight, pos_weight)]
    with plan.converted_output(_result(plan, input.shape, target.dtype, reduction), dtype) as y:
        plan.call("BCEWithLogits", y, *inputs, create=[_code_of(reduction)])


def binary_cross_entropy_with_logits(
    input: A,
    target: Array,
    weight: Array | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Array | None = None,
    *,
    out: A | None = None,
) -> A:
    """weight * ((1 - target) * softplus(input) + pos_weight * target * softplus(-input)), in the dtype of target."""
    return _bce(out, input, target, weight, pos_weight, _chosen(size_average, reduce, reduction))


def _require_class_weights(weight: View | None, x: View) -> None:
    require_dtype(FLOATS, weight)
    require_shape(
        not weight or weight.shape == x.shape[-1:], f"{weight}; need one element for each of {x.shape[-1]} classes"
    )


def _assign_soft_losses(
    plan: Plan, y: View, x: View, share: str, weight: View | None, **operands: View | float
) -> None:
    """`share` is the text of each class's probability. One of 0 adds nothing, whatever its logit."""
    terms = "where(share == 0, 0, share * (log(sum(exp(s))) - s))" + " * w" * bool(weight)
    assign(plan, y.unsqueeze(y.rank), f"s = x - max(x); share = {share}; sum({terms})", x=x, w=weight, **operands)


def _of_classes(
    plan: Plan, x: View, target: View, weight: View | None, ignore_index: int, reduction: str, smoothing: float
) -> None:
    wide, shape = widened(x.dtype), target.shape
    classes = target
    if weight or ignore_index != IGNORED or target.dtype not in INDICES:
        text = f"where(t == ignored, 0, where(t == {IGNORED}, -1, t))"
        classes = interim(plan, text, "int64", t=target, ignored=ignore_index)
    if reduction == "none" and classes is target and not smoothing:
        plan.call("CrossEntropy", plan.output(shape, x.dtype), x, target)
        return
    plan.call("CrossEntropy", picked := plan.temporary(shape, wide), x, classes)
    weights: View | float = 1.0
    if weight:
        plan.call("Take", weights := plan.temporary(shape, weight.dtype), weight, classes)
    text, spread = "picked * w", None
    if smoothing:
        _assign_soft_losses(
            plan, spread := plan.temporary(shape, wide), x, "even", weight, even=smoothing / x.shape[-1]
        )
        text = "(1 - smoothing) * picked * w + spread"
    labels: dict[str, View | float] = {"t": target, "ignored": ignore_index, "w": weights}
    counts = interim(plan, "where(t == ignored, 0, w)", wide, **labels) if reduction == "mean" else None
    with _reduced(plan, shape, x.dtype, reduction, counts) as losses:
        text = f"where(t == ignored, 0, {text})"
        assign(plan, losses, text, picked=picked, spread=spread, smoothing=float(smoothing), **labels)


@planned()
def _cross_entropy(
    plan: Plan,
    input: View,
    target: View,
    weight: View | None,
    ignore_index: int,
    reduction: str,
    label_smoothing: float,
) -> None:
    require_dtype(FLOATS, input)
    require(0 <= label_smoothing <= 1, f"label_smoothing is {label_smoothing}; need 0 to 1")
    require_shape(input.rank and input.shape[input.rank > 1], f"{input}; need rank 1 or more, and a class")
    x = input.with_last(int(input.rank > 1))
    _require_class_weights(weight, x)
    if target.dtype not in FLOATS:
        require_dtype((*INDICES, "uint8"), target)
        target = replace(target, shape=(), strides=()) if input.rank == 1 and target.shape == (1,) else target
        require_shape(target.shape == x.shape[:-1], f"{target}, but {input}; need {list(x.shape[:-1])}")
        _of_classes(plan, x, target, weight, ignore_index, reduction, label_smoothing)
        return
    require_shape(target.shape == input.shape, f"{target} and holds probabilities, but {input}")
    require(ignore_index < 0, f"ignore_index is {ignore_index}, but target holds probabilities")
    shares: dict[str, View | float] = {
        "t": target.with_last(int(input.rank > 1)),
        "kept": 1 - label_smoothing,
        "even": label_smoothing / x.shape[-1],
    }
    with _reduced(plan, x.shape[:-1], promoted(input, target, weight), reduction) as losses:
        _assign_soft_losses(plan, losses, x, "t * kept + even", weight, **shares)


def cross_entropy(
    input: A,
    target: Array,
    weight: Array | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
    *,
    out: A | None = None,
) -> A:
    """-log_softmax(input)[target] for logits [C], [N, C] or [N, C, ...]. A target of floats holds probabilities."""
    reduction = _chosen(size_average, reduce, reduction)
    return _cross_entropy(out, input, target, weight, ignore_index, reduction, label_smoothing)


@planned()
def _multi_margin(
    plan: Plan, input: View, target: View, p: float, margin: float, weight: View | None, reduction: str
) -> None:
    require(p in (1, 2), f"p is {p}; need 1 or 2")
    require_dtype(FLOATS, input)
    require_same_dtype(input, weight)
    require_dtype(["int64"], target)
    x, classes = batched(input, 2), batched(target, 1)
    require_shape(x.rank == 2 and x.shape[1], f"{input}; need rank 2 at most, and a class")
    require_shape(classes.shape == x.shape[:1], f"{target}, but {input}")
    _require_class_weights(weight, x)
    if narrows(x.dtype, margin):  # The target's own score gives up the margin.
        column, lowered = classes.unsqueeze(1), plan.temporary(x.shape, x.dtype)
        plan.call("Scatter", lowered, x, column, plan.constant(-margin, x.dtype).expand(column.shape), create=[1, 1])
        x, margin = lowered, 0
    x = x if target.rank else next(x.items(1))
    _of_samples(plan, "MultiMarginLoss", x, [classes, weight], reduction, int(p), margin)


def multi_margin_loss(
    input: A,
    target: Array,
    p: int = 1,
    margin: float = 1.0,
    weight: Array | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    *,
    out: A | None = None,
) -> A:
    """weight[t] / C * the sum over c != t of max(0, margin - input[t] + input[c])^p, where t is the target."""
    return _multi_margin(out, input, target, p, margin, weight, _chosen(size_average, reduce, reduction))


@planned()
def _triplet(
    plan: Plan,
    anchor: View,
    positive: View,
    negative: View,
    margin: float,
    p: float,
    eps: float,
    swap: bool,
    reduction: str,
) -> None:
    require(margin > 0, f"margin is {margin}; need more than 0")
    require_shape(anchor.rank == positive.rank == negative.rank, f"{anchor}, {positive} and {negative}; need one rank")
    dtype = _float_result(anchor, positive, negative)
    a, b, c = (batched(x, 1) for x in (anchor, positive, negative))
    shape = common_shape(a, b, c)
    if a.shape[-1] == b.shape[-1] == c.shape[-1] and is_whole_power(p) and not narrows(dtype, margin, eps):
        a, b, c = broadcast(plan, dtype, a, b, c)
        others: list[View | None] = [plan.merged(b, 1), plan.merged(c, 1)]
        _of_samples(plan, "TripletMarginLoss", a, others, reduction, margin, int(p), eps, swap)
        return
    require_shape(shape[-1] or math.isfinite(p), f"p is {p}, but {anchor}")
    far = f"minimum({norm('v', p)}, {norm('w', p)})" if swap else norm("v", p)
    text = f"u = a - b + eps; v = a - c + eps; w = b - c + eps; maximum(margin + {norm('u', p)} - {far}, 0)"
    with _reduced(plan, shape[:-1], dtype, reduction) as losses:
        assign(plan, losses.unsqueeze(losses.rank), text, a=a, b=b, c=c, eps=eps, margin=margin, p=float(p))


def triplet_margin_loss(
    anchor: A,
    positive: Array,
    negative: Array,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    *,
    out: A | None = None,
) -> A:
    """max(0, D(anchor, positive) - D(anchor, negative) + margin), with p-norms of the last dimension."""
    return _triplet(out, anchor, positive, negative, margin, p, eps, swap, _chosen(size_average, reduce, reduction))


@planned()
def _of_distances(plan: Plan, near: View, far: View, between: View | None, margin: float, reduction: str) -> None:
    require(margin > 0, f"margin is {margin}; need more than 0")
    text = f"maximum(margin + near - {'minimum(far, between)' if between else 'far'}, 0)"
    with _reduced(plan, common_shape(near, far, between), _float_result(near, far, between), reduction) as losses:
        assign(plan, losses, text, near=near, far=far, between=between, margin=margin)


def triplet_margin_with_distance_loss(
    anchor: A,
    positive: Array,
    negative: Array,
    *,
    distance_function: Callable[[Any, Any], Any] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
    out: A | None = None,
) -> A:
    """triplet_margin_loss() with a function of two arrays as D; by default, with its own."""
    if distance_function is None:
        return _triplet(out, anchor, positive, negative, margin, 2, 1e-6, swap, reduction)
    near, far = distance_function(anchor, positive), distance_function(anchor, negative)
    return _of_distances(out, near, far, distance_function(positive, negative) if swap else None, margin, reduction)
