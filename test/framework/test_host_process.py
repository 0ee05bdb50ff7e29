"""The libraries as guests in somebody else's process."""

import os
import re
import subprocess

import pytest

from scripts import capi
from support import process


def test_prints_nothing_and_keeps_subnormals():
    assert process.run("tanh_on_cpu(); lib.infiniopCreateHandle(None); print(float('5e-324') * 1.0 > 0)") == "True\n"


def test_shares_the_process_with_pytorch_loaded_later():
    code = """
        tanh_on_cpu()
        import torch
        for _ in range(5):
            print(int(torch.ones(1 << 20).tanh().round().sum()))
            tanh_on_cpu()
    """
    assert process.run(code, OMP_NUM_THREADS=4).split()[-5:] == [str(1 << 20)] * 5


def test_a_forked_child_can_compute():
    code = """
        n = 400
        a, product = (c.c_float * (n * n))(*[1] * (n * n)), (c.c_float * (n * n))()
        gemm = make(lib.infiniopCreateGemmDescriptor, [make(lib.infiniopCreateHandle, [])], *[tensor(n, n)] * 3)
        workspace = c.create_string_buffer(1 << 26)

        def compute(alpha):
            tanh_on_cpu()
            scalars = c.c_float(alpha), c.c_float(0)
            check(lib.infiniopGemm(gemm, workspace, c.c_size_t(1 << 26), product, a, a, *scalars, None))
            print(product[-1], flush=True)

        compute(1)
        if os.fork() == 0:
            compute(2)
            os._exit(0)
        os.wait()
    """
    assert process.run(code, OMP_NUM_THREADS=4, PYTHONWARNINGS="ignore").split() == ["400.0", "800.0"]


@pytest.mark.parametrize(
    "settings", [{"OMP_THREAD_LIMIT": 1}, {"OMP_DYNAMIC": "true"}, {"OMP_MAX_ACTIVE_LEVELS": 0}], ids="".join
)
def test_a_team_that_openmp_would_make_smaller(settings):
    """On one CPU a dynamic team has one thread. Each descriptor also runs under other counts than it was made for."""
    code = """
        handle, workspace = make(lib.infiniopCreateHandle, []), c.create_string_buffer(1 << 26)
        ones, room = (c.c_float * (1 << 18))(*[1] * (1 << 18)), c.c_size_t(len(workspace))
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        for planned in (2, 1):
            lib.omp_set_num_threads(planned)
            shapes = tensor(256, 256), tensor(256, 512), tensor(512, 256)
            gemm = make(lib.infiniopCreateGemmDescriptor, [handle], *shapes)
            shapes = tensor(4, 16, 32, 32), tensor(4, 16, 34, 34), tensor(16, 16, 3, 3)
            conv = make(lib.infiniopCreateConvDescriptor, [handle], *shapes, None, None, None, None, c.c_size_t(2))
            for threads in (2, 1, 4):
                lib.omp_set_num_threads(threads)
                product, image = (c.c_float * 65536)(), (c.c_float * 65536)()
                check(lib.infiniopGemm(gemm, workspace, room, product, ones, ones, c.c_float(1), c.c_float(0), None))
                check(lib.infiniopConv(conv, workspace, room, image, ones, ones, None, None))
                assert (set(product), set(image)) == ({512}, {144})
                tanh_on_cpu()
        print(lib.omp_get_dynamic())
    """
    assert process.run(code, **settings) == f"{int('OMP_DYNAMIC' in settings)}\n"


def test_follows_openmps_thread_count():
    code = "tanh_on_cpu(); print(len(os.listdir('/proc/self/task')))"
    assert process.run(code, OMP_NUM_THREADS=1) == "1\n"


@pytest.mark.parametrize("name", ["infinirt", "infiniop", "infiniccl"])
def test_exports_only_the_headers_functions(name):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", capi.BUILD / f"lib/lib{name}.so"], text=True)
    include = capi.REPOSITORY / "include"
    headers = [
        include / f"{name}.h",
        *(include / name).rglob("*.h"),
        *[include / "infinicore.h", *(capi.REPOSITORY / "src/common").glob("*.h")] * (name == "infinirt"),
    ]
    declared = {f for header in headers for f in re.findall(r"__export\s[^(#]*?(infini\w+)\(", header.read_text())}
    assert {line.split()[-1] for line in listing.splitlines()} == declared - {"infiniopPluginInit"}  # A plug-in's


def test_an_install_serves_a_c_program_that_cleans_up_at_exit(real_device, tmp_path):
    if not (capi.BUILD / "cmake_install.cmake").exists():
        pytest.skip("needs the build tree")
    subprocess.run(["cmake", "--install", capi.BUILD, "--prefix", tmp_path], check=True, capture_output=True)
    compiler = [os.environ.get("CC", "cc"), "-std=c11", "-Wall", "-Werror", "-pedantic", f"-I{tmp_path}/include"]
    subprocess.run([*compiler, "-fsyntax-only", "-xc", *(tmp_path / "include").rglob("*.h")], check=True)
    link = [
        f"-L{tmp_path}/lib",
        f"-Wl,-rpath,{tmp_path}/lib",
        "-Wl,--no-as-needed",
        "-linfiniop",
        "-linfinirt",
        "-linfiniccl",
    ]
    subprocess.run(
        [*compiler, capi.REPOSITORY / "test/framework/cleans_up_at_exit.c", "-o", tmp_path / "program", *link],
        check=True,
    )
    assert subprocess.check_output([tmp_path / "program", str(real_device.kind)], text=True) == "cleaned up\n"
