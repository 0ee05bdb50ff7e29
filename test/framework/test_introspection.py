"""The library's list of its operators agrees with its headers and its behaviour, and can call them."""

import ctypes
import re
import subprocess

import pytest
import torch

from scripts import capi
from scripts.capi_functions import CTYPES, FUNCTIONS
from scripts.capi_operators import Operand, Parameter
from support import fails
from support.samples import OPERATORS, trial_of

INCLUDE = capi.REPOSITORY / "include"
WITHOUT_STATUS = {"infiniopGetVersion", "infiniGetLastError", "infiniSetLastError", "infiniStatusString"}


def test_every_exported_function_is_listed():
    libraries = [capi.BUILD / f"lib/lib{name}.so" for name in ("infiniop", "infinirt", "infiniccl")]
    symbols = subprocess.run(["nm", "-D", "--defined-only", *libraries], check=True, capture_output=True, text=True)
    declared = " ".join(header.read_text() for header in INCLUDE.rglob("*.h"))
    public = {name for name in re.findall(r" T (infini\w+)", symbols.stdout) if f"{name}(" in declared}
    assert set(capi.function_names()) == public - WITHOUT_STATUS
    assert list(capi.forms()) == sorted(capi.forms())


def test_the_names_are_those_of_the_headers():
    headers = "".join(header.read_text() for header in (INCLUDE / "infiniop/ops").rglob("*.h"))
    declared = dict(re.findall(r"infiniStatus_t\s+(\w+)\(([^)]*\))", headers))
    for form in capi.forms().values():
        for step in ("create", "run"):
            names = re.findall(r"(\w+)[,)]", declared[form.symbols[step]])
            for name, (listed, parameter) in zip(names, form.parameters[step].items(), strict=True):
                assert name == listed or parameter.kind == "TENSOR_DESCRIPTOR" or listed == "desc_ptr", form.symbols


SHAPES = """
#include <infiniccl.h>
#include <infiniop.h>
#include <infinirt.h>
#include <array>
#include <type_traits>
template <class T> constexpr int kShape = std::is_pointer_v<T> ? -1 : std::is_floating_point_v<T> ? -2 : sizeof(T);
template <class... P> constexpr bool has(infiniStatus_t (*)(P...), std::array<int, sizeof...(P)> shapes) {
    return shapes == decltype(shapes){kShape<P>...};
}
"""


def test_a_compiler_agrees_with_the_table_of_other_functions():
    shapes = {letter: "-1" if letter == "P" else str(ctypes.sizeof(ctype)) for letter, ctype in CTYPES.items()}
    checks = (
        f"static_assert(has({name}, {{{', '.join(map(shapes.get, text))}}}));" for name, text in FUNCTIONS.items()
    )
    command = ["c++", "-std=c++20", "-fsyntax-only", f"-I{INCLUDE}", "-xc++", "-"]
    subprocess.run(command, input=SHAPES + "\n".join(checks), check=True, text=True)


def test_known_descriptions():
    forms = capi.forms()
    assert forms["LayerNormFromAxis"].symbols == {
        "create": "infiniopCreateLayerNormFromAxisDescriptor",
        "size": "infiniopGetLayerNormWorkspaceSize",
        "run": "infiniopLayerNorm",
        "destroy": "infiniopDestroyLayerNormDescriptor",
    }
    assert "size" not in forms["Rearrange"].symbols
    assert forms["LayerNorm"].tensors["output"] == Operand("WRITE", False, None)
    assert forms["LayerNorm"].tensors["bias"] == Operand("READ", True, None)
    assert forms["Sum"].parameters["create"]["dim"] == Parameter("NUMBER_ARRAY", "U64")
    assert forms["Sum"].parameters["run"]["keepdim"] == Parameter("NUMBER", "BOOL")
    assert forms["Fill"].parameters["run"]["value_dtype"] == Parameter("DTYPE", "I32")
    assert forms["Pad"].parameters["create"]["mode"] == Parameter("TEXT")
    kinds = [parameter.kind for parameter in forms["Topksoftmax"].parameters["run"].values()]
    assert kinds[3:-1] == ["POINTER", "POINTER", "TENSOR_DATA", "NUMBER", "NUMBER"]


@pytest.mark.parametrize("name", OPERATORS)
def test_a_run_writes_only_the_tensors_that_say_so(real_device, name):
    trial = trial_of(name)
    tensors = dict(zip(trial.form.tensors, trial.tensors, strict=False))
    for (key, operand), before, after in zip(
        trial.form.tensors.items(), trial.buffers(), trial.outcome(real_device), strict=False
    ):
        if before is not None and operand.access != "WRITE" and tensors.get(operand.written_with) is None:
            assert torch.equal(before.read().double(), after.double()), key


class Value(ctypes.Union):
    _fields_ = (("pointer", ctypes.c_void_p), ("real", ctypes.c_double), ("integer", ctypes.c_int64))


def find(name):
    return capi.fetch("infiniopFindOperator", ctypes.c_void_p, name.encode(), ...)


def create(device, name, *arguments):
    tensors = {i: capi.Layout.of(x).create_descriptor() for i, x in enumerate(arguments) if torch.is_tensor(x)}
    values = [Value(pointer=tensors[i]) if i in tensors else Value(integer=x) for i, x in enumerate(arguments)]
    try:
        handle = device.handle.pointer
        return capi.fetch("infiniopCreateOperator", ctypes.c_void_p, find(name), handle, ..., capi.array(Value, values))
    finally:
        for tensor in tensors.values():
            capi.call("infiniopDestroyTensorDescriptor", tensor)


def test_a_call_by_values(real_device, random):
    c, a, b = random(3, 3), random(3, 3), random(3, 3)
    want, descriptor = 2 * a @ b + 0.5 * c, create(real_device, "Gemm", c, a, b)
    size = capi.fetch("infiniopGetGemmWorkspaceSize", ctypes.c_size_t, descriptor, ...)
    workspace = torch.empty(size, dtype=torch.uint8, device=c.device)
    values = capi.array(Value, [*(Value(pointer=x.data_ptr()) for x in (c, a, b)), Value(real=2), Value(real=0.5)])
    capi.call("infiniopRunOperator", find("Gemm"), descriptor, workspace.data_ptr(), size, values, None)
    torch.testing.assert_close(c, want)
    with fails("BAD_PARAM", "desc is a descriptor of gemm"):
        capi.call("infiniopRunOperator", find("Add"), descriptor, None, 0, values, None)
    capi.call("infiniopDestroyGemmDescriptor", descriptor)


def test_an_integer_is_never_truncated(real_device):
    x = torch.ones(1, 1, 4)
    with fails("BAD_PARAM", "Softmax: axis is 4294967296, which is outside the range of I32"):
        create(real_device, "Softmax", x, x, 2**32)
    with fails("BAD_PARAM", "output_size is -1, which is outside the range of U64"):
        create(real_device, "AdaptiveMaxPool1d", x, x, -1)


def test_unknown_names_and_null():
    for name in ("", "Gem", "gemm", "zzz"):
        with fails("BAD_PARAM", f"there is no operator {name}"):
            find(name)
    place = ctypes.byref(ctypes.c_void_p())
    for arguments in (
        ("infiniopListOperators", None, place),
        ("infiniopListOperators", place, None),
        ("infiniopFindOperator", None, place),
        ("infiniopFindOperator", b"Add", None),
        ("infiniopCreateOperator", None, None, place, place),
        ("infiniopCreateOperator", find("Add"), None, place, None),
        ("infiniopRunOperator", None, None, None, 0, place, None),
        ("infiniopRunOperator", find("Add"), None, None, 0, capi.array(Value, [Value()] * 3), None),
    ):
        with fails("NULL_POINTER", "is NULL"):
            capi.call(*arguments)
