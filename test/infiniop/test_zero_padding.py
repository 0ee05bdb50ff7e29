import pytest
import torch

from scripts.capi import Layout
from support import Buffer, assert_same_bits, each, fails


@each([(9, 3), (700, 2, 515), (9,)], [torch.bfloat16, torch.float64])
@pytest.mark.parametrize("starts", [[0, 2, 9], [2, 2, 5], [4], [0, 0]], ids=str)
def test_zeroes_the_rows_of_no_sequence(main_device, case, dtype, starts):
    want = torch.randn(case).to(dtype)
    y = Buffer.of(want, offset=1)
    main_device.run("ZeroPadding", [y], [Buffer.of(torch.tensor(starts, dtype=torch.int32), strides=(2,))])
    want[: starts[0]] = want[starts[-1] :] = 0
    assert_same_bits(y, want)


def test_says_what_is_wrong(main_device):
    with fails("BAD_TENSOR_STRIDES", "need it dense"):
        main_device.create("ZeroPadding", Layout(torch.float32, (3, 4), (5, 1)), Layout(torch.int32, (2,)))
    with fails("BAD_TENSOR_SHAPE", "cu_seqlens is [0]"):
        main_device.create("ZeroPadding", Layout(torch.float32, (3, 4)), Layout(torch.int32, (0,)))
