"""Builds a wheel from a git URL and uses it in a clean environment. The same build checks a newly added operator."""

import os
import re
import shutil
import subprocess
import sys

from scripts import capi

SYSTEM_LIBRARY = re.compile(r"/(ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so)")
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
    run("clean/bin/pip", "install", *tmp_path.glob("infiniop-*.whl"), "numpy")
    assert run("clean/bin/python", "-c", USE) == "[ 0.5  -0.75] [ 0.5  -0.75] [0.982 0.018]\n"
    assert "| SoftStep " in run("clean/bin/infiniop", "info")

    [package] = tmp_path.glob("clean/lib/*/site-packages/infiniop")
    for name in ("py.typed", "_core.pyi", "include/infiniop.h", "lib/cmake/InfiniOP/InfiniOPConfig.cmake"):
        assert (package / name).exists()
    for library in re.findall(r"=> (\S+)", run("ldd", *(package / "lib").glob("libinfini*.so"))):
        assert library.startswith(str(package)) or SYSTEM_LIBRARY.search(library), library

    licences = " ".join(str(file) for file in (package / "licenses").rglob("*") if file.is_file())
    for name in ("hwy", "sleef", "fmt", "gomp", "xxhash", "nanobind/LICENSE", "common-licenses/GPL-3"):
        assert name in licences or not shutil.which("dpkg-query")

    report = run(
        sys.executable, "-m", "pytest", "-q", "test/infiniop/test_soft_step.py", cwd=source, INFINI_BUILD=str(package)
    )
    assert " passed" in report
