import ctypes
import math
from itertools import accumulate, pairwise

import pytest
import torch

from support import Buffer, assert_within_ulps, each, fails
from support.stacks import BLOCKS, PACKED, backwards, placed, random_stack, scaled_f8, sum_ulps

BF16, F32 = torch.bfloat16, torch.float32


def multiply(device, x, stack, offsets, x_scales=None, bias=None, place=Buffer.of, result=F32):
    y = place(torch.full((len(x), stack.values.shape[1]), math.nan, dtype=result))
    weights = Buffer.of(stack.stored) if stack.layout else place(stack.stored)
    others = placed([torch.tensor(offsets).int(), x_scales, stack.scales, bias], place)
    device.run("GroupedGemm", [y], [place(x), weights, *others], [stack.layout and ctypes.byref(stack.layout)])
    return y.read()


def check(device, kind, dtype, sizes, n=136, k=160, place=Buffer.of, result=F32):
    """Two rows before the groups and one after them are in none."""
    offsets = list(accumulate([2, *sizes]))
    x, x_scales = torch.randn(offsets[-1] + 1, k).to(dtype), None
    values = x.double()
    if kind == "F8 blocks":
        x, x_scales, values = scaled_f8(x.shape, BLOCKS["F8 groups"])
    stack, bias = random_stack(device, kind, dtype, len(sizes), n, k), torch.randn(len(sizes), n).to(dtype)
    got = multiply(device, x, stack, offsets, x_scales, bias, place, result)
    assert not got[[0, 1, -1]].any()
    for g, (first, end) in enumerate(pairwise(offsets)):
        rows, added = values[first:end], bias[g].double()
        size = rows.abs() @ stack.values[g].abs().T + added.abs()
        *others, last = (rows @ weights[g].T + added for weights in stack.readings(dtype))
        if not any(((got[first:end] - want).abs() <= 2**-21 * size).all() for want in others):
            assert_within_ulps(got[first:end], last, sum_ulps(device, x, result), scale=size)


@each(["plain", "F8 rows", "F8 blocks", *PACKED], [BF16, F32])
def test_groups_of_every_size(cpu, case, dtype):
    check(cpu, case, dtype, [0, 1, 5, 0, 0, 17, 200, 3, 0])


@each(["plain", "F8 tensor", "F8 blocks", "GPTQ"])
def test_any_strides(real_device, case):
    check(real_device, case, torch.float16, [3, 0, 9], n=130, place=backwards)


def test_each_device(main_device):
    check(main_device, "F8 blocks", BF16, [20, 0, 3])


@each(["plain", "F8 rows", "F8 blocks"])
def test_gpu_kernels(gpu, case):
    """Every width of tile; more groups than a warp reads at once; tiles that blocks claim; and split-K."""
    check(gpu, case, BF16, [16 * i - i % 3 for i in range(1, 17)] + [0, 700, 257], n=392, k=272, result=BF16)
    check(gpu, case, BF16, [0] * 40 + [1, 5, 0, 33] * 15, n=130, result=BF16)
    check(gpu, case, BF16, [300, 0, 97, 515, 1, 258] * 2, n=4200, k=1296, result=BF16)
    check(gpu, case, BF16, [3, 0, 40], n=72, k=8192, result=BF16)


@each(dtypes=[BF16, F32])
def test_tiles_of_more_than_256_rows(gpu, dtype):
    check(gpu, "plain", BF16, [257, 272, 7, 273, 288, 289, 150, 577] * 4, n=2056, k=336, result=dtype)


@each(["GPTQ", "MXFP4"])
def test_gpu_kernels_for_packed_weights(gpu, case):
    check(gpu, case, BF16, [0] * 40 + [1, 5, 0, 9] * 3, n=72)
    check(gpu, case, BF16, [150, 0, 33, 300], n=300)
    check(gpu, case, F32, [3, 0, 9], n=40, k=4096)


def test_one_group_and_none_in_use(real_device):
    for kind in ("plain", "F8 rows"):
        for sizes in ([130], [0, 0], [0] * 20 + [1]):
            check(real_device, kind, BF16, sizes, n=7, k=9)


def test_offsets_that_descend(real_device):
    with fails("BAD_PARAM", "offsets holds 1"):
        multiply(real_device, torch.ones(4, 8), random_stack(real_device, "plain", F32, 2, 8, 8), [0, 3, 1])


@pytest.mark.parametrize("offsets", [[0, 300, 1], [-5, 10, 20], [0, 2**31 - 1, 2**31 - 1]])
def test_bad_offsets_keep_a_gpu_within_its_tensors(gpu, offsets):
    with fails("BAD_PARAM", "offsets holds"):
        multiply(gpu, torch.ones(400, 64).to(BF16), random_stack(gpu, "plain", BF16, 2, 264, 64), offsets)


def test_what_is_refused(real_device):
    stack, x = random_stack(real_device, "MXFP4", F32, 2, 8, 32), torch.ones(4, 32)
    with fails("BAD_TENSOR_SHAPE", "offsets is [2]"):
        multiply(real_device, x, stack, [2, 4])
    tensors = [Buffer(F32, (4, 8)), Buffer.of(x), Buffer.of(stack.stored, offset=1), Buffer.of(torch.arange(3).int())]
    with fails("BAD_PARAM", "weights"):
        real_device.run("GroupedGemm", tensors[:1], [*tensors[1:], None, None, None], [ctypes.byref(stack.layout)])
    stack.stored = stack.stored[:, 4:]
    with fails("BAD_TENSOR_SHAPE", "but its layout has"):
        multiply(real_device, x, stack, [0, 2, 4])
