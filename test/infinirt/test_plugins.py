"""Loading plug-ins. Each test has a process of its own, since that happens once."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from scripts import capi
from support import each
from support.devices import SANITIZED

pytestmark = pytest.mark.skipif(SANITIZED, reason="that build has no examples")
EXAMPLE = capi.BUILD / "examples/plugin/libinfiniop-example.so"
COUNT = """
import ctypes, json, sys
library, count = ctypes.CDLL(sys.argv[1]), ctypes.c_int()
print(json.dumps({t: count.value for t in (0, 3, 100) if library.infinirtGetDeviceCount(t, ctypes.byref(count)) == 0}))
"""
# The example's table, changed.
CHANGED = """
#include <dlfcn.h>
#include <infiniop/plugin.h>
const infiniopPlugin_t *infiniopPluginInit(const infiniopPluginHost_t *host) {
    static infiniopPlugin_t t;
    t = *((__typeof__(&infiniopPluginInit))dlsym(dlopen(EXAMPLE, RTLD_NOW), "infiniopPluginInit"))(host);
    CHANGE;
    return &t;
}
"""


def counts_with(path, cwd=None):
    command = [sys.executable, "-c", COUNT, capi.BUILD / "lib/libinfinirt.so"]
    done = subprocess.run(
        command, env=os.environ | {"INFINI_PLUGIN_PATH": path}, cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


def compile_changed(file, change):
    options = [f"-I{capi.REPOSITORY}/include", f'-DEXAMPLE="{EXAMPLE}"', f"-DCHANGE={change}", "-shared", "-fPIC"]
    subprocess.run(["cc", *options, "-xc", "-", "-ldl", "-o", file], input=CHANGED, text=True, check=True)


BROKEN = {
    "it has version 2 of": "t.version = 2",
    "its type is 1;": "t.type = INFINI_DEVICE_NVIDIA",
    "its type is 11;": "t.type = 11",
    "an earlier plug-in has its type, EXAMPLE": "t.name = 0",
    "another type has its name, CPU": 't.type = 101, t.name = "CPU"',
    'its name is "my card"': 't.type = 101, t.name = "my card"',
    "a function in its table is NULL": "t.type = 3, t.fill = 0",
    "returned NULL": "return 0",
    "it is not a shared library": b"",
    "it is cut short": slice(9000),
    "it does not export infiniopPluginInit": capi.BUILD / "lib/libbench_copy.so",
}


@each(BROKEN)
def test_a_broken_one_is_named_and_the_others_work(tmp_path, case):
    file, made = tmp_path / "libinfiniop-broken.so", BROKEN[case]
    if isinstance(made, str):
        compile_changed(file, made)
    else:
        file.write_bytes(made.read_bytes() if isinstance(made, Path) else made and EXAMPLE.read_bytes()[made])
    counts, messages = counts_with(f"{EXAMPLE.parent}:{tmp_path}")
    assert counts == {"0": 1, "3": 0, "100": 1}
    assert f"{file}: " in messages
    assert case in messages


def test_one_may_claim_a_kind_of_the_original(tmp_path):
    compile_changed(tmp_path / "libinfiniop-ascend.so", "t.type = INFINI_DEVICE_ASCEND")
    assert counts_with(str(tmp_path)) == ({"0": 1, "3": 1}, "")


@pytest.mark.parametrize("path", ["", ":", ".", "../plugin"])
def test_the_working_directory_is_never_searched(path):
    counts, messages = counts_with(path, cwd=EXAMPLE.parent)
    assert "100" not in counts
    assert ("needs absolute folders" in messages) == ("." in path)


def test_a_folder_may_be_missing_or_repeated(tmp_path):
    counts, messages = counts_with(f"{tmp_path}/missing:{EXAMPLE.parent}:{EXAMPLE.parent}/")
    assert counts["100"] == 1
    assert messages.count("\n") == messages.count(f"{tmp_path}/missing: ") == 1
