"""How arrays get in and out: libraries, DLPack's fields, gradients, threads and streams."""

import ctypes
import gc
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import infiniop


class Foreign:
    """An array of an unknown library."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    @classmethod
    def from_dlpack(cls, other):
        return cls(torch.from_dlpack(other))


class HandMade:
    """Exports the F32 numbers 0 to 5 with any fields, and counts the calls of its deleter."""

    class Managed(ctypes.Structure):
        _fields_ = (
            ("data", ctypes.c_void_p),
            ("device", ctypes.c_int32 * 2),
            ("rank", ctypes.c_int32),
            ("code", ctypes.c_uint8),
            ("bits", ctypes.c_uint8),
            ("lanes", ctypes.c_uint16),
            ("shape", ctypes.c_void_p),
            ("strides", ctypes.c_void_p),
            ("byte_offset", ctypes.c_uint64),
        )

    def __init__(self, code=2, lanes=1, device=1):
        self.numbers, self.shape, self.deleted = np.arange(6, dtype=np.float32), np.array([2, 2]), 0
        self.managed = self.Managed(
            self.numbers.ctypes.data, (device, 0), 2, code, 32, lanes, self.shape.ctypes.data, None, 8
        )
        self.destructor = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.delete)

    def delete(self, _):
        self.deleted += 1

    def __dlpack__(self):
        new = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
            ("PyCapsule_New", ctypes.pythonapi)
        )
        return new(ctypes.addressof(self.managed), b"dltensor", ctypes.cast(self.destructor, ctypes.c_void_p))

    def __dlpack_device__(self):
        return tuple(self.managed.device)


def test_the_result_is_of_the_first_input_s_kind():
    x = np.linspace(-1, 1, 12, dtype=np.float32).reshape(3, 4)
    assert type(infiniop.add(x, torch.tensor(x))) is np.ndarray
    assert type(infiniop.add(torch.tensor(x), x)) is torch.Tensor
    np.testing.assert_allclose(infiniop.tanh(x[::-1, ::-2]), np.tanh(x[::-1, ::-2]), rtol=1e-6)
    assert infiniop.add(x, np.float32(1))[0, 0] == 0
    assert infiniop.softmax(x, np.int64(0)).sum() == pytest.approx(4)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_an_unknown_library(real_device, dtype):
    x = torch.randn(5, 7, device=real_device.torch).to(dtype)
    result = infiniop.softmax(Foreign(x.t()), 1)
    assert type(result) is Foreign
    torch.testing.assert_close(result.array, x.t().softmax(1))


def test_nothing_is_copied_or_kept():
    x = np.zeros(8)
    references = sys.getrefcount(x)
    infiniop.fill_(x[::2], 1)
    gc.collect()
    assert x.tolist() == [1, 0] * 4
    assert sys.getrefcount(x) == references


def test_byte_offset_and_absent_strides():
    array = HandMade()
    assert np.from_dlpack(infiniop.clone(array)).tolist() == [[2, 3], [4, 5]]
    assert array.deleted == 1


@pytest.mark.parametrize(
    ("fields", "message", "deleted"),
    [({"code": 3}, "unknown dtype", 1), ({"lanes": 2}, "unknown dtype", 1), ({"device": 7}, "device type 7", 0)],
)
def test_what_cannot_be_read_is_refused(fields, message, deleted):
    array = HandMade(**fields)
    with pytest.raises(infiniop.Error, match=message):
        infiniop.clone(array)
    assert array.deleted == deleted


def test_unsafe_outputs_are_refused():
    x = np.ones(8, np.float32)
    frozen = np.broadcast_to(x, (8,))
    assert infiniop.add(frozen, frozen)[0] == 2
    with pytest.raises(infiniop.Error, match="read-only"):
        infiniop.tanh(x, out=frozen)
    with pytest.raises(infiniop.Error, match="overlap in memory"):
        infiniop.tanh(x[:-1], out=x[1:])
    assert (x == 1).all()


def test_gradients_are_never_dropped_silently():
    weight, x = torch.nn.Parameter(torch.ones(4)), torch.ones(4)
    for call in (lambda: infiniop.add(x, weight), lambda: infiniop.tanh(x, out=weight)):
        with pytest.raises(infiniop.Error, match="requires gradients"):
            call()
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert infiniop.add(weight, x, out=torch.empty(4)).tolist() == [2] * 4
    product = (weight * x).sum()
    infiniop.fill_(x, 5)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


def test_a_lazy_sign_is_refused():
    z = torch.tensor([1 + 2j, 3 + 4j]).conj()
    for view in (z, z.imag, z.imag[:1]):
        with pytest.raises((infiniop.Error, BufferError, RuntimeError), match=r"conj|neg"):
            infiniop.clone(view)


def test_a_tensor_without_memory_is_refused():
    for tensor in (torch.ones(4, device="meta"), torch.ones(4).to_sparse()):
        with pytest.raises((infiniop.Error, BufferError, RuntimeError)):
            infiniop.tanh(tensor)


def test_the_cache_of_plans_is_bounded():
    for size in range(600):
        assert infiniop.tanh(np.zeros(size)).shape == (size,)
    assert infiniop._elementwise._tanh.plans == 256


def test_long_work_releases_the_gil():
    x = np.ones((1500, 1500), np.float32)
    infiniop.matmul(x, x)
    interval, inside, seen = sys.getswitchinterval(), threading.Event(), []

    def work():
        inside.set()
        infiniop.matmul(x, x)
        inside.clear()

    sys.setswitchinterval(1000)  # So the other thread gives way only where it chooses to.
    try:
        worker = threading.Thread(target=work)
        worker.start()
        while worker.is_alive():
            seen.append(inside.is_set())
            time.sleep(0.0005)
    finally:
        sys.setswitchinterval(interval)
    assert sum(seen) > 1


def test_threads_share_functions_while_plans_come_and_go():
    def work(seed):
        for size in np.random.default_rng(seed).integers(20_000, 20_400, 300):
            x = np.full((size // 100, size % 100 + 100), float(seed), np.float32)
            np.testing.assert_allclose(infiniop.softmax(x, 0).sum(0), 1, rtol=1e-4)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))


@pytest.mark.parametrize("order", ["infiniop, torch", "torch, infiniop"])
def test_lives_beside_pytorch_and_across_a_fork(order):
    code = f"""
import os, numpy, {order}
x = torch.ones(1 << 21)
for _ in range(3):
    assert infiniop.add(x, x)[-1] == (x + x)[-1] == 2
assert 5e-324 * 1.0 > 0
if (child := os.fork()) == 0:
    os._exit(int(infiniop.add(x.numpy(), x.numpy())[-1] != 2))
assert os.waitpid(child, 0)[1] == 0
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)


def test_arrays_on_two_devices_are_refused(gpu):
    with pytest.raises(infiniop.Error, match="one array is on cuda:0 and another on cpu"):
        infiniop.add(torch.ones(2, device="cuda"), torch.ones(2))


def test_work_follows_the_current_stream(gpu):
    x = torch.zeros(1 << 20, device="cuda")
    infiniop.add(x, x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        x.fill_(1)
        assert infiniop.add(x, x).min() == 2


def test_another_library_s_stream_is_waited_for(gpu):
    cupy = pytest.importorskip("cupy")
    ours, theirs = cupy.ones(1 << 20, "float32"), torch.zeros(1 << 20, device="cuda")
    assert type(infiniop.add(ours, theirs)) is cupy.ndarray
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()), cupy.cuda.Stream(non_blocking=True):
        torch.cuda._sleep(200_000_000)
        theirs.fill_(1)
        assert infiniop.add(ours, theirs).min() == 2


def test_the_first_call_can_be_captured(gpu):
    """Attention on one token needs a workspace, a temporary and a new result."""
    q, k = torch.randn(1, 4, 1, 64, device="cuda").half(), torch.randn(1, 4, 777, 64, device="cuda").half()
    infiniop.tanh(q)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = infiniop.scaled_dot_product_attention(q, k, k)
    for _ in range(2):
        q.normal_()
        graph.replay()
        torch.testing.assert_close(
            result, torch.nn.functional.scaled_dot_product_attention(q, k, k), atol=1e-3, rtol=1e-2
        )
