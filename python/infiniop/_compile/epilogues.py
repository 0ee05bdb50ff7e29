"""On a GPU, a bias, an activation and a residual join the GEMM before them."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import infiniop
from infiniop._compile.ir import Call, Formula, Operation, Storage, Uses, Value
from infiniop._compile.layouts import is_dense
from infiniop._compile.sizes import Symbols, resolved

ACTIVATIONS = {"silu({0})": "silu", "gelu({0})": "gelu", "gelutanh({0})": "gelu_tanh"}
# Between these, cuBLASLt and a pass over its small result are faster than ScaledGemm.
MOST_GEMV_ROWS, LEAST_TILED_ELEMENTS = 8, 1 << 21


def _gemm(x: Any, weight: Any, bias: Any, activation: Any, residual: Any, *, out: Any) -> Any:
    return infiniop.scaled_gemm(x, weight, bias=bias, activation=activation, residual=residual, out=out)


def as_layer(operation: Operation) -> Call | None:
    """The same as a call of _gemm, if it multiplies a matrix by weights with dense rows."""
    if not isinstance(operation, Call) or operation.function not in (infiniop.linear, infiniop.matmul):
        return None
    (out,), (x, weight, *rest) = operation.writes, operation.arguments
    bias = rest[0] if rest else None
    if (x.rank, weight.rank) != (2, 2) or out.dtype not in ("float16", "bfloat16") or not is_dense(out):
        return None
    weight = weight.permuted((1, 0)) if operation.function is infiniop.matmul else weight
    has_packs = all(isinstance(n, int) and n > 0 and n % 8 == 0 for n in weight.shape)
    if not (has_packs and is_dense(weight) and x.strides[1] == 1) or (bias and bias.shape != weight.shape[:1]):
        return None
    return Call(_gemm, (out,), (x, weight, bias, None, None))


def _like(model: Value, x: Any) -> Value | None:
    """x in the shape of the model, if both are dense with the same dtype and elements."""
    fits = isinstance(x, Value) and x.dtype == model.dtype and is_dense(x)
    return replace(model, storage=x.storage, offset=x.offset) if fits and x.elements == model.elements else None


def _joined(layer: Call, formula: Operation) -> Call | None:
    (product,), (x, weight, bias, activation, residual) = layer.writes, layer.arguments
    if not isinstance(formula, Formula) or residual or formula.out.storage.is_given:
        return None
    out, operands = _like(product, formula.out), [_like(product, operand) for operand in formula.operands]
    if (
        not out
        or product not in operands
        or None in operands
        or any(v.shape != formula.out.shape for v in formula.reads)
    ):
        return None
    operands.remove(product)
    if formula.text in ACTIVATIONS and not activation:
        return Call(_gemm, (out,), (x, weight, bias, ACTIVATIONS[formula.text], None))
    if formula.text == "{0} + {1}" and (other := operands[0]) and other.storage is not product.storage:
        return Call(_gemm, (out,), (x, weight, bias, activation, other))
    return None


def _pays(layer: Call, hints: Symbols) -> bool:
    rows, columns = resolved(layer.writes[0].shape, hints)
    return bool(rows <= MOST_GEMV_ROWS or rows * columns >= LEAST_TILED_ELEMENTS)


def fold_epilogues(
    operations: list[Operation], kept: Collection[Storage], free: Collection[Operation], hints: Symbols
) -> list[Operation]:
    """A GEMM that takes over a formula runs in that one's place. It leaves those that are `free` elsewhere."""
    uses, folded = Uses.of(operations), {position: [operation] for position, operation in enumerate(operations)}

    def only_reader(layer: Call) -> int | None:
        storage = layer.writes[0].storage
        readers = uses.readers.get(storage, [])
        is_private = storage not in kept and not storage.is_given and len(uses.writers[storage]) == len(readers) == 1
        return readers[0] if is_private else None

    for first, operation in enumerate(operations):
        if not (layer := as_layer(operation)):
            continue
        if layer.arguments[2]:
            folded[first] = [layer]
        if not _pays(layer, hints):
            continue
        position = first
        while (reader := only_reader(layer)) is not None and operations[reader] not in free:
            changes = (p for x in layer.reads for p in uses.writers.get(x.storage, ()))
            if any(position < p <= reader for p in changes) or not (layer := _joined(layer, folded[reader][0])):
                break
            folded[position], folded[reader], position = [], [layer], reader
    return [operation for some in folded.values() for operation in some]
