"""Multi-head latent attention: the values are the first 512 columns of the keys, in the same memory."""

import ctypes
import math
from dataclasses import dataclass

import pytest
import torch

from scripts.capi import AttentionOptions, Layout
from support import HALVES, Buffer, each, fails
from support.attention import assert_attends, plant_dominant_keys
from support.samples import sample_of

TENSORS = list(sample_of("GeneralAttention")[0])
SCALE = 192**-0.5


def attend(device, tensors, **options):
    """Unless there is a v, it is a view of k."""
    k = tensors["k"]
    view = Layout(k.dtype, (*k.layout.shape[:-1], 512), k.layout.strides or k.strides)
    described = ({"v": view} | tensors).get
    operator = device.create("GeneralAttention", *map(described, TENSORS), ctypes.byref(AttentionOptions(**options)))
    buffers = [*map(({"v": k} | tensors).get, TENSORS)]
    device.execute_on(operator, buffers, buffers[:2])


@dataclass(frozen=True)
class Latents:
    """Every row of the cache and every table entry that is not in use is NaN or invalid."""

    why: str
    lengths: tuple = (300, 64, 0, 1, 129)
    queries: tuple | int = 1  # One number for dense queries
    heads: int = 16
    block: int | None = 64  # None for a dense cache
    padding: int = 0
    offset: int = 0
    scale: float = SCALE
    causal: bool = True
    variants: bool = False  # A soft cap, sinks and a tree
    own_values: bool = False

    def __str__(self):
        return self.why

    def cache(self, sequences, tables):
        block = self.block or max(self.lengths) + 3
        cache = sequences[0].new_full((tables.numel(), 1, block, 576), math.nan)
        for table, tokens in zip(tables, sequences, strict=True):
            key = torch.arange(tokens.shape[1])
            cache[table[key // block], 0, key % block] = tokens[0]
        return cache

    def tensors_for(self, queries, keys):
        lengths, packed = torch.tensor(self.lengths), isinstance(self.queries, tuple)
        width = max(self.lengths) // self.block + 1 if self.block else 1
        tables = (torch.randperm if self.block else torch.arange)(len(keys) * width).view(-1, width)
        q = torch.cat(queries, 1).transpose(0, 1) if packed else torch.stack(queries)
        cache = self.cache(keys, tables)
        tensors = {
            "out": Buffer(q.dtype, (*q.shape[:-1], 512)),
            "lse": Buffer(torch.float32, q.shape[:-1]),
            "q": Buffer.in_order(q, padding=self.padding),
            "k": Buffer.in_order(cache, padding=self.padding, offset=self.offset),
            "seq_lens": Buffer.of(lengths),
        }
        if self.own_values:
            tensors["v"] = Buffer.of(-cache[..., :512], tensors["k"].strides)
        if self.block:
            tensors["block_tables"] = Buffer.of(tables.where(torch.arange(width) * self.block < lengths[:, None], -1))
        if packed:
            tensors["cum_seq_lens_q"] = Buffer.of(torch.tensor((0, *self.queries)).cumsum(0).int())
        return tensors

    def check(self, device, dtype):
        packed = isinstance(self.queries, tuple)
        counts = self.queries if packed else (self.queries,) * len(self.lengths)
        queries = [torch.randn(self.heads, count, 576).to(dtype) for count in counts]
        keys = [torch.randn(1, length, 576).to(dtype) for length in self.lengths]
        for q, k in zip(queries, keys, strict=True):
            plant_dominant_keys(q, k, k[..., :512], self.scale, max(self.block or 16, 8))
        tensors, softcap = self.tensors_for(queries, keys), 5.0 * self.variants
        sinks, tree = torch.randn(self.heads) + 3, torch.rand(sum(counts), max(counts)) < 0.5
        if self.variants:
            tensors |= {"sinks": Buffer.of(sinks), "tree_mask": Buffer.of(tree)}
        attend(device, tensors, scale=self.scale, causal=self.causal, softcap=softcap)

        results = (tensors[name].read() for name in ("out", "lse"))
        results = (rows.transpose(0, 1).split(counts, 1) if packed else rows for rows in results)
        for got, lse, q, k, branches in zip(*results, queries, keys, tree.split(counts), strict=True):
            count, length = q.shape[1], k.shape[1]
            new = torch.arange(count - length, count)
            visible = (new <= torch.arange(count)[:, None]) | (not self.causal)
            if self.variants:
                visible &= branches[:, new.clamp(min=0)] | (new < 0)

            def adjust(scores, visible=visible):
                """The heads are rows here, so that they share k, and the sink is a last key of zeros."""
                scores = scores.view(self.heads, len(visible), -1)[..., :-1]
                scores = (softcap * (scores / softcap).tanh() if softcap else scores).where(visible, -math.inf)
                last = sinks.double().where(torch.tensor(self.variants), -math.inf)
                return torch.cat([scores, last[:, None, None].expand(-1, len(visible), 1)], 2).flatten(0, 1)[None]

            k = torch.nn.functional.pad(k, (0, 0, 0, 1))
            v = k[..., :512] * (-1 if self.own_values else 1)
            got, q, lse = (t.flatten(0, 1)[None] for t in (got, q, lse))
            assert_attends(got, q, k, v, self.scale, causal=False, adjust=adjust, lse=lse)


CASES = [
    Latents("a ragged batch"),
    Latents("one long context", (9000,), heads=5),
    Latents("two tiles of heads", (700, 31), heads=128, block=32),
    Latents("speculation", (260, 2, 65), queries=3, heads=40, block=256),
    Latents("blocks of 1", block=1),
]
MORE_CASES = [
    Latents("one head", heads=1, block=8),
    Latents("a tile and a row", heads=65, block=96, padding=8),
    Latents("blocks of 5", (1500, 70), heads=72, block=5),
    Latents("a dense cache", block=None, queries=2),
    Latents("no keys", (0, 0)),
    Latents("many short sequences", tuple(range(1, 200)), heads=3),
    Latents("equal lengths", (130,) * 64, heads=70),
    Latents("more sequences than blocks", (70,) * 260, heads=2),
    Latents("a mixed batch", (900, 300, 50, 2, 640), queries=(1, 4, 0, 5, 70), heads=20),
    Latents("a prefill", (200,), queries=(200,), heads=8),
    Latents("five tiles", (333, 90), queries=5, heads=64),
    Latents("not causal", (200, 7), queries=9, causal=False),
    Latents("a negative scale", scale=-0.1),
    Latents("a sharp softmax", scale=1.0),
    Latents("variants", (700, 66, 3), queries=(6, 1, 3), variants=True),
    Latents("off alignment", offset=1),
    Latents("values in other memory", own_values=True),
]


@each(CASES, HALVES)
def test_matches_pytorch(device, case, dtype):
    case.check(device, dtype)


@each(MORE_CASES)
def test_each_way_to_split_the_work(gpu, device, case):
    case.check(device, torch.bfloat16)


@pytest.mark.parametrize("block", [1, 64])
@pytest.mark.parametrize(("name", "value"), [("block_tables", -1), ("block_tables", 1 << 20), ("seq_lens", 999)])
def test_a_bad_index_is_an_error(real_device, block, name, value):
    keys = [torch.randn(1, 100, 576).bfloat16()]
    tensors = Latents("", (100,), block=block).tensors_for([torch.randn(16, 1, 576).bfloat16()], keys)
    indices = tensors[name].read()
    indices[..., 0] = value
    with fails("BAD_PARAM", f"{name} holds {value};"):
        attend(real_device, tensors | {name: Buffer.of(indices)})


@pytest.mark.parametrize(("dtype", "keys"), [(torch.float16, 1 << 18), (torch.bfloat16, 1 << 21)])
def test_long_sums_do_not_drift(gpu, dtype, keys):
    """At the most keys that are not compensated, and with so many sequences that a block has all of one's."""
    q, k = torch.zeros(132, 2, 1, 576, dtype=dtype), torch.full((1, 1, 1, 576), 1.1, dtype=dtype)
    tensors = {"out": Buffer(dtype, (132, 2, 1, 512)), "q": Buffer.of(q), "k": Buffer.of(k)}
    tensors["k"].layout = Layout(dtype, (132, 1, keys, 576), (0, 0, 0, 1))
    attend(gpu, tensors)
    assert_attends(tensors["out"].read().flatten(0, 1), q.flatten(0, 1), k[0], k[0, ..., :512], 1, causal=False)
