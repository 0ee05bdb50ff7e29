"""What DLPack does not say about a library: its current stream, and how to make its arrays."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from infiniop import _core
from infiniop._error import Error


class Array(Protocol):
    """Anything with DLPack, on the CPU or on an NVIDIA GPU."""

    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...


A = TypeVar("A", bound=Array)
Allocator = Callable[[Any], Any]  # From the first array of a call to a new, dense one


class Adapter:
    """For any library. Work goes on the legacy stream, and results start in memory of our own."""

    is_torch = False
    is_host_only = False
    stream_on: Callable[[int], Any] | None = None

    def export(self, array: Any, stream: int | None) -> Any:
        options = {} if stream is None else {"stream": stream}
        try:
            return array.__dlpack__(max_version=(1, 3), **options)
        except TypeError:  # It predates versions.
            return array.__dlpack__(**options)

    def stream(self, array: Any) -> int:
        return 0

    def allocator(self, shape: tuple[int, ...], dtype: str, device: str, like_first: bool) -> Allocator:
        """`like_first` says that the first array is dense, with this shape and dtype."""
        return lambda _: _core.empty(shape, dtype, device)

    def _hand_over(self, result: Any, first: Any) -> Any:
        kind, number = result.__dlpack_device__()
        if kind != 1:  # Our memory does not order a consumer's stream after the work.
            _core.synchronize(f"cuda:{number}")
        if hasattr(first, "__array_namespace__"):
            return first.__array_namespace__().from_dlpack(result)
        convert = getattr(type(first), "from_dlpack", None) or getattr(_library_of(type(first)), "from_dlpack", None)
        return convert(result) if convert else result

    finish: Callable[..., Any] | None = _hand_over


class NumPy(Adapter):
    is_host_only = True
    finish = None

    def allocator(self, shape: tuple[int, ...], dtype: str, device: str, like_first: bool) -> Allocator:
        import numpy

        return lambda _: numpy.empty(shape, dtype)


class CuPy(Adapter):
    finish = None

    def __init__(self) -> None:
        import cupy

        self.stream_on = cupy.cuda.get_current_stream

    def allocator(self, shape: tuple[int, ...], dtype: str, device: str, like_first: bool) -> Allocator:
        import cupy

        def allocate(first: Any) -> Any:
            with first.device:
                return cupy.empty(shape, dtype)

        return allocate


class Torch(Adapter):
    is_torch = True
    finish = None

    def __init__(self) -> None:
        import torch

        self._torch = torch
        # So that autograd notices if it had saved the old values.
        self.written = torch.autograd.graph.increment_version

    def export(self, array: Any, stream: int | None) -> Any:
        return super().export(array.detach(), stream)  # refuse_gradients() has passed.

    def stream(self, array: Any) -> int:
        return int(self._torch.cuda.current_stream(array.device).cuda_stream)

    def allocator(self, shape: tuple[int, ...], dtype: str, device: str, like_first: bool) -> Allocator:
        if like_first:
            return self._torch.empty_like  # type: ignore[no-any-return]
        empty, torch_dtype, torch_device = self._torch.empty, getattr(self._torch, dtype), self._torch.device(device)
        return lambda _: empty(shape, dtype=torch_dtype, device=torch_device)

    def refuse_gradients(self) -> None:
        if self._torch.is_grad_enabled():
            raise Error("a tensor requires gradients, which InfiniOP does not compute; use torch.no_grad() or detach()")

    def refuse_lazy_signs(self, tensor: Any) -> None:
        if tensor.is_neg() or tensor.is_conj():
            raise Error("a tensor is a negated or conjugated view; call resolve_neg() or resolve_conj() first")


def _library_of(kind: type) -> Any:
    return sys.modules.get(kind.__module__.partition(".")[0])


def adapter_for(kind: type) -> Adapter | None:
    """None unless instances of the type are arrays."""
    for library, name, adapter in (("torch", "Tensor", Torch), ("numpy", "ndarray", NumPy), ("cupy", "ndarray", CuPy)):
        if issubclass(kind, getattr(sys.modules.get(library), name, ())):
            return adapter()
    return Adapter() if hasattr(kind, "__dlpack__") else None
