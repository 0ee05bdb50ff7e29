"""Checks each operator's result, then times it beside PyTorch and a plain copy of the same bytes."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch

from bench.plugins import time_on_plugin
from bench.report import HEADINGS, cells
from bench.suites import SUITES, Suite
from bench.timing import keep_pages, median_seconds, memsets, plain_copies
from bench.work import Case, check
from scripts import capi

DTYPES = {"F32": torch.float32, "BF16": torch.bfloat16, "F16": torch.float16}


def measure(
    handle: capi.Handle, device: str, case: Case, dtype: str, repeats: int | None, compiles: bool
) -> dict[str, Any]:
    work = case.build(lambda shape: torch.randn(shape, device=device, dtype=DTYPES[dtype]), case.shape)
    if work.prepare:
        ours = work.prepare(work, handle)
    else:
        ours = capi.TorchOperator(handle, work.name, work.tensors, work.create, work.run)
        ours()
        check(work)

    copies = (
        memsets(work.peer_inputs[0], work.run[0][0] == 0) if work.name == "Fill" else plain_copies(work.bytes, device)
    )
    contenders: dict[str, Any] = {"ours": ours}
    if case.times_peer:
        contenders["eager"] = lambda: work.peer(*work.peer_inputs)
    contenders |= copies
    if work.compiles and compiles:
        torch.compiler.reset()
        compiled = torch.compile(work.peer, dynamic=False)
        contenders["compiled"] = lambda: compiled(*work.peer_inputs)
    seconds = median_seconds(contenders, device, repeats or (25 if device == "cuda" else 9))
    seconds["copy"] = min(seconds.pop(name) for name in copies)
    return {"case": case.title, "dtype": dtype, "bytes": work.bytes, "flops": work.flops, "seconds": seconds}


def measure_on_plugin(handle: capi.Handle, case: Case, dtype: str, repeats: int | None) -> dict[str, Any] | None:
    """Nothing for a case that runs its operator itself."""
    work = case.build(lambda shape: torch.randn(shape, dtype=DTYPES[dtype]), case.shape)
    if work.prepare:
        return None
    seconds = time_on_plugin(handle, work, repeats or 9)
    return {"case": case.title, "dtype": dtype, "bytes": work.bytes, "flops": work.flops, "seconds": seconds}


def overheads(device: str) -> dict[str, float]:
    """From C++, in microseconds. The second process finds on disk what the first compiled."""
    with tempfile.TemporaryDirectory() as cache:
        # NVRTC keeps a cache of its own, which would make a cold compilation warm.
        environment = {**os.environ, "INFINI_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}

        def run(*arguments: str) -> dict[str, float]:
            command = [str(capi.BUILD / "bin/overheads"), "nvidia" if device == "cuda" else "cpu", *arguments]
            return dict(json.loads(subprocess.check_output(command, env=environment)))

        if device == "cpu":
            return run()
        cold, cached = run("first"), run("first")
        first = {
            f"{name}, {state}": time
            for state, times in (("cold", cold), ("cached", cached))
            for name, time in times.items()
        }
        for title, case in (("the five operations", "five_operations"), ("the fused norm", "custom_norm")):
            empty = {"TORCHINDUCTOR_CACHE_DIR": f"{cache}/{case}", "TRITON_CACHE_DIR": f"{cache}/{case}/triton"}
            output = subprocess.check_output(
                [sys.executable, "-m", "bench.cold_compile", case], env=environment | empty
            )
            first[f"torch.compile of {title}, cold"] = float(output)
        return first | run()


def hardware(handle: capi.Handle) -> str:
    if handle.device != capi.CPU:
        return handle.description
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return handle.description.replace("CPU", model[1] if model else "CPU", 1)


def benchmark(device: str, name: str, options: argparse.Namespace) -> None:
    kind, is_plugin = "nvidia" if device == "cuda" else device, device not in ("cpu", "cuda")
    handle, suite = capi.Handle(capi.device_types()[kind]), SUITES[name]
    result: dict[str, Any] = {"hardware": hardware(handle), "torch": torch.__version__, "rows": []}
    line = "{:50} {:5} {:>10} {:>14} {:>8} {:>9} {:>11}"
    for family, case in suite.cases():
        wanted = case.operator in (options.operators or [case.operator]) and re.search(options.match, case.title)
        for dtype in options.dtypes:
            if not wanted or ("cpu" if is_plugin else device) not in case.devices or dtype not in case.dtypes:
                continue
            if not result["rows"]:
                print(f"\n{result['hardware']}, PyTorch {torch.__version__}\n{line.format(*HEADINGS)}")
            if is_plugin:
                row = measure_on_plugin(handle, case, dtype, options.repeats)
            else:
                row = measure(handle, device, case, dtype, options.repeats, suite.compiles and not options.no_compile)
            if row is None:
                continue
            result["rows"].append(row | ({"family": family} if family else {}))
            print(line.format(*cells(row)), flush=True)
    if (
        name == "core"
        and not is_plugin
        and ("overheads" in options.operators or not (options.operators or options.match))
    ):
        result["overheads"] = overheads(device)
        print("\n".join(f"{name:48} {time:10.3f} us" for name, time in result["overheads"].items()))
    if result["rows"] or "overheads" in result:
        save(result, suite, options.output / f"{name}-{kind}.json")


def save(result: dict[str, Any], suite: Suite, path: Path) -> None:
    """Rows that were not measured again are kept, if they are from the same hardware and PyTorch."""
    earlier = json.loads(path.read_text()) if path.exists() else {}
    if all(earlier.get(key) == result[key] for key in ("hardware", "torch")):
        rows = {(row["case"], row["dtype"]): row for row in earlier["rows"] + result["rows"]}
        keys = dict.fromkeys((case.title, dtype) for _, case in suite.cases() for dtype in DTYPES)
        result = earlier | result | {"rows": [rows[key] for key in keys if key in rows]}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(result).replace('{"case"', '\n{"case"') + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("operators", nargs="*", metavar="OP", help="such as rms_norm, or overheads; default: all")
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--nvidia", action="store_true")
    parser.add_argument("--device", metavar="NAME", help="a plug-in's device alone, such as opencl, beside its copy")
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--match", default="", metavar="REGEX", help="only the cases whose title matches")
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=["F32", "BF16"])
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile, which is slow to start")
    parser.add_argument("--output", type=Path, default=capi.BUILD / "bench-results", help="the folder for the JSON")
    options = parser.parse_args()
    known = {"overheads", *(case.operator for suite in options.suites for _, case in SUITES[suite].cases())}
    if unknown := [name for name in options.operators if name not in known]:
        parser.error(f"no benchmark of {', '.join(unknown)}")

    if options.device and capi.device_types().get(options.device, capi.CPU) in (capi.CPU, capi.NVIDIA):
        parser.error(f"no plug-in brings {options.device}")

    keep_pages()
    if options.device:
        for suite in options.suites:
            benchmark(options.device, suite, options)
        return
    if options.cpu or not options.nvidia:
        torch.ones(1 << 30)  # Grows the heap now. Otherwise the first peer to need more pays for the new pages.
        for suite in options.suites:
            benchmark("cpu", suite, options)
    if options.nvidia or (not options.cpu and capi.gpu_count() > 0):
        for suite in options.suites:
            benchmark("cuda", suite, options)


if __name__ == "__main__":
    main()
