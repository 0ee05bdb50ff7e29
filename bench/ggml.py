"""llama.cpp's matrix product, through the ggml libraries of a build of it."""

import ctypes
import importlib.util
from collections.abc import Callable, Iterator
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from itertools import takewhile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

F32 = 0


class _InitParams(ctypes.Structure):
    _fields_ = (("mem_size", c_size_t), ("mem_buffer", c_void_p), ("no_alloc", c_bool))


def installed_folder() -> Path | None:
    """pip builds llama-cpp-python for the CPU that it runs on."""
    spec = importlib.util.find_spec("llama_cpp")
    return Path(spec.origin).parent / "lib" if spec and spec.origin else None


class Ggml:
    def __init__(self, folder: Path, threads: int) -> None:
        ctypes.CDLL(str(folder / "libggml-base.so"))
        self._library = ctypes.CDLL(str(folder / "libggml-cpu.so"))
        self._backend = self._call("backend_cpu_init")
        self._call("backend_cpu_set_n_threads", self._backend, threads)

    def _call(self, name: str, *arguments: Any, result: Any = c_void_p) -> Any:
        function = self._library[f"ggml_{name}"]
        function.restype = result
        value = function(*arguments)
        return c_void_p(value) if result is c_void_p else value

    def _context(self) -> Any:
        return self._call("init", _InitParams(1 << 20, None, True))

    def _buffer_types(self) -> Iterator[c_void_p]:
        """The plain one, and those that repack weights for this CPU."""
        yield self._call("backend_cpu_buffer_type")
        name = c_char_p(b"ggml_backend_dev_get_extra_bufts")
        address = self._call("backend_reg_get_proc_address", self._call("backend_cpu_reg"), name)
        extras = ctypes.CFUNCTYPE(ctypes.POINTER(c_void_p), c_void_p)(address.value)(self._device())
        yield from map(c_void_p, takewhile(bool, extras))

    def _device(self) -> Any:
        return self._call("backend_get_device", self._backend)

    def _copy(self, direction: str, tensor: c_void_p, data: Tensor) -> None:
        self._call(f"backend_tensor_{direction}", tensor, c_void_p(data.data_ptr()), c_size_t(0), c_size_t(data.nbytes))

    def products(self, kind: int, blocks: Tensor, x: Tensor) -> Iterator[tuple[Callable[[], object], Tensor]]:
        """For each way to store the blocks, a function that multiplies x by them, and its result."""
        (rows, k), n = x.shape, len(blocks)
        for buffer_type in self._buffer_types():
            stored, others = self._context(), self._context()
            weights = self._call("new_tensor_2d", stored, c_int(kind), c_int64(k), c_int64(n))
            inputs = self._call("new_tensor_2d", others, c_int(F32), c_int64(k), c_int64(rows))
            product = self._call("mul_mat", others, weights, inputs)
            self._call("backend_alloc_ctx_tensors_from_buft", stored, buffer_type)
            self._call("backend_alloc_ctx_tensors", others, self._backend)
            if not self._call("backend_dev_supports_op", self._device(), product, result=c_bool):
                continue
            self._copy("set", weights, blocks)
            self._copy("set", inputs, x.float())
            graph = self._call("new_graph", others)
            self._call("build_forward_expand", graph, product)

            def run(graph: c_void_p = graph) -> object:
                return self._call("backend_graph_compute", self._backend, graph, result=c_int)

            run()
            self._copy("get", product, result := torch.empty(rows, n))
            yield run, result
