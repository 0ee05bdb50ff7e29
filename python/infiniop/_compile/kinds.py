"""Turns calls into descriptors. The layers of a model make calls of few kinds, and each kind is planned once."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache, partial
from typing import Any, NamedTuple

import torch

from infiniop import _core
from infiniop._arrays import Torch
from infiniop._compile.ir import Call, Value, told_apart
from infiniop._compile.sizes import Size, Symbols, resolver
from infiniop._plan import planned
from infiniop._views import View


class Layout(NamedTuple):
    dtype: str
    shape: tuple[Size, ...]
    strides: tuple[Size, ...]

    @staticmethod
    def of(value: Value) -> Layout:
        return Layout(value.dtype, value.shape, value.strides)


@dataclass(frozen=True)
class _Traced(View):
    """Stands for an array. A planned function that is given one first hands itself over in place of running."""

    calls: list[tuple[Any, tuple[Any, ...]]] = field(default_factory=list, compare=False)

    def trace(self, planner: Any, arguments: tuple[Any, ...]) -> tuple[None, None]:
        self.calls.append((planner, arguments))
        return None, None


_core.trace_type(_Traced)
_ADAPTER = Torch(torch.Tensor)


def function_of(planner: Callable[..., None]) -> Callable[..., Any]:
    """For a Call with one result."""
    function = planned()(planner)
    return lambda *arguments, out: function(out, *arguments)


@lru_cache(maxsize=4096)
def _planned(
    device: str, function: Callable[..., Any], outputs: int, arguments: tuple[Any, ...], _numbers: object
) -> Callable[[], _core.Subroutine]:
    """Calling the result makes the descriptors, once."""
    calls: list[tuple[Any, tuple[Any, ...]]] = []
    operands = iter(range(len(arguments)))
    traced = [_Traced(next(operands), *x, calls=calls) if isinstance(x, Layout) else x for x in arguments]
    function(*traced[outputs:], out=traced[0] if outputs == 1 else tuple(traced[:outputs]))
    ((planner, values),) = calls
    layouts = [(x.dtype, x.shape, x.strides) if isinstance(x, View) else None for x in values]
    plan = planner(_ADAPTER, device, list(values), layouts, 0)
    bases = [x.base if isinstance(x, View) else -1 for x in values]
    return cache(partial(_core.Subroutine, plan, device, values, bases))


class Kind:
    """All of a call but its storages."""

    def __init__(self, call: Call) -> None:
        everything = (*call.writes, *call.arguments)
        self._function, self._outputs = call.function, len(call.writes)
        self._arguments = tuple(Layout.of(x) if isinstance(x, Value) else x for x in everything)
        self._offsets = tuple(x.offset for x in everything if isinstance(x, Value))
        self.key = self._function, self._arguments, self._offsets, told_apart(self._arguments)

    @cached_property
    def _resolve(self) -> Callable[[Symbols], Any]:
        return resolver((self._arguments, self._offsets))

    def planned(self, device: str, symbols: Symbols) -> tuple[Callable[[], _core.Subroutine], tuple[int, ...]]:
        """With the offset of each operand."""
        arguments, offsets = self._resolve(symbols)
        return _planned(device, self._function, self._outputs, arguments, told_apart(arguments)), offsets

    def bound(self, device: str, symbols: Symbols) -> tuple[_core.Subroutine, tuple[int, ...]]:
        create, offsets = self.planned(device, symbols)
        return create(), offsets


def compile_together(calls: Sequence[tuple[Call, str]], symbols: Symbols) -> None:
    """Makes the descriptors of calls on GPUs, whose kernels then compile at the same time."""
    creates = dict.fromkeys(Kind(call).planned(device, symbols)[0] for call, device in calls)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda create: create(), creates))
