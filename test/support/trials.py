"""A call of any operator, in a form that tests can spoil."""

import ctypes
import math
import re
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import torch

from scripts import capi
from support.buffers import POISON, Buffer

RETURN_ARRAYS = {"Argwhere", "MaskedSelect"}
MOST_WORKSPACE = 256 << 20


@dataclass(frozen=True)
class Tensor:
    """Its values are exact in every dtype of their kind. `integers` gives those of an integer one by their position."""

    dtype: torch.dtype | str
    shape: tuple
    strides: tuple | None = None
    offset: int = 0
    integers: Callable | None = None
    moved: Callable = lambda address: address  # To the one that a run is given.
    described_strides: tuple | None = None  # Of what lies there, if they differ.
    repeated_along: int | None = None  # A dimension along which the values are all the same.
    is_described: bool = True

    def buffer(self, seed, poison):
        count = math.prod(self.shape)
        drawn = torch.randint(8, (count,), generator=torch.Generator().manual_seed(seed))
        if self.dtype.is_floating_point or self.dtype.is_complex:
            values = (drawn + 4) / 16
        else:
            values = self.integers(torch.arange(count)) if self.integers else drawn % 2
        if self.repeated_along is not None:
            values = values.reshape(self.shape).narrow(self.repeated_along, 0, 1).expand(self.shape)
        return Buffer(self.dtype, self.shape, self.strides, self.offset, values, poison)


@dataclass(frozen=True)
class Array:
    """In host memory."""

    ctype: type
    items: tuple


@dataclass(frozen=True)
class Gathered:
    """An argument that is made from the tensors' descriptors, or from their addresses."""

    make: Callable


class Refused(Exception):
    def __init__(self, error):
        super().__init__(str(error))
        self.status = error.status
        assert re.match(r"[\w ]+: \S", error.message), "the message does not name an operator and a cause"


@dataclass(frozen=True)
class Trial:
    """`create` and `run` have the arguments that are no described tensor, by name; `undescribed` those that are."""

    name: str
    tensors: tuple
    create: dict
    run: dict
    undescribed: tuple = ()
    replaced: dict = field(default_factory=dict)  # By the step and the name of a parameter.

    @property
    def form(self):
        return capi.forms()[self.name]

    def with_tensor(self, index, **changes):
        return self.with_tensors(lambda i, tensor: replace(tensor, **changes) if i == index else tensor)

    def with_tensors(self, change):
        return replace(self, tensors=tuple(t and change(i, t) for i, t in enumerate(self.tensors)))

    def with_argument(self, step, name, value):
        return replace(self, replaced={(step, name): value})

    def arguments(self, step, given, items):
        """Parameters that are not `given` take the `items` in order."""
        rest, arguments = iter(items), {}
        for name in self.form.parameters[step]:
            value = given[name] if name in given else next(rest)
            value = self.replaced.get((step, name), value)
            if isinstance(value, Array):
                value = capi.array(value.ctype, value.items)
            arguments[name] = value.make(items) if isinstance(value, Gathered) else value
        return arguments

    def _call(self, step, given, items=()):
        try:
            capi.call(self.form.symbols[step], *self.arguments(step, given, items).values())
        except capi.InfiniError as error:
            raise Refused(error) from None

    @contextmanager
    def created(self, device, around=lambda create: create()):
        """Yields the descriptor and the size of its workspace."""
        layouts = [
            capi.Layout(t.dtype, t.shape, t.described_strides or t.strides) if t and t.is_described else None
            for t in self.tensors
        ]
        descriptor, size, described = ctypes.c_void_p(), ctypes.c_size_t(), []
        try:
            described += (layout and layout.create_descriptor() for layout in layouts)
            given = {"handle": device.handle.pointer, "desc_ptr": ctypes.byref(descriptor), **self.create}
            around(lambda: self._call("create", given, described))
        except capi.InfiniError as error:
            raise Refused(error) from None
        except Refused:
            assert descriptor.value is None
            raise
        finally:
            for tensor in described:
                capi.call("infiniopDestroyTensorDescriptor", tensor)
        try:
            if "size" in self.form.symbols:
                self._call("size", {}, [descriptor, ctypes.byref(size)])
            yield descriptor, size.value
        finally:
            capi.call(self.form.symbols["destroy"], descriptor)

    def buffers(self, seed=0, poison=POISON):
        return [t and t.buffer(seed + i, poison) for i, t in enumerate((*self.tensors, *self.undescribed))]

    def outcome(self, device, seed=0, poison=POISON, around=lambda launch, place: launch(None)):
        """All tensors after a run, which must keep to them. A refusal must leave them as they were,
        unless a GPU gives it after the run.

        around(launch, place) calls launch(stream); place(buffers) overwrites the tensors on the device.
        """
        with self.created(device) as (descriptor, size):
            if size > MOST_WORKSPACE or any(t and isinstance(t.dtype, str) for t in self.tensors):
                return None
            buffers, workspace = self.buffers(seed, poison), Buffer(torch.uint8, (size,), offset=1, poison=poison)
            before, refusal, has_run = [b and b.memory.clone() for b in buffers], None, False
            result, count = ctypes.c_void_p(), ctypes.c_size_t()
            with device.mapped([*filter(None, buffers), workspace], []) as address:
                given = {"desc": descriptor, "workspace": address(workspace), "workspace_size": size}
                given |= self.create | self.run
                if self.name in RETURN_ARRAYS:
                    given |= dict.fromkeys(("output", "data_ptr"), ctypes.byref(result))
                    given |= dict.fromkeys(("count", "dlen"), ctypes.byref(count))

                def place(others):
                    for mine, other in zip(buffers, others, strict=True):
                        if mine is not None:
                            source = other.memory[other.start_byte : other.end_byte]
                            capi.call("infinirtMemcpy", address(mine), source.data_ptr(), len(source), 1)

                try:
                    addresses = [
                        b and address(b) and t.moved(address(b) + self._to_origin(b))
                        for t, b in zip((*self.tensors, *self.undescribed), buffers, strict=True)
                    ]
                    around(lambda stream: self._call("run", given | {"stream": stream}, addresses), place)
                    has_run = True
                    if device.kind != capi.CPU:
                        capi.call("infinirtDeviceSynchronize")
                except capi.InfiniError as error:
                    refusal = Refused(error)
                except Refused as error:
                    refusal = error
                returned = self._take(device, result, count.value)
        if refusal is not None:
            kept = all(b is None or torch.equal(b.memory, m) for b, m in zip(buffers, before, strict=True))
            assert kept or has_run, refusal
            raise refusal
        return [b and b.read() for b in buffers] + returned

    def _to_origin(self, buffer):
        """In bytes, from the first element to the one that a run is given. As in BLAS, some take the lowest."""
        if self.name not in ("BlasDot", "Nrm2", "Rot", "Rotm"):
            return 0
        return (
            sum((n - 1) * min(s, 0) for n, s in zip(buffer.shape, buffer.strides, strict=True)) * buffer.dtype.itemsize
        )

    def _take(self, device, result, count):
        """The array that the run allocated."""
        if result.value is None:
            return []
        x = self.tensors[0]
        values = (
            torch.empty(count, len(x.shape), dtype=torch.int64)
            if self.name == "Argwhere"
            else torch.empty(count, dtype=x.dtype)
        )
        capi.call("infinirtSetDevice", device.kind, 0)
        capi.call("infinirtMemcpy", values.data_ptr(), result, values.nbytes, 2)
        if self.name == "Argwhere" or device.kind == capi.CPU:
            capi.delete_array(result)
        else:
            capi.call("infinirtFree", result)
        return [values]


def assert_alike(got, want, tolerance=0.0):
    """For two outcomes, whose dtypes and shapes may differ."""
    for i, (a, b) in enumerate(zip(got, want, strict=True)):
        if a is not None and b is not None:
            a, b = (t.flatten().to(torch.complex128 if t.is_complex() else torch.float64).real for t in (a, b))
            size = b.nan_to_num(0, 0, 0).abs().max().item() if len(b) else 0
            torch.testing.assert_close(
                a, b, rtol=0, atol=tolerance * size, equal_nan=True, msg=lambda text, i=i: f"tensor {i}: {text}"
            )
