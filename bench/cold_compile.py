"""Prints JSON of the microseconds until torch.compile has first run each fused case. Give it empty caches."""

import json
import time

import torch

from bench.cases import custom_norm, five_operations


def main() -> None:
    figures = {}
    for title, build in (("the five operations", five_operations), ("the fused norm", custom_norm)):
        work = build(lambda shape: torch.randn(shape, device="cuda", dtype=torch.bfloat16), (16384, 4096))
        compiled = torch.compile(work.peer, dynamic=False)
        start = time.perf_counter()
        compiled(*work.peer_inputs)
        figures[f"torch.compile of {title}, cold"] = (time.perf_counter() - start) * 1e6
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
