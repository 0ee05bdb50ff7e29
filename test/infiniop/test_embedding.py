import pytest
import torch

from scripts.capi import Layout
from support import Buffer, Case, assert_same_bits, each, fails, random_bits

VOCABULARY = 50

# The shape is the output's; the strides and the offset are the weight's.
CASES = [
    Case("one token", (768,)),
    Case("batch of sentences", (4, 90, 384)),
    Case("odd width", (7, 203), offset=1, out_offset=2),
    Case("narrow rows", (3, 5, 3)),
    Case("padded rows", (2, 6, 64), strides=(70, 1), out_strides=(500, 65, 1)),
    Case("column-major weight", (9, 40), strides=(1, VOCABULARY)),
    Case("no tokens", (0, 64)),
]


@each(CASES, [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("index_type", [torch.int32, torch.int64], ids=str)
def test_copies_rows(device, case, dtype, index_type):
    weight = Buffer.of(random_bits(dtype, (VOCABULARY, case.shape[-1])), case.strides, case.offset)
    indices = Buffer.of(torch.randint(VOCABULARY, case.shape[:-1], dtype=index_type))
    output = case.output(dtype)
    device.run("Embedding", [output], [indices, weight])
    assert_same_bits(output, weight.read()[indices.read().long()])


def test_says_which_tensor_is_wrong(main_device):
    output, weight = Layout(torch.float32, (2, 8)), Layout(torch.float32, (10, 8))
    with fails("BAD_TENSOR_DTYPE", "input is F32; need I32 or I64"):
        main_device.create("Embedding", output, Layout(torch.float32, (2,)), weight)
    with fails("BAD_TENSOR_SHAPE", "output is [2, 8], but input [3] and weight [10, 8] need [3, 8]"):
        main_device.create("Embedding", output, Layout(torch.int32, (3,)), weight)


def test_an_index_beyond_32_bits_and_a_table_without_rows(device):
    output, indices = Buffer(torch.float32, (2, 40)), Buffer.of(torch.tensor([3, 2**32]), strides=(2,))
    with fails("BAD_TENSOR_SHAPE", "weight is [0, 40], which has no row"):
        device.create("Embedding", output, indices, Buffer(torch.float32, (0, 40)))
    with fails("BAD_PARAM", f"input holds {2**32}; need 0 to {VOCABULARY - 1}"):
        device.run("Embedding", [output], [indices, Buffer.of(torch.randn(VOCABULARY, 40))])
