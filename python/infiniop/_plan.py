"""How a function turns its arguments' layouts into descriptors. The native Function caches the result."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, overload

from infiniop import _core
from infiniop._arguments import Scalar as Scalar
from infiniop._arguments import checked, plain
from infiniop._arrays import Adapter, Allocator
from infiniop._dtypes import FLOAT, REALS, Operand, category, dtype_of, require_dtype
from infiniop._error import Error, require_shape
from infiniop._introspection import parameters_of
from infiniop._results import NoResult, OneResult, SixResults, ThreeResults, TwoResults
from infiniop._views import Shape, View, dense_strides

LONG_ELEMENTS = 1 << 14  # From here on, CPU work is worth releasing the GIL for.
ALIGNMENT = 256
Planner = Callable[..., None]
# The positions of MXFP4 codes among an operator's tensors. Their scales follow each.
MXFP4_CODES = {"Mxfp4Dequantize": (1,), "LinearMxfp4": (2,), "FusedMoeMxfp4": (4, 6)}


@dataclass(frozen=True)
class Step:
    name: str
    tensors: Sequence[View | None]
    create: Sequence[Any] = ()
    run: Sequence[Any] = ()
    undescribed: Sequence[int] = ()  # The positions of the tensors that only the run takes

    @property
    def described(self) -> list[int]:
        return [i for i in range(len(self.tensors)) if i not in self.undescribed]


def _with_mxfp4_as_bytes(operator: str, tensors: Sequence[View | None]) -> list[View | None]:
    parts = {
        (position + i, dtype)
        for position in MXFP4_CODES.get(operator, ())
        for i, dtype in enumerate(("float4_e2m1fn_x2", "float8_e8m0fnu"))
    }
    return [replace(t, dtype="uint8") if t and (i, t.dtype) in parts else t for i, t in enumerate(tensors)]


def _dense(base: int, dtype: str, shape: Shape, offset: int = 0) -> View:
    size = math.prod(max(extent, 1) for extent in shape) * _core.DTYPE_SIZES[dtype]
    require_shape(size < 1 << 63, f"a result of shape {list(shape)} is too large")
    return View(base, dtype, shape, dense_strides(shape), offset)


def writable(array: View) -> View:
    """Refuses one whose elements overlap, before an operator would by a name of its own."""
    if array.strides != dense_strides(array.shape):
        try:
            _core.validate(Step("Fill", [array]), "cpu")
        except Error as error:
            layout = f"shape {list(array.shape)} and strides {list(array.strides)}"
            raise Error(f"the array to write, of {layout}, overlaps itself", error.status) from None
    return array


@dataclass
class Plan:
    adapter: Adapter
    device: str
    arguments: list[Any]  # With a View for each array
    first: View  # The array whose library makes the results
    steps: list[Step] = field(default_factory=list)
    allocators: dict[int, Allocator] = field(default_factory=dict)
    temporary_bytes: int = 0

    @property
    def is_long(self) -> bool:
        return any(math.prod(t.shape) >= LONG_ELEMENTS for step in self.steps for t in step.tensors if t)

    def call(
        self,
        name: str,
        *tensors: View | None,
        create: Sequence[Any] = (),
        run: Sequence[Any] = (),
        undescribed: Sequence[int] = (),
    ) -> None:
        for tensor in tensors:
            if not isinstance(tensor, View | None):
                raise TypeError(f"{name} needs an array with DLPack, not {tensor!r}")
        self.steps.append(Step(name, _with_mxfp4_as_bytes(name, tensors), create, run, undescribed))

    def evaluate(self, text: str, outputs: dict[str, View], operands: Mapping[str, Operand]) -> None:
        """A fused expression. Where it has integers, the numbers that are integers join them exactly."""
        inputs = {name: operand for name, operand in operands.items() if isinstance(operand, View)}
        scalars = {name: operand for name, operand in operands.items() if name not in inputs}
        tensors = [*outputs.values(), *inputs.values()]
        has_integers = any("float" not in t.dtype for t in tensors) or re.search(r"\bi(32|64)\s*\(", text)
        declared = [
            f"{name}:i64" if has_integers and category(dtype_of(x)) != FLOAT else name for name, x in scalars.items()
        ]
        create = text, len(outputs), [*outputs, *inputs, *declared]
        self.call("Fused", *tensors, create=create, run=[*scalars.values()])

    def output(self, shape: Shape, dtype: str | None, position: int = 0) -> View:
        """The caller's array for a result, or else a new one. With no dtype, the caller's may have any."""
        given = self.arguments[position]
        if given is None:
            assert dtype is not None
            made = _dense(position, dtype, shape)
            like_first = (self.first.dtype, self.first.shape, self.first.strides) == (dtype, shape, made.strides)
            self.allocators[position] = self.adapter.allocator(shape, dtype, self.device, like_first)
            return made
        if not isinstance(given, View):
            raise TypeError(f"out must be an array with DLPack, not {given!r}")
        require_shape(given.shape == shape, f"out is {list(given.shape)}, but the result is {list(shape)}")
        if dtype not in (None, given.dtype):
            raise Error(f"out is {given.dtype}, but the result is {dtype}", "BAD_TENSOR_DTYPE")
        return writable(given)

    def like(self, model: View, position: int = 0) -> View:
        return self.output(model.shape, model.dtype, position)

    def temporary(self, shape: Shape, dtype: str) -> View:
        size = _core.DTYPE_SIZES[dtype]
        made = _dense(len(self.arguments), dtype, shape, self.temporary_bytes // size)
        self.temporary_bytes += -(-max(math.prod(shape), 1) * size // ALIGNMENT) * ALIGNMENT
        return made

    def constant(self, value: Any, dtype: str) -> View:
        self.call("Fill", made := self.temporary((), dtype), run=[value])
        return made

    def copy(self, target: View, source: View) -> None:
        """With broadcasting and conversion."""
        if target.dtype == source.dtype:
            self.call("Rearrange", target, source.expand(target.shape))
        else:
            require_dtype(REALS, source, target)
            self.evaluate("y = x", {"y": target}, {"x": source.expand(target.shape)})

    def dense_copy(self, tensor: View, dtype: str | None = None) -> View:
        self.copy(made := self.temporary(tensor.shape, dtype or tensor.dtype), tensor)
        return replace(made, name=tensor.name)

    def converted(self, tensor: View, dtype: str) -> View:
        return tensor if tensor.dtype == dtype else self.dense_copy(tensor, dtype)

    @contextmanager
    def _staged(self, out: View, dtype: str, is_needed: bool) -> Iterator[View]:
        staged = self.temporary(out.shape, dtype) if is_needed else out
        yield staged
        if is_needed:
            self.copy(out, staged)

    def converted_output(self, out: View, dtype: str) -> AbstractContextManager[View]:
        """A stand-in of that dtype for a result."""
        return self._staged(out, dtype, out.dtype != dtype)

    def piecewise_output(self, out: View, pieces: int) -> AbstractContextManager[View]:
        """For a result written in pieces. In the caller's array, each pair of them would be checked for overlap."""
        return self._staged(out, out.dtype, pieces > 1 and self.arguments[0] is not None)

    def reshaped(self, tensor: View, reshape: Callable[[View], View | None]) -> View:
        """Through a copy if the strides do not allow it."""
        view = reshape(tensor) or reshape(self.dense_copy(tensor))
        assert view is not None
        return view

    @contextmanager
    def reshaped_output(self, out: View, reshape: Callable[[View], View | None]) -> Iterator[View]:
        with self._staged(out, out.dtype, reshape(out) is None) as staged:
            yield self.reshaped(staged, reshape)

    def merged(self, tensor: View, kept: int) -> View:
        return self.reshaped(tensor, lambda view: view.merged(kept))

    def merged_output(self, shape: Shape, dtype: str, kept: int) -> AbstractContextManager[View]:
        """The result with all but its last `kept` dimensions as one."""
        return self.reshaped_output(self.output(shape, dtype), lambda view: view.merged(kept))

    def rows(self, tensor: View, dims: Sequence[int]) -> View:
        """With those dimensions as one, the last."""
        return self.reshaped(tensor.with_last(*dims), lambda view: view.as_rows(len(dims)))

    def rows_output(self, out: View, dims: Sequence[int]) -> AbstractContextManager[View]:
        return self.reshaped_output(out.with_last(*dims), lambda view: view.as_rows(len(dims)))


def _build(
    planner: Planner,
    parameters: Sequence[inspect.Parameter],
    outputs: int,
    run_scalars: int,
    adapter: Adapter,
    device: str,
    arguments: list[Any],
    layouts: list[Any],
    first: int,
) -> Plan:
    for position, layout in enumerate(layouts):
        if layout is not None:
            dtype, shape, strides = layout
            arguments[position] = View(position, dtype, tuple(shape), tuple(strides) or dense_strides(shape))
            if position < outputs:
                arguments[position] = replace(arguments[position], name="out")
        elif position >= len(arguments) - run_scalars and arguments[position] is not None:
            arguments[position] = Scalar(position, type(plain(arguments[position])))
        else:
            arguments[position] = plain(arguments[position])
    plan = Plan(adapter, device, arguments, arguments[first])
    try:
        planner(plan, *checked(parameters, arguments[outputs:]))
    except AttributeError as error:
        if isinstance(error.obj, View | Plan):
            raise
        raise TypeError(f"need an array with DLPack, not {error.obj!r}") from None
    return plan


@overload
def planned(outputs: Literal[0], run_scalars: int = 0) -> Callable[[Planner], NoResult]: ...
@overload
def planned(outputs: Literal[1] = 1, run_scalars: int = 0) -> Callable[[Planner], OneResult]: ...
@overload
def planned(outputs: Literal[2], run_scalars: int = 0) -> Callable[[Planner], TwoResults]: ...
@overload
def planned(outputs: Literal[3], run_scalars: int = 0) -> Callable[[Planner], ThreeResults]: ...
@overload
def planned(outputs: Literal[6], run_scalars: int = 0) -> Callable[[Planner], SixResults]: ...
@overload
def planned(outputs: int, run_scalars: int = 0) -> Callable[[Planner], Callable[..., Any]]: ...
def planned(outputs: int = 1, run_scalars: int = 0) -> Callable[[Planner], Callable[..., Any]]:
    """Makes planner(plan, *inputs) into function(*outputs, *inputs), where an output may be None.

    The plan may depend on any input but the values of the last `run_scalars`, which reach the planner as Scalars.
    Inputs are checked against the planner's annotations, and messages use the names of its parameters.
    """

    def function(planner: Planner) -> _core.Function:
        _, *parameters = inspect.signature(planner).parameters.values()
        return _core.Function(partial(_build, planner, parameters, outputs, run_scalars), outputs, run_scalars)

    return function


def like_input(operator: str) -> OneResult:
    """function(out, x, *others, *settings) for an operator whose one result is like x. Settings go to create."""
    count = len(parameters_of(operator).tensors) - 1

    @planned()
    def function(plan: Plan, *inputs: Any) -> None:
        plan.call(operator, plan.like(inputs[0]), *inputs[:count], create=inputs[count:])

    return function


def in_place(operator: str) -> NoResult:
    """function(*tensors) for an operator that has no result but what it writes into them."""
    return planned(outputs=0)(lambda plan, *tensors: plan.call(operator, *tensors))
