"""On a GPU, small linear layers of one input, such as those of q, k and v, become one GEMM.

Their weights are concatenated in each run, since they may have changed. That costs less than the further GEMMs, and
in a CUDA graph it runs beside earlier layers.
"""

from collections.abc import Collection, Hashable, Sequence

import infiniop
from infiniop import _core
from infiniop._compile.copies import moved_uses
from infiniop._compile.epilogues import MOST_GEMV_ROWS, as_layer
from infiniop._compile.ir import Call, Formula, Operation, Storage, Uses, Value
from infiniop._compile.sizes import Symbols, resolved

MOST_WEIGHT_BYTES = 8 << 20


def _concatenated(pieces: Sequence[Value]) -> tuple[Value, list[Operation]]:
    whole = Value.dense(pieces[0].dtype, (sum(x.shape[0] for x in pieces), *pieces[0].shape[1:]))
    starts = [sum(x.shape[0] for x in pieces[:i]) for i in range(len(pieces))]
    return whole, [Formula(whole.narrow(0, at, x.shape[0]), "{0}", (x,)) for at, x in zip(starts, pieces, strict=True)]


def _groups(operations: Sequence[Operation], kept: Collection[Storage], hints: Symbols) -> list[dict[int, Call]]:
    """Of layers by position. What they read is the same at the first one's."""
    uses = Uses.of(operations)
    groups: dict[Hashable, dict[int, Call]] = {}
    for position, operation in enumerate(operations):
        if not (layer := as_layer(operation)):
            continue
        x, weight, bias, *_ = layer.arguments
        are_constant = not any(uses.writers.get(v.storage.base or v.storage) for v in (weight, bias) if v)
        is_private = uses.is_temporary(storage := layer.writes[0].storage, kept) and len(uses.writers[storage]) == 1
        if are_constant and is_private and resolved(x.shape[0], hints) > MOST_GEMV_ROWS:
            groups.setdefault((x, uses.next_change(x.storage, position), bias is None), {})[position] = layer
    return [group for group in groups.values() if len(group) > 1]


def merge_siblings(operations: Sequence[Operation], kept: Collection[Storage], hints: Symbols) -> list[Operation]:
    operations, uses = list(operations), Uses.of(operations)
    replacements: dict[int, list[Operation]] = {}
    for group in _groups(operations, kept, hints):
        _, weights, biases, *_ = zip(*(x.arguments for x in group.values()), strict=True)
        if sum(w.elements * _core.DTYPE_SIZES[w.dtype] for w in weights) > MOST_WEIGHT_BYTES:
            continue
        (x, *_), (weight, copies) = operations[min(group)].reads, _concatenated(weights)
        product, start = Value.dense(x.dtype, (x.shape[0], weight.shape[0])), 0
        trial = list(operations)
        for layer in group.values():
            (old,) = layer.writes
            moved = moved_uses(trial, uses.readers[old.storage], old, product.narrow(1, start, old.shape[1]), True)
            if moved is None:
                break
            for position, operation in moved.items():
                trial[position] = operation
            start += old.shape[1]
        else:
            bias, bias_copies = _concatenated(biases) if biases[0] else (None, [])
            merged = Call(infiniop.linear, (product,), (x, weight, bias))
            replacements |= {position: [] for position in group} | {min(group): [*bias_copies, *copies, merged]}
            operations = trial
    return [x for position, operation in enumerate(operations) for x in replacements.get(position, [operation])]
