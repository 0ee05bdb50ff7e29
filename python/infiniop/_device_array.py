"""Arrays on any device, for those that no array library knows."""

from __future__ import annotations

from typing import Any

from infiniop import _core
from infiniop._arrays import Adapter, Allocator, Array
from infiniop._dtypes import name_of
from infiniop._elementwise import clone


class _OwnAdapter(Adapter):
    finish = None

    def export(self, array: Any, stream: int | None) -> Any:
        return array._memory.__dlpack__()  # All our work is on the default stream, so nothing need be waited for.

    def allocator(self, shape: tuple[int, ...], dtype: str, device: str, like_first: bool) -> Allocator:
        return lambda _: DeviceArray(shape, dtype, device)


class DeviceArray:
    """A dense array with any contents at first, on a device of infiniop.devices(). Every function takes it."""

    _infiniop_adapter = _OwnAdapter

    def __init__(self, shape: tuple[int, ...], dtype: Any, device: str) -> None:
        self.shape, self.dtype, self.device = tuple(shape), name_of(dtype), device
        self._memory = _core.empty(self.shape, self.dtype, device)

    def to(self, device: str) -> DeviceArray:
        """A copy, from the CPU or to it."""
        return to_device(self, device)

    def numpy(self) -> Any:
        """A copy. NumPy has no BF16; torch.from_dlpack(array.to("cpu")) takes every dtype."""
        import numpy

        return numpy.from_dlpack(self.to("cpu"))

    def __dlpack_device__(self) -> tuple[int, int]:
        device: tuple[int, int] = self._memory.__dlpack_device__()
        return device

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> Any:
        _core.synchronize(self.device)
        return self._memory.__dlpack__(**options)

    def __repr__(self) -> str:
        return f"<infiniop.DeviceArray {self.dtype} {list(self.shape)} on {self.device}>"


def to_device(input: Array, device: str) -> DeviceArray:
    """Copies any array from the CPU to a device such as "opencl" or "cuda:1", or from one to the CPU."""
    dense = input if isinstance(input, DeviceArray) else clone(input)
    made = DeviceArray(*_core.shape_and_dtype(dense), device)
    _core.transfer(made, dense)
    return made


def devices() -> list[str]:
    """The names of those that are present, such as "cpu", "cuda:0" and "opencl:0"."""
    return _core.devices()
