"""Joins formulas into fused expressions. It works backwards, and a formula joins the first expression that reads it."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from infiniop import _core
from infiniop._compile.copies import (
    compute_in_views,
    follow_operands,
    read_from_sources,
    weights_first,
    write_to_targets,
)
from infiniop._compile.epilogues import fold_epilogues
from infiniop._compile.ir import POSITIONS, Call, Formula, Operation, Storage, Uses, Value, live_operations
from infiniop._compile.kinds import function_of
from infiniop._compile.layouts import is_compact
from infiniop._compile.masks import simplify_masks
from infiniop._compile.norms import add_before_norms, norms_as_formulas
from infiniop._compile.siblings import merge_siblings
from infiniop._compile.sizes import Size, Symbols, resolved
from infiniop._plan import Plan, planned
from infiniop._views import View

MOST_TENSORS, MOST_NUMBERS, MOST_CHARACTERS = 16, 12, 3000
SMALL_ELEMENTS = 1 << 16  # A launch costs more than these.
# Too slow to repeat for each element that the result is broadcast to.
COSTLY = re.compile(r"/|\b(?!(?:b?f\d\d|i\d\d|bool|where)\()\w+\(")


@lru_cache(maxsize=1024)
def _expression(text: str, outputs: int) -> Callable[..., Any]:
    def evaluate(plan: Plan, *operands: Any) -> None:
        results = {f"y{i}": plan.arguments[i] for i in range(outputs)}
        named: dict[str, Any] = {}
        for i, operand in enumerate(operands):
            if isinstance(operand, tuple):  # The extents of positions, and then their strides.
                rank = len(operand) // 2
                named[f"x{i}:iota"] = View(-1, "int64", operand[:rank], operand[rank:])
            else:
                named[f"x{i}"] = operand
        plan.evaluate(text, results, named)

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
            and sum(not isinstance(x, Value) or x.storage is POSITIONS for f in formulas for x in f.operands)
            <= MOST_NUMBERS
            and sum(len(f.text) + 16 for f in formulas) <= MOST_CHARACTERS
        )

    def suits(self, formula: Formula, is_stored: bool) -> bool:
        """Whether the formula can be evaluated over the kernel's shape."""
        shape = formula.out.shape
        if formula.reduces:
            return self.shape == formula.operands[0].shape or (self.shape == shape and not self.reduces)
        if self.reduces and not formula.reads and shape[-1:] not in ((), (1,)):
            return False  # A constant has no last axis to be reduced.
        is_repeated = shape != (*self.shape[:-1], 1) and formula.out.elements != math.prod(self.shape)
        return shape == self.shape or not (is_stored or (is_repeated and COSTLY.search(formula.text)))

    def as_call(self) -> Call:
        first = self.formulas[0]
        has_positions = any(x.storage is POSITIONS for x in self.inputs)
        if len(self.formulas) == 1 and (first.is_copy or first.function) and not has_positions:
            return Call(first.function or _copy, first.writes, first.operands)
        names: dict[Value, str] = {}
        operands: list[Any] = []

        def name_of(operand: Any) -> str:
            if isinstance(operand, Value) and operand in names:
                return names[operand]
            name = f"x{len(operands)}"
            if isinstance(operand, Value) and operand.storage is POSITIONS:
                name = f"({name} + x{len(operands) + 1})"
                operands.extend([operand.shape + operand.strides, operand.offset // _core.DTYPE_SIZES[operand.dtype]])
            else:
                operands.append(operand)
            return names.setdefault(operand, name) if isinstance(operand, Value) else name

        statements = []
        for number, formula in enumerate(reversed(self.formulas)):
            statements.append(f"t{number} = {formula.text.format(*map(name_of, formula.operands))}")
            names[formula.out] = f"t{number}"
        statements += [f"y{i} = {names[output]}" for i, output in enumerate(self.outputs)]
        return Call(_expression("; ".join(statements), len(self.outputs)), tuple(self.outputs), tuple(operands))


class _Fusion:
    def __init__(self, operations: Sequence[Operation], kept: Collection[Storage], hints: Symbols) -> None:
        self._kept, self._hints, self._uses = kept, hints, Uses.of(operations)
        self.kernels: dict[int, Kernel] = {}  # By the position of each of their formulas.
        for position in reversed(range(len(operations))):
            if isinstance(formula := operations[position], Formula):
                places = (self._in_reader(formula), self._beside_next(position, formula))
                usable = (place for place in places if place and self._may_join(position, formula, *place))
                kernel, is_stored = next(usable, (Kernel(position, formula.out.shape), True))
                kernel.add(formula, is_stored)
                self.kernels[position] = kernel

    def _runs_at(self, position: int) -> int:
        return self.kernels[position].position if position in self.kernels else position

    def _in_reader(self, formula: Formula) -> tuple[Kernel, bool] | None:
        """The first kernel to read the result, and whether others need it stored."""
        storage = formula.out.storage
        if storage.is_given or len(self._uses.writers[storage]) > 1:
            return None
        readers = set(map(self._runs_at, self._uses.readers.get(storage, [])))
        kernel = self.kernels.get(min(readers, default=-1))
        if not kernel or any(x.storage is storage and x != formula.out for x in kernel.inputs):
            return None
        return kernel, storage in self._kept or len(readers) > 1

    def _beside_next(self, position: int, formula: Formula) -> tuple[Kernel, bool] | None:
        """Pieces of one shape, as of a concatenation, are written side by side. So are any small results."""
        kernel, storage = self.kernels.get(position + 1), formula.out.storage
        if not kernel or kernel.shape != formula.out.shape or formula.out in kernel.outputs:
            return None
        later = [p for p in self._uses.writers[storage] if p > position]
        if storage.is_given or position + 1 not in later:
            if kernel.reduces or resolved(formula.out.elements, self._hints) > SMALL_ELEMENTS:
                return None
        else:
            later = []
        later += [p for p in self._uses.readers.get(storage, ()) if p > position]
        is_seen = any(self._runs_at(p) <= kernel.position for p in later)
        return None if is_seen or formula.reduces else (kernel, True)

    def _may_join(self, position: int, formula: Formula, kernel: Kernel, is_stored: bool) -> bool:
        """What it reads must be as it is now when the kernel runs, which may then replace it element by element."""
        outputs = [*kernel.outputs, *[formula.out] * is_stored]
        for x in formula.reads:
            changes = [
                self._runs_at(p) for p in self._uses.writers.get(x.storage.base or x.storage, ()) if p > position
            ]
            if any(change < kernel.position for change in changes):
                return False
        for x in (*kernel.inputs - {formula.out}, *formula.reads):
            overlaps = [y for y in outputs if y.storage is (x.storage.base or x.storage)]
            if overlaps and (overlaps != [x] or kernel.reduces or formula.reduces or not is_compact(x)):
                return False
        return kernel.suits(formula, is_stored) and kernel.has_room(formula, is_stored)


def fuse(operations: list[Operation], kept: Collection[Storage], device: str, hints: Symbols) -> list[Call]:
    """`kept` are the storages that something beyond these operations reads."""
    operations = live_operations(simplify_masks(read_from_sources(operations)), set(kept))
    operations = write_to_targets(follow_operands(operations, kept), kept)
    operations = add_before_norms(operations) if device == "cpu" else norms_as_formulas(operations, kept)
    operations = compute_in_views(operations, kept)
    if device != "cpu":
        operations = merge_siblings(weights_first(operations, hints), kept, hints)
        beside_rows = {
            operations[p] for p, kernel in _Fusion(operations, kept, hints).kernels.items() if kernel.reduces
        }
        operations = fold_epilogues(operations, kept, beside_rows, hints)
    kernels = _Fusion(operations, kept, hints).kernels
    return [
        operation if isinstance(operation, Call) else kernels[position].as_call()
        for position, operation in enumerate(operations)
        if position not in kernels or kernels[position].position == position
    ]
