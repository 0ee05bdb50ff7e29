import math

import pytest
import torch

from scripts.capi import Layout
from support import Buffer, Case, constant, each, fails, normal
from support.reduction import USUAL, WALKS, check_cross_entropy, random_targets, with_classes_last

CASES = [
    *WALKS,
    Case("rank 1", (100,)),
    Case("large logits", (4, 500), values=normal(1e4, 3)),
    Case("a masked start", (2, 4098), values=constant([-math.inf] * 4096 + [0, 0])),
    Case("all masked", (2, 3), values=constant(-math.inf)),
    Case("NaN, also in rows that are ignored", (9, 3), values=constant([1, math.nan, 2])),
]


@each(CASES, USUAL)
@pytest.mark.parametrize("index_dtype", [torch.int32, torch.int64], ids=str)
def test_matches_pytorch(main_device, case, dtype, index_dtype):
    x = with_classes_last(case, dtype)
    check_cross_entropy(main_device, x, Buffer.in_order(random_targets(x, index_dtype), padding=1))


def test_masked_classes_add_nothing(main_device):
    x = Buffer(torch.float32, (2, 4098), values=constant([-math.inf] * 4096 + [0, 1]))
    check_cross_entropy(main_device, x, Buffer.of(torch.tensor([4096, 4097])))


def test_says_which_argument_is_wrong(main_device):
    y, x = Layout(torch.float32, (3,)), Layout(torch.float32, (3, 4))
    with fails("BAD_TENSOR_SHAPE", "target is [4], but x of shape [3, 4] needs [3]"):
        main_device.create("CrossEntropy", y, x, Layout(torch.int64, (4,)))
    with fails("BAD_TENSOR_DTYPE", "target is F32"):
        main_device.create("CrossEntropy", y, x, y)
    with fails("BAD_TENSOR_SHAPE", "fewer than 2^31"):
        main_device.create("CrossEntropy", y, Layout(torch.float32, (3, 2**31)), Layout(torch.int64, (3,)))
