import pytest
import torch

from scripts.capi import Layout
from support import Buffer, assert_same_bits, constant, each, fails
from support.scatter import SLICES, check_slices


@each(SLICES, [torch.bfloat16, torch.float32])
def test_matches_pytorch(device, case, dtype):
    check_slices(device, "IndexAdd", case, dtype, alpha=-0.75)


@each([SLICES[2], SLICES[7], SLICES[12]], [torch.float16, torch.float64, torch.int32, torch.int64])
def test_dtypes(main_device, case, dtype):
    check_slices(main_device, "IndexAdd", case, dtype, alpha=-3)


@pytest.mark.parametrize("shape", [(2, 16), (2, 1)], ids=str)
def test_halves_are_rounded_once(main_device, shape):
    output, index = Buffer.of(torch.zeros(shape).half()), Buffer.of(torch.ones(3000, dtype=torch.int32))
    source = Buffer(torch.float16, (3000, shape[1]), values=constant(1))
    main_device.execute(
        main_device.create("IndexAdd", output, output, 0, index, source, 1), [output], [output, index, source], []
    )
    assert_same_bits(output, torch.tensor([[0.0], [3000.0]]).half().expand(shape))


@pytest.mark.parametrize(
    ("count", "width"), [(900, 1), (1100, 1), (5000, 1), (5000, 16), (30000, 1), (3000, 13), (390, 70)]
)
def test_sums_in_the_order_of_the_indices(main_device, count, width):
    index, source = torch.randint(3, (count,)), torch.randn(count, width)
    output, inputs = Buffer.of(torch.zeros(3, width)), [Buffer.of(index), Buffer.of(source)]
    # Without an input, the output is updated as it stands.
    main_device.execute(main_device.create("IndexAdd", output, None, 0, *inputs, 1), [output], [None, *inputs], [])
    want = torch.zeros(3, width)
    for target, row in zip(index.tolist(), source, strict=True):
        want[target] += row
    assert_same_bits(output, want)


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64], ids=str)
def test_a_million_indices_of_few_targets(main_device, dtype):
    index = torch.tensor([5, 0, 3, 1, 2]).repeat_interleave(torch.tensor([127, 128, 129, 416, 1_000_000]))
    index, source = index[torch.randperm(len(index))], torch.randint(4, index.shape).to(dtype)
    output, inputs = Buffer.of(torch.ones(6, dtype=dtype)), [Buffer.of(index), Buffer.of(source)]
    main_device.execute(main_device.create("IndexAdd", output, None, 0, *inputs, 2), [output], [None, *inputs], [])
    assert_same_bits(output, torch.ones(6, dtype=dtype).index_add(0, index, source, alpha=2))


def test_refusals(main_device):
    x, index = Layout(torch.int32, (4, 6)), Layout(torch.int64, (4,))
    with fails("BAD_PARAM", "alpha is 0.5; I32 needs a whole number"):
        main_device.create("IndexAdd", x, x, 0, index, x, 0.5)
    with fails("BAD_PARAM", "dim is"):
        main_device.create("IndexAdd", x, x, 2**32, index, x, 1)
    with fails("BAD_TENSOR_SHAPE", "source is [4, 6], but output [4, 6] and index [4] need [4, 4]"):
        main_device.create("IndexAdd", x, x, 1, index, x, 1)
