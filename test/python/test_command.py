import os
import subprocess
import sys

import pytest

from scripts import capi

SERVICE = """
import sys, numpy, infiniop
x = numpy.ones((int(sys.argv[2]), 64), "float16")
infiniop.rms_norm(infiniop.fuse("y = 2 * x")(x), 64, x[0])
infiniop.argwhere(x)
infiniop.RawKernel("__global__ void mine() {}", "mine")
"""


@pytest.fixture
def command(tmp_path):
    def run(*arguments, status=0, **environment):
        environment = {
            **os.environ,
            "VIRTUAL_ENV": sys.prefix,
            "INFINI_CACHE_DIR": str(tmp_path / "cache"),
            **environment,
        }
        result = subprocess.run(
            [sys.executable, "-m", "infiniop", *map(str, arguments)], env=environment, capture_output=True, text=True
        )
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    return run


def test_info(command):
    output = command("info", INFINI_CPU_ISA="baseline")
    for fragment in ("CPU (baseline", "libcuda.so", "NVRTC", "| PagedAttention "):
        assert fragment in output


def test_info_tells_tuned_operators_from_decomposed_ones(command):
    def kernels(**environment):
        titles, *rows = (line.replace(" ", "").split("|") for line in command("info", **environment).split("\n|")[1:])
        shown = [row for row in rows if row[0] in ("Add", "RMSNorm", "Rearrange", "Softmax")]
        return dict(zip(titles, map(" ".join, zip(*shown, strict=True)), strict=True))

    usual = kernels(INFINI_PLUGIN_PATH=str(capi.BUILD / "examples/plugin"))
    assert usual["cpu"] == "tuned tuned primitive tuned"
    assert usual["example:0"] == "primitive tuned primitive decomposed"
    assert kernels(INFINI_PRIMITIVES_ONLY="1")["cpu"] == "primitive decomposed primitive decomposed"


def test_bench(command, real_device):
    output = command("bench", "--device", real_device.torch, "--dtype", "float32")
    assert (output.count("GB/s"), output.count("GFLOP/s")) == (7, 2)


def test_a_warmed_cache_needs_no_compilation(command, tmp_path, nvrtc):
    (script := tmp_path / "service.py").write_text(SERVICE)
    assert "compiled" in command("cache", "warm", "sm_90", script, "--rows", 3, INFINI_LOG="1")
    assert all(engine in command("cache", "list") for engine in ("norm", "compact"))

    # With no room to write, the cache is read-only even for root.
    second = command("cache", "warm", "sm_90", script, "--rows", 3, INFINI_LOG="1", INFINI_CACHE_MAX_MB="0")
    assert "in the cache" in second
    assert "compiled" not in second

    (tmp_path / "cache/notes.txt").write_text("not ours")
    assert command("cache", "clear").startswith("0 kernels")
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["notes.txt"]


def test_mistakes_get_a_message(command, nvrtc):
    assert 'architecture is "hopper"' in command("cache", "warm", "hopper", "service.py", status=1)
    assert "missing.py" in command("cache", "warm", "sm_90", "missing.py", status=1)
    assert "the device is tpu; need one of cpu, cuda" in command("bench", "--device", "tpu", status=1)
