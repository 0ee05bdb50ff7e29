"""Which dtypes each operator takes and its main problem, found by creating it. To write docs/dtypes.md again:

PYTHONPATH=test .venv/bin/python -m support.dtypes
"""

import ctypes

import torch

from scripts import capi
from support.devices import Device
from support.samples import NAMES, supports, trial_of

PAGE = capi.REPOSITORY / "docs/dtypes.md"
INTRODUCTION = """# Dtypes

Every operator takes the same dtypes on the CPU and on NVIDIA GPUs. The tests make this table by creating each one, and
`infiniop info` prints it. [Fused expressions](fused-expressions.md) have their own page.

The last column has the [problem](development.md#architecture) that does most of an operator's work. In its place,
`infiniop info` shows for each device whether that problem is tuned or decomposed there.

"""
COLUMNS = [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int32, torch.int64]
OTHERS = [torch.bool, torch.int8, torch.int16, torch.uint8, torch.uint16, torch.uint32, torch.uint64]
# Those that come late
MAIN_PROBLEMS = {"FusedFFN": "gemm::Problem", "MultiLora": "scaled::Problem", "RMSNormGemm": "scaled::Problem"}


def _main_problem(name):
    """The first that is more than a preparation."""
    preparations = ("primitives::", "indices::Check", "routing::UnorderedGrouping", "routing::Grouping")
    with trial_of(name).created(Device("cpu", capi.CPU)):
        problems = capi.fetch("infiniopGetPlannedProblems", ctypes.c_char_p, ...).decode().split()
    main = min(problems, key=lambda problem: problem.startswith(preparations))
    return MAIN_PROBLEMS.get(name, main)


def _row(name, device):
    others = [dtype for dtype in OTHERS if supports(name, dtype, device)]
    listed = " ".join(capi.DTYPE_NAMES[dtype] for dtype in others)
    summary = "yes" if others == OTHERS else "all but BOOL" if others == OTHERS[1:] else listed
    return [name, *("yes" * supports(name, dtype, device) for dtype in COLUMNS), summary, f"`{_main_problem(name)}`"]


def page_for(device):
    titles = ["Operator", *(capi.DTYPE_NAMES[dtype] for dtype in COLUMNS), "BOOL and other integers", "Main problem"]
    rows = [titles, ["---"] * len(titles), *(_row(name, device) for name in NAMES if name != "Fused")]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return INTRODUCTION + "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows)


if __name__ == "__main__":
    PAGE.write_text(page_for(Device("cpu", capi.CPU)))
