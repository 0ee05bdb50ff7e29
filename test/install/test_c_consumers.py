"""An installed tree serves C and C++ programs, also after it was moved."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

import infiniop
from scripts import capi

EXAMPLES = capi.REPOSITORY / "examples"
LIBRARIES = ("infiniop", "infiniccl", "infinirt")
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


def test_a_plugin_built_against_it_is_found_beside_it(prefix, tmp_path):
    run("cmake", "-S", EXAMPLES / "plugin", "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    (tmp_path / "build/libinfiniop-example.so").rename(prefix / "lib/libinfiniop-example.so")
    program = compiled(ON_THE_PLUGIN, prefix, prefix / "lib", tmp_path)
    assert run(program, LD_LIBRARY_PATH=str(prefix / "lib"), INFINI_PLUGIN_PATH="").startswith("The example device")


ON_THE_PLUGIN = """
#include <infiniop.h>
#include <infinirt.h>
#include <stdio.h>
int main(void) {
    infiniopHandle_t handle;
    const char *text;
    return infinirtSetDevice(100, 0) || infiniopCreateHandle(&handle) || infiniopGetHandleDescription(handle, &text) ||
           puts(text) < 0;
}
"""
VERSIONS = """
#include <infiniop.h>
#include <stdio.h>
int main(void) {
    printf("%d.%d.%d %d\\n", INFINIOP_VERSION_MAJOR, INFINIOP_VERSION_MINOR, INFINIOP_VERSION_PATCH,
           infiniopGetVersion() == INFINIOP_VERSION);
}
"""
# Prints a message that libinfiniop left in its copy of libinfinirt.
LAST_ERROR = """
#include <infiniccl.h>
#include <infiniop.h>
#include <stdio.h>
int main(void) {
    infinicclCommDestroy(NULL);
    infiniopCreateHandle(NULL);
    puts(infiniGetLastError());
}
"""


def compiled(source, prefix, libraries, tmp_path):
    (tmp_path / "main.c").write_text(source)
    linked = [f"-L{libraries}", *(f"-l{name}" for name in LIBRARIES)]
    run("cc", f"-I{prefix}/include", tmp_path / "main.c", *linked, "-o", tmp_path / "program")
    return tmp_path / "program"


def test_one_version_everywhere(prefix, tmp_path):
    version = infiniop.__version__
    program = compiled(VERSIONS, prefix, prefix / "lib", tmp_path)
    assert run(program, LD_LIBRARY_PATH=str(prefix / "lib")) == f"{version} 1\n"
    assert (
        run("pkg-config", "--modversion", "infiniop", PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig")).strip() == version
    )
    for name in LIBRARIES:
        dynamic = run("readelf", "-d", prefix / f"lib/lib{name}.so.{version}", LC_ALL="C")
        assert f"soname: [lib{name}.so.{version.partition('.')[0]}]" in dynamic


def test_a_program_that_asks_for_the_plain_names_loads_one_runtime(prefix, tmp_path):
    """It is linked as against 0.1.0, whose libraries had no version in their sonames."""
    for name, symbol in zip(
        LIBRARIES, ("infiniopCreateHandle", "infinicclCommDestroy", "infiniGetLastError"), strict=True
    ):
        (tmp_path / "stub.c").write_text(f"void {symbol}(void) {{}}")
        run("cc", "-shared", f"-Wl,-soname,lib{name}.so", tmp_path / "stub.c", "-o", tmp_path / f"lib{name}.so")
    program = compiled(LAST_ERROR, prefix, tmp_path, tmp_path)
    assert "[libinfinirt.so]" in run("readelf", "-d", program)
    assert run(program, LD_LIBRARY_PATH=str(prefix / "lib")) == "infiniopCreateHandle: handle_ptr is NULL\n"


def test_pkg_config(prefix, tmp_path):
    flags = shlex.split(
        run("pkg-config", "--cflags", "--libs", "infiniop", PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig"))
    )
    run("cc", "-std=c11", "-pedantic-errors", EXAMPLES / "first_steps.c", *flags, "-o", tmp_path / "program")
    assert run(tmp_path / "program", LD_LIBRARY_PATH=str(prefix / "lib")) == SOFTMAX
