"""The cache as processes see it. test/unit has its file format, its keys and its eviction."""

import shutil
import signal
import time

import pytest
import torch

from scripts import capi
from scripts.capi import Layout
from support import process
from support.devices import offline

CREATE = "one_kernel(offline())"


@pytest.fixture(autouse=True)
def _needs_nvrtc():
    assert offline("sm_90").handle


def compilations(cache, code=CREATE, **settings):
    return process.run(code, INFINI_CACHE_DIR=cache, INFINI_LOG=1, **settings).count("] compiled ")


def test_another_process_or_install_hits_and_another_architecture_misses(tmp_path):
    cache = tmp_path / "a folder/that is new"
    assert compilations(cache, f"{CREATE}; {CREATE}") == 1
    assert compilations(cache, libraries=shutil.copytree(capi.BUILD / "lib", tmp_path / "moved")) == 0
    assert compilations(cache, "one_kernel(offline(b'sm_80'))") == 1


def test_processes_race_on_a_cold_cache(tmp_path):
    for racer in [process.start(CREATE, INFINI_CACHE_DIR=tmp_path) for _ in range(12)]:
        process.finish(racer)
    assert [entry.suffix for entry in tmp_path.iterdir()] == [".kernel"]
    assert compilations(tmp_path) == 0


def test_threads_compile_a_kernel_once(tmp_path):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        handle = offline()
        list(ThreadPoolExecutor(8).map(lambda rows: one_kernel(handle, rows), range(100, 108)))
    """
    assert compilations(tmp_path, code, INFINI_CACHE_MAX_MB=0) == 1
    assert not list(tmp_path.iterdir())


def test_a_damaged_entry_is_repaired(tmp_path):
    compilations(tmp_path)
    [entry] = tmp_path.iterdir()
    entry.write_bytes(entry.read_bytes()[:1000])
    assert [compilations(tmp_path), compilations(tmp_path)] == [1, 0]


def test_a_process_killed_while_compiling_blocks_nobody(tmp_path):
    victim = process.start(
        "handle = offline(); print(flush=True); one_kernel(handle); os.abort()", INFINI_CACHE_DIR=tmp_path
    )
    victim.stdout.readline()
    time.sleep(0.02)
    victim.kill()
    victim.communicate()
    assert victim.returncode == -signal.SIGKILL
    assert [compilations(tmp_path), compilations(tmp_path)] == [1, 0]


def test_works_without_anywhere_to_write(tmp_path):
    (tmp_path / "file").touch()
    assert compilations(tmp_path / "file/cache", f"{CREATE}; {CREATE}") == 1
    assert compilations(None, f"{CREATE}; {CREATE}", HOME=None, XDG_CACHE_HOME=None) == 1


def test_a_full_disk_leaves_no_half_entry(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000));"
    assert compilations(tmp_path, limit + CREATE) == 1
    assert not list(tmp_path.iterdir())


def test_the_default_place_is_under_home(tmp_path):
    compilations(None, HOME=tmp_path, XDG_CACHE_HOME=None)
    assert len(list((tmp_path / ".cache/infiniop").iterdir())) == 1


def sweeps():
    def bf16(*shape, strides=None):
        return Layout(torch.bfloat16, shape, strides)

    return {
        "Add": lambda n: [bf16(n, 4096), bf16(n, 4096), bf16(n, 4096, strides=(0, 1))],
        "RMSNorm": lambda n: [bf16(n, 4096), bf16(n, 4096), bf16(4096), 1e-5],
        "CausalSoftmax": lambda n: [Layout(torch.float32, (32, n, n))] * 2,
        "Rearrange": lambda n: [bf16(n, 4096), bf16(n, 4096, strides=(1, n))],
        "Embedding": lambda n: [bf16(n, 4096), Layout(torch.int64, (n,)), bf16(1000, 4096)],
        "Gemm": lambda n: [bf16(32, 1, 128), bf16(32, 1, n), bf16(32, n, 128, strides=(128 * n, 1, n))],
        "Gemm of a layer": lambda n: [bf16(n, 512), bf16(n, 1024), bf16(1024, 512, strides=(1, 1024))],
    }


@pytest.mark.parametrize("name", sweeps())
def test_a_sweep_over_tokens_compiles_at_most_8_kernels(name, tmp_path, monkeypatch):
    monkeypatch.setenv("INFINI_CACHE_DIR", str(tmp_path))
    device = offline("sm_89")  # No other test uses it, so nothing is in memory yet.
    for tokens in range(1, 4097):
        device.create(name.split()[0], *sweeps()[name](tokens))
    assert 1 <= len(list(tmp_path.iterdir())) <= 8


def test_a_few_fused_kernels_serve_every_row_width(tmp_path):
    code = """
        class Named(c.Structure):
            _fields_ = [("name", c.c_char_p), ("tensor", c.c_void_p)]

        handle, one = offline(), c.c_size_t(1)
        for width in range(40, 8192, 98):
            y, x = (c.byref(Named(name, tensor(width % 7 + 2, width))) for name in (b"y", b"x"))
            text = b"y = x * rsqrt(mean(x * x))"
            make(lib.infiniopCreateFusedDescriptor, [handle], text, y, one, x, one, None, c.c_size_t(0))
    """
    assert compilations(tmp_path, code) == 4
