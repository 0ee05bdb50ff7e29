"""What one rank does to check each collective. Every rank can work out the inputs of all."""

import itertools

import torch

from scripts import capi
from support.devices import captured
from support.ranks import Rank

DTYPES = [torch.float16, torch.bfloat16, torch.float32, torch.int32, torch.int64, torch.uint32, torch.uint64]
REDUCTIONS = {"SUM": torch.sum, "PROD": torch.prod, "MAX": torch.amax, "MIN": torch.amin, "AVG": torch.sum}
UNWRITTEN = 77


def inputs_of(rank, count, dtype, seed=0):
    """[ranks, count], as I64. Their sums and products are exact in every dtype."""
    generator = torch.Generator().manual_seed(seed + count)
    return torch.randint(-3 if dtype.is_signed else 0, 4, (rank.ranks, count), generator=generator)


def reduced(inputs, reduction, dtype):
    result = REDUCTIONS[reduction](inputs, 0).double()
    return (result / len(inputs) if reduction == "AVG" else result).to(dtype)


class Guarded:
    """Elements on the rank's device, between two that must stay unwritten."""

    def __init__(self, rank, dtype, count, values=None):
        host = torch.full((count + 2,), UNWRITTEN)
        host[1:-1] = UNWRITTEN if values is None else values
        self.all = host.to(dtype).to(rank.where)
        self.data = self.all[1:-1]

    def assert_is(self, want):
        got = self.all.cpu().double()
        assert got[0] == got[-1] == UNWRITTEN
        assert torch.equal(got[1:-1], want.double())


def check_all_reduce(rank, dtype, count, reduction="SUM", in_place=True):
    inputs = inputs_of(rank, count, dtype)
    source = Guarded(rank, dtype, count, inputs[rank.rank])
    target = source if in_place else Guarded(rank, dtype, count)
    rank.call("AllReduce", source.data, target.data, count, dtype, reduction)
    target.assert_is(reduced(inputs, reduction, dtype))


def check_reductions(rank):
    for dtype, reduction in itertools.product(DTYPES, REDUCTIONS):
        check_all_reduce(rank, dtype, 37, reduction)


def check_sizes(rank):
    for count, in_place in itertools.product((0, 1, 4096, 20_001, 1_500_001), (True, False)):
        check_all_reduce(rank, torch.float32, count, in_place=in_place)
    check_all_reduce(rank, torch.bfloat16, 700_003, "AVG")


def check_broadcast(rank):
    for root, in_place in itertools.product({0, rank.ranks - 1}, (True, False)):
        inputs = inputs_of(rank, 1001, torch.int64)
        source = Guarded(rank, torch.int64, 1001, inputs[rank.rank])
        target = source if in_place else Guarded(rank, torch.int64, 1001)
        rank.call("Broadcast", source.data, target.data, 1001, torch.int64, root)
        target.assert_is(inputs[root])


def parts_of(rank):
    """Each rank's count, and the arguments that say so."""
    uneven = [[5, 0, 300_001, 17][r % 4] for r in range(rank.ranks)]
    return [("", [n] * rank.ranks, [n]) for n in (0, 3, 280_001)] + [
        ("V", n, [n, rank.ranks]) for n in (uneven, uneven[::-1])
    ]


def check_all_gather(rank):
    for (form, counts, arguments), in_place in itertools.product(parts_of(rank), (True, False)):
        whole = inputs_of(rank, sum(counts), torch.float16)[0]
        target = Guarded(rank, torch.float16, len(whole))
        own = whole.split(counts)[rank.rank].half().to(rank.where)
        source = target.data.split(counts)[rank.rank].copy_(own) if in_place else own
        with rank.group():
            rank.call(f"AllGather{form}", source, target.data, *arguments, torch.float16)
        target.assert_is(whole)


def check_reduce_scatter(rank):
    for (form, counts, arguments), reduction in itertools.product(parts_of(rank), ("SUM", "MIN")):
        inputs = inputs_of(rank, sum(counts), torch.float32)
        source, target = inputs[rank.rank].float().to(rank.where), Guarded(rank, torch.float32, counts[rank.rank])
        want = reduced(inputs, reduction, torch.float32).split(counts)[rank.rank]
        for result in (target.data, source.split(counts)[rank.rank]):
            rank.call(f"ReduceScatter{form}", source, result, *arguments, torch.float32, reduction)
            assert torch.equal(result.cpu(), want)
        target.assert_is(want)


def check_transfers(rank):
    inputs = inputs_of(rank, 50_000, torch.int32)
    source, target = inputs[rank.rank].int().to(rank.where), Guarded(rank, torch.int32, 50_000)
    if (partner := rank.rank ^ 1) < rank.ranks:
        for sends in (rank.rank < partner, rank.rank > partner):
            rank.call("Send" if sends else "Recv", source if sends else target.data, 50_000, torch.int32, partner)
        target.assert_is(inputs[partner])

    # Everyone sends to everyone first, itself included, and a collective stands between. Only a group allows that.
    targets, total = [Guarded(rank, torch.int32, 50_000) for _ in range(rank.ranks)], Guarded(rank, torch.int32, 50_000)
    with rank.group():
        with rank.group():
            for peer, half in itertools.product(range(rank.ranks), source.chunk(2)):
                rank.call("Send", half, 25_000, torch.int32, peer)
        rank.call("AllReduce", source, total.data, 50_000, torch.int32, "SUM")
        for peer in range(rank.ranks):
            for half in targets[peer].data.chunk(2):
                rank.call("Recv", half, 25_000, torch.int32, peer)
    total.assert_is(inputs.sum(0))
    for target, want in zip(targets, inputs, strict=True):
        target.assert_is(want)


def check_capture(rank):
    x, y = torch.zeros(2, 1000, device=rank.where)

    def launch(stream):
        rank.stream = stream
        rank.call("AllReduce", x, y, 1000, torch.float32, "SUM")
        rank.stream = None

    with captured(launch) as replay:
        for seed in range(3):
            x.copy_((inputs := inputs_of(rank, 1000, torch.float32, seed))[rank.rank])
            replay()
            assert torch.equal(y.cpu(), inputs.sum(0).float())


CHECKS = [check_reductions, check_sizes, check_broadcast, check_all_gather, check_reduce_scatter, check_transfers]


def check_all(kind, ranks, identifier, number):
    on_gpu = kind == capi.NVIDIA
    gpu = number % capi.gpu_count() if on_gpu else 0
    rank = Rank(capi.join(kind, ranks, identifier, number, gpu), number, ranks, f"cuda:{gpu}" if on_gpu else "cpu")
    for check in [check_capture] * on_gpu + CHECKS:  # The capture is the very first call.
        check(rank)
    capi.call("infinicclCommCheck", rank.communicator)
    capi.call("infinicclCommDestroy", rank.communicator)
