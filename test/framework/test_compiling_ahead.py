"""Kernels that are compiled before a create asks for them. A fake driver stands in for the GPU, and NVRTC is real."""

import os
import re
import subprocess
import sys

import pytest

from scripts import capi
from support import process

pytestmark = pytest.mark.usefixtures("nvrtc")

PRELUDE = """
import glob, threading, time

def gpu():
    check(lib.infinirtSetDevice(1, 0))
    return make(lib.infiniopCreateHandle, [])

def bf16(*shape, strides=None):
    extents, strides = (c.c_size_t * len(shape))(*shape), strides and (c.c_ssize_t * len(shape))(*strides)
    return make(lib.infiniopCreateTensorDescriptor, [], c.c_size_t(len(shape)), extents, strides, 19)

def linear(handle, rows):
    weights = bf16(2048, 2048, strides=(1, 2048))
    return make(lib.infiniopCreateGemmDescriptor, [handle], bf16(rows, 2048), bf16(rows, 2048), weights)

def gate(handle, rows):
    return make(lib.infiniopCreateSiluAndMulDescriptor, [handle], bf16(rows, 64), bf16(rows, 128))

def threads():
    return len(os.listdir("/proc/self/task")) - 1

def settle():
    deadline = time.time() + 100
    while threads() and time.time() < deadline:
        time.sleep(0.01)
    print("settled", flush=True)
"""


def start(code, cache, is_new=False, **settings):
    if not is_new:
        (cache / f"{0:032}.kernel").touch()
    libraries = os.pathsep.join(filter(None, [str(capi.BUILD / "fake-driver"), os.environ.get("LD_LIBRARY_PATH")]))
    settings = {"INFINI_BACKGROUND_THREADS": 2, "INFINI_LOG": 1, "LD_LIBRARY_PATH": libraries} | settings
    return process.start(PRELUDE + code, INFINI_CACHE_DIR=cache, PYTHONWARNINGS="ignore", **settings)


def run(*arguments, **settings):
    return process.finish(start(*arguments, **settings))


def test_no_later_size_compiles(tmp_path):
    code = "h = gpu(); linear(h, 1); gate(h, 1); settle()\nfor n in range(1, 9): linear(h, n); gate(h, n * n * n)"
    before, _, after = run(code, tmp_path).partition("settled")
    assert "in the background" in before
    assert "compiled" not in after
    assert "cublasLt" not in after


def test_cublaslt_is_loaded_before_a_large_product(tmp_path):
    output = run("linear(gpu(), 1); settle(); print('cublasLt' in open('/proc/self/maps').read())", tmp_path)
    assert output.endswith("True\n")


@pytest.mark.parametrize(
    ("code", "settings"),
    [
        ("gate(offline(), 1)", {}),
        ("gate(gpu(), 1)", {"INFINI_BACKGROUND_THREADS": 0}),
        (
            "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); gate(gpu(), 1)",
            {"INFINI_BACKGROUND_THREADS": None},
        ),
    ],
    ids=["offline", "turned off", "one core"],
)
def test_nothing_is_compiled_in_the_background(tmp_path, code, settings):
    output = run(f"{code}; settle()", tmp_path, is_new=True, **settings)
    assert "compiled" in output
    assert "in the background" not in output


def test_the_usual_kernels_start_with_an_empty_cache_or_an_embedding(tmp_path):
    embed = "make(lib.infiniopCreateEmbeddingDescriptor, [gpu()], bf16(9, 1024), ids, bf16(32000, 1024))"
    ids = "ids = make(lib.infiniopCreateTensorDescriptor, [], c.c_size_t(1), (c.c_size_t * 1)(9), None, 5)"
    assert run("gpu(); print(threads() > 0)", tmp_path, is_new=True).splitlines().count("True") == 1
    assert "\n0\n" in run("gpu(); print(threads())", tmp_path)
    assert "\nTrue\n" in run(f"{ids}; {embed}; print(threads() > 0)", tmp_path)


@pytest.mark.parametrize(
    "ending",
    [
        "pass",
        "threading.Thread(target=c.CDLL(None).exit, args=[0]).start(); time.sleep(100)",
        "if os.fork() == 0: gate(offline(), 1); sys.exit()\nassert os.wait()[1] == 0",
    ],
    ids=["exit", "exit from a thread", "fork"],
)
def test_a_process_may_end_or_fork_meanwhile(tmp_path, ending):
    run(f"gpu(); time.sleep(0.2); assert threads()\n{ending}", tmp_path, is_new=True)
    assert all(entry.suffix == ".kernel" for entry in tmp_path.iterdir())


def test_the_program_that_warms_the_cache(gpu, tmp_path):
    environment = os.environ | {"INFINI_CACHE_DIR": str(tmp_path), "VIRTUAL_ENV": sys.prefix, "INFINI_LOG": "1"}
    subprocess.run([capi.BUILD / "bin/infiniop-warm"], env=environment, check=True, capture_output=True)
    command = [capi.BUILD / "bin/llama", "nvidia", "random:smollm2-135m", "--tokens", "2", *map(str, range(100))]
    log = subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stderr
    assert "found attention::" in log
    assert not re.findall("compiled (?:attention|gemm|row|cache)::.*", log)
