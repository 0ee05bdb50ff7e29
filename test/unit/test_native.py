"""Runs the GoogleTest programs, so that one command covers everything."""

import os
import subprocess
import sys

import pytest

from scripts import capi
from support.devices import offline


@pytest.mark.parametrize("program", ["unit_tests", "two_gpus_test"])
def test_native(program):
    if program == "two_gpus_test":
        assert offline("sm_90").handle  # Skips without NVRTC.
    # Ahead of any real driver on the loader's path.
    libraries = os.pathsep.join(filter(None, [str(capi.BUILD / "fake-driver"), os.environ.get("LD_LIBRARY_PATH")]))
    environment = {**os.environ, "VIRTUAL_ENV": sys.prefix, "LD_LIBRARY_PATH": libraries}
    result = subprocess.run([capi.BUILD / "bin" / program], capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("suite", ["Threads", pytest.param("Cycles", marks=pytest.mark.alone)])
def test_endurance(real_device, suite):
    """On the CPU, the threads have their full minute under `make sanitize`."""
    settings = {
        "INFINI_TEST_DEVICE": real_device.kind,
        "INFINI_TEST_SECONDS": 3 if real_device.kind == capi.CPU else 60,
    }
    environment = {**os.environ, "VIRTUAL_ENV": sys.prefix, **{name: str(value) for name, value in settings.items()}}
    command = [capi.BUILD / "bin/endurance_test", f"--gtest_filter={suite}.*"]
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stdout + result.stderr
