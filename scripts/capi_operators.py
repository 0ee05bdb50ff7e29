"""Reads the library's list of its operators: infiniop/introspection.h through ctypes."""

import ctypes
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any


class _TensorInfo(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("access", c_int), ("optional", c_bool), ("written_with", c_char_p))


class _ParameterInfo(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("kind", c_int), ("dtype", c_int), ("tensor", POINTER(_TensorInfo)))


class _FunctionInfo(ctypes.Structure):
    _fields_ = (
        ("symbol", c_char_p),
        ("address", c_void_p),
        ("parameters", POINTER(_ParameterInfo)),
        ("num_parameters", c_size_t),
        ("reserved", c_void_p),
    )


class _OperatorInfo(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("base", c_char_p),
        ("tensors", POINTER(_TensorInfo)),
        ("num_tensors", c_size_t),
        ("create", _FunctionInfo),
        ("run", _FunctionInfo),
        ("get_workspace_size", c_void_p),
        ("destroy", c_void_p),
    )


@dataclass(frozen=True)
class Parameter:
    """`kind` and `dtype` are the names of constants without their prefixes, such as "NUMBER" and "F32"."""

    kind: str
    dtype: str = "INVALID"

    @property
    def ctype(self) -> Any:
        if self.kind not in ("NUMBER", "DTYPE"):
            return c_void_p
        reals = {"BOOL": c_bool, "F32": ctypes.c_float, "F64": ctypes.c_double}
        return reals.get(self.dtype) or getattr(ctypes, self.dtype.replace("I", "c_int").replace("U", "c_uint"))


@dataclass(frozen=True)
class Operand:
    access: str
    optional: bool
    written_with: str | None


@dataclass(frozen=True)
class Form:
    """`symbols` and `parameters` are by step: "create", "size" if it takes a workspace, "run" and "destroy"."""

    tensors: dict[str, Operand]
    symbols: dict[str, str]
    parameters: dict[str, dict[str, Parameter]]


def _form_of(info: _OperatorInfo, constants: dict[str, int]) -> Form:
    def named(prefix: str, value: int) -> str:
        return next(
            name.removeprefix(prefix) for name, n in constants.items() if n == value and name.startswith(prefix)
        )

    def own(function: _FunctionInfo) -> dict[str, Parameter]:
        return {
            p.name.decode(): Parameter(named("INFINIOP_PARAMETER_", p.kind), named("INFINI_DTYPE_", p.dtype))
            for p in function.parameters[: function.num_parameters]
        }

    base, pointer = info.base.decode(), Parameter("POINTER")
    workspace = {"workspace": pointer, "workspace_size": Parameter("NUMBER", "U64")} if info.get_workspace_size else {}
    steps = {
        "create": (info.create.symbol.decode(), {"handle": pointer, "desc_ptr": pointer, **own(info.create)}),
        "run": (info.run.symbol.decode(), {"desc": pointer, **workspace, **own(info.run), "stream": pointer}),
        "destroy": (f"infiniopDestroy{base}Descriptor", {"desc": pointer}),
    }
    if workspace:
        steps["size"] = f"infiniopGet{base}WorkspaceSize", {"desc": pointer, "size": pointer}
    tensors = {
        t.name.decode(): Operand(
            named("INFINIOP_ACCESS_", t.access), t.optional, t.written_with and t.written_with.decode()
        )
        for t in info.tensors[: info.num_tensors]
    }
    return Form(
        tensors, {step: pair[0] for step, pair in steps.items()}, {step: pair[1] for step, pair in steps.items()}
    )


def read_forms(list_operators: Any, constants: dict[str, int]) -> dict[str, Form]:
    infos, count = POINTER(POINTER(_OperatorInfo))(), c_size_t()
    list_operators(ctypes.byref(infos), ctypes.byref(count))
    return {info[0].name.decode(): _form_of(info[0], constants) for info in infos[: count.value]}
