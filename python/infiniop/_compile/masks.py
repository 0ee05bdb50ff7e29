"""Finds attention masks that hide nothing, or that are causal, so that the keys which no row sees are never read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import infiniop
from infiniop import _core
from infiniop._compile.ir import POSITIONS, Call, Formula, Operation, Uses, Value
from infiniop._compile.layouts import relocated
from infiniop._compile.sizes import Size, is_symbolic, simplified

# As sign * (a - b) >= least
_COMPARISONS = {
    f"i64(({{0}})) {text} i64(({{1}}))": terms
    for text, terms in {">=": (1, 0), ">": (1, 1), "<=": (-1, 0), "<": (-1, 1)}.items()
}
Inequality = tuple[list[Size], Size]  # The sum of each index times its factor, plus the constant, is 0 or more.


def _as_inequality(formula: Formula, mask: Value) -> Inequality | None:
    sign, least = _COMPARISONS[formula.text]
    factors, constant = [0] * mask.rank, -least
    for operand, weight in zip(formula.operands, (sign, -sign), strict=True):
        if not isinstance(operand, Value):
            constant += weight * operand
        elif operand.storage is POSITIONS and (moved := relocated(mask, formula.out, operand)):
            factors = [
                a if n == 1 else a + weight * b for a, b, n in zip(factors, moved.strides, mask.shape, strict=True)
            ]
            constant += weight * (moved.offset // _core.DTYPE_SIZES[moved.dtype])
        else:
            return None
    return list(map(simplified, factors)), simplified(constant)


def _conditions(mask: Value, operations: Sequence[Operation], uses: Uses) -> Iterator[Inequality | None]:
    """Those that must all hold where a key is seen. None is any other."""
    writers = [operations[position] for position in uses.writers.get(mask.storage, ())]
    if mask.dtype != "bool" or mask.storage.is_given or len(writers) != 1 or not isinstance(writers[0], Formula):
        yield None
    elif (formula := writers[0]).text in _COMPARISONS:
        yield _as_inequality(formula, mask)
    elif formula.text in ("{0} && {1}", "{0}") and len(formula.reads) == len(formula.operands):
        for operand in formula.reads:
            moved = relocated(mask, formula.out, operand)
            yield from _conditions(moved, operations, uses) if moved else [None]
    elif (formula.text, formula.operands) != ("bool({0})", (1,)):
        yield None


def _always_holds(condition: Inequality, shape: Sequence[Size]) -> bool:
    factors, constant = condition
    if any(map(is_symbolic, factors)):
        return False
    least = simplified(constant + sum(k * (extent - 1) for k, extent in zip(factors, shape, strict=True) if k < 0))
    return bool(least.is_nonnegative if is_symbolic(least) else least >= 0)


def simplify_masks(operations: Sequence[Operation]) -> list[Operation]:
    uses = Uses.of(operations)

    def simplified_call(call: Operation) -> Operation:
        if not (isinstance(call, Call) and call.function is infiniop.scaled_dot_product_attention):
            return call
        q, k, v, mask, dropout, is_causal, *options = call.arguments
        if mask is None or mask.rank < 2:
            return call
        conditions = [x for x in _conditions(mask, operations, uses) if not (x and _always_holds(x, mask.shape))]
        causal = [0] * (mask.rank - 2) + [1, -1], 0
        others = [x for x in conditions if x != causal]
        is_causal = is_causal or others != conditions
        return replace(call, arguments=(q, k, v, mask if others else None, dropout, is_causal, *options))

    return list(map(simplified_call, operations))
