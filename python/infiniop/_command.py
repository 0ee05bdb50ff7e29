"""The infiniop command."""

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from infiniop import __version__, _cache, _core
from infiniop._error import Error
from infiniop._plan import Step
from infiniop._views import View


def _report_library(title: str, stem: str, load: Callable[[], object], otherwise: str = "not loaded") -> None:
    """The library's own search decides, so this shows what was really mapped, or its advice."""
    try:
        load()
    except Error as error:
        otherwise = str(error).partition(": ")[2].partition(". Tried:")[0]
    path = re.search(rf"/\S*/lib{stem}\.so\S*", Path("/proc/self/maps").read_text())
    print(f"  {title:15}{path[0] if path else otherwise}")


def _kernels_of(device: str, operator: str, problem: str) -> str:
    if _core.has_backend(device, operator):
        return "tuned"
    if problem.startswith("primitives::") or problem == "expr::Pointwise":
        return "primitive"
    if _core.has_backend(device, problem):
        return "tuned"
    return "primitive" if problem in ("elementwise::Map", "gemm::Problem") else "decomposed"


def _report_operators(devices: list[str]) -> None:
    """The manual's table, with a column for each device in place of the operator's main problem."""
    lines = Path(__file__).with_name("dtypes.md").read_text().splitlines()
    titles, _, *listed = (
        [cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|")
    )
    rows = [[titles[0], *devices, *titles[1:-1]]]
    for operator, *dtypes, problem in listed:
        rows.append([operator, *(_kernels_of(device, operator, problem) for device in devices), *dtypes])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print("Operators, which take the same dtypes on every device")
    print("  tuned          has the device's own kernels, which may leave unusual arguments to the decomposition")
    print("  primitive      is directly one of the device's primitives")
    print("  decomposed     is composed of simpler kernels, to be right rather than fast")
    print(*(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows), sep="\n")


def info() -> None:
    print(f"InfiniOP {__version__}, with its C headers and libraries in {Path(__file__).parent}")
    print("Devices")
    usable: dict[str, str] = {}  # The first of each kind
    for device in _core.devices():
        try:
            print(f"  {device:15}{_core.describe(device)}")
            usable.setdefault(device.partition(":")[0], device)
        except Error as error:
            print(f"  {device:15}unusable: {error}")

    print("Libraries (the extras infiniop[cu12] and infiniop[cu13] install NVRTC and cuBLASLt)")
    target = "cuda" if _core.gpu_count() else "sm_90"
    _report_library("oneDNN", "dnnl", lambda: None, "not built in; our own kernels do all products")
    _report_library("NVIDIA driver", "cuda", lambda: _core.describe("cuda"))
    matrices = [View(0, "float32", (32, 32), (32, 1))] * 3
    _report_library("NVRTC", "nvrtc", lambda: _core.validate(Step("Add", matrices), target))
    _report_library(
        "cuBLASLt", "cublasLt", lambda: _core.validate(Step("Gemm", matrices), target), "not loaded without a GPU"
    )
    print(f"Kernel cache\n  {_cache.summary()}")
    _report_operators([*usable.values()])


def bench(device: str | None, dtype: str) -> None:
    from infiniop import _benchmark

    for name in [device] if device else ["cpu", "cuda"][: 1 + (_core.gpu_count() > 0)]:
        _benchmark.run(name, dtype)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="infiniop", description="Inspects and prepares an installation of InfiniOP.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("info", help="show the devices, the vendor libraries and the operators").set_defaults(
        action=info
    )

    timing = commands.add_parser("bench", help="time a few operators")
    timing.add_argument("--device", help="such as cpu, cuda:1 or opencl; default: the CPU and the first GPU")
    timing.add_argument("--dtype", choices=["float32", "float16", "bfloat16"], default="bfloat16")
    timing.set_defaults(action=bench)

    cache = commands.add_parser("cache", help="manage the compiled kernels").add_subparsers(
        required=True, metavar="ACTION"
    )
    cache.add_parser("list", help="show them, the least recently used first").set_defaults(action=_cache.show)
    cache.add_parser("clear", help="delete them").set_defaults(action=_cache.clear)
    warm = cache.add_parser("warm", help="compile what a script needs", description=_cache.warm.__doc__)
    warm.add_argument("architecture", help="such as sm_90")
    warm.add_argument("command", nargs=argparse.PARSER, metavar="SCRIPT", help="a Python file and its arguments")
    warm.set_defaults(action=_cache.warm)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    try:
        options.pop("action")(**options)
    except (Error, OSError) as error:
        print(f"infiniop: {error}", file=sys.stderr)
        return 1
    return 0
