"""Lowers the nodes of a functional ATen graph, in order. One that has no lowering stays PyTorch's."""

import math
import operator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import torch
from torch.fx import Graph, Node

from infiniop import _core
from infiniop._compile.aliases import is_restrided, updates_in_place, viewed_by
from infiniop._compile.complexes import COMPLEX_LOWERINGS, Complex
from infiniop._compile.indexing import IN_PLACE
from infiniop._compile.ir import Call, Formula, Operation, Storage, Value
from infiniop._compile.lowering import LOWERINGS, Builder, aten
from infiniop._compile.patterns import PATTERNS
from infiniop._compile.sizes import SYMBOLIC, expression_of, is_symbolic, resolved, simplified, symbols_in
from infiniop._error import Error, refuse, require

SIZE_QUERIES = aten.sym_size.int, aten.sym_stride.int, aten.sym_numel.default, aten.sym_storage_offset.default


@dataclass
class Run:
    """Consecutive operations on one device."""

    device: str
    operations: list[Operation] = field(default_factory=list)


def _arguments_of(node: Node) -> list[Any]:
    """All those of its schema."""
    rest = node.target._schema.arguments[len(node.args) :]
    return [*node.args, *(node.kwargs.get(parameter.name, parameter.default_value) for parameter in rest)]


def _first(results: Any) -> Any:
    return results[0] if isinstance(results, tuple) else results


def has_complex_result(node: Node) -> bool:
    traced = node.meta.get("val")
    return any(
        isinstance(x, torch.Tensor) and x.is_complex()
        for x in (traced if isinstance(traced, tuple | list) else [traced])
    )


def _is_beside(result: Any, first: Any) -> bool:
    """Not a size, or a generator's state, as attention also returns for its backward pass."""
    return isinstance(result, torch.Tensor) and result.device == first.device


def _unused() -> Value:
    return Value(Storage(0, is_used=False), "uint8", (0,), (1,))


def _byte_offset(tensor: Any) -> Any:
    return expression_of(tensor.storage_offset()) * tensor.element_size()


class LoweredGraph:
    def __init__(self, graph: Graph, is_wary: bool) -> None:
        """Unless it `is_wary`, it trusts a GPU to take each call, since finding out would compile them one by one."""
        self._is_wary = is_wary
        self.parts: list[Run | Node] = []  # With PyTorch's nodes between the runs.
        self.reasons: dict[Node, str] = {}  # Why each of those is there.
        self.deferred: set[Node] = set()  # Views, sizes and constants. PyTorch makes one only if it needs it itself.
        self.same: dict[Node, Node] = {}  # An update in place, and its input.
        self.values: dict[Node, Any] = {}
        self.symbols: dict[str, Node] = {}
        self.hints: dict[str, int] = {}
        for node in graph.find_nodes(op="placeholder"):
            if (
                isinstance(size := node.meta.get("val"), torch.SymInt)
                and size.node.expr.is_Symbol
                and size.node.has_hint()
            ):
                self.symbols[size.node.expr.name], self.hints[size.node.expr.name] = node, size.node.hint
        self._in_place = updates_in_place(graph)
        # Since the last update in place. A pattern reads its inputs late, so it must not reach further back.
        self._recent: set[Node] = set()
        self._formulas: dict[Storage, Formula] = {}
        for node in graph.nodes:
            self._recent.add(node)
            self._visit(node)

    def _visit(self, node: Node) -> None:
        traced = node.meta.get("val")
        if node.target is aten._assert_tensor_metadata.default or node in self.same:
            return
        if node.target is operator.getitem and isinstance(results := self.values.get(node.args[0]), tuple):
            self.values[node] = results[node.args[1]]
            self.values[node].storage.node = node
        elif (parent := viewed_by(node)) and not (node.target is aten.as_strided.default and self._is_given(parent)):
            self.deferred.add(node)
            if (base := self.values.get(parent)) and (view := self._described(traced, base.storage)):
                offset = simplified(base.offset + _byte_offset(traced) - _byte_offset(parent.meta["val"]))
                if symbols_in([offset]) <= self.hints.keys():
                    self.values[node] = replace(view, offset=offset)
        elif node.op == "call_function" and isinstance(traced, SYMBOLIC) and self._is_size(node):
            self.deferred.add(node)
        elif node.op != "call_function" or not self._lower(node):
            if node.op == "get_attr":
                self.deferred.add(node)
            else:
                self.parts.append(node)
            viewed = self.values[parent].storage if parent in self.values else None
            value = self._described(traced, Storage(0, node, is_given=True, base=viewed and (viewed.base or viewed)))
            # A new tensor that is predicted to overlap itself will not, and no copy could give it that layout.
            if value and not (node in self.reasons and not parent and 0 in value.strides):
                self.values[node] = value

    def _is_given(self, node: Node) -> bool:
        """as_strided counts from the start of a storage, which is known only of ours."""
        return node not in self.values or self.values[node].storage.is_given

    @staticmethod
    def _is_size(node: Node) -> bool:
        return node.target in SIZE_QUERIES or all(isinstance(x.meta.get("val"), SYMBOLIC) for x in node.all_input_nodes)

    def _described(self, tensor: Any, storage: Storage) -> Value | None:
        if not isinstance(tensor, torch.Tensor) or tensor.layout != torch.strided or tensor.is_nested:
            return None
        dtype = str(tensor.dtype.to_real()).removeprefix("torch.")
        is_lazy = tensor.is_neg() or tensor.is_conj()
        if dtype not in _core.DTYPE_SIZES or is_lazy or tensor.device.type not in ("cpu", "cuda"):
            return None
        shape, strides = (tuple(map(expression_of, sizes)) for sizes in (tensor.shape, tensor.stride()))
        if tensor.is_complex():
            shape, strides = (*shape, 2), (*(2 * stride for stride in strides), 1)
        return Value(storage, dtype, shape, strides) if symbols_in((shape, strides)) <= self.hints.keys() else None

    def _result(self, node: Node, tensor: Any, storage: Storage) -> Value:
        """It may have gaps, as a copy into a slice has. Nothing is in them, or before it."""
        value = self._described(tensor, storage)
        if value is None:
            raise Error("a result has a dtype, a device or a size that is not supported")
        shape, strides = resolved((value.shape, value.strides), self.hints)
        span = 1
        for stride, extent in sorted(zip(strides, shape, strict=True)) if 0 not in shape else ():
            refuse(extent > 1 and stride < span, "a result that overlaps itself")
            span += (extent - 1) * stride
        elements = math.prod(value.shape)
        if 0 not in shape and (span != math.prod(shape) or _byte_offset(tensor) != 0):
            refuse(is_restrided(node), "a result with gaps that as_strided may read")
            elements = 1 + sum((extent - 1) * stride for extent, stride in zip(value.shape, value.strides, strict=True))
        storage.bytes = elements * _core.DTYPE_SIZES[value.dtype]
        return value

    def _with_channels_last(self, node: Node, out: Any) -> Any:
        """oneDNN's convolutions want that, and cuDNN's of 16 bits. So does all that lies between two, unless a view
        relies on its strides."""
        first, *rest = out if isinstance(out, tuple) else (out,)
        operands = (self.values.get(x) for x in node.all_input_nodes)
        follows = any(isinstance(x, Value) and x.storage.is_reordered for x in operands)
        if first.rank != 4 or first.storage.is_given or not (follows or node.target is aten.convolution.default):
            return out
        users = [user for item in node.users for user in item.users] if isinstance(out, tuple) else node.users
        is_dense = first.strides == Value.dense(first.dtype, first.shape).strides
        if not is_dense or not all(user.target in LOWERINGS and not viewed_by(user) for user in users):
            return out
        batch, channels, height, width = first.shape
        first = replace(
            first, strides=Value.dense(first.dtype, (batch, height, width, channels)).permuted((0, 3, 1, 2)).strides
        )
        first.storage.is_reordered = True
        return (first, *rest) if isinstance(out, tuple) else first

    def _operand(self, argument: Any, device: Any, may_be_complex: bool = False) -> Any:
        if isinstance(argument, list | tuple):
            return tuple(self._operand(item, device, may_be_complex) for item in argument)
        if not isinstance(argument, Node):
            return argument
        traced = argument.meta.get("val")
        if isinstance(traced, (*SYMBOLIC, int, float)):
            number = expression_of(traced)
            refuse(
                is_symbolic(number) and not symbols_in([number]) <= self.hints.keys(), "a number that depends on data"
            )
            return number
        require(argument in self.values, "an operand has a dtype, a layout or a size that is not supported")
        require(traced.device == device, "its tensors are on different devices")
        refuse(traced.is_complex() and not may_be_complex, "a complex operand")
        return Complex(self.values[argument]) if traced.is_complex() else self.values[argument]

    def _lower(self, node: Node) -> bool:
        try:
            builder, out = self._build(node)
        except (Error, TypeError) as error:
            self.reasons[node] = str(error)
            return False
        if not (self.parts and isinstance(self.parts[-1], Run) and self.parts[-1].device == builder.device):
            self.parts.append(Run(builder.device))
        self.parts[-1].operations += builder.operations
        self.values[node] = out
        self._formulas |= {x.out.storage: x for x in builder.operations if isinstance(x, Formula)}
        if isinstance(out, Value) and out.storage.is_given:
            self.same |= dict.fromkeys((node, self._in_place.get(node, node)), node.args[0])
            self._recent.clear()
            self._formulas.clear()
        return True

    def _build(self, node: Node) -> tuple[Builder, Any]:
        is_complex = has_complex_result(node)
        table = COMPLEX_LOWERINGS if is_complex else LOWERINGS
        usual = table.get(node.target) or table.get(str(node.target))
        if usual is None:
            raise Error("InfiniOP has no such operator" + " for complex numbers" * is_complex)
        refuse(node.kwargs.get("pin_memory"), "pinned memory")
        traced = node.meta["val"]
        if isinstance(traced, tuple | list):
            used = {user.args[1] for user in node.users if user.users}
            out: Any = tuple(
                self._result(node, x, Storage(0, is_used=i in used))
                if i in used or _is_beside(x, traced[0])
                else _unused()
                for i, x in enumerate(traced)
            )
            device = traced[0].device
        else:
            device = traced.device
            target = self._operand(node.args[0], device) if node.target is aten.copy_.default else None
            out = target or self._result(node, traced, Storage(0, node))
            if node in self._in_place and (old := self._operand(node.args[0], device)).strides == out.strides:
                out = old

        new_builder = partial(Builder, str(device), self.hints, self._formulas, self._is_wary or device.type == "cpu")
        if is_complex:
            usual(builder := new_builder(), Complex(out), *self._operand(_arguments_of(node), device, True))
            return builder, out
        if device.type == "cpu" or _first(out).dtype in ("float16", "bfloat16"):
            out = self._with_channels_last(node, out)

        for pattern, lowering in PATTERNS.get(node.target, ()):
            if (match := pattern.match(node)) and self._recent.issuperset(match.nodes):
                builder = new_builder()
                try:
                    lowering(builder, out, **{name: self._operand(x, device) for name, x in match.kwargs.items()})
                except Error:
                    continue
                return builder, out
        builder = new_builder()
        usual(builder, out, *self._operand(_arguments_of(node), device))
        if node.target in IN_PLACE and isinstance(last := builder.operations[-1], Call):
            last.may_update = True
        return builder, out
