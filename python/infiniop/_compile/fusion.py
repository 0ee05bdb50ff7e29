"""Joins formulas into fused expressions. It works backwards, and a formula joins the first expression that reads it."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import infiniop
from infiniop._compile.epilogues import fold_epilogues
from infiniop._compile.ir import Call, Formula, Operation, Storage, Uses, Value
from infiniop._compile.kinds import function_of
from infiniop._compile.sizes import Size, Symbols
from infiniop._dtypes import UP_TO_F32
from infiniop._plan import Plan, planned
from infiniop._views import View

MOST_TENSORS, MOST_NUMBERS, MOST_CHARACTERS = 16, 12, 3000
# Too slow to repeat for each element that the result is broadcast to.
COSTLY = re.compile(r"/|\b(?!(?:b?f\d\d|i\d\d|bool|where)\()\w+\(")


@lru_cache(maxsize=1024)
def _expression(text: str, outputs: int) -> Callable[..., Any]:
    def evaluate(plan: Plan, *operands: Any) -> None:
        results = {f"y{i}": plan.arguments[i] for i in range(outputs)}
        plan.evaluate(text, results, {f"x{i}": operand for i, operand in enumerate(operands)})

    function = planned(outputs)(evaluate)
    return lambda *operands, out: function(*(out if outputs > 1 else [out]), *operands)


@function_of
def _copy(plan: Plan, source: View) -> None:
    plan.copy(plan.arguments[0], source)


@dataclass
class Kernel:
    position: int  # Of its last formula, which is where it runs.
    shape: tuple[Size, ...]
    formulas: list[Formula] = field(default_factory=list)  # The last one first.
    inputs: set[Value] = field(default_factory=set)
    outputs: list[Value] = field(default_factory=list)
    reduces: bool = False

    def add(self, formula: Formula, is_stored: bool) -> None:
        self.formulas.append(formula)
        self.inputs = self.inputs - {formula.out} | set(formula.reads)
        self.outputs += [formula.out] * is_stored
        if formula.reduces:
            self.shape, self.reduces = formula.operands[0].shape, True

    def has_room(self, formula: Formula, is_stored: bool) -> bool:
        formulas = [*self.formulas, formula]
        return (
            len(self.inputs - {formula.out} | set(formula.reads)) + len(self.outputs) + is_stored <= MOST_TENSORS
            and sum(len(f.operands) - len(f.reads) for f in formulas) <= MOST_NUMBERS
            and sum(len(f.text) + 16 for f in formulas) <= MOST_CHARACTERS
        )

    def suits(self, formula: Formula, is_stored: bool) -> bool:
        """Whether the formula can be evaluated over the kernel's shape."""
        shape = formula.out.shape
        if formula.reduces:
            return self.shape == formula.operands[0].shape or (self.shape == shape and not self.reduces)
        if self.reduces and not formula.reads and shape[-1:] not in ((), (1,)):
            return False  # A constant has no last axis to be reduced.
        is_per_row = shape == (*self.shape[:-1], 1)
        return shape == self.shape or (not is_stored and (is_per_row or not COSTLY.search(formula.text)))

    def as_call(self) -> Call:
        first = self.formulas[0]
        if len(self.formulas) == 1 and (first.is_copy or first.function):
            return Call(first.function or _copy, first.writes, first.operands)
        names: dict[Value, str] = {}
        operands: list[Any] = []

        def name_of(operand: Any) -> str:
            if isinstance(operand, Value) and operand in names:
                return names[operand]
            operands.append(operand)
            name = f"x{len(operands) - 1}"
            return names.setdefault(operand, name) if isinstance(operand, Value) else name

        statements = []
        for number, formula in enumerate(reversed(self.formulas)):
            statements.append(f"t{number} = {formula.text.format(*map(name_of, formula.operands))}")
            names[formula.out] = f"t{number}"
        statements += [f"y{i} = {names[output]}" for i, output in enumerate(self.outputs)]
        return Call(_expression("; ".join(statements), len(self.outputs)), tuple(self.outputs), tuple(operands))


def _through(copy: Formula, out: Value) -> Value | None:
    """Where the copy puts the elements of `out`, if it reads them all and only reorders the dimensions."""
    source, target = copy.reads[0], copy.out
    own, read = ([dim for dim in zip(x.shape, x.strides, strict=True) if dim[0] != 1] for x in (out, source))
    if source.dtype != out.dtype or Counter(own) != Counter(read) or source.offset != out.offset:
        return None
    moved = dict(zip(zip(source.shape, source.strides, strict=True), target.strides, strict=True))
    return replace(
        target, shape=out.shape, strides=tuple(moved.get(dim, 0) for dim in zip(out.shape, out.strides, strict=True))
    )


def _write_through_copies(operations: list[Operation], kept: Collection[Storage]) -> list[Operation]:
    """A call whose result is only copied into another order of dimensions writes that order itself."""
    uses, dropped = Uses.of(operations), set()
    for call in operations:
        while isinstance(call, Call) and call.writes_any_layout and (out := call.writes[0]).storage not in kept:
            copy, *others = (operations[reader] for reader in uses.readers[out.storage])
            if others or not (isinstance(copy, Formula) and copy.is_copy) or copy.out.storage.is_given:
                break
            if len(uses.writers[copy.out.storage]) > 1 or not (moved := _through(copy, out)):
                break
            call.writes = (moved,)
            dropped.add(copy)
    return [operation for operation in operations if operation not in dropped]


def _add_before_norms(operations: list[Operation]) -> list[Operation]:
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


class _Fusion:
    def __init__(self, operations: Sequence[Operation], kept: Collection[Storage]) -> None:
        self._operations, self._kept, self._uses = operations, kept, Uses.of(operations)
        self.kernels: dict[int, Kernel] = {}  # By the position of each of their formulas.
        for position in reversed(range(len(operations))):
            if isinstance(formula := operations[position], Formula):
                kernel, is_stored = self._join(position, formula) or (Kernel(position, formula.out.shape), True)
                kernel.add(formula, is_stored)
                self.kernels[position] = kernel

    def _runs_at(self, position: int) -> int:
        return self.kernels[position].position if position in self.kernels else position

    def _join(self, position: int, formula: Formula) -> tuple[Kernel, bool] | None:
        storage = formula.out.storage
        writers, readers = self._uses.writers[storage], self._uses.readers.get(storage, [])
        if storage.is_given:
            return None
        if len(writers) > 1:  # Pieces of one shape, as of a concatenation, are written side by side.
            kernel, is_stored = self.kernels.get(position + 1), True
            if not kernel or position + 1 not in writers or kernel.shape != formula.out.shape:
                return None
            if formula.out in kernel.outputs or any(self._runs_at(reader) <= kernel.position for reader in readers):
                return None
        else:
            first = min(map(self._runs_at, readers), default=-1)
            kernel = self.kernels.get(first)
            if not kernel or any(x.storage is storage and x != formula.out for x in kernel.inputs):
                return None
            is_stored = storage in self._kept or any(self._runs_at(reader) != first for reader in readers)
        # What it reads must be as it is now when the kernel runs.
        changes = (
            self._runs_at(p) for x in formula.reads for p in self._uses.writers.get(x.storage, ()) if p > position
        )
        if any(change <= kernel.position for change in changes) or any(x.storage.is_given for x in kernel.outputs):
            return None
        return (kernel, is_stored) if kernel.suits(formula, is_stored) and kernel.has_room(formula, is_stored) else None


def fuse(operations: list[Operation], kept: Collection[Storage], device: str, hints: Symbols) -> list[Call]:
    """`kept` are the storages that something beyond these operations reads."""
    operations = _add_before_norms(_write_through_copies(operations, kept))
    if device != "cpu":
        operations = fold_epilogues(operations, kept, hints)
    kernels = _Fusion(operations, kept).kernels
    return [
        operation if isinstance(operation, Call) else kernels[position].as_call()
        for position, operation in enumerate(operations)
        if position not in kernels or kernels[position].position == position
    ]
