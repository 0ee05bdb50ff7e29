import pytest
import torch

from scripts.capi import Layout
from support import Buffer, assert_within_ulps, each, fails
from support.attention import boundary_keys
from support.sparse import F8, as_bytes, attended, records

SLOTS = 3000


def run(device, q, stored, indices, lengths, scale, offset=0):
    out = Buffer(torch.bfloat16, (*q.shape[:2], 512), offset=offset)
    inputs = [Buffer.of(q, offset=offset), Buffer.of(stored[:, None], offset=4 * offset)]
    inputs += [Buffer.of(indices[:, None].int()), Buffer.of(torch.tensor(lengths).int())]
    device.run("Fp8SparseMla", [out], inputs, [scale])
    return out.read()


def check(device, heads, listed, lengths, scale=0.04, offset=0):
    stored, keys = records(torch.randn(SLOTS, 512).bfloat16(), torch.randn(SLOTS, 64).bfloat16())
    stored[0] = 0xFF  # NaN, in a slot that nothing lists.
    # Callers pad their lists on both sides of the slots.
    padding = torch.tensor([-1, -1, SLOTS, SLOTS + 7, 2**31 - 1, -(2**31)])
    indices = torch.randint(1, SLOTS, (len(lengths), listed))
    indices = indices.where(torch.rand(indices.shape) < 0.9, padding[torch.randint(len(padding), indices.shape)])
    indices[-1, 128:256] = -1  # Whole tiles
    counted = [row[: max(length, 0)] for row, length in zip(indices, lengths, strict=True)]
    q = torch.randn(len(lengths), heads, 576)
    for query, row in zip(q, counted, strict=True):  # One head favours each entry that a tile or a split could lose.
        favoured = row[boundary_keys(len(row))].clamp(1, SLOTS - 1)
        query.index_add_(0, torch.arange(len(favoured)) % heads, keys[favoured].float() / 4)
    q = q.bfloat16()
    for got, query, row in zip(run(device, q, stored, indices, lengths, scale, offset), q, counted, strict=True):
        own = keys[row[(row >= 0) & (row < SLOTS)]].double()
        want, sizes = attended(query.double(), own, own[:, :512], scale)
        assert_within_ulps(got, want, 1 << 16, scale=sizes)


@each([(2, 1), (16, 75), (70, 700)])
def test_matches_pytorch(device, case):
    check(device, *case, [1, 0, -3, 40, 1 << 20])


@pytest.mark.parametrize(("scale", "offset"), [(0.0, 0), (-0.04, 0), (0.04, 1)])
def test_any_scale_and_alignment(real_device, scale, offset):
    check(real_device, 20, 300, [70, 0, 300], scale, offset)


@each([(128, 2048, 1), (128, 300, 70), (3, 130, 300)])
def test_each_way_to_split_the_work(gpu, device, case):
    heads, listed, tokens = case
    check(device, heads, listed, [listed] * tokens)


def test_tokens_go_in_batches(real_device):
    check(real_device, 1, 30000, [9, 5, 0, 33, 2])


def test_every_code_is_decoded_exactly(real_device):
    codes = torch.arange(2048).view(4, 512).remainder(255).to(torch.uint8)
    codes[codes == 0x7F], scales = 0, torch.rand(4, 4) * torch.tensor([1e-20, 1, -3, 1e20])
    stored = torch.cat([codes, as_bytes(scales), torch.zeros(4, 128, dtype=torch.uint8)], 1)
    got = run(real_device, torch.zeros(4, 1, 576).bfloat16(), stored, torch.arange(4)[:, None], [1] * 4, 1.0)
    assert torch.equal(got[:, 0], (codes.view(F8).float() * scales.repeat_interleave(128, 1)).bfloat16())


def layouts(tokens, listed):
    out, q = (Layout(torch.bfloat16, (tokens, 16, size)) for size in (512, 576))
    lists = Layout(torch.int32, (tokens, 1, listed)), Layout(torch.int32, (tokens,))
    return out, q, Layout(torch.uint8, (SLOTS, 1, 656)), *lists


@pytest.mark.tuned
def test_a_gpu_makes_no_copy_of_the_keys(device):
    if device.name.startswith("cpu"):
        pytest.skip("the CPU decodes them first")
    small, large = (device.create("Fp8SparseMla", *layouts(*sizes), 1.0) for sizes in ((1, 1), (4096, 1 << 16)))
    assert small.workspace_size == large.workspace_size


def test_refuses_a_scale_that_is_no_number(main_device):
    with fails("BAD_PARAM", "scale is nan"):
        main_device.create("Fp8SparseMla", *layouts(1, 1), float("nan"))
