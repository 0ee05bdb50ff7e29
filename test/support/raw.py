"""Raw kernels through ctypes."""

import ctypes
from ctypes import Structure, c_char_p, c_int, c_size_t, c_void_p

import torch

from scripts.capi import CONSTANTS, Layout, array, call, fetch


class Source(Structure):
    _fields_ = (
        ("text", c_char_p),
        ("file_name", c_char_p),
        *(
            (prefix + name, kind)
            for name in ("options", "defines", "headers", "names")
            for prefix, kind in (("", c_void_p), ("num_", c_size_t))
        ),
    )


class Argument(Structure):
    _fields_ = (("kind", c_int), ("data", c_void_p), ("size", c_size_t), ("tensor", c_void_p))


def encoded(text):
    return text.encode() if isinstance(text, str) else text


def from_source(device, text, options=(), defines=(), headers=None, names=(), file_name=None):
    pairs = [part for header in (headers or {}).items() for part in header]
    lists = [array(c_char_p, [encoded(item) for item in items]) for items in (options, defines, pairs, names)]
    counts = len(options), len(defines), len(pairs) // 2, len(names)
    fields = (field for items, count in zip(lists, counts, strict=True) for field in (ctypes.addressof(items), count))
    source = Source(encoded(text), file_name, *fields)
    return fetch("infiniopCreateModuleFromSource", c_void_p, device.handle.pointer, ..., ctypes.byref(source))


class Kernel:
    def __init__(self, module, name):
        self.pointer = fetch("infiniopCreateKernel", c_void_p, module, ..., name.encode())

    def attribute(self, name):
        return fetch("infiniopGetKernelAttribute", c_size_t, self.pointer, CONSTANTS[f"INFINIOP_KERNEL_{name}"], ...)

    def __call__(self, *arguments, grid=(1, 1, 1), block=(32, 1, 1), shared=0, cluster=(0, 0, 0), stream=None):
        """An argument is a ctypes value, a tensor, or a pair of a kind and a tensor."""
        converted = array(Argument, [convert(argument) for argument in arguments])
        try:
            call(
                "infiniopLaunchKernel",
                self.pointer,
                array(c_size_t, [*grid, *block, shared, *cluster]),
                converted,
                len(arguments),
                stream,
            )
        finally:
            for argument in converted:
                call("infiniopDestroyTensorDescriptor", argument.tensor)


def convert(argument):
    kind, tensor = (
        ("TENSOR", argument) if torch.is_tensor(argument) else argument if isinstance(argument, tuple) else (None, None)
    )
    if kind is None:
        return Argument(0, ctypes.addressof(argument), ctypes.sizeof(argument))
    return Argument(CONSTANTS[f"INFINIOP_ARGUMENT_{kind}"], tensor.data_ptr(), 0, Layout.of(tensor).create_descriptor())
