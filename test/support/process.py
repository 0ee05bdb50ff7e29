"""Runs Python in a new process that has loaded the libraries, but not PyTorch."""

import os
import subprocess
import sys
import textwrap

from scripts import capi

PRELUDE = """
import ctypes as c, os, sys
c.CDLL(sys.argv[1] + "/libinfinirt.so")
lib = c.CDLL(sys.argv[1] + "/libinfiniop.so")
lib.infiniGetLastError.restype = c.c_char_p

def check(status):
    if status:
        sys.exit(lib.infiniGetLastError().decode())

def make(function, before, *after):
    made = c.c_void_p()
    check(function(*before, c.byref(made), *after))
    return made

def tensor(*shape):
    extents = (c.c_size_t * len(shape))(*shape)
    return make(lib.infiniopCreateTensorDescriptor, [], c.c_size_t(len(shape)), extents, None, 13)

def offline(architecture=b"sm_90"):
    return make(lib.infiniopCreateOfflineHandle, [], 1, architecture)

def tanh(handle, count):
    return make(lib.infiniopCreateTanhDescriptor, [handle], tensor(count), tensor(count))

def one_kernel(handle, rows=1):
    return make(lib.infiniopCreateSoftmaxDescriptor, [handle], tensor(rows, 8), tensor(rows, 8), 1)

def tanh_on_cpu(count=1 << 20):
    data = (c.c_float * count)()
    data[-1] = 100
    check(lib.infiniopTanh(tanh(make(lib.infiniopCreateHandle, []), count), None, c.c_size_t(0), data, data, None))
    assert data[-1] == 1
"""


def start(code, libraries=capi.BUILD / "lib", launcher=(), **environment):
    """An environment value of None unsets the variable."""
    merged = {**os.environ, "VIRTUAL_ENV": sys.prefix, **environment}
    return subprocess.Popen(
        [*launcher, sys.executable, "-c", PRELUDE + textwrap.dedent(code), libraries],
        env={name: str(value) for name, value in merged.items() if value is not None},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process):
    try:
        output = process.communicate(timeout=180)[0]
    finally:
        process.kill()
    assert process.returncode == 0, output
    return output


def run(code, **settings):
    return finish(start(code, **settings))
