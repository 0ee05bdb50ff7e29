"""Builds a wheel from a git URL and uses it in a clean environment. The same build checks a newly added operator."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import torch

import infiniop
from scripts import capi

SYSTEM_LIBRARY = re.compile(r"/(ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so)")
OWN_NAME = re.compile(r"libinfini\w+\.so|lib[\w-]+-[0-9a-f]{8}\.so.*")
# PyTorch comes second, yet its setting holds for us, and its pool then needs no further thread.
THREADS_WITH_PYTORCH = """
import os, sys
sys.path.append(sys.argv[1])
import infiniop, torch
def threads():
    return len(os.listdir("/proc/self/task"))
torch.set_num_threads(1)
x, others = torch.ones(1 << 20), threads() - 1
infiniop.tanh(x)
alone = threads() - others
torch.set_num_threads(2)
x.tanh()
shared = threads()
infiniop.tanh(x[1:])
print(alone, threads() - shared)
"""
COMPILE = """
import sys
sys.path.append(sys.argv[1])
import torch
print(torch.compile(lambda x: x.relu() * 2, backend="infiniop")(torch.tensor([1.0, -3.0])), "infiniop" in sys.modules)
"""
USE = """
import infiniop, numpy
x = numpy.array([1.0, -3.0])
infiniop.Operator("SoftStep")(y := numpy.empty(2), x)
print(y, infiniop.fuse("y = soft_step(x)")(x), infiniop.softmax(x, 0).round(3))
"""


def test_a_wheel_with_a_new_operator(tmp_path):
    def run(*command, cwd=tmp_path, **environment):
        clean = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
        result = subprocess.run([*map(str, command)], cwd=cwd, env=clean | environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
        return result.stdout

    source = tmp_path / "source"
    shutil.copytree(capi.REPOSITORY, source, ignore=shutil.ignore_patterns("build", "__pycache__", ".*"))
    run(sys.executable, source / "scripts/new_operator.py", "soft_step")
    for arguments in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Test"],
    ):
        run("git", *arguments, cwd=source)

    run(sys.executable, "-m", "venv", "clean")
    # With the folder and the compiler name of `make`, it finds most objects in the compiler's cache.
    folder = "--config-settings=build-dir=build/release"
    run("clean/bin/pip", "wheel", "--no-deps", folder, f"git+file://{source}", CXX=os.environ.get("CXX", "c++"))
    [wheel] = tmp_path.glob("*.whl")
    python = "cp312-abi3" if sys.version_info >= (3, 12) else "cp{0}{1}-cp{0}{1}".format(*sys.version_info)
    assert wheel.name.startswith(f"infiniop-{infiniop.__version__}-{python}-manylinux")
    run("clean/bin/pip", "install", wheel, "numpy")
    assert run("clean/bin/python", "-c", USE) == "[ 0.5  -0.75] [ 0.5  -0.75] [0.982 0.018]\n"
    assert "| SoftStep " in run("clean/bin/infiniop", "info")

    [package] = tmp_path.glob("clean/lib/*/site-packages/infiniop")
    for name in ("py.typed", "_core.pyi", "include/infiniop.h", "lib/cmake/InfiniOP/InfiniOPConfig.cmake"):
        assert (package / name).exists()
    # Whatever the wheel brings has a name of its own, so it never stands in for a library of the host's.
    for name, path in re.findall(r"(\S+) => (\S+)", run("ldd", *package.glob("lib/*.so"), *package.glob("*.so"))):
        assert (OWN_NAME.fullmatch(name) and path.startswith(str(package))) or SYSTEM_LIBRARY.search(path), path

    pytorch = str(Path(torch.__file__).parents[1])
    threads = run("clean/bin/python", "-c", THREADS_WITH_PYTORCH, pytorch, OMP_NUM_THREADS="2")
    assert threads == "1 0\n"
    assert run("clean/bin/python", "-c", COMPILE, pytorch) == "tensor([2., 0.]) True\n"

    licences = " ".join(str(file) for file in (package / "licenses").rglob("*") if file.is_file())
    bundled = [file.name.rpartition("-")[0].lower() for file in package.with_name("infiniop.libs").iterdir()]
    for name in (*bundled, "hwy", "sleef", "fmt", "gomp", "xxhash", "nanobind/LICENSE", "common-licenses/GPL-3"):
        assert name in licences or not shutil.which("dpkg-query")

    report = run(
        sys.executable, "-m", "pytest", "-q", "test/infiniop/test_soft_step.py", cwd=source, INFINI_BUILD=str(package)
    )
    assert " passed" in report
