import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest

from scripts import capi
from support import fails
from support.devices import SANITIZED


@pytest.mark.skipif(SANITIZED, reason="the sanitizer has its own operator new")
def test_any_host_allocation_may_fail(real_device):
    paths = os.pathsep.join(map(str, (capi.REPOSITORY, capi.REPOSITORY / "test")))
    environment = os.environ | {"LD_PRELOAD": str(capi.BUILD / "lib/libfailing_new.so"), "PYTHONPATH": paths}
    command = [sys.executable, Path(__file__).with_name("failing_allocations.py"), str(real_device.kind)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-100:] + result.stderr


def test_the_device_still_works_after_running_out(real_device):
    capi.call("infinirtSetDevice", real_device.kind, 0)
    with fails("INTERNAL_ERROR", f"{2**50} bytes"):
        capi.fetch("infinirtMalloc", ctypes.c_void_p, ..., 2**50)
    capi.call("infinirtFree", capi.fetch("infinirtMalloc", ctypes.c_void_p, ..., 2**20))
    capi.call("infinirtDeviceSynchronize")
