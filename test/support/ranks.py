"""Ranks as threads of this process, or as processes of their own."""

import ctypes
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch

from scripts import capi
from support import process


@contextmanager
def communicators(kind, ranks):
    made = (ctypes.c_void_p * ranks)()
    numbers = range(ranks) if kind == capi.NVIDIA else [0] * ranks
    capi.call("infinicclCommInitAll", kind, made, ranks, capi.array(ctypes.c_int, numbers))
    try:
        yield list(made)
    finally:
        for communicator in made:
            capi.call("infinicclCommDestroy", communicator)


def on_threads(count, body):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(body, range(count)))


def own_gpu_for(rank, ranks):
    """The environment of a rank's process. With too few GPUs, ranks share one: NCCL allows that on different hosts."""
    return {} if ranks <= capi.gpu_count() else {"NCCL_HOSTID": f"rank-{rank}", "NCCL_IB_DISABLE": "1"}


class Rank:
    """Collectives on PyTorch's tensors, which stay where the communicator is."""

    def __init__(self, communicator, rank, ranks, where="cpu"):
        self.communicator, self.rank, self.ranks, self.where = communicator, rank, ranks, where
        self.stream = None

    def call(self, name, *arguments):
        def converted(argument):
            if isinstance(argument, torch.dtype):
                return capi.dtype_number(argument)
            if isinstance(argument, list):
                return capi.array(ctypes.c_size_t, argument)
            if isinstance(argument, str):
                return capi.CONSTANTS[f"INFINICCL_{argument}"]
            return argument.data_ptr() if isinstance(argument, torch.Tensor) else argument

        capi.call(f"infiniccl{name}", *map(converted, arguments), self.communicator, self.stream)

    @contextmanager
    def group(self):
        capi.call("infinicclGroupStart", self.communicator)
        try:
            yield
        finally:
            capi.call("infinicclGroupEnd", self.communicator)


# For process.start(): a rank without PyTorch, which dies of SIGPIPE as a C program would.
LIGHT_RANK = """
import signal, time
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
ccl = c.CDLL(sys.argv[1] + "/libinfiniccl.so")

class Id(c.Structure):
    _fields_ = (("internal", c.c_ubyte * 128),)

def join(kind, ranks, identifier, rank):
    lib.infinirtGetDeviceCount(kind, c.byref(count := c.c_int()))
    check(lib.infinirtSetDevice(kind, rank % count.value))
    return make(ccl.infinicclCommInitRank, [], ranks, Id.from_buffer_copy(identifier), rank)

def all_reduce(comm, value, count=4):
    # Returns the first element of the sum, or the error.
    host, memory = (c.c_float * count)(value), make(lib.infinirtMalloc, [], c.c_size_t(4 * count))
    check(lib.infinirtMemcpy(memory, host, c.c_size_t(4 * count), 1))
    if ccl.infinicclAllReduce(memory, memory, c.c_size_t(count), 13, 0, comm, None):
        return lib.infiniGetLastError().decode()
    if not lib.infinirtMemcpy(host, memory, c.c_size_t(4), 2):
        return host[0]
    assert b"a collective was aborted" in lib.infiniGetLastError() and ccl.infinicclCommCheck(comm)
    return lib.infiniGetLastError().decode()
"""


def start_rank(kind, ranks, identifier, rank, code, **settings):
    """Runs `code` in a process that has joined as `comm`."""
    joined = f"rank = {rank}; comm = join({kind}, {ranks}, {identifier!r}, rank)\n"
    return process.start(
        LIGHT_RANK + joined + code, **(own_gpu_for(rank, ranks) if kind == capi.NVIDIA else {}), **settings
    )


def start_checked_rank(kind, ranks, identifier, rank):
    """Runs every check of support.collectives in a process."""
    code = f"from support.collectives import check_all; check_all({kind}, {ranks}, {identifier!r}, {rank})"
    paths = os.pathsep.join(map(str, (capi.REPOSITORY, capi.REPOSITORY / "test", *sys.path)))
    return process.start(code, PYTHONPATH=paths, **(own_gpu_for(rank, ranks) if kind == capi.NVIDIA else {}))
