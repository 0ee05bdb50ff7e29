"""Sizes that may be symbolic. They are SymPy's expressions, not SymInts, so that comparing two adds no guard."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from typing import Any

import sympy
import torch
from torch.utils._sympy.printers import PythonPrinter

Size = Any  # An int, or an expression
Symbols = Mapping[str, int]
SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


def simplified(size: Size) -> Size:
    return int(size) if isinstance(size, sympy.Integer) else size


def expression_of(number: Any) -> Size:
    if not isinstance(number, SYMBOLIC):
        return number
    return number.node.expr if number.node.expr.free_symbols else number.node.pytype(number.node.expr)


def is_symbolic(value: Any) -> bool:
    return isinstance(value, sympy.Basic)


def symbols_in(values: Iterable[Any]) -> set[str]:
    """At any depth of tuples."""
    found: set[str] = set()
    for value in values:
        if isinstance(value, tuple):
            found |= symbols_in(value)
        elif is_symbolic(value):
            found.update(symbol.name for symbol in value.free_symbols)
    return found


@lru_cache(maxsize=4096)
def _source_of(expression: Size) -> str:
    return str(PythonPrinter().doprint(expression))


@lru_cache(maxsize=4096)
def _compiled(source: str) -> Any:
    return compile(source, "<sizes>", "eval")


def resolver(value: Any) -> Callable[[Symbols], Any]:
    """Gives the value with numbers for its expressions, at any depth of tuples. Named tuples keep their type."""
    constants: list[Any] = []

    def constant(item: Any) -> str:
        constants.append(item)
        return f"constants[{len(constants) - 1}]"

    def source_of(item: Any) -> str:
        if not symbols_in([item]):
            return constant(item)
        if not isinstance(item, tuple):
            return _source_of(item)
        return f"{'' if type(item) is tuple else constant(type(item))}({', '.join(map(source_of, item))},)"

    if not symbols_in([value]):
        return lambda _: value
    return partial(eval, _compiled(source_of(value)), {"math": math, "torch": torch, "constants": constants})


def resolved(value: Any, symbols: Symbols) -> Any:
    return resolver(value)(symbols)
