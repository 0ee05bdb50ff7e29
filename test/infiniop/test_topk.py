import pytest
import torch

from scripts.capi import Layout
from support import FLOATS, Buffer, Case, constant, each, fails, random_bits
from support.selection import ascending, check_topk, few_values, special_values

# Each with its k.
CASES = {
    Case("experts of tokens", (70, 128), axis=1): 8,
    Case("a warp's longest row", (9, 512), axis=1): 512,
    Case("rows for a block", (5, 3001), strides=(3010, 1), offset=1, axis=1): 50,
    Case("a block's longest row", (2, 16384), axis=1): 300,
    Case("vocabulary", (2, 70001), axis=1): 50,
    Case("a last chunk shorter than k", (32771,), axis=0): 256,
    Case("three rounds", (300000,), axis=0): 256,
    Case("too many to thin out", (2, 40000), axis=1): 5000,
    Case("columns", (200, 33), axis=0): 7,
    Case("ties", (4, 2000), values=few_values, axis=1): 500,
    Case("ties across chunks", (40000,), values=few_values, axis=0): 100,
    Case("ties across spans", (20000,), values=few_values, axis=0): 9000,
    Case("sorted already", (2, 5000), values=ascending, axis=1): 3,
    Case("special values", (6, 90), values=special_values, axis=1): 60,
    Case("winners are -inf", (4,), values=constant([-torch.inf, 5, -torch.inf, -torch.inf]), axis=0): 3,
    Case("one element", (3, 1), axis=1): 1,
    Case("none wanted", (3, 5), axis=1): 0,
    Case("no rows", (0, 5), axis=1): 2,
}


@each(CASES, [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("largest", [True, False])
def test_matches_a_stable_sort(device, case, dtype, largest):
    check_topk(device, case.input(dtype), CASES[case], case.axis, largest)


@each(dtypes=[*FLOATS, torch.int32, torch.int64, torch.uint32, torch.uint64])
@pytest.mark.parametrize(("length", "k"), [(700, 400), (20000, 3000)])
def test_orders_any_bits(main_device, dtype, length, k):
    check_topk(main_device, Buffer.of(random_bits(dtype, (2, length))), k, 1, True, torch.int64)


def test_refusals(main_device):
    x, values, indices = Layout(torch.float32, (4, 6)), Layout(torch.float32, (4, 2)), Layout(torch.int32, (4, 2))
    with fails("BAD_PARAM", "k is 7"):
        main_device.create("TopK", values, indices, x, 7, 1, True, True)
    with fails("BAD_PARAM", "dim is 2"):
        main_device.create("TopK", values, indices, x, 2, 2, True, True)
    with fails("BAD_TENSOR_SHAPE", "values_output is [4, 2]", "needs [2, 6]"):
        main_device.create("TopK", values, indices, x, 2, 0, True, True)
    with fails("BAD_TENSOR_DTYPE", "indices_output is F32"):
        main_device.create("TopK", values, values, x, 2, 1, True, True)
    with fails("BAD_TENSOR_DTYPE", "need I64"):
        one = Layout(torch.float32, (1,)), Layout(torch.int32, (1,))
        main_device.create("TopK", *one, Layout(torch.float32, (2**31 + 1,)), 1, 0, True, True)


def test_a_run_must_repeat_the_settings(main_device):
    outputs, x = [Buffer(torch.float32, (2,)), Buffer(torch.int32, (2,))], Buffer.of(torch.randn(5))
    with fails("BAD_PARAM", "but were 2, 0 and true at create"):
        main_device.run("TopK", outputs, [x], [2, 0, True, True], [3, 0, True, True])
