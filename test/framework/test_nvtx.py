"""A stand-in for a profiler attaches as Nsight does, and prints the ranges that it is given."""

import os
import subprocess
from pathlib import Path

import pytest

from support import process

TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))


@pytest.fixture
def profiler(tmp_path):
    if not (TOOLKIT / "include/nvtx3").exists():
        pytest.skip("needs NVTX")
    library, source = tmp_path / "profiler.so", Path(__file__).with_name("printing_profiler.c")
    subprocess.run(["cc", "-shared", "-fPIC", f"-I{TOOLKIT}/include", "-o", library, source], check=True)
    return library


def test_each_run_is_a_range_with_the_operators_name(profiler):
    code = """
        import infiniop, numpy
        x = numpy.ones(4)
        infiniop.softmax(infiniop.fuse("y = 2 * x")(x), 0)
        try:
            infiniop.copy_(x, x[::-1])
        except infiniop.Error:
            pass
    """
    ranges = process.run(code, NVTX_INJECTION64_PATH=profiler).split()
    assert ranges == ["fused", "end", "softmax", "end", "rearrange", "end"]


def test_nothing_is_loaded_without_a_profiler():
    assert process.run("tanh_on_cpu(); print('nvtx' in open('/proc/self/maps').read().lower())") == "False\n"
