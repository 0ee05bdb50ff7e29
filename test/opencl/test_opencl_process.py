"""What happens once in a process: finding the drivers, and building a kernel."""

import os
import subprocess
import sys

from scripts import capi
from support import process

# Prints the number of devices, and why the first cannot be used. No libinfiniop, whose oneDNN may link a loader.
OPEN = """
import ctypes as c, sys
lib, count = c.CDLL(sys.argv[1]), c.c_int()
lib.infiniGetLastError.restype = c.c_char_p
assert lib.infinirtGetDeviceCount(64, c.byref(count)) == 0 and lib.infinirtSetDevice(64, 0) != 0
print(count.value, lib.infiniGetLastError().decode())
"""
# A loader with one GPU of OpenCL 1.2, which knows no property but its name.
OLD_LOADER = """
#include <string.h>
int clGetPlatformIDs(unsigned n, void **ids, unsigned *count) {
    if (ids) *ids = "platform";
    if (count) *count = 1;
    return 0;
}
int clGetDeviceIDs(void *platform, unsigned long type, unsigned n, void **ids, unsigned *count) {
    return type == 4 ? clGetPlatformIDs(n, ids, count) : -1;
}
int clGetDeviceInfo(void *device, unsigned name, size_t size, char *value, size_t *needed) {
    if (name != 0x102B) return -30;
    if (value) strcpy(value, "Old GPU");
    if (needed) *needed = 8;
    return 0;
}
"""


def refusal(**variables):
    command = [sys.executable, "-c", OPEN, capi.BUILD / "lib/libinfinirt.so"]
    return subprocess.check_output(command, env=os.environ | variables, text=True)


def test_without_a_driver_there_is_no_device(opencl, tmp_path):
    assert refusal(OCL_ICD_VENDORS=str(tmp_path), OCL_ICD_FILENAMES="").startswith("0 ")


def test_a_device_without_svm_is_listed_with_the_reason(opencl, tmp_path):
    names = {word for word in (capi.BUILD / "lib/libinfiniop-opencl.so").read_bytes().split(b"\0") if word.isalpha()}
    missing = [name.decode() for name in names if name.startswith(b"cl") and name.decode() not in OLD_LOADER]
    source = OLD_LOADER + "".join(f"int {name}(void) {{ return -30; }}\n" for name in missing if name[2].isupper())
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libOpenCL.so.1"]
    subprocess.run(command, input=source, text=True, check=True)
    output = refusal(LD_LIBRARY_PATH=str(tmp_path))
    assert output.startswith("1 ")
    assert "Old GPU" in output
    assert "no shared virtual memory" in output


def test_a_binary_is_kept_in_the_kernel_cache(opencl, tmp_path):
    def entries():
        code = """
        check(lib.infinirtSetDevice(64, 0))
        make(lib.infiniopCreateReluDescriptor, [make(lib.infiniopCreateHandle, [])], tensor(4), tensor(4))
        """
        process.run(code, INFINI_CACHE_DIR=tmp_path, INFINI_OPENCL_FEATURES="no-interpreter")
        return {path: path.stat().st_ino for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_size}

    first = entries()
    assert first
    assert entries() == first  # A new build would have replaced the file.


def test_a_forked_child_gets_an_error_and_does_not_hang(opencl):
    code = """
    check(lib.infinirtSetDevice(64, 0))
    if os.fork() == 0:
        print(lib.infinirtDeviceSynchronize() != 0, lib.infiniGetLastError().decode(), flush=True)
        os._exit(0)
    os.wait()
    """
    output = process.run(code)
    assert "True " in output
    assert "after a fork" in output
