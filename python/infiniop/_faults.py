"""Errors that a GPU finds after a call has returned."""

from typing import Any

from infiniop import _core


def synchronize(device: Any = "cuda") -> None:
    """Waits for a device, such as "cuda:1", and raises Error if a call there has met an index out of range."""
    _core.synchronize(str(device))


def poll_async_error(device: Any = "cuda") -> None:
    """Raises that error without waiting, for programs that synchronise through another library."""
    _core.poll_async_error(str(device))
