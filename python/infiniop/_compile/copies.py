"""Removes copies and repeated work, and lets results take the layouts that suit their neighbours."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import replace

from infiniop import _core
from infiniop._compile.ir import POSITIONS, Call, Formula, Operation, Storage, Uses, Value, told_apart
from infiniop._compile.layouts import has_same_strides, is_compact, keeps_rows, laid_out, relocated
from infiniop._compile.sizes import Symbols, resolved, simplified

MOST_EARLY_BYTES = 32 << 20
_SHIFTS = {"{0} + i64(({1}))": 1, "{0} - i64(({1}))": -1}


def _suits(operation: Operation, x: Value, moved: Value | None) -> bool:
    """Whether the operation is as fast with the one as with the other."""
    if moved is None or isinstance(operation, Formula):
        return moved is not None and keeps_rows(x, moved)
    takes_it = keeps_rows(x, moved) if operation.takes_any_layout else has_same_strides(x, moved)
    return takes_it and moved.storage is not POSITIONS


def _with_shift_folded(operation: Operation) -> Operation:
    """Positions plus a number are positions."""
    if not (isinstance(operation, Formula) and operation.text in _SHIFTS and len(operation.reads) == 1):
        return operation
    x, number = operation.operands
    if x.storage is not POSITIONS or (isinstance(number, int) and abs(number) >= 1 << 48):
        return operation
    offset = simplified(x.offset + _SHIFTS[operation.text] * number * _core.DTYPE_SIZES[x.dtype])
    return Formula(operation.out, "{0}", (replace(x, offset=offset),))


def _key_of(operation: Operation) -> Hashable:
    """Equal for two that compute the same."""
    layouts = tuple(replace(x, storage=POSITIONS) for x in operation.writes)
    if isinstance(operation, Formula):
        return operation.text, layouts, operation.operands, told_apart(operation.operands)
    return operation.function, layouts, operation.arguments, told_apart(operation.arguments)


def read_from_sources(operations: Sequence[Operation]) -> list[Operation]:
    """Whatever reads a copy, or a result that was computed before, reads the original while that is unchanged."""
    uses, results = Uses.of(operations), []
    sources: dict[Storage, tuple[Value, Value, int]] = {}  # A value, its equal, and the position where that changes.
    earlier: dict[Hashable, tuple[Operation, int]] = {}
    for position, given in enumerate(operations):
        moves = {}
        for x in given.reads:
            copy, source, end = sources.get(x.storage, (x, x, 0))
            if position < end and _suits(given, x, moved := relocated(x, copy, source)):
                moves[x] = moved
        results.append(operation := _with_shift_folded(given.with_values(moves)))
        if any(x.storage.is_given or len(uses.writers[x.storage]) > 1 for x in operation.writes):
            continue
        end = min((uses.next_change(x.storage, position) for x in operation.reads), default=len(operations))
        if isinstance(operation, Formula) and operation.is_copy:
            sources[operation.out.storage] = operation.out, operation.reads[0], end
            continue
        first, first_end = earlier.get(key := _key_of(operation), (operation, 0))
        if position < first_end:
            pairs = zip(operation.writes, first.writes, strict=True)
            sources |= {x.storage: (x, equal, len(operations)) for x, equal in pairs}
        else:
            earlier[key] = operation, end
    return results


def moved_uses(
    operations: Sequence[Operation], positions: Iterable[int], old: Value, new: Value, at_no_cost: bool
) -> dict[int, Operation] | None:
    """The operations at those positions, with `new` in place of the storage of `old`, if all can have that."""
    changed = {}
    for position in positions:
        operation = operations[position]
        moves = {x: relocated(x, old, new) for x in (*operation.writes, *operation.reads) if x.storage is old.storage}
        if None in moves.values() or (at_no_cost and not all(_suits(operation, *move) for move in moves.items())):
            return None
        changed[position] = operation.with_values(moves)
    return changed


def _move_storage(operations: list[Operation], uses: Uses, old: Value, new: Value, at_no_cost: bool) -> bool:
    positions = {*uses.writers[old.storage], *uses.readers.get(old.storage, ())}
    changed = moved_uses(operations, positions, old, new, at_no_cost)
    for position, operation in (changed or {}).items():
        operations[position] = operation
    return changed is not None


def write_to_targets(operations: Sequence[Operation], kept: Collection[Storage]) -> list[Operation]:
    """A temporary that is copied whole is made in the copy's place."""
    operations, uses, dropped = list(operations), Uses.of(operations), set()
    for position, copy in enumerate(operations):
        if not (isinstance(copy, Formula) and copy.is_copy):
            continue
        source, target = copy.reads[0], copy.out
        if not uses.is_temporary(source.storage, kept) or target.storage.is_given:
            continue
        is_alone = len(uses.writers[target.storage]) == 1 and source.shape == target.shape and is_compact(source)
        if is_alone and _move_storage(operations, uses, source, target, at_no_cost=True):
            dropped.add(position)
            uses.writers[target.storage] = uses.writers[source.storage]
            uses.readers[target.storage] = [*uses.readers[source.storage], *uses.readers.get(target.storage, ())]
    return [operation for position, operation in enumerate(operations) if position not in dropped]


def follow_operands(operations: Sequence[Operation], kept: Collection[Storage]) -> list[Operation]:
    """PyTorch gives a result the layout of its first operand, so one transposed tensor can spread through a model."""
    operations, uses = list(operations), Uses.of(operations)
    for formula in operations:
        if not isinstance(formula, Formula) or formula.reduces or formula.is_copy or formula.out.rank != 3:
            continue
        out = formula.out
        if not (uses.is_temporary(out.storage, kept) and len(uses.writers[out.storage]) == 1 and is_compact(out)):
            continue
        images = (x.expand(out.shape) for x in formula.reads if x.shape[-2:] == out.shape[1:] and is_compact(x))
        has_dense_rows = [x.strides[2] == 1 for x in images]
        if has_dense_rows and any(has_dense_rows) != (out.strides[2] == 1):
            _move_storage(operations, uses, out, laid_out(out, (0, 1, 2) if any(has_dense_rows) else (0, 2, 1)), False)
    return operations


def weights_first(operations: Sequence[Operation], hints: Symbols) -> list[Operation]:
    """Formulas that prepare weights, such as a batch norm's factors, move to the start. There those of one shape
    share a kernel, and in a CUDA graph the rest need not wait for each."""
    uses, early, room = Uses.of(operations), [], MOST_EARLY_BYTES
    for formula in operations[1:]:
        if not isinstance(formula, Formula):
            continue
        out, readers = formula.out.storage, uses.readers.get(formula.out.storage, [])
        is_constant = not any(uses.writers.get(x.storage.base or x.storage) for x in formula.reads)
        if formula.prepares and is_constant and len(uses.writers[out]) == 1 and readers and not out.is_given:
            room -= resolved(out.bytes, hints)
            early += [formula] * (room >= 0)
    moved = set(early)
    early.sort(key=lambda x: resolved(x.out.elements, hints))
    return [*operations[:1], *early, *(x for x in operations[1:] if x not in moved)]


def _operand_for(view: Value, out: Value, x: Value) -> Value | None:
    moved = relocated(view, out, x)
    while moved and moved.rank > max(x.rank, 1) and (moved.shape[0] == 1 or moved.strides[0] == 0):
        moved = replace(moved, shape=moved.shape[1:], strides=moved.strides[1:])
    return moved


def compute_in_views(operations: Sequence[Operation], kept: Collection[Storage]) -> list[Operation]:
    """A formula that other formulas read reshaped, or in halves, is computed that way, and so can join them."""
    uses = Uses.of(operations)
    parts: dict[int, list[Operation]] = {}  # What stands in an operation's place.
    for position in reversed(range(len(operations))):
        formula = operations[position]
        if not isinstance(formula, Formula) or formula.reduces:
            continue
        if not uses.is_temporary(storage := formula.out.storage, kept) or len(uses.writers[storage]) > 1:
            continue
        readers = [x for p in uses.readers[storage] for x in parts.get(p, [operations[p]])]
        views = list(dict.fromkeys(x for reader in readers for x in reader.reads if x.storage is storage))
        if views == [formula.out] or any(isinstance(reader, Call) for reader in readers):
            continue
        if not are_pieces(views, formula.out):
            continue
        moves = [{x: _operand_for(view, formula.out, x) for x in formula.reads} for view in views]
        if any(None in some.values() for some in moves):
            continue
        apart = {view: Value.dense(view.dtype, view.shape) for view in views} if len(views) > 1 else {}
        parts[position] = [
            replace(formula.with_values(some), out=apart.get(view, view))
            for view, some in zip(views, moves, strict=True)
        ]
        for p in uses.readers[storage]:
            parts[p] = [x.with_values(apart) for x in parts.get(p, [operations[p]])]
    return [x for position, operation in enumerate(operations) for x in parts.get(position, [operation])]


def are_pieces(views: Sequence[Value], whole: Value) -> bool:
    """Whether they are all of it in another shape, or the halves of its rows."""
    first, *others = views
    if not others:
        return is_compact(first) and first.elements == whole.elements
    return as_whole_rows(views, whole) is not None


def as_whole_rows(views: Sequence[Value], whole: Value) -> Value | None:
    """The view of `whole` of which these are the halves."""
    first = views[0]
    if len(views) != 2 or not (first.rank and whole.rank) or 2 * first.shape[-1] != whole.shape[-1]:
        return None
    half = first.shape[-1]
    rows = replace(first, shape=(*first.shape[:-1], 2 * half), offset=whole.offset)
    are_halves = set(views) == {rows.narrow(-1, 0, half), rows.narrow(-1, half, half)}
    is_whole = rows.strides[-1] == whole.strides[-1] == 1 and is_compact(rows) and rows.elements == whole.elements
    return rows if are_halves and is_whole else None
