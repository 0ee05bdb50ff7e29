import pytest
import torch

from scripts import capi
from scripts.capi import Layout
from support import FLOATS, Buffer, Case, each, fails
from support.rotary import assert_rotated

GPT_J, GPT_NEOX = (capi.CONSTANTS[f"INFINIOP_ROPE_ALGO_{name}"] for name in ("GPT_J", "GPT_NEOX"))
POSITIONS = 1100

CASES = [
    Case("one token", (1, 32, 128)),
    Case("a prompt in place", (300, 5, 64), in_place=True),
    Case("a batch", (3, 7, 3, 80)),
    Case("slice of a fused buffer", (9, 4, 64), strides=(768, 64, 1), in_place=True),
    Case("head-major", (2, 9, 4, 32), strides=(1152, 32, 288, 1)),
    Case("a part of each head", (9, 3, 24), strides=(192, 64, 1), in_place=True),
    Case("odd pairs off alignment", (5, 3, 150), offset=1, in_place=True),
    Case("one pair", (5, 1, 2), out_offset=1),
    Case("no dense heads", (5, 3, 8), strides=(1, 5, 15), in_place=True),
    Case("no tokens", (0, 4, 64)),
]


def tables(dtype, size):
    return [Buffer.of(torch.randn(POSITIONS, size // 2).to(dtype)) for _ in range(2)]


@each(CASES, FLOATS)
@pytest.mark.parametrize("algo", [GPT_J, GPT_NEOX], ids=["GPT_J", "GPT_NEOX"])
def test_matches_pytorch(device, case, dtype, algo):
    x, y = case.input_and_output(dtype)
    before, (sin, cos) = x.read(), tables(dtype, case.shape[-1])
    positions = torch.randint(POSITIONS, case.shape[:-2], dtype=torch.int32)
    device.run("RoPE", [y], [x, Buffer.of(positions), sin, cos], [algo])
    assert_rotated(y.read(), before, sin.read()[positions, None], cos.read()[positions, None], algo == GPT_J)


@each(dtypes=[torch.uint8, torch.int8, torch.int16, torch.uint16, torch.uint32, torch.int64, torch.uint64])
@pytest.mark.parametrize("shape", [(2,), (1, 2)], ids=str)
def test_the_batch_may_share_positions(main_device, dtype, shape):
    positions = torch.tensor([min(torch.iinfo(dtype).max, 1001), 3])
    x, y, (sin, cos) = (
        Buffer.of(torch.randn(3, 2, 2, 16).bfloat16()),
        Buffer(torch.bfloat16, (3, 2, 2, 16)),
        tables(torch.bfloat16, 16),
    )
    main_device.run("RoPE", [y], [x, Buffer.of(positions.to(dtype).view(shape)), sin, cos], [GPT_NEOX])
    assert_rotated(y.read(), x.read(), sin.read()[positions, None], cos.read()[positions, None])


@pytest.mark.parametrize(("algo", "want"), [(GPT_J, [-2.0, 1, -4, 3]), (GPT_NEOX, [-3.0, -4, 1, 2])])
def test_pairs(device, algo, want):
    y = Buffer(torch.float32, (1, 1, 4))
    inputs = torch.arange(1.0, 5).view(1, 1, 4), torch.tensor([0]), torch.ones(1, 2), torch.zeros(1, 2)
    device.run("RoPE", [y], [*map(Buffer.of, inputs)], [algo])
    assert y.read().flatten().tolist() == want


def test_says_what_is_wrong(main_device):
    x, positions, table = Layout(torch.float16, (5, 2, 8)), Layout(torch.int32, (5,)), Layout(torch.float16, (9, 4))
    with fails("BAD_TENSOR_SHAPE", "sin_table is [9, 8], but x of shape [5, 2, 8] needs [9, 4]"):
        main_device.create("RoPE", x, x, positions, *[Layout(torch.float16, (9, 8))] * 2, GPT_J)
    with fails("BAD_TENSOR_SHAPE", "pos_ids is [4], but x of shape [5, 2, 8] needs [5] or [1, 5]"):
        main_device.create("RoPE", x, x, Layout(torch.int32, (4,)), table, table, GPT_J)
    with fails("BAD_PARAM", "algo is 2"):
        main_device.create("RoPE", x, x, positions, table, table, 2)
