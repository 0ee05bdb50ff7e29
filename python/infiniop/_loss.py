"""Losses. `reduction` is "none", "mean" or "sum"."""

from dataclasses import replace
from functools import partial
from typing import Any

from infiniop._arrays import A, Array
from infiniop._error import Error, require_shape
from infiniop._plan import Plan, planned
from infiniop._reduction import broadcast, whole_power
from infiniop._views import View

REDUCTIONS = ("none", "mean", "sum")


def _code_of(reduction: str) -> int:
    if reduction not in REDUCTIONS:
        raise Error(f"reduction is {reduction!r}; need 'none', 'mean' or 'sum'")
    return REDUCTIONS.index(reduction)


def _of_elements(plan: Plan, operator: str, inputs: list[View], reduction: str, *settings: Any) -> None:
    inputs = broadcast(*inputs)
    out = plan.output(inputs[0].shape if reduction == "none" else (), inputs[0].dtype)
    plan.call(operator, out, *inputs, create=[*settings, _code_of(reduction)])


def _of_samples(plan: Plan, operator: str, x: View, others: list[View | None], reduction: str, *settings: Any) -> None:
    """The last dimension of x belongs to one sample. `others` are as the operator takes them."""
    with plan.merged_output(x.shape[:-1] if reduction == "none" else (), x.dtype, 0) as out:
        plan.call(operator, out, plan.merged(x, 1), *others, create=[*settings, _code_of(reduction)])


def _of_pairs(operator: str, plan: Plan, x: View, target: View, reduction: str, setting: float) -> None:
    _of_elements(plan, operator, [x, target], reduction, setting)


_huber, _smooth_l1, _hinge = (
    planned()(partial(_of_pairs, name)) for name in ("HuberLoss", "SmoothL1Loss", "HingeEmbeddingLoss")
)


def huber_loss(input: A, target: Array, reduction: str = "mean", delta: float = 1.0, *, out: A | None = None) -> A:
    """With d = |input - target|: d^2 / 2 if d < delta, and otherwise delta * (d - delta / 2)."""
    return _huber(out, input, target, reduction, delta)


def smooth_l1_loss(input: A, target: Array, *, reduction: str = "mean", beta: float = 1.0, out: A | None = None) -> A:
    """With d = |input - target|: d^2 / (2 beta) if d < beta, and otherwise d - beta / 2."""
    return _smooth_l1(out, input, target, reduction, beta)


def hinge_embedding_loss(
    input: A, target: Array, margin: float = 1.0, *, reduction: str = "mean", out: A | None = None
) -> A:
    """input where target is 1, and max(0, margin - input) where it is -1. target has the dtype of input."""
    return _hinge(out, input, target, reduction, margin)


@planned()
def _gaussian(plan: Plan, x: View, target: View, var: View | float, full: bool, eps: float, reduction: str) -> None:
    if not isinstance(var, View):
        var = plan.constant(var, x.dtype)
    elif x.rank and var.shape == x.shape[:-1]:
        var = var.unsqueeze(var.rank)
    _of_elements(plan, "GaussianNllLoss", [x, target, var], reduction, full, eps)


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
def _bce(plan: Plan, x: View, target: View, weight: View | None, pos_weight: View | None, reduction: str) -> None:
    out = plan.output(x.shape if reduction == "none" else (), x.dtype)
    plan.call("BCEWithLogits", out, x, target, weight, pos_weight, create=[_code_of(reduction)])


def binary_cross_entropy_with_logits(
    input: A,
    target: Array,
    weight: Array | None = None,
    *,
    reduction: str = "mean",
    pos_weight: Array | None = None,
    out: A | None = None,
) -> A:
    """weight * ((1 - target) * softplus(input) + pos_weight * target * softplus(-input))"""
    return _bce(out, input, target, weight, pos_weight, reduction)


@planned()
def _cross_entropy(plan: Plan, x: View, target: View, ignore_index: int, reduction: str) -> None:
    _code_of(reduction)
    if x.rank > 2:
        order = (0, *range(2, x.rank), 1)
        x = replace(x, shape=tuple(x.shape[d] for d in order), strides=tuple(x.strides[d] for d in order))
    require_shape(x.rank, "input is []; need rank 1 or more")
    out = plan.output(x.shape[:-1] if reduction == "none" else (), x.dtype)
    if reduction == "none" and not 0 <= ignore_index < x.shape[-1]:
        plan.call("CrossEntropy", out, x, target)
        return
    plan.call("CrossEntropy", losses := plan.temporary(x.shape[:-1], x.dtype), x, target)
    if reduction != "none":
        out, losses, target = out.unsqueeze(0), plan.merged(losses, 0), plan.merged(target, 0)
    result = {"none": "kept", "sum": "sum(kept)", "mean": "sum(kept) / sum(counts)"}[reduction]
    plan.evaluate(
        f"counts = t >= 0 && t < classes && t != ignored; kept = where(counts, losses, 0); y = {result}",
        {"y": out},
        {
            "losses": losses,
            "t": target,
            "classes": plan.constant(x.shape[-1], "int64"),
            "ignored": plan.constant(ignore_index, "int64"),
        },
    )


def cross_entropy(
    input: A, target: Array, *, ignore_index: int = -100, reduction: str = "mean", out: A | None = None
) -> A:
    """-log_softmax(input)[target] for logits [C], [N, C] or [N, C, ...]. Any target outside [0, C) is ignored too."""
    return _cross_entropy(out, input, target, ignore_index, reduction)


@planned()
def _multi_margin(
    plan: Plan, x: View, target: View, p: int, margin: float, weight: View | None, reduction: str
) -> None:
    require_shape(x.rank in (1, 2), f"input is {list(x.shape)}; need rank 1 or 2")
    _of_samples(
        plan, "MultiMarginLoss", x, [target if target.rank else target.unsqueeze(0), weight], reduction, p, margin
    )


def multi_margin_loss(
    input: A,
    target: Array,
    p: int = 1,
    margin: float = 1.0,
    weight: Array | None = None,
    *,
    reduction: str = "mean",
    out: A | None = None,
) -> A:
    """weight[t] / C * the sum over c != t of max(0, margin - input[t] + input[c])^p; 0 if t is outside [0, C)."""
    return _multi_margin(out, input, target, p, margin, weight, reduction)


@planned()
def _triplet(plan: Plan, operator: str, a: View, p: View, n: View, reduction: str, *settings: Any) -> None:
    a, p, n = broadcast(a, p, n)
    require_shape(a.rank, "anchor is []; need rank 1 or more")
    _of_samples(plan, operator, a, [plan.merged(p, 1), plan.merged(n, 1)], reduction, *settings)


def triplet_margin_loss(
    anchor: A,
    positive: Array,
    negative: Array,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    *,
    reduction: str = "mean",
    out: A | None = None,
) -> A:
    """max(0, D(anchor, positive) - D(anchor, negative) + margin), with p-norms of the last dimension for a whole p."""
    return _triplet(out, "TripletMarginLoss", anchor, positive, negative, reduction, margin, whole_power(p), eps, swap)


def triplet_margin_with_distance_loss(
    anchor: A,
    positive: Array,
    negative: Array,
    *,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
    out: A | None = None,
) -> A:
    """triplet_margin_loss() with its default distance. No other can be chosen."""
    return _triplet(out, "TripletMarginWithDistanceLoss", anchor, positive, negative, reduction, margin, swap)
