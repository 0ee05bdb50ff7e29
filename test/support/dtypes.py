"""Which dtypes each operator takes, found by creating it. To write docs/dtypes.md again:

PYTHONPATH=test .venv/bin/python -m support.dtypes
"""

import torch

from scripts import capi
from support.devices import Device
from support.samples import NAMES, supports

PAGE = capi.REPOSITORY / "docs/dtypes.md"
INTRODUCTION = """# Dtypes

Every operator takes the same dtypes on the CPU and on NVIDIA GPUs. The tests make this table by creating each one, and
`infiniop info` prints it. [Fused expressions](fused-expressions.md) have their own page.

"""
COLUMNS = [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int32, torch.int64]
OTHERS = [torch.bool, torch.int8, torch.int16, torch.uint8, torch.uint16, torch.uint32, torch.uint64]


def _row(name, device):
    others = [dtype for dtype in OTHERS if supports(name, dtype, device)]
    listed = " ".join(capi.DTYPE_NAMES[dtype] for dtype in others)
    summary = "yes" if others == OTHERS else "all but BOOL" if others == OTHERS[1:] else listed
    return [name, *("yes" * supports(name, dtype, device) for dtype in COLUMNS), summary]


def page_for(device):
    titles = ["Operator", *(capi.DTYPE_NAMES[dtype] for dtype in COLUMNS), "BOOL and other integers"]
    rows = [titles, ["---"] * len(titles), *(_row(name, device) for name in NAMES if name != "Fused")]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return INTRODUCTION + "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows)


if __name__ == "__main__":
    PAGE.write_text(page_for(Device("cpu", capi.CPU)))
