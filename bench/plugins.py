"""Times a model's kernels on a plug-in's device beside the NVIDIA device, which should be the same GPU.

python -m bench.plugins opencl
"""

import argparse
import ctypes
import itertools
import math
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from bench import cases
from bench.work import Random, Work, check
from scripts import capi

QUEUED_SECONDS = 5e-3
GPU_CACHE_BYTES = 200 << 20  # Several times any GPU's.
Run = Callable[[], object]


class Placement(ExitStack):
    """Runs work on a device that PyTorch need not reach: the tensors are copied there and back."""

    def __init__(self, handle: capi.Handle) -> None:
        super().__init__()
        self.handle = handle

    def select(self) -> None:
        capi.call("infinirtSetDevice", self.handle.device, 0)

    def wait(self) -> None:
        capi.call("infinirtStreamSynchronize", None)

    def allocate(self, size: int) -> int:
        self.select()
        memory = int(capi.fetch("infinirtMalloc", ctypes.c_void_p, ..., max(size, 1)))
        self.callback(capi.call, "infinirtFree", memory)
        self.callback(self.select)
        return memory

    def copied(self, source: int, size: int, direction: str) -> int:
        target = self.allocate(size)
        capi.call("infinirtMemcpy", target, source, size, capi.CONSTANTS[f"INFINIRT_MEMCPY_{direction}"])
        return target

    def runs_of(self, work: Work, distinct_bytes: int = 0) -> list[Run]:
        """Checks the result. The runs have copies of the tensors, which together fill that many bytes."""
        operator = capi.TorchOperator(self.handle, work.name, work.tensors, work.create, work.run).operator
        workspace = self.allocate(operator.workspace_size)
        storages = {t.untyped_storage().data_ptr(): t.untyped_storage() for t in work.tensors if t is not None}
        on_host = {start: storage.cpu() for start, storage in storages.items()}

        def bind(placed: dict[int, int]) -> Run:
            addresses = [
                t if t is None else placed[t.untyped_storage().data_ptr()] + int(t.storage_offset()) * t.itemsize
                for t in work.tensors
            ]
            return operator.bind([*addresses, *work.run], workspace, None)

        placed = {start: self.copied(host.data_ptr(), host.nbytes(), "H2D") for start, host in on_host.items()}
        runs = [bind(placed)]
        while len(runs) * work.bytes < distinct_bytes:
            runs.append(bind({start: self.copied(placed[start], on_host[start].nbytes(), "D2D") for start in placed}))
        runs[0]()
        for start, host in on_host.items():
            capi.call(
                "infinirtMemcpy", host.data_ptr(), placed[start], host.nbytes(), capi.CONSTANTS["INFINIRT_MEMCPY_D2H"]
            )
            storages[start].copy_(host)
        check(work)
        return runs

    def seconds(self, runs: list[Run], repeats: int) -> float:
        """By the host's clock, over enough queued runs to hide the wait."""
        turns = itertools.cycle(runs)

        def mean_of(count: int) -> float:
            start = time.perf_counter()
            for run in itertools.islice(turns, count):
                run()
            self.wait()
            return (time.perf_counter() - start) / count

        self.select()
        mean_of(len(runs))
        count = math.ceil(QUEUED_SECONDS / mean_of(len(runs)))
        return statistics.median(mean_of(count) for _ in range(repeats))


def time_on_plugin(handle: capi.Handle, work: Work, repeats: int) -> dict[str, float]:
    """Beside a copy on the device."""
    with Placement(handle) as device:
        half = max(work.bytes // 2, 1)
        target, source = device.allocate(half), device.allocate(half)
        capi.call("infinirtMemset", source, 1, half)
        kind = capi.CONSTANTS["INFINIRT_MEMCPY_D2D"]
        copy = partial(capi.call, "infinirtMemcpyAsync", target, source, half, kind, None)
        return {"ours": device.seconds(device.runs_of(work), repeats), "copy": device.seconds([copy], repeats)}


def four_bit_gemv(handle: capi.Handle, random: Random, k: int, n: int) -> Work:
    """NVIDIA packs weights its own way, and every other device as the CPU does."""
    words, scales, x = random((n, k // 4)).view(torch.int32), random((n, k // 128)), random((1, k))
    words ^= words >> 11  # Mixes the digits of the random reals into their exponents.
    packer, home = (handle, "cuda") if handle.device == capi.NVIDIA else (capi.Handle(capi.CPU), "cpu")
    parts, settings = [words.to(home), scales.to(home)], (b"compressed-tensors", k)
    layout = capi.PackedLayout(packer, [*map(capi.Layout.of, parts), None, None, None], *settings)
    packed = torch.empty(layout.bytes, dtype=torch.uint8, device=home)
    capi.TorchOperator(packer, "PackWeights", [packed, *parts, None, None, None], settings)()

    def product(x: Tensor) -> Tensor:
        codes = words[..., None] >> torch.arange(0, 32, 4, dtype=torch.int32, device=x.device) & 15
        return x @ ((codes.view(n, -1, 128) - 8) * scales.float()[..., None]).view(n, k).T

    tensors = [random((1, n)), x, packed, None]
    return Work("PackedLinear", tensors, product, [x], [ctypes.byref(layout)], bytes=words.nbytes + scales.nbytes)


def kernels(handle: capi.Handle) -> Iterator[tuple[str, Work]]:
    def random(shape: tuple[int, ...], dtype: torch.dtype = torch.bfloat16) -> Tensor:
        return torch.randn(shape, dtype=dtype, device="cuda")

    rows = (16384, 4096)
    yield "Add", cases.elementwise("Add", torch.add, 2, random, rows)
    yield "SiLU", cases.elementwise("Silu", F.silu, 1, random, rows)
    yield "RMSNorm", cases.rms_norm(random, rows)
    yield "LayerNorm", cases.layer_norm(random, rows)
    yield "Softmax", cases.softmax("Softmax", torch.softmax, -1, random, rows)
    yield "GEMV, BF16", replace(cases.gemm(True, random, (1, 4096, 28672)), flops=0)
    yield "GEMV, 4 bits", four_bit_gemv(handle, random, 4096, 28672)
    yield "GEMM, F32", cases.gemm(False, partial(random, dtype=torch.float32), (4096, 4096, 4096))


def time_kernels(plugin: capi.Handle) -> None:
    with Placement(plugin) as theirs, Placement(capi.Handle(capi.NVIDIA)) as nvidia:
        source, target = torch.randn(2, 8192, 4096, device="cuda")
        copies: list[Run] = [lambda: target.copy_(source), lambda: torch.neg(source, out=target)]
        rate = 2 * source.nbytes / min(nvidia.seconds([copy], 5) for copy in copies)
        print(f"{plugin.description}\nA copy moves {rate / 1e12:.2f} TB/s.\n")
        print("| Work | us | Of copy | NVIDIA device, us | Of copy |\n|---|--:|--:|--:|--:|")
        for pair in zip(kernels(plugin), kernels(nvidia.handle), strict=True):
            cells = [pair[0][0]]
            for device, (_, work) in zip((theirs, nvidia), pair, strict=True):
                seconds = device.seconds(device.runs_of(work, GPU_CACHE_BYTES), 5)
                share = (
                    f"{work.flops / seconds / 1e12:.1f} TFLOP/s" if work.flops else f"{work.bytes / seconds / rate:.0%}"
                )
                cells += [f"{seconds * 1e6:.1f}", share]
            print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("device", choices=[name for name in capi.device_types() if name not in ("cpu", "nvidia")])
    name = parser.parse_args().device
    if capi.gpu_count() == 0:
        parser.error("there is no NVIDIA GPU; python -m bench --device NAME needs none")
    time_kernels(capi.Handle(capi.device_types()[name]))

    from bench.llama import rates_of, time_ours  # It imports transformers, which is slow.

    for device in (name, "nvidia"):
        prompt, decoding = rates_of(time_ours(device, "random:llama-3-8b", ""))
        print(f"Llama-3-8B on {device}, in tokens a second: {prompt:.0f} of a prompt, and {decoding:.1f} to decode")


if __name__ == "__main__":
    main()
