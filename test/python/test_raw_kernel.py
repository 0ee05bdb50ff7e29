import math
import struct

import numpy as np
import pytest
import torch

import infiniop
from infiniop._raw import half_bits

SOURCE = """
#include <infiniop/device.cuh>
struct Pair { int first; float second; };

extern "C" __global__ void scale(float *__restrict__ y, const float *x, float factor, int count) {
    if (threadIdx.x < count) y[threadIdx.x] = x == nullptr ? OFFSET : factor * x[threadIdx.x] + OFFSET;
}

template <class T> __global__ void echo(T *y, T value) { *y = value; }

__global__ void mixed(infiniop::TensorView<float, 2> y, Pair pair) { y(1, 0) = pair.first + pair.second; }
"""


def kernel(name):
    return infiniop.RawKernel(SOURCE, name, defines={"OFFSET": 1})


@pytest.mark.parametrize("name", ["scale", "echo<infiniop::bf16>", "mixed"])
def test_compiles_without_a_gpu(tmp_path, monkeypatch, nvrtc, name):
    monkeypatch.setenv("INFINI_CACHE_DIR", str(tmp_path))
    kernel(name).compile("sm_90")
    assert len(list(tmp_path.iterdir())) == 1


def test_a_compile_error_has_the_user_s_line(nvrtc):
    with pytest.raises(infiniop.Error, match=r"(?s)\(2\).*oops"):
        infiniop.RawKernel("__global__ void k() {\n oops; }", "k").compile("sm_90")


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_halves_are_rounded_once(dtype):
    name, info = str(dtype).removeprefix("torch."), torch.finfo(dtype)
    for value in (0.0, -0.0, 0.1, -3.7, info.max, info.tiny / 8, -math.inf, 1 + info.eps / 2):
        assert half_bits(name, value) == torch.tensor(value).to(dtype).view(torch.uint16).item()
    assert half_bits(name, 1 + info.eps / 2 + 2**-40) == half_bits(name, 1 + info.eps)
    assert half_bits(name, 2 * info.max) is None


def test_launches(gpu):
    x, y = torch.arange(4.0, device="cuda"), torch.zeros(4, device="cuda")
    scale = kernel("scale")
    scale((1,), 32, (y, x, 2, 3))
    assert y.tolist() == [1, 3, 5, 0]
    scale(1, 32, (y, None, 2.0, 2))
    assert y.tolist() == [1, 1, 5, 0]
    kernel("mixed")(1, 1, (y.view(2, 2).t(), struct.pack("if", 7, 0.5)))
    assert y[1] == 7.5
    assert scale.attributes()["registers"] > 0


@pytest.mark.parametrize(
    ("c_type", "dtype", "taken", "refused"),
    [
        ("float", torch.float32, [2.0, 3, -math.inf, np.float16(0.5)], [1e39, "1"]),
        ("double", torch.float64, [0.1], [None]),
        ("infiniop::bf16", torch.bfloat16, [1.5], [1e39]),
        ("int", torch.int32, [-(2**31), True], [2**31, 2.0]),
        ("unsigned char", torch.uint8, [255], [256, -1]),
        ("long long", torch.int64, [2**63 - 1], [2**63]),
        ("bool", torch.bool, [True, 0, np.True_], [2]),
    ],
)
def test_numbers_are_converted_or_refused(gpu, c_type, dtype, taken, refused):
    echo, y = kernel(f"echo<{c_type}>"), torch.zeros(1, dtype=dtype, device="cuda")
    for value in taken:
        echo(1, 1, (y, value))
        assert y.item() == value
    for value in refused:
        with pytest.raises(TypeError, match="cannot hold"):
            echo(1, 1, (y, value))


def test_arrays_are_checked(gpu):
    scale, x = kernel("scale"), torch.ones(2, 2, device="cuda")
    for arguments, error, message in [
        ((x, x, 1), TypeError, "scale takes 4 arguments, not 3"),
        ((x, x.double(), 1, 4), TypeError, "argument 1 of scale is float64; need float32"),
        ((x, x.data_ptr(), 1, 4), TypeError, "must be an array"),
        ((x, x, x, 4), TypeError, "the parameter is no pointer"),
        ((x, x, np.complex64(2j), 4), TypeError, "complex numbers are not supported"),
        ((x, x.t(), 1, 4), infiniop.Error, "argument 1"),
        ((x.cpu(), x.cpu(), 1, 4), infiniop.Error, "CPU memory"),
    ]:
        with pytest.raises(error, match=message):
            scale(1, 4, arguments)


@pytest.mark.parametrize("toolkit", [True, False])
def test_compiles_with_halves_and_short_macros(nvrtc, tmp_path, monkeypatch, toolkit):
    monkeypatch.setenv("INFINI_CACHE_DIR", str(tmp_path))
    if not toolkit:
        monkeypatch.setenv("INFINI_CUDA_INCLUDE", str(tmp_path))
    source = "\N{BYTE ORDER MARK}#include <cuda_fp16.h>\r\n__global__ void k(P *x, int64_t n) { x[n] = F; } // end"
    infiniop.RawKernel(source, "k", defines={"P": "__half", "F": "INFINITY"}).compile("sm_90")
    assert len(list(tmp_path.iterdir())) == 1


def test_a_captured_kernel_outlives_its_object(gpu):
    def adder(amount):
        return infiniop.RawKernel(f"__global__ void add(float *x) {{ *x += {amount}; }}", "add")

    x, graph, kept, unused = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph(), adder(10), adder(0)
    unused(1, 1, (x,))
    with torch.cuda.graph(graph):
        adder(1)(1, 1, (x,))
        del unused
        kept(1, 1, (x,))
    del kept
    for amount in (100, 1000):
        adder(amount)(1, 1, (x,))
        graph.replay()
    assert x.item() == 1122


def test_a_graph_outlives_the_plans_that_it_captured(gpu):
    x, graph = torch.randn(18, 72, device="cuda"), torch.cuda.CUDAGraph()

    def work():
        y, z = torch.empty(18, 18, device="cuda"), torch.empty(18, 18, device="cuda")
        infiniop.Operator("Gemm")(y, x, x.t(), 1, 0)
        infiniop.fuse("z = y - mean(y)")(y, out=z)
        return z

    with torch.cuda.graph(graph):
        result = work()
    x.copy_(torch.randn_like(x))
    graph.replay()
    assert torch.equal(result, work())
