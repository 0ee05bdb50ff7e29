"""An installed tree serves C and C++ programs, also after it was moved."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from scripts import capi

EXAMPLES = capi.REPOSITORY / "examples"
SOFTMAX = "0.269 0.731\n"


def run(*command, **environment):
    return subprocess.check_output([*map(str, command)], env={**os.environ, **environment}, text=True)


@pytest.fixture
def prefix(tmp_path):
    run("cmake", "--install", capi.BUILD, "--prefix", tmp_path / "installed")
    return (tmp_path / "installed").rename(tmp_path / "moved here")


def test_find_package(prefix, tmp_path):
    source, build = Path(__file__).parent / "consumer", tmp_path / "build"
    run("cmake", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}", f"-DEXAMPLES={EXAMPLES}")
    run("cmake", "--build", build)
    assert run(build / "from_c") == run(build / "from_cpp") == SOFTMAX


def test_pkg_config(prefix, tmp_path):
    flags = shlex.split(
        run("pkg-config", "--cflags", "--libs", "infiniop", PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig"))
    )
    run("cc", "-std=c11", "-pedantic-errors", EXAMPLES / "first_steps.c", *flags, "-o", tmp_path / "program")
    assert run(tmp_path / "program", LD_LIBRARY_PATH=str(prefix / "lib")) == SOFTMAX
