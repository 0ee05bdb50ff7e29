#!/usr/bin/env python3
"""Holds the includes of src/ to the direction that docs/development.md draws."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path, PurePosixPath

# Each may include those before it.
LAYERS = [
    "core",
    "devices",
    "elementwise",
    "reduce",
    "sort",
    "index",
    "gemm",
    "attention",
    "recurrent",
    "composite",
    "ops",
]
BACK_ENDS = {"cpu", "nvidia", "cuda", "plugin"}


def engine_of(file: PurePosixPath) -> str:
    return "/".join(part for part in file.parent.parts if part not in BACK_ENDS)


def objection(source: PurePosixPath, included: PurePosixPath) -> str | None:
    if included.parts[0] != source.parts[0]:
        return None if included.parts[0] == "common" else "the libraries share only common/"
    if source.parts[0] != "infiniop":
        return None
    own, other = source.parts[1], included.parts[1]
    if own not in LAYERS or other not in LAYERS:
        return f"{own if own not in LAYERS else other} is no layer"
    if LAYERS.index(other) > LAYERS.index(own):
        return f"{other} is above {own}"
    if other == "ops" and included.parent != source.parent:
        return "what operators share belongs in an engine"
    if BACK_ENDS & set(included.parts) and (own == "ops" or source.parts[2] == "jit"):
        return "this code names no device"
    if BACK_ENDS & set(included.parts) and other not in (own, "devices"):
        return f"a back end of {other} is its own"
    return None


def faults(root: Path) -> Iterator[str]:
    uses: dict[str, set[str]] = defaultdict(set)
    for path in sorted(path for path in root.rglob("*") if path.suffix in (".h", ".cc", ".cuh")):
        source = PurePosixPath(path.relative_to(root))
        for included in map(PurePosixPath, re.findall(r'^#include "(.+/.+)"', path.read_text(), re.MULTILINE)):
            if reason := objection(source, included):
                yield f"{source} includes {included}: {reason}"
            elif engine_of(source) != engine_of(included):
                uses[engine_of(source)].add(engine_of(included))
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        yield f"these include each other: {', '.join(error.args[1][1:])}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parent.parent / "src")) or None)
