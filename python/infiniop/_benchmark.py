"""A quick look at this machine's speed, with no other library."""

import math
import random
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from tqdm import tqdm

import infiniop
from infiniop import _core

ROWS, WIDTH, TOKENS, HEADS, HEAD_SIZE = 8192, 4096, 1024, 32, 128
BATCHES, SECONDS_PER_BATCH = 5, 0.05


def _seconds(work: Callable[[], object], device: str) -> float:
    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            work()
        _core.synchronize(device)
        return (time.perf_counter() - start) / calls

    batch(1)
    calls = math.ceil(SECONDS_PER_BATCH / batch(2))
    return statistics.median(batch(calls) for _ in range(BATCHES))


def run(device: str, dtype: str) -> None:
    def array(*shape: int) -> Any:
        _core.upload(noise := _core.empty(shape, "int8", device), random.randbytes(math.prod(shape)))
        return infiniop.fuse("y = x / 64")(noise, out=_core.empty(shape, dtype, device))

    x, y, row, matrix = array(ROWS, WIDTH), array(ROWS, WIDTH), array(WIDTH), array(TOKENS, TOKENS)
    product, column = array(TOKENS, TOKENS), array(ROWS)
    heads, attended = (array(1, HEADS, TOKENS, HEAD_SIZE) for _ in range(2))
    once = ROWS * WIDTH * _core.DTYPE_SIZES[dtype]
    # The work, how much of it there is, and its unit.
    cases: dict[str, tuple[Callable[[], object], int, str]] = {
        "copy": (partial(infiniop.copy_, y, x), 2 * once, "GB/s"),
        "add a row": (partial(infiniop.add, x, row, out=y), 2 * once, "GB/s"),
        "gelu": (partial(infiniop.gelu, x, out=y), 2 * once, "GB/s"),
        "layer_norm": (partial(infiniop.layer_norm, x, WIDTH, row, row, out=y), 2 * once, "GB/s"),
        "rms_norm": (partial(infiniop.rms_norm, x, WIDTH, row, out=y), 2 * once, "GB/s"),
        "softmax": (partial(infiniop.softmax, x, -1, out=y), 2 * once, "GB/s"),
        "linear, one row": (partial(infiniop.linear, row, x, out=column), once, "GB/s"),
        "matmul": (partial(infiniop.matmul, matrix, matrix, out=product), 2 * TOKENS**3, "GFLOP/s"),
        "causal attention": (
            partial(infiniop.flash_attention, heads, heads, heads, is_causal=True, out=attended),
            2 * HEADS * TOKENS**2 * HEAD_SIZE,
            "GFLOP/s",
        ),
    }
    print(f"{_core.describe(device)}, {dtype}")
    for name, (work, amount, unit) in tqdm(cases.items(), leave=False, disable=None):
        seconds = _seconds(work, device)
        tqdm.write(f"  {name:18} {seconds * 1e3:9.3f} ms {amount / seconds / 1e9:11,.1f} {unit}")
