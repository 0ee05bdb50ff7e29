"""The results of each call, and the refusal of bad arguments."""

import ctypes
import math

import pytest
import torch

from scripts import capi
from support import fails, process
from support.collectives import CHECKS, check_all_reduce
from support.ranks import Rank, communicators, on_threads, start_checked_rank

F32 = torch.float32


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_threads(real_device, ranks, check):
    on_gpu = real_device.kind == capi.NVIDIA
    if on_gpu and ranks > capi.gpu_count():
        pytest.skip(f"needs {ranks} GPUs")
    with communicators(real_device.kind, ranks) as made:
        on_threads(ranks, lambda r: check(Rank(made[r], r, ranks, f"cuda:{r}" if on_gpu else "cpu")))


@pytest.mark.parametrize("ranks", [2, 4])
def test_processes(real_device, ranks):
    identifier = capi.unique_id(real_device.kind)
    for rank in [start_checked_rank(real_device.kind, ranks, identifier, r) for r in range(ranks)]:
        process.finish(rank)


def test_threads_join_by_an_id_and_belong_to_two_communicators():
    identifiers = [capi.unique_id(capi.CPU) for _ in range(2)]

    def member(r):
        for rank in [Rank(capi.join(capi.CPU, 2, identifier, r), r, 2) for identifier in identifiers]:
            check_all_reduce(rank, F32, 10)
            capi.call("infinicclCommDestroy", rank.communicator)

    on_threads(2, member)


def test_one_thread_drives_all_ranks_in_a_group():
    with communicators(capi.CPU, 3) as made:
        ranks, values = [Rank(made[r], r, 3) for r in range(3)], torch.arange(6.0).view(3, 2)
        with ranks[0].group():
            for rank, row in zip(ranks, values, strict=True):
                rank.call("AllReduce", row, row, 2, F32, "SUM")
    assert values.tolist() == [[6, 9]] * 3


def test_a_graph_outlives_its_communicator(gpu):
    x, y = torch.zeros(2, 1000, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with communicators(capi.NVIDIA, 1) as [made], torch.cuda.graph(graph):
        rank = Rank(made, 0, 1, "cuda")
        rank.stream = torch.cuda.current_stream().cuda_stream
        rank.call("AllReduce", x, y, 1000, F32, "SUM")
    x.fill_(3)
    graph.replay()
    assert torch.equal(y, x)


def all_reduced_on_cpu(rows, reduction):
    with communicators(capi.CPU, len(rows)) as made:
        on_threads(
            len(rows),
            lambda r: Rank(made[r], r, len(rows)).call(
                "AllReduce", rows[r], rows[r], rows.shape[1], rows.dtype, reduction
            ),
        )
    return rows


@pytest.mark.parametrize("count", [100, 100_000])
def test_the_cpu_rounds_once_and_alike_on_all_ranks(count):
    rows = torch.randn(4, count).bfloat16()
    want = sum(rows.float()).bfloat16()
    assert torch.equal(all_reduced_on_cpu(rows, "SUM"), want.expand(4, -1))


def test_extreme_values_on_the_cpu():
    assert all_reduced_on_cpu(torch.full((2, 3), 6e4).half(), "AVG").unique().tolist() == [6e4]
    for reduction in ("MAX", "MIN"):
        assert all_reduced_on_cpu(torch.tensor([[math.nan, 1], [1, math.nan]]), reduction).isnan().all()
    unsigned = torch.tensor([[2**63 + 1], [5]], dtype=torch.uint64)
    assert all_reduced_on_cpu(unsigned, "MAX").tolist() == [[2**63 + 1]] * 2
    assert all_reduced_on_cpu(torch.tensor([[2**53 + 1], [2]]), "PROD").tolist() == [[2**54 + 2]] * 2


def test_a_refused_call_writes_nothing_and_spoils_nothing(real_device):
    x = torch.ones(8, device=real_device.torch)
    with communicators(real_device.kind, 1) as [made]:
        rank = Rank(made, 0, 1, real_device.torch)
        for arguments, status, reason in [
            (("AllReduce", None, x, 4, F32, "SUM"), "NULL_POINTER", "infinicclAllReduce: sendbuf is NULL"),
            (("AllReduce", x, None, 4, F32, "SUM"), "NULL_POINTER", "recvbuf is NULL"),
            (("AllReduce", x, x, 4, torch.float64, "SUM"), "BAD_TENSOR_DTYPE", "datatype is F64"),
            (("AllReduce", x, x, 4, 99, "SUM"), "BAD_TENSOR_DTYPE", "99 is not a dtype"),
            (("AllReduce", x, x, 4, F32, 5), "BAD_PARAM", "op is 5"),
            (("AllReduce", x, x, 2**64 - 1, F32, "SUM"), "BAD_PARAM", "the limit"),
            (("AllReduce", x, x[1:], 4, F32, "SUM"), "BAD_PARAM", "overlap"),
            (("AllReduce", x.data_ptr() + 2, x[4:], 1, F32, "SUM"), "BAD_PARAM", "not a multiple of 4 bytes"),
            (("Broadcast", x, x, 0, F32, 0), "BAD_PARAM", "count is 0"),
            (("Broadcast", x, x, 4, F32, 1), "BAD_PARAM", "root is 1, but there are 1 ranks"),
            (("Broadcast", None, x, 4, F32, 0), "NULL_POINTER", "sendbuf is NULL"),
            (("Send", x, 0, F32, 0), "BAD_PARAM", "count is 0"),
            (("Send", x, 4, F32, -1), "BAD_PARAM", "peer is -1"),
            (("Send", x, 4, F32, 0), "BAD_PARAM", "its own peer"),
            (("Recv", None, 4, F32, 0), "NULL_POINTER", "recvbuf is NULL"),
            (("AllGatherV", x, x, None, 1, F32), "NULL_POINTER", "counts is NULL"),
            (("ReduceScatterV", x, x, [2, 2], 2, F32, "SUM"), "BAD_PARAM", "nranks is 2, but there are 1 ranks"),
        ]:
            with fails(status, reason):
                rank.call(*arguments)
        with fails("BAD_PARAM", "no open group"):
            capi.call("infinicclGroupEnd", made)
        assert x.tolist() == [1] * 8
        check_all_reduce(rank, F32, 5)


@pytest.mark.parametrize("name", [name for name in capi.function_names() if name.startswith("infiniccl")])
def test_null(name):
    blank = {capi.UniqueId: capi.UniqueId(), ctypes.c_int: 1}
    arguments = [blank.get(ctype, 0) for ctype in capi.function(name).argtypes]
    if name == "infinicclCommDestroy":
        assert capi.function(name)(*arguments) == 0
    else:
        with fails("NULL_POINTER", f"{name}: "):
            capi.call(name, *arguments)


def test_bad_counts_ranks_and_devices(real_device):
    kind, made = real_device.kind, (ctypes.c_void_p * 2)()
    for ranks, rank, reason in [(0, 0, "nranks is 0"), (2, 2, "rank is 2"), (2, -1, "rank is -1")]:
        with fails("BAD_PARAM", reason):
            capi.join(kind, ranks, bytes(128), rank)
    with fails("BAD_PARAM", "does not come from infinicclGetUniqueId"):
        capi.join(kind, 1, bytes(128), 0)
    with fails("BAD_PARAM", "ndevice is 0"):
        capi.call("infinicclCommInitAll", kind, made, 0, made)
    with fails("DEVICE_TYPE_NOT_SUPPORTED", "ASCEND"):
        capi.call("infinicclCommInitAll", capi.CONSTANTS["INFINI_DEVICE_ASCEND"], made, 1, made)
    if kind == capi.NVIDIA:
        for numbers, status, reason in [([0, 0], "BAD_PARAM", "GPU 0 twice"), ([0, 99], "DEVICE_NOT_FOUND", "99")]:
            with fails(status, reason):
                capi.call("infinicclCommInitAll", kind, made, 2, capi.array(ctypes.c_int, numbers))
        with fails("BAD_PARAM", "comm_id is for CPU"):
            capi.join(kind, 1, capi.unique_id(capi.CPU), 0)
    assert list(made) == [None, None]
