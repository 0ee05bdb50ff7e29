"""The reference for attention, and paged caches to test it on."""

import math
from dataclasses import dataclass

import torch

from support.buffers import Buffer, strides_in_order
from support.checks import HALVES, assert_within_ulps

TOKEN_MAJOR = (0, 2, 1, 3)
TILE = 16  # Divides the keys of every 16-bit tile and KV split, on every device.


def boundary_keys(keys, page=TILE):
    """The first and the last key, and those on both sides of each boundary between pages, tiles or KV splits."""
    return [j for j in range(keys) if j == keys - 1 or any(j % size in (0, size - 1) for size in (page, TILE))]


def plant_dominant_keys(q, k, v, scale, page=TILE):
    """Changes k and v of one sequence, so that losing any one of its boundary keys shows in the last query's result.

    Among a thousand random keys, one weighs less than the rounding of BF16. So each boundary key gets the highest score
    of one head, and in 16 bits a large value in one column. The other half of the columns stays ordinary.
    """
    if q.shape[1] == 0 or k.shape[1] == 0:
        return
    planted = torch.tensor(boundary_keys(k.shape[1], page))
    last = q[:, -1].double().unflatten(0, (len(k), -1))
    turn, head = torch.arange(len(planted)) // last.shape[1], torch.arange(len(planted)) % last.shape[1]
    if v.dtype in HALVES:  # First, since v may be a view of k.
        v[:, planted, turn % math.ceil(v.shape[2] / 2)] = 32
    direction = last * math.copysign(1, scale)
    dots = direction @ k.double().mT
    missing = dots.amax(-1)[:, head] - dots[:, head, planted]
    k[:, planted] += (missing[..., None] * (direction / direction.square().sum(-1, keepdim=True))[:, head]).to(k.dtype)


def assert_attends(got, q, k, v, scale, causal=True, slopes=None, adjust=None, sinks=None, lse=None):
    """Checks one sequence. All tensors are [heads, tokens, size], and k and v end with their last token.

    adjust(scores) gives the scores after any further options, and `lse` is a log-sum-exp to check too.
    """
    group, queries, keys = len(q) // len(k), q.shape[1], k.shape[1]
    q, k, v = q.double(), *(t.double().repeat_interleave(group, 0) for t in (k, v))
    scores = scale * q @ k.mT
    # A score's rounding error is the relative error of its weight.
    ulps = 16 + 4 * (scores.abs().max().item() if scores.numel() else 0)
    if adjust is not None and scores.numel():
        scores = adjust(scores)
        ulps = max(ulps, 16 + 4 * scores.amax(-1).nan_to_num(neginf=0).abs().max().item())
    if got.dtype in HALVES:  # Matrix units take the weights rounded to the dtype.
        ulps += torch.finfo(got.dtype).eps / torch.finfo(torch.float32).eps
    distance = torch.arange(keys) - torch.arange(keys - queries, keys)[:, None]
    if slopes is not None:
        scores += slopes.double()[:, None, None] * distance
    if causal:
        scores.masked_fill_(distance > 0, -math.inf)
    total = scores.logsumexp(-1)
    if sinks is not None:
        total = total.logaddexp(sinks.double()[:, None])
    if lse is not None:
        assert_within_ulps(lse, total, ulps, scale=1)
    weights = torch.where(total.isneginf()[..., None], 0, (scores - total[..., None]).exp())
    assert_within_ulps(got, weights @ v, ulps, scale=weights @ v.abs())


@dataclass(frozen=True)
class Paged:
    """Sequences in a paged cache whose unused rows are NaN. Only a prefill has `queries`."""

    why: str
    lengths: tuple
    queries: tuple | None = None
    heads: tuple = (4, 2)
    sizes: tuple = (64, 64)
    block: int = 16
    order: tuple | None = None  # Of the caches
    padding: int = 0
    offset: int = 0
    index_type: torch.dtype = torch.int32
    alibi: bool = False
    scale: float | None = None

    def __str__(self):
        return self.why

    def _cache(self, sequences, tables, blocks):
        cache = sequences[0].new_full((blocks, self.heads[1], self.block, sequences[0].shape[2]), math.nan)
        for table, tokens in zip(tables, sequences, strict=True):
            index = torch.arange(tokens.shape[1])
            cache[table[index // self.block], :, index % self.block] = tokens.transpose(0, 1)
        return Buffer.in_order(cache, self.order, self.padding, self.offset)

    def check(self, device, dtype):
        needed = [math.ceil(max(length, 0) / self.block) for length in self.lengths]
        blocks = sum(needed) + 2
        tables = torch.full((len(needed), max(needed) + 3), -1)
        for table, taken in zip(tables, torch.randperm(blocks)[2:].split(needed), strict=True):
            table[: len(taken)] = taken

        counts = self.queries or (1,) * len(needed)
        scale = self.scale or self.sizes[0] ** -0.5
        q = torch.randn(sum(counts), self.heads[0], self.sizes[0]).to(dtype)
        keys, values = (
            [torch.randn(self.heads[1], max(length, 0), size).to(dtype) for length in self.lengths]
            for size in self.sizes
        )
        for rows, k, v in zip(q.split(counts), keys, values, strict=True):
            plant_dominant_keys(rows.transpose(0, 1), k, v, scale, self.block)
        shape = (*q.shape[:2], self.sizes[1])
        out = Buffer(dtype, shape, strides_in_order(shape, padding=self.padding), self.offset)
        indices = [tables, torch.tensor(self.lengths)] + [torch.tensor((0, *counts)).cumsum(0)] * bool(self.queries)
        slopes = torch.rand(self.heads[0]) / 4 if self.alibi else None
        inputs = [
            Buffer.in_order(q, padding=self.padding, offset=self.offset),
            *(self._cache(sequences, tables, blocks) for sequences in (keys, values)),
            *(Buffer.in_order(t.to(self.index_type), padding=self.padding) for t in indices),
            Buffer.of(slopes) if self.alibi else None,
        ]
        device.run("PagedAttentionPrefill" if self.queries else "PagedAttention", [out], inputs, [scale])
        for got, rows, k, v in zip(out.read().split(counts), q.split(counts), keys, values, strict=True):
            assert_attends(got.transpose(0, 1), rows.transpose(0, 1), k, v, scale, slopes=slopes)
