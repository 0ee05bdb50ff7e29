"""Choosing tokens. <infiniop/ops/sampler.h> and <infiniop/ops/verify_draft.h> give every detail."""

import operator
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from infiniop._arguments import plain
from infiniop._arrays import A, Array
from infiniop._error import require, require_rank, require_shape
from infiniop._introspection import parameters_of
from infiniop._plan import Plan, Scalar, planned
from infiniop._views import View

_LISTED_AT_ONCE = 14  # A fused expression takes 16 scalars and 16 tensors.
# v - max(v) loses nothing that matters in float32.
_NARROWED = "v = where(x == x, x, -inf); top = max(v); y = where(v == -inf, v, where(v == top, 0, v - top))"


class Sampled(NamedTuple):
    """What `sample` was not asked for is None."""

    tokens: Any
    logprobs: Any
    top_tokens: Any
    top_logprobs: Any
    probs: Any


def _write(plan: Plan, target: View, value: View | Scalar) -> None:
    if isinstance(value, View):
        require(("float" in value.dtype) <= ("float" in target.dtype), f"{value.name} is {value.dtype}; need integers")
        plan.copy(target, value)
    else:
        plan.call("Fill", target, run=[value])


def _column(plan: Plan, value: View | Scalar | None, dtype: str) -> View | None:
    if value is None or (isinstance(value, View) and value.dtype == dtype):
        return value
    _write(plan, made := plan.temporary(value.shape if isinstance(value, View) else (), dtype), value)
    return made


def _columns(plan: Plan, rows: int, dtype: str, *values: View | Scalar) -> View:
    """[rows, len(values)]"""
    made = plan.temporary((len(values), rows), dtype)
    for column, value in zip(made.items(1), values, strict=True):
        _write(plan, column, value)
    return made.transposed()


def _rng_state(plan: Plan, rows: int, seed: View | Scalar, offset: View | Scalar) -> View:
    require(
        rows < 2 or any(isinstance(x, View) and x.rank and x.shape[0] > 1 for x in (seed, offset)),
        "all rows would draw the same random number; give each a seed or an offset of its own",
    )
    return _columns(plan, rows, "int64", seed, offset)


def _call(plan: Plan, logits: View, results: dict[str, View], **inputs: View | None) -> None:
    if logits.rank == 1:
        logits, results = logits.unsqueeze(0), {name: result.unsqueeze(0) for name, result in results.items()}
    tensors = {"logits": logits, **results, **inputs}
    plan.call("Sampler", *map(tensors.get, parameters_of("Sampler").tensors))


def _filters(plan: Plan, top_k: View | Scalar | None, **reals: View | Scalar | None) -> dict[str, View | None]:
    return {"top_k": _column(plan, top_k, "int64")} | {name: _column(plan, x, "float32") for name, x in reals.items()}


def _plan_sample(
    plan: Plan,
    logits: View,
    token_counts: View | None,
    logit_bias: View | None,
    bitmask: View | None,
    logprobs: int | None,
    return_probs: bool,
    seed: View | Scalar | None,
    offset: View | Scalar,
    temperature: View | Scalar | None,
    top_k: View | Scalar | None,
    top_p: View | Scalar | None,
    min_p: View | Scalar | None,
    repetition_penalty: View | Scalar,
    frequency_penalty: View | Scalar,
    presence_penalty: View | Scalar,
) -> None:
    require_shape(logits.rank in (1, 2), f"logits is {list(logits.shape)}; need [V] or [B, V]")
    batch, rows = logits.shape[:-1], logits.shape[0] if logits.rank == 2 else 1
    results = {"tokens": plan.output(batch, None if plan.arguments[0] else "int64")}
    if logprobs is not None:
        require(0 <= logprobs <= logits.shape[-1], f"logprobs is {logprobs}; need 0 to {logits.shape[-1]}")
        results["logprobs"] = plan.output(batch, "float32", 1)
        results["top_tokens"] = plan.output((*batch, logprobs), "int64", 2)
        results["top_logprobs"] = plan.output((*batch, logprobs), "float32", 3)
    if return_probs:
        results["probs"] = plan.output(logits.shape, "float32", 4)

    inputs = _filters(plan, top_k, temperature=temperature, top_p=top_p, min_p=min_p, logit_bias=logit_bias)
    if seed is not None:
        inputs["rng_state"] = _rng_state(plan, rows, seed, offset)
    if token_counts is not None:
        inputs["token_counts"] = _column(plan, token_counts, "int32")
        inputs["penalties"] = _columns(plan, rows, "float32", repetition_penalty, frequency_penalty, presence_penalty)
    _call(plan, logits, results, bitmask=bitmask, **inputs)


_sample = planned(outputs=5, run_scalars=9)(_plan_sample)


@cache
def _appender(count: int) -> Any:
    """A function that gives a list with `count` more numbers. They reach the device as a kernel's arguments, which a
    graph can capture."""

    @planned(run_scalars=count)
    def append(plan: Plan, like: View, before: View | None, dtype: str, *numbers: Scalar) -> None:
        first = before.shape[0] if before else 0
        result = plan.output((first + count,), dtype)
        if before:
            plan.copy(result.narrow(0, 0, first), before)
        plan.evaluate(
            "; ".join(f"y{i} = x{i}" for i in range(count)),
            {f"y{i}": result.narrow(0, first + i, 1) for i in range(count)},
            {f"x{i}": number for i, number in enumerate(numbers)},
        )

    return append


def _per_row(like: Array, value: Any, dtype: str) -> Any:
    """An array beside `like` for a list, and anything else as it is."""
    if not isinstance(value, Sequence) or isinstance(value, str):
        return value
    numbers, made = [*map(float if dtype == "float32" else operator.index, value)], None
    require(numbers, "a list of parameters is empty")
    for first in range(0, len(numbers), _LISTED_AT_ONCE):
        part = numbers[first : first + _LISTED_AT_ONCE]
        made = _appender(len(part))(None, like, made, dtype, *part)
    return made


def _is(value: Any, number: float) -> bool:
    return isinstance(value, int | float) and value == number


def sample(
    logits: A,
    seed: Array | Sequence[int] | int | None = None,
    offset: Array | Sequence[int] | int = 0,
    *,
    temperature: Array | Sequence[float] | float = 1.0,
    top_k: Array | Sequence[int] | int = 0,
    top_p: Array | Sequence[float] | float = 1.0,
    min_p: Array | Sequence[float] | float = 0.0,
    token_counts: Array | None = None,
    repetition_penalty: Array | Sequence[float] | float = 1.0,
    frequency_penalty: Array | Sequence[float] | float = 0.0,
    presence_penalty: Array | Sequence[float] | float = 0.0,
    logit_bias: Array | None = None,
    bitmask: Array | None = None,
    logprobs: int | None = None,
    return_probs: bool = False,
    out: A | None = None,
) -> Any:
    """Draws a token from logits [V], or one from each row of [B, V], with the distribution of transformers.

    A parameter is a number, or has a value for each row. A row's token depends on its seed and its offset, such as its
    position, and not on the batch. A temperature of 0 is greedy and needs no seed. The penalties need token_counts,
    [B, V]: how often each token was generated, or -1 if it is only in the prompt. bitmask is XGrammar's.

    With logprobs or return_probs the result is a named tuple: the tokens, their `logprobs` under the raw logits,
    that many `top_tokens` and `top_logprobs`, and the `probs` that the tokens were drawn from.
    """
    penalties = repetition_penalty, frequency_penalty, presence_penalty
    require(token_counts is not None or all(map(_is, penalties, (1, 0, 0))), "the penalties need token_counts")
    is_greedy = _is(temperature, 0)
    require(is_greedy or seed is not None, "need a seed, or a temperature of 0")
    filters = zip(
        (temperature, top_k, top_p, min_p), (1, 0, 1, 0), ("float32", "int64", "float32", "float32"), strict=True
    )
    results = _sample(
        *(out, None, None, None, None),
        *(logits, token_counts, logit_bias, bitmask, logprobs, return_probs),
        None if is_greedy else _per_row(logits, seed, "int64"),
        _per_row(logits, offset, "int64"),
        *(None if is_greedy or _is(x, neutral) else _per_row(logits, x, dtype) for x, neutral, dtype in filters),
        *(_per_row(logits, penalty, "float32") for penalty in penalties),
    )
    return Sampled(*results) if logprobs is not None or return_probs else results[0]


@planned(outputs=2, run_scalars=2)
def _verify_draft(
    plan: Plan,
    target_probs: View,
    draft_tokens: View,
    draft_probs: View | None,
    seed: View | Scalar,
    offset: View | Scalar,
) -> None:
    require_rank(3, target_probs=target_probs)
    rows = target_probs.shape[0]
    results = plan.output(target_probs.shape[:2], "int64"), plan.output((rows,), "int64", 1)
    plan.call("VerifyDraft", *results, target_probs, draft_tokens, draft_probs, _rng_state(plan, rows, seed, offset))


def verify_draft(
    target_probs: A,
    draft_tokens: Array,
    draft_probs: Array | None,
    seed: Array | Sequence[int] | int,
    offset: Array | Sequence[int] | int = 0,
) -> tuple[A, A]:
    """Rejection sampling of draft_tokens [B, K], drawn from draft_probs [B, K, V] or chosen without chance.

    target_probs is [B, K + 1, V]. Gives [B, K + 1] with the accepted tokens, one more, and then -1; and how many were
    accepted. A negative token ends a draft.
    """
    rng_state = (_per_row(target_probs, x, "int64") for x in (seed, offset))
    return _verify_draft(None, None, target_probs, draft_tokens, draft_probs, *rng_state)


@planned(run_scalars=4)
def _pick_without_top_p(plan: Plan, logits: View, *scalars: Scalar) -> None:
    if not all(isinstance(scalar, Scalar) for scalar in scalars):
        raise TypeError("random_val, top_p, top_k and temperature must be numbers or lists, not arrays")
    result = plan.output(logits.shape[:-1], None if plan.arguments[0] else "int64")
    batch = logits.shape[:-1]
    plan.call("RandomSampleBatch" if batch else "RandomSample", result, logits, run=[*scalars, *batch[:1]])


@planned(run_scalars=4)
def _pick(
    plan: Plan,
    logits: View,
    random_val: View | Scalar,
    top_p: View | Scalar,
    top_k: View | Scalar,
    temperature: View | Scalar,
) -> None:
    batch = logits.shape[:-1]
    for listed in (random_val, top_p, top_k, temperature):
        shape = listed.shape if isinstance(listed, View) else (() if listed is random_val else batch)
        require(
            shape == batch, f"each list of scalars needs {batch[0]} numbers" if batch else "need numbers, not lists"
        )
    if logits.dtype == "float64":
        plan.evaluate(_NARROWED, {"y": (narrowed := plan.temporary(logits.shape, "float32"))}, {"x": logits})
        logits = narrowed
    result = plan.output(batch, None if plan.arguments[0] else "int64")
    _call(
        plan,
        logits,
        {"tokens": result},
        **_filters(plan, top_k, uniforms=random_val, top_p=top_p, temperature=temperature),
    )


def random_sample(
    logits: A,
    random_val: float | Sequence[float],
    top_p: float | Sequence[float] = 1.0,
    top_k: int | Sequence[int] = 0,
    temperature: float | Sequence[float] = 1.0,
    *,
    out: A | None = None,
) -> A:
    """The index that a random number in [0, 1] picks from logits [V]. For [B, V], random_val is a list of B.

    With a top_p below 1 this is `sample` with that number. Otherwise top_k keeps exactly k tokens, equal ones by index.
    """
    given: list[Any] = [random_val, top_p, top_k, temperature]
    scalars = given
    if isinstance(random_val, Sequence):
        scalars = [value if isinstance(value, Sequence) else [value] * len(random_val) for value in scalars]
    rows = [*zip(*scalars, strict=False)] if isinstance(random_val, Sequence) else [scalars]
    if not any(_cuts_a_nucleus(*row) for row in rows):
        return _pick_without_top_p(out, logits, *scalars)  # The two agree here, and this needs no arrays of scalars.
    dtypes = "float32", "float32", "int64", "float32"
    return _pick(out, logits, *(_per_row(logits, *pair) for pair in zip(given, dtypes, strict=True)))


def _cuts_a_nucleus(*row: Any) -> bool:
    if any(hasattr(x, "__dlpack__") or isinstance(x, Sequence | None) for x in row):
        return False  # RandomSample says what is wrong.
    random_val, top_p, top_k, temperature = map(plain, row)
    return bool(0 < top_p < 1 and random_val != 0 and top_k != 1 and temperature != 0)
