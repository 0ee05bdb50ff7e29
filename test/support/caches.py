"""Paged caches that start with random bits, and what writing tokens into them must give."""

import torch

from support.buffers import Buffer, random_bits
from support.checks import assert_same_bits

F8 = torch.float8_e4m3fn


def rounded(values, dtype):
    """PyTorch's own conversion to F8 does not saturate."""
    return (values.float().clamp(-448, 448) if dtype == F8 else values).to(dtype)


def slots_for(tokens, capacity):
    slots = torch.randperm(capacity)[:tokens]
    slots[1::7], slots[2::11] = -1, -9
    return slots


def scales_of(shape):
    return None if shape is None else torch.rand(shape) * 0.05 + 0.004


def divided(tokens, scales):
    return tokens if scales is None else tokens / scales.reshape(-1, 1)


class Cache:
    def __init__(self, dtype, tokens, heads, size, block=16, order=None, offset=0):
        self.before = random_bits(dtype, (tokens // block + 2, heads, block, size))
        self.buffer = Buffer.in_order(self.before, order, offset=offset)
        self.capacity = len(self.before) * block

    def written(self, slots):
        """The rows of the tokens that have a slot. Checks that all others are as they were."""
        after, before = (t.transpose(1, 2).flatten(0, 1).view(torch.uint8) for t in (self.buffer.read(), self.before))
        others = torch.ones(self.capacity, dtype=torch.bool).index_fill(0, slots[slots >= 0], False)
        assert_same_bits(after[others], before[others])
        return after[slots[slots >= 0]].view(self.before.dtype)
