"""Runs the cases on a plug-in's device, which PyTorch cannot reach: their tensors are copied there and back."""

import ctypes
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from bench.timing import median_seconds
from bench.work import Work
from scripts import capi


def time_on_plugin(handle: capi.Handle, work: Work, check: Callable[[Work], None], repeats: int) -> dict[str, float]:
    """Beside a copy on the device. Each time includes a launch and a wait."""

    def copy(target: int, source: int, size: int, direction: str) -> None:
        capi.call("infinirtMemcpy", target, source, size, capi.CONSTANTS[f"INFINIRT_MEMCPY_{direction}"])

    def wait_for(launch: Callable[[], None]) -> None:
        launch()
        capi.call("infinirtStreamSynchronize", None)

    with ExitStack() as cleanup:

        def allocate(size: int) -> int:
            memory = int(capi.fetch("infinirtMalloc", ctypes.c_void_p, ..., max(size, 1)))
            cleanup.callback(capi.call, "infinirtFree", memory)
            return memory

        capi.call("infinirtSetDevice", handle.device, 0)
        operator = capi.TorchOperator(handle, work.name, work.tensors, work.create, work.run).operator
        sizes = {t.untyped_storage().data_ptr(): t.untyped_storage().nbytes() for t in work.tensors if t is not None}
        placed = {start: allocate(size) for start, size in sizes.items()}
        for start, size in sizes.items():
            copy(placed[start], start, size, "H2D")
        addresses = [
            t if t is None else placed[t.untyped_storage().data_ptr()] + int(t.storage_offset()) * t.itemsize
            for t in work.tensors
        ]
        run = operator.bind([*addresses, *work.run], allocate(operator.workspace_size), None)
        run()
        for start, size in sizes.items():
            copy(start, placed[start], size, "D2H")
        check(work)

        half = max(work.bytes // 2, 1)
        target, source = allocate(half), allocate(half)
        capi.call("infinirtMemset", source, 1, half)
        plain = partial(
            capi.call, "infinirtMemcpyAsync", target, source, half, capi.CONSTANTS["INFINIRT_MEMCPY_D2D"], None
        )
        return median_seconds({"ours": partial(wait_for, run), "copy": partial(wait_for, plain)}, "cpu", repeats)
