import ctypes
import math
from ctypes import c_double, c_float, c_int, c_int8, c_int16, c_int64, c_size_t, c_void_p

import pytest
import torch

from scripts import capi
from scripts.capi import call, fetch
from support import fails, process
from support.devices import Device, offline
from support.raw import Kernel, from_source

SCALE = """extern "C" __global__ void scale(float *y, const float *x, float a, int n) {
    if (threadIdx.x < n) y[threadIdx.x] = a * x[threadIdx.x];
}
"""
HALVES = """
#include <cuda_fp16.h>
#include <cuda_bf16.h>
#include <infiniop/device.cuh>
extern "C" __global__ void halves(__nv_bfloat16 *y, const __half *x, infiniop::f16 *z) {
    y[threadIdx.x] = __float2bfloat16(__half2float(x[threadIdx.x]) + 1);
    z[threadIdx.x] *= 2;
}"""
PTX = b"""\xef\xbb\xbf// \xc3\xa9\r
.version 7.0
.target sm_80
.address_size 64
.visible .entry seven(.param .u64 p) { .reg .u64 a; ld.param.u64 a, [p]; st.u32 [a], 7; ret; }
"""


@pytest.fixture
def compiler():
    return offline("sm_90")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("INFINI_CACHE_DIR", str(tmp_path / "cache"))
    return lambda: list((tmp_path / "cache").glob("*"))


def cubin_in(entry):
    data = entry.read_bytes()
    return data[data.index(b"\x7fELF") :]


def from_cubin(device, cubin):
    return fetch("infiniopCreateModuleFromCubin", c_void_p, device.handle.pointer, ..., cubin, len(cubin))


def ramp(count=32):
    return torch.arange(count, dtype=torch.float32, device="cuda")


def test_a_compile_error_has_the_users_line(compiler):
    with fails("BAD_PARAM", "mine.cu(3): error", '"missing" is undefined'):
        from_source(
            compiler, "\N{BYTE ORDER MARK}// one\r\n__global__ void f() {\r\n missing(); }", file_name=b"mine.cu"
        )
    with fails("BAD_PARAM", "helper.h(2): error"):
        from_source(compiler, '#include "helper.h"', headers={"helper.h": "\nnonsense"})
    with fails("BAD_PARAM", "--nonsense"):
        from_source(compiler, SCALE, options=["--nonsense"])
    with fails("BAD_PARAM", "name a real architecture"):
        from_source(compiler, SCALE, options=["-arch=compute_90"])


def test_refuses_what_is_not_source(compiler):
    with fails("NULL_POINTER", "the source is NULL"):
        from_source(compiler, None)
    with fails("BAD_PARAM", "longer than 16 MB"):
        from_source(compiler, " " * (2**24 + 1))
    with fails("BAD_PARAM", "UTF-16"):
        from_source(compiler, SCALE.encode("utf-16"))
    with fails("DEVICE_TYPE_NOT_SUPPORTED", "raw kernels need NVIDIA"):
        from_source(Device("cpu", capi.CPU), SCALE)


def test_however_the_file_was_saved_it_is_the_same_kernel(compiler, cache):
    source = "// größe 尺寸\n" + SCALE
    for text in (source, source.encode("utf-8-sig"), source.replace("\n", "\r\n"), source.replace("\n", "\r")):
        from_source(compiler, text)
    assert len(cache()) == 1
    from_source(compiler, ("// größe\n" + SCALE).encode("latin-1"))
    assert len({cubin_in(entry) for entry in cache()}) == 1


def test_a_header_on_disk_is_never_stale(compiler, tmp_path):
    path = f'"{tmp_path}/on_disk.h"'
    forms = {'#include "on_disk.h"': [f"-I{tmp_path}"], f"#include {path}": [], "# include FILE": [f"-DFILE={path}"]}
    for source, options in forms.items():
        (tmp_path / "on_disk.h").write_text(SCALE)
        from_source(compiler, source, options)
        (tmp_path / "on_disk.h").write_text("#error changed")
        with fails("BAD_PARAM", "changed"):
            from_source(compiler, source, options)


def test_a_new_process_does_not_compile_again(compiler, tmp_path):
    code = (
        f"make(lambda *a: lib.infiniopCreateModuleFromSource(*a), [offline()], (c.c_char_p * 10)({SCALE.encode()!r}))"
    )
    logs = [process.run(code, INFINI_CACHE_DIR=tmp_path, INFINI_LOG=1) for _ in range(2)]
    assert [log.count("] compiled ") for log in logs] == [1, 0]


def test_a_truncated_cubin_is_refused(compiler, cache):
    from_source(compiler, SCALE + "// to be truncated")
    cubin = cubin_in(*cache())
    from_cubin(compiler, cubin)
    for size in (10, 100, len(cubin) // 2, len(cubin) - 10):
        with fails("BAD_PARAM", "truncated"):
            from_cubin(compiler, cubin[:size])
    with fails("BAD_PARAM", "not a cubin"):
        from_cubin(compiler, PTX)


@pytest.mark.parametrize("toolkit", [True, False])
def test_halves_with_and_without_a_toolkit(main_device, toolkit, tmp_path, monkeypatch):
    if main_device.kind == capi.CPU:
        pytest.skip("needs NVIDIA")
    if not toolkit:
        monkeypatch.setenv("INFINI_CUDA_INCLUDE", str(tmp_path))
    module = from_source(main_device, HALVES)
    with main_device.mapped([], []):
        x, y, z = ramp().half(), ramp().bfloat16(), ramp().half()
        Kernel(module, "halves")(y, x, z)
        assert (y.tolist(), z.tolist()) == ((x + 1).tolist(), (2 * x).tolist())


STANDARD_HEADERS = """
    stdint.h stddef.h limits.h float.h math.h stdio.h stdlib.h string.h assert.h stdbool.h inttypes.h cstdint cstddef
    climits cfloat cmath cstdio cstdlib cstring cassert cinttypes limits type_traits algorithm utility cuda.h
    cuda_runtime.h device_launch_parameters.h math_constants.h
"""
FLOAT, DOUBLE = torch.finfo(torch.float32), torch.finfo(torch.float64)
# NVRTC evaluates these itself.
CONSTANT_FACTS = f"""
    sizeof(int64_t) == 8 && sizeof(std::uint16_t) == 2 && int8_t(-1) < 0 && sizeof(uintptr_t) == sizeof(void *)
    INT64_MIN + 1 == -{2**63 - 1} && UINT32_MAX == {2**32 - 1} && SIZE_MAX == size_t(-1) && INT_MIN == -{2**31}
    UINT64_C(1) << 63 > 0 && CHAR_MAX == char(CHAR_MAX) && offsetof(double2, y) == 8
    FLT_MAX == {FLOAT.max!r} && FLT_MIN == {FLOAT.tiny!r} && FLT_EPSILON == {FLOAT.eps!r}
    FLT_TRUE_MIN == {2.0**-149!r} && DBL_TRUE_MIN == {2.0**-1074!r}
    DBL_MAX == {DOUBLE.max!r} && DBL_MIN == {DOUBLE.tiny!r} && DBL_EPSILON == {DOUBLE.eps!r}
    INFINITY > FLT_MAX && HUGE_VAL > DBL_MAX && sizeof(INFINITY) == 4 && sizeof(NAN) == 4
    M_PI == {math.pi!r} && M_E == {math.e!r} && M_SQRT2 == {math.sqrt(2)!r} && M_SQRT1_2 == {math.sqrt(0.5)!r}
    M_LN2 == {math.log(2)!r} && M_LOG2E == {math.log2(math.e)!r} && M_2_SQRTPI == {2 / math.sqrt(math.pi)!r}
    std::numeric_limits<float>::lowest() == -FLT_MAX && std::numeric_limits<const double>::infinity() > DBL_MAX
    std::numeric_limits<int64_t>::digits == 63 && std::numeric_limits<uint8_t>::max() == 255
    std::is_same_v<std::decay_t<const int &>, int> && !std::is_same_v<long, int> && std::is_pointer_v<int *const>
    std::is_signed_v<float> && std::is_unsigned_v<size_t> && std::is_integral_v<const short> && !std::is_integral_v<T>
    std::min(2, 1) == 1 && std::max(2, 1) == 2 && std::clamp(5, 0, 3) == 3
"""


@pytest.mark.parametrize("toolkit", [True, False])
def test_standard_headers_need_no_toolkit(main_device, toolkit, tmp_path, monkeypatch):
    if main_device.kind == capi.CPU:
        pytest.skip("needs NVIDIA")
    if not toolkit:
        monkeypatch.setenv("INFINI_CUDA_INCLUDE", str(tmp_path))
    source = "#define T float\n" + "".join(f"#include <{name}>\n" for name in STANDARD_HEADERS.split())
    source += "".join(f"static_assert({fact});\n" for fact in CONSTANT_FACTS.strip().splitlines())
    source += """extern "C" __global__ void f(T *y) {
        y[0] = std::exp(y[0]) + std::abs(-y[3]), y[1] = -INFINITY, y[2] = std::isnan(NAN) + isinf(CUDART_INF_F);
        std::swap(y[0], y[3]);
    }"""
    module = from_source(main_device, source)
    with main_device.mapped([], []):
        Kernel(module, "f")(y := ramp(4), block=(1, 1, 1))
        assert y.tolist() == [3, -math.inf, 2, 4]


@pytest.mark.parametrize(
    "start",
    [
        "",
        "typedef long int64_t; const float INFINITY = 1e30;",
        "typedef long long int64_t;\n#define INFINITY __int_as_float(0x7F800000)",
        "// __global__ void old()\n#include <cstdint>\n__global__ void g(int) {} __global__ void g(char) {}",
        "#include <cstdint>\n#if __has_include(<cuda_pipeline.h>)\n#include <cuda_pipeline.h>\n#endif",
    ],
)
def test_standard_names_are_there_unless_the_source_has_its_own(compiler, cache, start):
    from_source(compiler, start + '\nextern "C" __global__ void f(float *y, int64_t n) { y[n] = INFINITY; }')
    assert len(cache()) == 1


def test_templates_defines_and_headers(gpu):
    source = (
        '#include "factor.h"\ntemplate <class T, int N> __global__ void scale(T *x) { x[threadIdx.x] *= N * kFactor; }'
    )
    names = ["scale<float, 4>", "scale<int, 2>"]
    module = from_source(
        gpu, source, ["--use_fast_math"], ["BASE=5"], {"factor.h": "constexpr int kFactor = 2 * BASE;"}, names
    )
    with fails("BAD_PARAM", 'no kernel "scale"', "scale<int, 2>"):
        Kernel(module, "scale")
    kernels = [Kernel(module, name) for name in names]
    call("infiniopDestroyModule", module)
    for kernel, x, factor in zip(kernels, (ramp(), ramp().int()), (40, 20), strict=True):
        kernel(("WRITABLE_TENSOR", x))
        assert x.tolist() == (ramp() * factor).tolist()
        call("infiniopDestroyKernel", kernel.pointer)


def test_scalars_structs_and_pointers(gpu):
    class Pair(ctypes.Structure):
        _fields_ = (("small", c_int8), ("large", c_double))

    source = """struct Pair { signed char small; double large; };
    extern "C" __global__ void f(signed char a, double *y, short b, Pair p, long long c, float d) {
        y[0] = a; y[1] = b; y[2] = p.small; y[3] = p.large; y[4] = c; y[5] = d;
    }"""
    y, kernel = ramp(6).double(), Kernel(from_source(gpu, source), "f")
    kernel(c_int8(-1), c_void_p(y.data_ptr()), c_int16(-300), Pair(3, 0.1), c_int64(2**40), c_float(0.5))
    assert y.tolist() == [-1, -300, 3, 0.1, 2**40, 0.5]
    assert [fetch("infiniopGetKernelParameterSize", c_size_t, kernel.pointer, i, ...) for i in range(6)] == [
        1,
        8,
        2,
        16,
        8,
        4,
    ]


def test_views(gpu):
    source = """#include <infiniop/device.cuh>
    extern "C" __global__ void f(infiniop::TensorView<float, 2> y, infiniop::TensorView<const float, 2> x) {
        y(threadIdx.x / y.shape[1], threadIdx.x % y.shape[1]) = x[threadIdx.x];
    }"""
    kernel, x, y = Kernel(from_source(gpu, source), "f"), ramp().view(8, 4).t(), ramp(64).view(4, 16)[:, ::2]
    kernel(("WRITABLE_VIEW", y), ("VIEW", x))
    assert torch.equal(y, x)
    with fails("BAD_PARAM", "argument 1 is a view", "of 24 bytes, but the parameter has 40"):
        kernel(("WRITABLE_VIEW", y), ("VIEW", ramp()))
    with fails("BAD_TENSOR_STRIDES", "argument 0 is writable, but overlaps itself"):
        kernel(("WRITABLE_VIEW", ramp(8).expand(4, 8)), ("VIEW", x))


def test_every_check_precedes_the_launch(gpu):
    kernel, y, a, n = Kernel(from_source(gpu, SCALE), "scale"), ramp(), c_float(2), c_int(32)
    good = [y, ramp(), a, n]
    for arguments, launch, status, message in [
        (good[:3], {}, "BAD_PARAM", "scale: got 3 arguments, but the kernel has 4"),
        ([y, y, a, c_size_t(32)], {}, "BAD_PARAM", "argument 3 is a value of 8 bytes, but the parameter has 4"),
        ([y, y, y, n], {}, "BAD_PARAM", "argument 2 is a pointer of 8 bytes"),
        ([y, y.half(), a, n], {}, "BAD_TENSOR_DTYPE", "argument 1 is F16, but the parameter takes F32"),
        ([y, y.cpu(), a, n], {}, "BAD_PARAM", "argument 1 is a tensor in CPU memory"),
        ([y, y.cpu().pin_memory(), a, n], {}, "BAD_PARAM", "argument 1 is a tensor in CPU memory"),
        ([y, y.view(4, 8).t(), a, n], {}, "BAD_TENSOR_STRIDES", "pass it as a view"),
        (good, {"block": (2048, 1, 1)}, "BAD_PARAM", "block.x is 2048; need 1 to 1024"),
        (good, {"block": (64, 32, 1)}, "BAD_PARAM", "the block has 2048 threads"),
        (good, {"grid": (1, 65536, 1)}, "BAD_PARAM", "grid.y is 65536"),
        (good, {"shared": 1 << 20}, "BAD_PARAM", "shared_bytes is 1048576"),
    ]:
        with fails(status, message):
            kernel(*arguments, **launch)
    kernel(*good, grid=(5, 0, 1))
    assert torch.equal(y, ramp())


def test_large_shared_memory_and_clusters(gpu):
    source = """extern "C" __global__ void f(float *y, int last) {
        extern __shared__ float shared[];
        shared[last] = blockIdx.x;
    #if __CUDA_ARCH__ >= 900
        shared[last] = __clusterRelativeBlockRank();
    #endif
        y[blockIdx.x] = shared[last];
    }"""
    kernel, y = Kernel(from_source(gpu, source), "f"), ramp(4) + 9
    most = kernel.attribute("MAX_DYNAMIC_SHARED_BYTES")
    assert most > 48 << 10
    launch = {"grid": (4, 1, 1), "block": (1, 1, 1), "shared": most}
    if "sm_8" in gpu.handle.description:
        with fails("DEVICE_ARCHITECTURE_NOT_SUPPORTED", "no clusters"):
            kernel(y, c_int(0), **launch, cluster=(2, 1, 1))
        return
    kernel(y, c_int(most // 4 - 1), **launch, cluster=(2, 1, 1))
    assert y.tolist() == [0, 1, 0, 1]
    with fails("BAD_PARAM", "grid.x is 4, which is not a multiple of cluster.x, 3"):
        kernel(y, c_int(0), **launch, cluster=(3, 1, 1))


def test_queries(gpu):
    source = """extern "C" __global__ __launch_bounds__(256) void f(float *x) {
        __shared__ float shared[100];
        float local[64];
        for (int i = 0; i < 64; ++i) local[i] = shared[i] = x[i];
        __syncthreads();
        x[0] = local[int(x[1])] + shared[int(x[2])];
    }"""
    kernel = Kernel(from_source(gpu, source), "f")
    assert 0 < kernel.attribute("REGISTERS") <= 255
    assert [
        kernel.attribute(name) for name in ("LOCAL_BYTES", "STATIC_SHARED_BYTES", "MAX_BLOCK_THREADS", "PARAMETERS")
    ] == [256, 400, 256, 1]
    assert fetch("infiniopSuggestKernelBlockSize", c_size_t, kernel.pointer, 0, ...) in range(32, 257, 32)


def test_ptx(gpu):
    x = ramp(1).int()
    Kernel(fetch("infiniopCreateModuleFromPtx", c_void_p, gpu.handle.pointer, ..., PTX), "seven")(x)
    assert x.item() == 7
    with fails("BAD_PARAM", "line 5"):
        fetch("infiniopCreateModuleFromPtx", c_void_p, gpu.handle.pointer, ..., PTX.replace(b"ret", b"retire"))


def test_a_cubin_and_an_expression_in_a_graph(gpu, cache):
    from_source(gpu, SCALE + "// for its cubin")
    kernel, x, y = Kernel(from_cubin(gpu, cubin_in(*cache())), "scale"), ramp(), ramp()
    centre = capi.TorchOperator(gpu.handle, "Fused", [y, y], ["y = x - mean(x)", "y", "x"])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kernel(y, x, c_float(2), c_int(32), stream=torch.cuda.current_stream().cuda_stream)
        centre.on_stream(torch.cuda.current_stream().cuda_stream)()
    x.mul_(3)
    graph.replay()
    assert torch.equal(y, 6 * ramp() - 93)
