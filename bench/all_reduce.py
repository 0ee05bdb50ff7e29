"""Times an all-reduce among processes on this machine's CPU, beside torch.distributed on Gloo."""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable

import torch
import torch.distributed as peer

from scripts import capi

SIZES = {"64 MB": 64 << 20, "1 MB": 1 << 20, "8 KB": 8 << 10}


def compare(communicator: int, ranks: int, dtype: torch.dtype, size: int, repeats: int) -> dict[str, float]:
    values = torch.randint(8, (size // dtype.itemsize,), generator=torch.Generator().manual_seed(0)).to(dtype)
    x = values.clone()
    arguments = (x.data_ptr(), x.data_ptr(), len(x), capi.dtype_number(dtype), 0, communicator, None)
    contenders: dict[str, Callable[[], object]] = {
        "ours": lambda: capi.call("infinicclAllReduce", *arguments),
        "torch": lambda: peer.all_reduce(x),
    }
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, contender in contenders.items():
            x.copy_(values)
            peer.barrier()
            start = time.perf_counter()
            contender()
            slowest = torch.tensor(time.perf_counter() - start)
            peer.all_reduce(slowest, peer.ReduceOp.MAX)
            seconds[name].append(slowest.item())
            assert torch.equal(x, values * ranks)
    return {name: statistics.median(times) for name, times in seconds.items()}


def run_rank(rank: int, ranks: int, identifier: bytes, folder: str, repeats: int) -> None:
    torch.set_num_threads(1)
    peer.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=ranks)
    communicator = capi.join(capi.CPU, ranks, identifier, rank)
    for title, size in SIZES.items():
        for dtype in (torch.float32, torch.bfloat16):
            ours, theirs = compare(communicator, ranks, dtype, size, repeats).values()
            if rank == 0:
                times = f"{ours * 1e3:.3g} ms | {theirs * 1e3:.3g} ms | {theirs / ours:.2f}x"
                print(f"| {ranks} | {title} | {capi.DTYPE_NAMES[dtype]} | {times} |", flush=True)
    capi.call("infinicclCommDestroy", communicator)
    peer.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 4])
    parser.add_argument("--repeats", type=int, default=15)
    options = parser.parse_args()
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    print("| Ranks | Size | Dtype | InfiniCCL | torch.distributed | Ratio |\n|--:|--:|---|--:|--:|--:|")
    for ranks in options.ranks:
        with tempfile.TemporaryDirectory() as folder:
            torch.multiprocessing.spawn(run_rank, (ranks, capi.unique_id(capi.CPU), folder, options.repeats), ranks)


if __name__ == "__main__":
    main()
