"""Prints the microseconds until torch.compile has first run a case of cases.py. Give it empty caches."""

import sys
import time

import torch

from bench import cases


def main() -> None:
    build = getattr(cases, sys.argv[1])
    work = build(lambda shape: torch.randn(shape, device="cuda", dtype=torch.bfloat16), (16384, 4096))
    compiled = torch.compile(work.peer, dynamic=False)
    start = time.perf_counter()
    compiled(*work.peer_inputs)
    print((time.perf_counter() - start) * 1e6)


if __name__ == "__main__":
    main()
