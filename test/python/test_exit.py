"""The interpreter ends while daemon threads are inside the library."""

import subprocess
import sys

import pytest

SCRIPT = """
import itertools, sys, threading, time
{prepare}
import infiniop, numpy
x, started = numpy.ones((400, 400), "float32"), threading.Semaphore(0)

def work():
    for i in itertools.count(1):
        {call}
        started.release()

for _ in range(2):
    threading.Thread(target=work, daemon=True).start()
for _ in range(3):
    started.acquire()
{finish}
sys.exit(7)
"""


def run(call, prepare="", finish=""):
    code = SCRIPT.format(call=call, prepare=prepare, finish=finish)
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=100)
    assert (result.returncode, result.stderr) == (7, "")
    return result.stdout


@pytest.mark.parametrize(
    "call", ["infiniop.matmul(x, x)", "infiniop.tanh(x[0, 0:1].repeat(i))", "infiniop.argwhere(x)"]
)
def test_in_a_run_or_a_create(call):
    run(call)


def test_with_pytorch_s_tensors(real_device):
    run("infiniop.matmul(t, t, out=y)", f"import torch; t, y = torch.ones(2, 400, 400, device='{real_device.torch}')")


def test_in_the_compiler(nvrtc, monkeypatch):
    monkeypatch.setenv("INFINI_CACHE_MAX_MB", "0")
    run("infiniop.RawKernel(f'__global__ void k(int *x) {{ *x = {i}; }}', 'k').compile('sm_90')")


def test_in_a_raw_launch(gpu):
    run("infiniop.RawKernel('__global__ void k(int) {}', 'k')(1, 1, (i,))")


def test_an_earlier_exit_handler_can_still_wait_for_the_threads():
    prepare = "import atexit; atexit.register(lambda: print(all(started.acquire(timeout=20) for _ in range(20))))"
    assert run("infiniop.matmul(x, x)", prepare) == "True\n"


def test_a_forked_child_does_not_wait_for_threads_that_it_lacks():
    finish = "if os.fork():\n    assert os.waitstatus_to_exitcode(os.wait()[1]) == 7"
    run("infiniop.matmul(x, x)", "import os, warnings; warnings.simplefilter('ignore')", finish)
