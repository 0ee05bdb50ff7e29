"""The folder of compiled kernels."""

import os
import re
import runpy
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from infiniop import _core, _raw
from infiniop._error import Error

# An entry, or what a killed process left of one. The folder may hold other people's files too.
ENTRY = re.compile(r"[0-9a-f]{32}\.kernel(\.[0-9a-f]{16})?")


def folder() -> Path:
    if chosen := os.environ.get("INFINI_CACHE_DIR"):
        return Path(chosen)
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".cache") / "infiniop"


def entries() -> list[Path]:
    return [path for path in folder().glob("*") if ENTRY.fullmatch(path.name)]


def summary() -> str:
    sizes = [path.stat().st_size for path in entries()]
    return f"{len(sizes)} kernels of {sum(sizes) / 2**20:.1f} MiB in {folder()}"


def show() -> None:
    for path in sorted(entries(), key=os.path.getmtime):
        symbol = re.search(rb"\.text\.(\w+)", path.read_bytes())
        used = time.strftime("%Y-%m-%d %H:%M", time.localtime(path.stat().st_mtime))
        print(f"{used} {path.stat().st_size // 1024:6} KiB  {symbol[1].decode() if symbol else path.name}")
    print(summary())


def clear() -> None:
    for path in entries():
        path.unlink(missing_ok=True)
    print(summary())


def warm(architecture: str, command: Sequence[str]) -> None:
    """Runs a Python script on whatever device it uses, and compiles each of its calls for the architecture too."""
    _core.warm_for(architecture)
    folder().mkdir(parents=True, exist_ok=True)
    if not os.access(folder(), os.W_OK):
        raise Error(f"{folder()} cannot be written")
    _raw.warmed_architecture = architecture
    sys.argv = list(command)
    sys.path.insert(0, str(Path(command[0]).resolve().parent))
    try:
        runpy.run_path(command[0], run_name="__main__")
    finally:
        print(summary())
