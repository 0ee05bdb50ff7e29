"""What DLPack does not say about a library: its current stream, its arrays' state, and how to make them."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Callable
from functools import partial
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
    is_always_checked = False  # Otherwise check() is called only where native code has found something unusual.
    stream_on: Callable[[int], Any] | None = None

    def __init__(self, kind: type) -> None:
        pass

    def check(self, array: Any) -> None:
        """Raises if the array means something else than the memory that DLPack shows."""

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

    def __init__(self, kind: type) -> None:
        import numpy

        self.is_always_checked = kind is not numpy.ndarray
        self._has_own_arithmetic = getattr(kind, "__array_ufunc__", None) is not numpy.ndarray.__array_ufunc__

    def check(self, array: Any) -> None:
        import numpy

        if self._has_own_arithmetic:
            raise Error(f"a {type(array).__name__} has arithmetic of its own, as for units; pass numpy.asarray() of it")
        if isinstance(array, numpy.ma.MaskedArray) and numpy.ma.is_masked(array):
            raise Error("an array has masked elements, and InfiniOP keeps no mask; pass its filled() or its data")

    def allocator(self, shape: tuple[int, ...], dtype: str, device: str, like_first: bool) -> Allocator:
        import numpy

        return lambda _: numpy.empty(shape, dtype)


class CuPy(Adapter):
    finish = None

    def __init__(self, kind: type) -> None:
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

    def __init__(self, kind: Any) -> None:
        import torch

        self._torch = torch
        self.is_always_checked = kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
        # For native/torch_state.cc. None of these runs any Python.
        self.modes = [
            (torch._C._len_torch_dispatch_stack, 0),
            (
                partial(getattr, torch.utils._python_dispatch, "_is_in_torch_dispatch_mode", False),
                False,
            ),  # Pre-dispatch
            (torch._C._is_tracing, False),
            (partial(getattr, torch.autograd.forward_ad, "_current_level"), -1),
        ]
        self.is_grad_enabled = torch.is_grad_enabled
        self.is_neg, self.storage_offset = torch.Tensor.is_neg, torch.Tensor.storage_offset
        self.increment_versions: Callable[[Any], None] = torch._C._increment_version
        if torch.__version__ < "2.6":
            self.increment_versions = lambda tensors: torch.autograd.graph.increment_version(*tensors)

    def export(self, array: Any, stream: int | None) -> Any:
        return super().export(array.detach(), stream)  # No gradient is wanted.

    def stream(self, array: Any) -> int:
        return int(self._torch.cuda.current_stream(array.device).cuda_stream)

    def allocator(self, shape: tuple[int, ...], dtype: str, device: str, like_first: bool) -> Allocator:
        if like_first:
            return self._torch.empty_like  # type: ignore[no-any-return]
        empty, torch_dtype, torch_device = self._torch.empty, getattr(self._torch, dtype), self._torch.device(device)
        return lambda _: empty(shape, dtype=torch_dtype, device=torch_device)

    def check(self, array: Any) -> None:
        self._refuse_tracing()
        refuse_derivatives(array)
        if (problem := self._problem_of(array)) is not None:
            raise Error(f"a tensor {problem}")

    def _refuse_tracing(self) -> None:
        """A tracer would record the allocation of the result, but not the work that fills it."""
        native, keys = self._torch._C, self._torch._C._TorchDispatchModeKey
        tracers = {
            "torch.jit.trace": native._is_tracing(),
            "make_fx or torch.export": native._get_dispatch_mode(keys.PROXY)
            or self._torch._ops._get_dispatch_mode_pre_dispatch(keys.PROXY),
            "FakeTensorMode": native._get_dispatch_mode(keys.FAKE),
            "FunctionalTensorMode": native._get_dispatch_mode(keys.FUNCTIONAL),
        }
        for name, is_active in tracers.items():
            if is_active:
                raise Error(f"{name} cannot trace this call; use infiniop.torch, or wrap it in torch.library.custom_op")

    def _problem_of(self, tensor: Any) -> str | None:
        torch = self._torch
        if self.is_always_checked:
            return f"is a {type(tensor).__name__}, whose __torch_dispatch__ decides its values; pass a plain tensor"
        if torch._C._functorch.is_functorch_wrapped_tensor(tensor) or torch._is_functional_tensor(tensor):
            return "is wrapped by a transform such as vmap, grad or functionalize, which cannot see this call"
        if tensor.is_nested:
            return "is nested; pass its components"
        if tensor.layout != torch.strided:
            return f"has the layout {tensor.layout}; call to_dense() first"
        if tensor.is_quantized:
            return "is quantized; call dequantize() or int_repr() first"
        if tensor.is_meta:
            return "is on the meta device, which holds no data"
        if tensor.is_neg() or tensor.is_conj():
            return "is a negated or conjugated view; call resolve_neg() or resolve_conj() first"
        if tensor._is_zerotensor():
            return "is a ZeroTensor, which has no memory; call clone() first"
        if tensor.numel() > 0 and tensor.untyped_storage().nbytes() == 0:
            return "has a storage that was freed"
        return None


def refuse_derivatives(tensor: Any) -> None:
    torch = sys.modules["torch"]
    if tensor.requires_grad and torch.is_grad_enabled():
        raise Error("a tensor requires gradients, which InfiniOP does not compute; use torch.no_grad() or detach()")
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise Error("a tensor has a forward-mode tangent, which InfiniOP does not propagate; use detach()")


def _library_of(kind: type) -> Any:
    return sys.modules.get(kind.__module__.partition(".")[0])


def adapter_for(kind: type) -> Adapter | None:
    """None unless instances of the type are arrays."""
    for library, name, adapter in (("torch", "Tensor", Torch), ("numpy", "ndarray", NumPy), ("cupy", "ndarray", CuPy)):
        if issubclass(kind, getattr(sys.modules.get(library), name, ())):
            return adapter(kind)
    own: type[Adapter] = getattr(kind, "_infiniop_adapter", Adapter)
    return own(kind) if hasattr(kind, "__dlpack__") else None


def _refuse_value(reason: str, value: Any) -> None:
    raise TypeError(f"{reason}; got {value!r}")


def converter_for(kind: type) -> Callable[[Any], Any] | None:
    """What makes a scalar of the type one of Python's own, or refuses it. None if it needs neither."""
    if issubclass(kind, numbers.Complex) and not issubclass(kind, numbers.Real):
        return partial(_refuse_value, "complex numbers are not supported")
    numpy = sys.modules.get("numpy")
    if numpy is None or not issubclass(kind, numpy.generic) or issubclass(kind, str):
        return None
    plain: dict[str, type] = {"b": bool, "i": int, "u": int, "f": float}
    # The dtypes of ml_dtypes, such as bfloat16, are of no kind that NumPy knows.
    if kind.__module__ != "numpy":
        return lambda value: value.item()
    return plain.get(numpy.dtype(kind).kind) or partial(_refuse_value, "need a real number")
