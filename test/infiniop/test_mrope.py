from dataclasses import dataclass

import pytest
import torch

from scripts.capi import Layout
from support import FLOATS, Buffer, assert_same_bits, each, fails
from support.rotary import assert_rotated

POSITIONS = 60


@dataclass(frozen=True)
class Heads:
    why: str
    size: int
    sections: tuple
    tokens: int = 9
    axes: tuple = (3,)
    padding: int = 0
    in_place: bool = False

    def __str__(self):
        return self.why


CASES = [
    Heads("whole heads", 128, (16, 24, 24), tokens=200),
    Heads("a part of each head", 128, (11, 11, 10)),
    Heads("a part in place", 64, (2, 9, 7), in_place=True),
    Heads("odd sizes", 37, (1, 5, 7), padding=3),
    Heads("one position for all axes", 64, (8, 12, 12), axes=()),
    Heads("one token", 32, (4, 6, 6), tokens=1),
    Heads("no tokens", 32, (4, 6, 6), tokens=0),
]


def axis_of(pair, sections, interleaved):
    if interleaved:
        return pair % 3 if pair < 3 * sections[pair % 3] else 0
    return (pair >= sections[0]) + (pair >= sections[0] + sections[1])


@each(CASES, FLOATS)
@pytest.mark.parametrize("interleaved", [False, True])
def test_matches_pytorch(device, case, dtype, interleaved):
    pairs = sum(case.sections)
    heads = [torch.randn(case.tokens, count, case.size).to(dtype) for count in (5, 2)]
    cos, sin = torch.randn(2, POSITIONS, pairs).to(dtype)
    positions = torch.randint(POSITIONS, (*case.axes, case.tokens))
    inputs = [Buffer.in_order(t, padding=case.padding) for t in (*(h.flatten(1) for h in heads), cos, sin)]
    outputs = inputs[:2] if case.in_place else [Buffer(dtype, x.shape) for x in inputs[:2]]
    by_token = Buffer.in_order(positions, tuple(reversed(range(positions.dim()))))
    device.run("MRoPE", outputs, [*inputs, by_token], [case.size, 2 * pairs, *case.sections, interleaved])

    rows = positions.expand(3, -1)
    rows = rows[[axis_of(pair, case.sections, interleaved) for pair in range(pairs)]].T
    for output, x in zip(outputs, heads, strict=True):
        got = output.read().view(x.shape)
        assert_rotated(
            got[..., : 2 * pairs], x[..., : 2 * pairs], sin.gather(0, rows)[:, None], cos.gather(0, rows)[:, None]
        )
        assert_same_bits(got[..., 2 * pairs :], x[..., 2 * pairs :])


@pytest.mark.parametrize("axis", range(3))
def test_a_position_out_of_range_on_each_axis(main_device, axis):
    x, table, positions = Buffer.of(torch.ones(2, 32)), Buffer.of(torch.ones(9, 16)), torch.zeros(3, 2).long()
    positions[axis, 1] = 9
    outputs = [Buffer(torch.float32, x.shape) for _ in range(2)]
    with fails("BAD_PARAM", "positions holds 9; need 0 to 8"):
        main_device.run("MRoPE", outputs, [x, x, table, table, Buffer.of(positions)], [32, 32, 4, 6, 6, False])


def test_says_what_is_wrong(main_device):
    q, table = Layout(torch.float16, (5, 64)), Layout(torch.float16, (9, 16))
    tensors = q, q, q, q, table, table, Layout(torch.int32, (3, 5))
    with fails("BAD_PARAM", "the sections are 4, 6 and 7; need positive numbers that sum to 16"):
        main_device.create("MRoPE", *tensors, 32, 32, 4, 6, 7, False)
    with fails("BAD_PARAM", "rotary_dim is 32; need a positive even number up to head_size, 16"):
        main_device.create("MRoPE", *tensors, 16, 32, 4, 6, 6, False)
    with fails("BAD_TENSOR_SHAPE", "is [5, 64]; need a width that is a multiple of head_size, 48"):
        main_device.create("MRoPE", *tensors, 48, 32, 4, 6, 6, False)
