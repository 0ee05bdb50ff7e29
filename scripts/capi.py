"""The C interface through ctypes, for the tests and the benchmark. The library lists its own operators."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch

from scripts.capi_functions import CTYPES, FUNCTIONS
from scripts.capi_functions import UniqueId as UniqueId
from scripts.capi_operators import Form, Parameter, read_forms

REPOSITORY = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("INFINI_BUILD", REPOSITORY / "build/release")).resolve()

# Every enumerator states its value.
CONSTANTS = {
    name: int(value)
    for header in (REPOSITORY / "include").rglob("*.h")
    for name, value in re.findall(r"\b(INFINI\w+) = (\d+)", header.read_text())
}
CPU, NVIDIA = CONSTANTS["INFINI_DEVICE_CPU"], CONSTANTS["INFINI_DEVICE_NVIDIA"]

DTYPE_NAMES = {
    torch.bool: "BOOL",
    torch.int8: "I8",
    torch.int16: "I16",
    torch.int32: "I32",
    torch.int64: "I64",
    torch.uint8: "U8",
    torch.uint16: "U16",
    torch.uint32: "U32",
    torch.uint64: "U64",
    torch.float8_e4m3fn: "F8",
    torch.float16: "F16",
    torch.bfloat16: "BF16",
    torch.float32: "F32",
    torch.float64: "F64",
    torch.complex64: "C64",
    torch.complex128: "C128",
}


class InfiniError(Exception):
    def __init__(self, status: str, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status
        self.message = message


@cache
def library() -> ctypes.CDLL:
    """libinfiniop, through which the names of libinfinirt are found too."""
    ctypes.CDLL(str(BUILD / "lib/libinfinirt.so"))
    loaded = ctypes.CDLL(str(BUILD / "lib/libinfiniop.so"))
    loaded.infiniGetLastError.restype = loaded.infiniStatusString.restype = ctypes.c_char_p
    return loaded


@cache
def _collectives() -> ctypes.CDLL:
    return ctypes.CDLL(str(BUILD / "lib/libinfiniccl.so"))


def _raise_on_failure(status: int, *_: Any) -> int:
    if status != 0:
        name = library().infiniStatusString(status).decode().removeprefix("INFINI_STATUS_")
        raise InfiniError(name, library().infiniGetLastError().decode(errors="replace"))
    return status


@cache
def function(name: str) -> Any:
    """A C function that raises InfiniError instead of returning a status."""
    bound: Any = (_collectives() if name.startswith("infiniccl") else library())[name]
    bound.argtypes = (
        [CTYPES[letter] for letter in FUNCTIONS[name]]
        if name in FUNCTIONS
        else [p.ctype for p in _parameters()[name].values()]
    )
    bound.errcheck = _raise_on_failure
    return bound


@cache
def forms() -> dict[str, Form]:
    """Every operator, and every further form of one."""
    return read_forms(function("infiniopListOperators"), CONSTANTS)


@cache
def _parameters() -> dict[str, dict[str, Parameter]]:
    return {form.symbols[step]: listed for form in forms().values() for step, listed in form.parameters.items()}


def function_names() -> list[str]:
    """Of all that return a status."""
    return [*FUNCTIONS, *_parameters()]


def call(name: str, *arguments: Any) -> None:
    function(name)(*arguments)


def fetch(name: str, ctype: Any, *arguments: Any) -> Any:
    """Calls a function and returns what it stores through the pointer that stands where `...` does."""
    result = ctype()
    call(name, *(ctypes.byref(result) if argument is ... else argument for argument in arguments))
    return result.value


@cache
def _delete_array() -> Any:
    bound = getattr(ctypes.CDLL(None), "_ZdaPv", None) or library()._ZdaPv  # A sanitizer has its own.
    bound.argtypes = [ctypes.c_void_p]
    return bound


def delete_array(address: int | ctypes.c_void_p) -> None:
    """C++'s delete[]."""
    _delete_array()(address)


def gpu_count() -> int:
    return int(fetch("infinirtGetDeviceCount", ctypes.c_int, NVIDIA, ...))


class _DeviceType(ctypes.Structure):
    _fields_ = (("type", ctypes.c_int), ("name", ctypes.c_char_p))


def device_types() -> dict[str, int]:
    """By their names in lower case, the plug-ins' included."""
    types, count = ctypes.POINTER(_DeviceType)(), ctypes.c_size_t()
    call("infinirtListDeviceTypes", ctypes.byref(types), ctypes.byref(count))
    return {entry.name.decode().lower(): entry.type for entry in types[: count.value]}


def dtype_number(dtype: torch.dtype | str) -> int:
    """Also takes the name of a dtype that PyTorch lacks."""
    return CONSTANTS[f"INFINI_DTYPE_{dtype if isinstance(dtype, str) else DTYPE_NAMES[dtype]}"]


@dataclass(frozen=True)
class Layout:
    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None = None

    @staticmethod
    def of(tensor: torch.Tensor) -> Layout:
        return Layout(tensor.dtype, tuple(tensor.shape), tuple(tensor.stride()))

    def create_descriptor(self) -> int:
        rank = len(self.shape)
        strides = None if self.strides is None else (ctypes.c_ssize_t * rank)(*self.strides)
        dtype = dtype_number(self.dtype)
        shape = (ctypes.c_size_t * rank)(*self.shape)
        return int(fetch("infiniopCreateTensorDescriptor", ctypes.c_void_p, ..., rank, shape, strides, dtype))


class Handle:
    def __init__(self, device: int, offline: str | None = None) -> None:
        self.device = device
        if offline:
            self.pointer = fetch("infiniopCreateOfflineHandle", ctypes.c_void_p, ..., device, offline.encode())
        else:
            call("infinirtSetDevice", device, 0)
            self.pointer = fetch("infiniopCreateHandle", ctypes.c_void_p, ...)
        self.description: str = fetch("infiniopGetHandleDescription", ctypes.c_char_p, self.pointer, ...).decode()

    def destroy(self) -> None:
        call("infiniopDestroyHandle", self.pointer)


class Operator:
    """A descriptor. `arguments` are those of its create function, with a Layout for each tensor."""

    def __init__(self, handle: Handle, name: str, *arguments: Any, form: str = "") -> None:
        self.name = name
        self.pointer = None
        tensors = {i: a.create_descriptor() for i, a in enumerate(arguments) if isinstance(a, Layout)}
        try:
            converted = (tensors.get(i, argument) for i, argument in enumerate(arguments))
            create = f"infiniopCreate{name}{form}Descriptor"
            self.pointer = fetch(create, ctypes.c_void_p, handle.pointer, ..., *converted)
        finally:
            for tensor in tensors.values():
                call("infiniopDestroyTensorDescriptor", tensor)
        query = f"infiniopGet{name}WorkspaceSize"
        self.takes_workspace = query in _parameters()
        self.workspace_size: int = fetch(query, ctypes.c_size_t, self.pointer, ...) if self.takes_workspace else 0
        self._destroy = function(f"infiniopDestroy{name}Descriptor")

    def __del__(self) -> None:
        if self.pointer is not None:
            self._destroy(self.pointer)

    def bind(self, arguments: Sequence[Any], workspace: int | None, stream: int | None = None) -> Callable[[], None]:
        """A run on these addresses and scalars."""
        run = function(f"infiniop{self.name}")
        scratch = (workspace, self.workspace_size) if self.takes_workspace else ()
        return lambda: run(self.pointer, *scratch, *arguments, stream)


class AttentionOptions(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        *((name, ctypes.c_float) for name in ("scale", "softcap")),
        *((name, ctypes.c_int32) for name in ("causal", "window_left", "window_right", "chunk")),
        *((name, ctypes.c_char_p) for name in ("score_modifier", "score_param_names")),
    )

    def __init__(self, **members: Any) -> None:
        super().__init__(**{"size": ctypes.sizeof(self)} | members)


class PackedLayout(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int64) for name in ("out_features", "in_features", "bytes")),
        ("opaque", ctypes.c_int64 * 13),
    )

    def __init__(self, handle: Handle, parts: Sequence[Layout | None], format: bytes, in_features: int = 0) -> None:
        tensors = [part and part.create_descriptor() for part in parts]
        try:
            call("infiniopGetPackedLayout", handle.pointer, ctypes.byref(self), *tensors, format, in_features)
        finally:
            for tensor in tensors:
                call("infiniopDestroyTensorDescriptor", tensor)


class ScaledGemmOptions(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        *((name, ctypes.c_int32) for name in ("activation", "interleaved")),
        *((name, ctypes.c_float) for name in ("alpha", "limit")),
        ("layout", PackedLayout),
    )

    def __init__(self, **members: Any) -> None:
        super().__init__(**{"size": ctypes.sizeof(self)} | members)


class ExpertsOptions(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        *((name, ctypes.c_int32) for name in ("activation", "interleaved")),
        *((name, ctypes.c_float) for name in ("alpha", "limit")),
        *((name, PackedLayout) for name in ("w1_layout", "w2_layout")),
    )

    def __init__(self, **members: Any) -> None:
        super().__init__(**{"size": ctypes.sizeof(self)} | members)


class _NamedTensor(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("tensor", ctypes.c_void_p))


def array(ctype: Any, items: Sequence[Any]) -> Any:
    return (ctype * len(items))(*items)


class Expression(Operator):
    """A fused expression. A run takes the addresses of the outputs and of the inputs, then the scalars."""

    def __init__(
        self,
        handle: Handle,
        text: str | bytes,
        outputs: Mapping[str, Layout],
        inputs: Mapping[str, Layout],
        scalars: Sequence[str] = (),
    ) -> None:
        self.pointer = None
        self.outputs, self.tensors = len(outputs), len(outputs) + len(inputs)
        named = [
            _NamedTensor(name.encode(), layout.create_descriptor())
            for name, layout in [*outputs.items(), *inputs.items()]
        ]
        lists = [array(_NamedTensor, named[: self.outputs]), array(_NamedTensor, named[self.outputs :])]
        lists.append(array(ctypes.c_char_p, [name.encode() for name in scalars]))
        try:
            encoded = text.encode() if isinstance(text, str) else text
            super().__init__(handle, "Fused", encoded, *(part for items in lists for part in (items, len(items))))
        finally:
            for tensor in named:
                call("infiniopDestroyTensorDescriptor", tensor.tensor)

    def bind(self, arguments: Sequence[Any], workspace: int | None, stream: int | None = None) -> Callable[[], None]:
        addresses = arguments[: self.outputs], arguments[self.outputs : self.tensors]
        scalars = array(ctypes.c_double, arguments[self.tensors :])
        return super().bind([*(array(ctypes.c_void_p, group) for group in addresses), scalars], workspace, stream)


class BlockDiag(Operator):
    """Takes its inputs one by one, both at create and at run."""

    def __init__(self, handle: Handle, y: Layout | None, *blocks: Layout | None) -> None:
        self.pointer = None
        tensors = [block and block.create_descriptor() for block in blocks]
        try:
            super().__init__(handle, "BlockDiag", y, array(ctypes.c_void_p, tensors), len(tensors))
        finally:
            for tensor in tensors:
                call("infiniopDestroyTensorDescriptor", tensor)

    def bind(self, arguments: Sequence[Any], workspace: int | None, stream: int | None = None) -> Callable[[], None]:
        return super().bind([arguments[0], array(ctypes.c_void_p, arguments[1:])], workspace, stream)


def unique_id(device: int, number: int = 0) -> bytes:
    call("infinirtSetDevice", device, number)
    call("infinicclGetUniqueId", ctypes.byref(made := UniqueId()))
    return bytes(made)


def join(device: int, ranks: int, identifier: bytes, rank: int, number: int = 0) -> int:
    """A communicator on the device of that number."""
    call("infinirtSetDevice", device, number)
    return int(fetch("infinicclCommInitRank", ctypes.c_void_p, ..., ranks, UniqueId.from_buffer_copy(identifier), rank))


class TorchOperator:
    """An operator on PyTorch's tensors, with a workspace of its own. Calling it runs it."""

    def __init__(
        self,
        handle: Handle,
        name: str,
        tensors: Sequence[torch.Tensor | None],
        create: Sequence[Any] = (),
        run: Sequence[Any] = (),
        form: str = "",
    ) -> None:
        self.tensors = tensors
        layouts = [t if t is None else Layout.of(t) for t in tensors]
        if name == "Fused":  # With one output; `create` has the text, then the names of the tensors and the scalars.
            text, output, *names = create
            inputs = {name: Layout.of(t) for name, t in zip(names, tensors[1:], strict=False) if t is not None}
            assert layouts[0] is not None
            self.operator: Operator = Expression(handle, text, {output: layouts[0]}, inputs, names[len(inputs) :])
        elif name == "BlockDiag":
            self.operator = BlockDiag(handle, *layouts)
        else:
            self.operator = Operator(handle, name, *layouts, *create, form=form)
        device = "cuda" if handle.device == NVIDIA else "cpu"
        self.workspace = torch.empty(self.operator.workspace_size, dtype=torch.uint8, device=device)
        self.arguments = [*(t if t is None else t.data_ptr() for t in tensors), *run]
        self._run = self.on_stream(None)

    def on_stream(self, stream: int | None) -> Callable[[], None]:
        return self.operator.bind(self.arguments, self.workspace.data_ptr(), stream)

    def __call__(self) -> None:
        self._run()
