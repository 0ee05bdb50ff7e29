"""A cache that was warmed for an architecture must serve every card of it."""

import ctypes
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import pytest

from scripts import capi
from support.samples import OPERATORS, trial_of
from support.trials import Refused

# Multiprocessors and MiB of L2: an H100 SXM, an H100 PCIe, a MIG slice, and more than any card has.
CARDS = [(132, 50), (114, 50), (16, 5), (400, 128)]
# What stands in for the extents 4 and 32 of a sample.
SIZES = [(4, 32), (4, 1 << 20), (64, 40000), (200, 200), (512, 16384), (1024, 64), (2048, 2048), (8192, 1024)]


@cache
def recorder():
    library = ctypes.CDLL(str(capi.BUILD / "lib/librecording_device.so"))
    library.makeRecordingHandle.restype, library.takeRequests.restype = ctypes.c_void_p, ctypes.c_char_p
    return library


@cache
def card(architecture, multiprocessors, l2):
    pointer = recorder().makeRecordingHandle(architecture.encode(), multiprocessors, l2 << 20)
    return SimpleNamespace(handle=SimpleNamespace(pointer=pointer))


def resized(trial, rows, width):
    def resize(_, tensor):
        return replace(tensor, shape=tuple({4: rows, 32: width}.get(extent, extent) for extent in tensor.shape))

    return trial.with_tensors(resize)


def kernels_of(trial, device):
    recorder().takeRequests()
    with trial.created(device):
        return set(recorder().takeRequests().decode().split("\f"))


@pytest.mark.usefixtures("nvrtc")
@pytest.mark.parametrize("name", OPERATORS)
def test_kernels_do_not_depend_on_multiprocessors_or_l2(name):
    for size in SIZES:
        trial = resized(trial_of(name), *size)
        try:
            warmed = kernels_of(trial, card("sm_90", *CARDS[0]))
        except Refused:
            assert size != SIZES[0]
            continue
        for other in CARDS[1:]:
            assert kernels_of(trial, card("sm_90", *other)) == warmed, f"{size} on {other}"
