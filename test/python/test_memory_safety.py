"""Overlapping arrays, indices out of range, and what a new result holds where nothing is computed."""

import numpy
import pytest
import torch

import infiniop


def square(device):
    return torch.arange(16.0, device=device).view(4, 4)


OVERLAPS = {
    "a row broadcast over its matrix": lambda x: infiniop.add(x.T, x[1], out=x.T),
    "a transpose in place": lambda x: infiniop.copy_(x, x.T),
    "a shifted slice": lambda x: infiniop.copy_(x[:, 1:], x[:, :3]),
    "updates as the output": lambda x: infiniop.scatter(x + 1, 0, (x.long() + 1) % 4, x, out=x),
    "a crop and a pad": lambda x: infiniop.pad(x, (-1, 1), out=x),
    "a weight as the output": lambda x: infiniop.fused_ffn(x + 1, x[0] + 1, x.repeat(2, 1), x, out=x),
    "an input that a bias would overwrite": lambda x: infiniop.linear(x, x + 1, x[0] + 1, out=x),
    "a weight in the output": lambda x: infiniop.rms_norm(x, (4,), x[2], out=x),
    "a reduction into its input": lambda x: infiniop.sum(x, 0, out=x[1]),
    "an expression": lambda x: infiniop.fuse("y = a + b")(x, x.T, out=x),
    "a table as the output": lambda x: infiniop.embedding(torch.tensor([3, 2, 1, 0], device=x.device), x, out=x),
}


@pytest.mark.parametrize("why", OVERLAPS)
def test_an_overlap_is_refused_with_nothing_lost(real_device, why):
    x = square(real_device.torch)
    with pytest.raises(infiniop.Error, match=r"overlap in memory|the same buffer"):
        OVERLAPS[why](x)
    assert torch.equal(x, square(real_device.torch))


def test_a_reversed_array_is_refused():
    b = numpy.arange(6.0)
    with pytest.raises(infiniop.Error, match="overlap in memory"):
        infiniop.copy_(b, b[::-1])
    assert b.tolist() == [0, 1, 2, 3, 4, 5]


def test_interleaved_slices_are_apart(random):
    qkv = random(5, 3, 8)
    q, k, v = qkv.unbind(1)
    want = torch.stack([k * v, k, torch.nn.functional.linear(k, k[:1].expand(8, 8), k[0])], 1)
    infiniop.mul(k, v, out=q)
    infiniop.linear(k, k[:1].expand(8, 8), k[0], out=v)
    torch.testing.assert_close(qkv, want)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, i: infiniop.embedding(i([1, 4]), x), "holds 4; need 0 to 3"),
        (lambda x, i: infiniop.take(x, i([-17])), "holds -17; need -16 to 15"),
        (lambda x, i: infiniop.scatter(x[0], 0, i([4]), x[1, :1]), "holds 4; need -4 to 3"),
        (lambda x, i: infiniop.cross_entropy(x, i([0, 1, -1, -100])), "holds -1; need 0 to 3"),
        (lambda x, i: infiniop.cross_entropy(x, i([0, 1, -1, 4]), ignore_index=-1), "holds 4; need 0 to 3"),
        (lambda x, i: infiniop.moe_align(i([[2]]).int(), 2, expert_map=i([0, 1]).int()), "holds 2; need 0 to 1"),
        (lambda x, i: infiniop.moe_align(i([[1]]).int(), 2, expert_map=i([0, 2]).int()), "expert_map holds 2"),
    ],
)
def test_an_index_out_of_range_is_raised_once(real_device, call, message):
    def call_and_wait():
        call(square(real_device.torch), lambda values: torch.tensor(values, device=real_device.torch))
        infiniop.synchronize(real_device.torch)

    with pytest.raises(infiniop.Error, match=message):
        call_and_wait()
    infiniop.synchronize(real_device.torch)


def test_a_replayed_graph_reports_to_a_poll_and_to_the_next_call(gpu):
    table, index = square("cuda"), torch.tensor([1], device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        infiniop.embedding(index, table)
    for value, report in ((5, infiniop.poll_async_error), (6, lambda: infiniop.tanh(table))):
        index.fill_(value)
        graph.replay()
        torch.cuda.synchronize()
        with pytest.raises(infiniop.Error, match=f"embedding failed on the device: input holds {value}"):
            report()
        report()


@pytest.fixture
def stale_memory():
    """PyTorch then fills what it allocates with NaN, or with the greatest integer."""
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


@pytest.mark.usefixtures("stale_memory")
def test_rows_of_no_request_are_zeros(random):
    def ints(*values):
        return torch.tensor(values, device=random(1).device)

    q, cache = random(8, 2, 16), random(1, 2, 16, 16)
    out = infiniop.paged_attention_prefill(q, cache, cache, ints([0]), ints(3), ints(1, 2))
    assert out.flatten(1).any(1).tolist() == [False, True] + [False] * 6

    x, gates, starts = random(1, 4, 2, 8), random(1, 4, 2), ints(0, 2, 3)
    results = [
        infiniop.chunk_gated_delta_rule(x, x, x, gates, gates, random(2, 2, 8, 8), starts),
        infiniop.kimi_delta_attention(x, x, x, x, gates, random(2), random(2, 8), random(2, 2, 8, 8), starts),
        infiniop.causal_conv1d(x.flatten(2), random(16, 1, 4), None, random(2, 16, 3), starts),
    ]
    for out in results:
        assert out[0].flatten(1).any(1).tolist() == [True, True, True, False]


@pytest.mark.usefixtures("stale_memory")
def test_the_unused_entries_of_routing_tables_are_set(real_device):
    ids = torch.tensor([[1, -1], [1, -1]], dtype=torch.int32, device=real_device.torch)
    assert set(infiniop.moe_align(ids, 4)[1].tolist()) == {-1, 1}
    *_, tokens, places = infiniop.prepare_moe_input(ids, 4, 8, 8)
    assert (tokens.tolist(), places.tolist()) == ([0, 1, 0, 0], [0, 0, 1, 0])
