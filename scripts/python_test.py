#!/usr/bin/env python3
"""Runs the operators' tests, on every device that is present unless some are named."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent


def has_opencl() -> bool:
    """Asks in another process, since this one need not load the libraries."""
    code = "import ctypes as c, sys; n = c.c_int(); c.CDLL(sys.argv[1]).infinirtGetDeviceCount(64, c.byref(n))"
    runtime = Path(os.environ.get("INFINI_BUILD", REPOSITORY / "build/release")) / "lib/libinfinirt.so"
    return int(subprocess.check_output([sys.executable, "-c", f"{code}; print(n.value)", runtime])) > 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="test on the CPU")
    parser.add_argument("--nvidia", action="store_true", help="test on the GPU; fail if there is none")
    parser.add_argument("--device", metavar="NAME", help="run the conformance suite on a plug-in's device alone")
    parser.add_argument("--profile", action="store_true", help="also time the operators against PyTorch")
    parser.add_argument("operators", nargs="*", metavar="OP", help="such as rms_norm; default: everything")
    options = parser.parse_args()

    files = [REPOSITORY / f"test/infiniop/test_{name}.py" for name in options.operators]
    if unknown := [name for name, file in zip(options.operators, files, strict=True) if not file.exists()]:
        parser.error(f"no tests for {', '.join(unknown)}")
    devices = [flag for flag, wanted in (("--cpu", options.cpu), ("--nvidia", options.nvidia)) if wanted]

    workers = str(min(len(os.sched_getaffinity(0)), 12))
    environment = {"OMP_WAIT_POLICY": "passive", **os.environ}  # Spinning threads would starve the other workers.

    def run(*arguments: str | Path, **variables: str) -> int:
        command = [sys.executable, "-m", "pytest", "-q", *arguments]
        return subprocess.call(command, cwd=REPOSITORY, env=environment | variables)

    operators: list[Path] = files or [Path("test/infiniop"), Path("test/hardening/test_indices.py")]
    decomposed: tuple[str | Path, ...] = ("-n", workers, "-m", "not large", *operators)
    if options.device:
        return run("--device", options.device, *decomposed, *([] if files else ["test/infinirt/test_runtime.py"]))

    status = run(*devices, "-n", workers, "-m", "not alone", *files)
    if not files:
        status |= run(*devices, "-m", "alone", "test/unit")
    if options.cpu or not options.nvidia:
        status |= run("--cpu", "--sample=4", *decomposed, INFINI_PRIMITIVES_ONLY="1")
        status |= run("--device=example", "--sample=2", "--per-file", *decomposed)
    if not devices and has_opencl():
        status |= run("--device=opencl", "--sample=1", "--per-file", *decomposed)
    if status == 0 and options.profile:
        return subprocess.call([sys.executable, "-m", "bench", *devices, *options.operators], cwd=REPOSITORY)
    return status


if __name__ == "__main__":
    sys.exit(main())
