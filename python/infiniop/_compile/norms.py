"""Joins norms with what comes before and after them."""

from collections.abc import Collection, Sequence

import infiniop
from infiniop._compile.copies import as_whole_rows
from infiniop._compile.ir import Call, Formula, Operation, Storage, Uses, Value
from infiniop._compile.layouts import relocated
from infiniop._compile.operators import SHORTEST_ROW
from infiniop._dtypes import UP_TO_F32

LONGEST_HELD_ROW = 8192


def add_before_norms(operations: Sequence[Operation]) -> list[Operation]:
    """A residual connection joins the RMSNorm that is the first to read it."""
    uses, merged = Uses.of(operations), dict(enumerate(operations))
    for position, norm in enumerate(operations):
        if not (isinstance(norm, Call) and norm.function is infiniop.rms_norm and len(norm.reads) == 2):
            continue
        total, weight = norm.reads
        (writer, *others), first_reader = uses.writers.get(total.storage, [position]), uses.readers[total.storage][0]
        add = operations[writer]
        if others or first_reader != position or not (isinstance(add, Formula) and add.text == "{0} + {1}"):
            continue
        is_plain = [(x.dtype, x.shape) for x in add.reads] == [(total.dtype, total.shape)] * 2 and add.out == total
        is_unchanged = all(max(uses.writers.get(x.storage, [0])) <= writer for x in add.reads)
        fits = weight.rank == 1 and weight.storage is not total.storage and weight.dtype in (total.dtype, "float32")
        if is_plain and is_unchanged and fits and total.dtype in UP_TO_F32 and (norm.arguments[-1] or 0) >= 0:
            merged[position] = Call(
                infiniop.add_rms_norm, (*norm.writes, total), (*add.reads, weight, norm.arguments[-1])
            )
            del merged[writer]
    return list(merged.values())


def _affine(y: Value, text: str, operands: Sequence[Value], weight: Value | None, bias: Value | None) -> Formula:
    for sign, term in (("*", weight), ("+", bias)):
        if term:
            text, operands = f"{text} {sign} {{{len(operands)}}}", (*operands, term)
    return Formula(y, text, tuple(operands))


def _per_row(x: Value) -> Value:
    return Value.dense("float32", (*x.shape[:-1], 1))


def _layer_norm(y: Value, x: Value, weight: Value | None, bias: Value | None, eps: float) -> list[Operation]:
    mean, factor = _per_row(x), _per_row(x)
    return [
        Formula(mean, "mean({0})", (x,), reduces=True),
        Formula(factor, "rsqrt(mean(({0} - {1}) * ({0} - {1})) + {2})", (x, mean, eps), reduces=True),
        _affine(y, "({0} - {1}) * {2}", (x, mean, factor), weight, bias),
    ]


def _rms_norm(y: Value, x: Value, weight: Value | None, eps: float) -> list[Operation]:
    factor = Formula(_per_row(x), "rsqrt(mean({0} * {0}) + {1})", (x, eps), reduces=True)
    return [factor, _affine(y, "{0} * {1}", (x, factor.out), weight, None)]


def _rms_norm_in_halves(
    halves: Sequence[Value], y: Value, x: Value, weight: Value | None, eps: float
) -> tuple[list[Operation], dict[Value, Value]] | None:
    """As RoPE reads it. Also returns what stands for each half."""
    pieces = [relocated(half, y, x) for half in halves]
    if None in pieces:
        return None
    text = "rsqrt(mean({0} * {0} + {1} * {1}) / 2 + {2})"
    formulas: list[Operation] = [Formula(factor := _per_row(halves[0]), text, (*pieces, eps), reduces=True)]
    apart = {half: Value.dense(half.dtype, half.shape) for half in halves}
    for half, piece in zip(halves, filter(None, pieces), strict=True):
        weights = weight and weight.narrow(0, 0 if half.offset == y.offset else half.shape[-1], half.shape[-1])
        formulas.append(_affine(apart[half], "{0} * {1}", (piece, factor), weights, None))
    return formulas, apart


def _is_fusible(call: Operation) -> bool:
    if not (isinstance(call, Call) and call.function in (infiniop.rms_norm, infiniop.layer_norm)):
        return False
    x, shape, *_, eps = call.arguments
    has_rows = len(shape) == 1 and isinstance(shape[0], int) and SHORTEST_ROW <= shape[0] <= LONGEST_HELD_ROW
    return has_rows and x.strides[-1] == 1 and eps is not None and all(v.dtype in UP_TO_F32 for v in call.reads)


def norms_as_formulas(operations: Sequence[Operation], kept: Collection[Storage]) -> list[Operation]:
    """On a GPU an expression is as fast as a norm's own kernel, and saves the launches around it."""
    uses, parts = Uses.of(operations), [[operation] for operation in operations]
    for position, norm in enumerate(operations):
        if not (isinstance(norm, Call) and _is_fusible(norm)):
            continue
        (y,), (x, _, *settings) = norm.writes, norm.arguments
        readers = uses.readers.get(y.storage, [])
        if norm.function is infiniop.layer_norm:
            parts[position] = _layer_norm(y, x, *settings)
            continue
        parts[position] = _rms_norm(y, x, *settings)
        halves = list(dict.fromkeys(v for p in readers for v in operations[p].reads if v.storage is y.storage))
        if y.storage in kept or not all(isinstance(operations[p], Formula) for p in readers):
            continue
        if as_whole_rows(halves, y) and (found := _rms_norm_in_halves(halves, y, x, *settings)):
            parts[position] = found[0]
            for p in readers:
                parts[p] = [parts[p][0].with_values(found[1])]
    return [operation for some in parts for operation in some]
