"""Each option of GeneralAttention, and random combinations of them."""

import ctypes
import math
import random
from dataclasses import dataclass, replace

import pytest
import torch

from scripts.capi import AttentionOptions, Layout
from support import FLOATS_UP_TO_32, Buffer, assert_same_bits, each, fails
from support.attention import assert_attends, plant_dominant_keys
from support.samples import sample_of

F8, F32, BF16 = torch.float8_e4m3fn, torch.float32, torch.bfloat16
TENSORS = list(sample_of("GeneralAttention")[0])
MODIFIER = b"""d = abs(q_index - k_index)
s = where(d > 2 && head != 1, s * gain, s) - slope * d + (sequence == 1) * (k_index < 3)"""


def attend(device, tensors, **options):
    buffers = [tensors.get(name) for name in TENSORS]
    device.run("GeneralAttention", buffers[:2], buffers[2:], [ctypes.byref(AttentionOptions(**options))])


@dataclass(frozen=True)
class Batch:
    """Every row of the cache and every table entry that is not in use is NaN or invalid."""

    why: str
    lengths: tuple = (300, 41, 0, 7)
    queries: tuple | int = (70, 1, 2, 9)  # One number for dense queries
    keys: str = "paged"
    block: int = 16
    heads: tuple = (4, 2)
    sizes: tuple = (64, 64)
    causal: bool = True
    window: tuple = (0, 0)
    chunk: int = 0
    softcap: float = 0
    scale: float = 0
    alibi: bool = False
    sinks: bool = False
    mask: torch.dtype | None = None
    mask_varies: str = "nhqk"  # Along the sequences, heads, queries and keys
    mask_is_transposed: bool = False
    tree: int = 0
    f8: bool = False
    scales: str = ""  # Of k and of v: for the tensor, for each head, or absent
    lse: bool = False
    modifier: bool = False

    def __str__(self):
        return self.why

    @property
    def is_packed(self):
        return isinstance(self.queries, tuple)

    @property
    def counts(self):
        return self.queries if self.is_packed else (self.queries,) * len(self.lengths)

    def in_range(self, length, count):
        """[query, key]"""
        position, key = torch.arange(length - count, length)[:, None], torch.arange(length)
        left, right = (size or math.inf for size in self.window)
        seen = (key > position - left) & (key < position + (1 if self.causal else right))
        return seen & (key // self.chunk == position // self.chunk) if self.chunk else seen

    def first_used(self, length, count):
        position = max(length - count, 0)
        return max(position - (self.window[0] or math.inf) + 1, position - position % self.chunk if self.chunk else 0)

    def joined(self, sequences):
        """From [heads, queries, ...] for each sequence, to the layout of q."""
        return torch.cat(sequences, 1).transpose(0, 1) if self.is_packed else torch.stack(sequences)

    def parted(self, rows):
        return rows.transpose(0, 1).split(self.counts, 1) if self.is_packed else rows.unbind()

    def caches(self, keys, values):
        """With the lists that locate their tokens."""
        firsts, lengths = map(self.first_used, self.lengths, self.counts), torch.tensor(self.lengths)
        block = self.block if self.keys == "paged" else max(self.lengths) + 3
        width = max(self.lengths) // block + 1
        tables = torch.randperm(len(keys) * width) if self.keys == "paged" else torch.arange(len(keys))
        tables = tables.view(len(keys), width)
        k, v = (torch.full((tables.numel(), self.heads[1], block, size), math.nan) for size in self.sizes)
        for n, first in enumerate(firsts):
            used = torch.arange(first, self.lengths[n])
            for cache, tokens in ((k, keys[n]), (v, values[n])):
                cache[tables[n, used // block], :, used % block] = tokens[:, used].transpose(0, 1).float()
            tables[n, ~torch.isin(torch.arange(width), used // block)] = -1
        if self.keys == "whole":
            return k[:, :, : self.lengths[0]], v[:, :, : self.lengths[0]], {}
        if self.keys == "packed":
            k, v = (torch.cat([t[n, :, :length] for n, length in enumerate(self.lengths)], 1) for t in (k, v))
            return k.transpose(0, 1), v.transpose(0, 1), {"cum_seq_lens_k": torch.tensor((0, *self.lengths)).cumsum(0)}
        return k, v, {"seq_lens": lengths} | ({"block_tables": tables.int()} if self.keys == "paged" else {})

    def random_mask(self, rows):
        axes = "qhk" if self.is_packed else "nhqk"
        shape = [
            n if axis in self.mask_varies else 1 for axis, n in zip(axes, (*rows, max(self.lengths) + 1), strict=True)
        ]
        visible = torch.rand(shape) < 0.7
        visible[..., 128:256] = shape[-1] % 2  # Whole tiles of either kind
        return visible if self.mask == torch.bool else torch.randn(shape).where(visible, -math.inf).to(self.mask)

    def options_for(self, rows, dtype):
        """The optional inputs that are no indices."""
        heads, kv_heads = self.heads
        made = {
            "alibi_slopes": torch.rand(heads) / 8 if self.alibi else None,
            "sinks": (torch.randn(heads) * 2 + 3).to(dtype) if self.sinks else None,
            "mask": self.random_mask(rows) if self.mask else None,
            "tree_mask": torch.rand(*rows[:1], *rows[2:], self.tree) < 0.5 if self.tree else None,
            "score_params": torch.rand(2, heads) * torch.tensor([[0.05], [1]]) if self.modifier else None,
        }
        for name, kind in zip(("k_scale", "v_scale"), self.scales, strict=False):
            made[name] = None if kind == "-" else torch.rand(() if kind == "t" else (kv_heads,)) + 0.25
        return {name: tensor for name, tensor in made.items() if tensor is not None}

    def adjusted(self, n, given, rows, scores):
        """The scores of a sequence, after every option."""
        length, count = self.lengths[n], self.counts[n]
        visible, key = self.in_range(length, count), torch.arange(length)
        distance = (torch.arange(length - count, length)[:, None] - key).abs()
        if self.softcap:
            scores = self.softcap * (scores / self.softcap).tanh()
        if self.alibi:
            scores = scores - given["alibi_slopes"].double()[:, None, None] * distance
        if self.mask:
            mask = self.parted(given["mask"].expand(*rows, max(self.lengths) + 1))[n][..., :length]
            visible = visible & (mask if self.mask == torch.bool else mask.isfinite())
            scores = scores + (0 if self.mask == torch.bool else mask)
        if self.tree:
            tree, column = self.parted(given["tree_mask"].unsqueeze(1))[n], key - (length - count)
            visible = visible & (tree[..., column.clamp(0, self.tree - 1)] | (column < 0) | (column >= self.tree))
        if self.modifier:
            slope, gain = given["score_params"].double()[..., None, None]
            is_scaled = (distance > 2) & (torch.arange(self.heads[0]) != 1)[:, None, None]
            scores = torch.where(is_scaled, scores * gain, scores) - slope * distance + (n == 1) * (key < 3)
        return scores.where(visible, -math.inf)

    def check(self, device, dtype):
        scale, cache_dtype = self.scale or self.sizes[0] ** -0.5, F8 if self.f8 else dtype
        queries = [torch.randn(self.heads[0], count, self.sizes[0]).to(dtype) for count in self.counts]
        keys, values = ([torch.randn(self.heads[1], n, size).to(dtype) for n in self.lengths] for size in self.sizes)
        for sequence in zip(queries, keys, values, strict=True):
            plant_dominant_keys(*sequence, scale, max(self.block, 8))
        keys, values = ([t.to(cache_dtype) for t in tokens] for tokens in (keys, values))
        q, (k, v, lists) = self.joined(queries), self.caches(keys, values)
        rows = q.shape[:-1]
        given = self.options_for(rows, dtype) | lists | {"q": q, "k": k.to(cache_dtype), "v": v.to(cache_dtype)}
        given |= {"cum_seq_lens_q": torch.tensor((0, *self.counts)).cumsum(0).int()} if self.is_packed else {}
        tensors = {name: Buffer.of(tensor) for name, tensor in given.items()}
        if self.mask and self.mask_is_transposed:
            tensors["mask"] = Buffer.in_order(given["mask"], range(q.dim())[::-1])
        tensors |= {"out": Buffer(dtype, (*rows, self.sizes[1])), "lse": Buffer(F32, rows) if self.lse else None}
        options = {"score_modifier": MODIFIER, "score_param_names": b"slope gain"} if self.modifier else {}
        options |= {name: getattr(self, name) for name in ("scale", "softcap", "causal", "chunk")}
        attend(device, tensors, window_left=self.window[0], window_right=self.window[1], **options)

        k_scale, v_scale = (given.get(name, torch.ones(())).double().view(-1, 1, 1) for name in ("k_scale", "v_scale"))
        for n, got in enumerate(self.parted(tensors["out"].read())):
            assert_attends(
                got,
                queries[n],
                keys[n].double() * k_scale,
                values[n].double() * v_scale,
                scale,
                causal=False,
                adjust=lambda scores, n=n: self.adjusted(n, given, rows, scores),
                sinks=given.get("sinks"),
                lse=self.parted(tensors["lse"].read())[n] if self.lse else None,
            )


OPTIONS = [
    Batch("plain"),
    Batch("blocks of 1", block=1),
    Batch("dense keys", keys="dense", causal=False),
    Batch("packed keys", keys="packed"),
    Batch("window", window=(37, 0)),
    Batch("window of 1", window=(1, 0), block=3),
    Batch("window on both sides", window=(150, 20), causal=False),
    Batch("window on the right", window=(0, 3), causal=False, keys="dense"),
    Batch("the widest window", window=(2**31 - 1, 2**31 - 1), chunk=2**31 - 1, causal=False),
    Batch("chunks", chunk=48),
    Batch("chunks without causality", chunk=5, causal=False),
    Batch("soft cap", softcap=1.5, scale=0.3),
    Batch("sinks", sinks=True, lse=True),
    Batch("ALiBi on both sides", alibi=True, causal=False),
    Batch("mask", mask=torch.bool, causal=False),
    Batch("mask of keys", mask=torch.bool, mask_varies="nk", lengths=(301, 200, 3, 9), lse=True),
    Batch("mask in aligned rows", mask=torch.bool, lengths=(303, 200, 3, 9)),
    Batch("mask of rows", mask=torch.bool, mask_varies="hq", lse=True),
    Batch("bias", mask=F32),
    Batch("transposed bias in F16", mask=torch.float16, mask_varies="qk", mask_is_transposed=True),
    Batch("tree", tree=8),
    Batch("F8", f8=True, sizes=(72, 40)),
    Batch("F8 with scales", f8=True, scales="ht"),
    Batch("log-sum-exp", lse=True),
    Batch("wide values", lse=True, sinks=True, sizes=(576, 576), lengths=(40, 9, 0, 7)),
    Batch("modifier", modifier=True),
]
# Few rows on many keys, which are split among threads or blocks.
DECODES = [
    replace(case, why=f"{case}, few queries", lengths=(1500, 290), queries=4 if case.tree else 1, heads=(2, 1))
    for case in OPTIONS
    if case.sizes[0] < 576
]


@each(OPTIONS + DECODES, [BF16, F32])
def test_each_option(device, case, dtype):
    case.check(device, dtype)


@each([case for case in OPTIONS if case.keys == "paged" and case.block == 16], [BF16])
def test_short_dense_prefill(gpu, case, dtype):
    """It takes tiles of 16 rows."""
    replace(case, lengths=(203, 203), queries=45, keys="whole").check(gpu, dtype)


# Rows that cannot fill a GPU, whose scheduler then splits the keys and reorders the sequences.
SCHEDULED = [
    *(replace(case, lengths=(1500, 41, 0, 900)) for case in OPTIONS),
    Batch("a window that is split", lengths=(3000, 2000), queries=(4, 130), window=(1100, 0)),
    Batch("chunks that are split", lengths=(3100, 2000), queries=(140, 4), chunk=1000, keys="packed"),
    Batch("more splits than keys for the first tiles", lengths=(1100,), queries=(1100,), heads=(1, 1)),
    Batch("dense queries", lengths=(4000, 10), queries=40, heads=(32, 16), keys="dense"),
    Batch("one sequence verifies", lengths=(2000,), queries=(4,), tree=4, lse=True),
    *(  # Where wgmma cannot take the blocks, or would expand much F8, the decode kernel tries first.
        replace(case, why=f"{case}{why}", heads=(8, 2), **changes)
        for case in [
            Batch("all verify", lengths=(1200, 50, 0, 900) * 9, queries=(4, 2, 3, 0) * 9, tree=4, lse=True),
            Batch("all but one decode", lengths=(900, 50) * 20, queries=(1,) * 39 + (30,)),
        ]
        for why, changes in {"": {}, " in blocks of 5": {"block": 5}, " in F8": {"f8": True}}.items()
    ),
    Batch("few rows in all", lengths=(900, 50, 2000), queries=(2, 0, 3), sinks=True),
    Batch("more sequences than splits", lengths=(900, 0, *range(1, 300, 7)), queries=1, heads=(16, 16)),
    Batch("too long for a cluster", lengths=(5000, 0, 70), queries=2, window=(4500, 0), sinks=True, lse=True),
    Batch("a window that fits a cluster", lengths=(5000, 1, 700), queries=2, window=(600, 0)),
    Batch("more rows to merge than blocks", lengths=(300, 170) * 20, queries=4, heads=(32, 8), sizes=(16, 128)),
    Batch("many sequences", lengths=(800, *range(299)), queries=(3, 0, 1, 70) * 75, heads=(2, 1)),
    *(
        Batch(f"F8 in heads of {sizes}", (1300, 77), queries, heads=(4, 1), sizes=sizes, f8=True, scales="hh")
        for sizes in [(16, 48), (128, 128), (192, 128), (256, 256), (576, 512)]
        for queries in [1, (150, 3)]
    ),
]


@each(SCHEDULED, [BF16])
def test_split_keys(gpu, case, dtype):
    case.check(gpu, dtype)


@pytest.mark.parametrize("queries", [1, 60])
@pytest.mark.parametrize("magnitude", [2.0**-40, 2.0**40])
def test_an_f8_cache_takes_queries_beyond_the_range_of_f16(real_device, queries, magnitude):
    q, (k, v) = torch.randn(1, 2, queries, 64).bfloat16(), torch.randn(2, 1, 2, 90, 64).to(F8)
    attend(real_device, tensors := plain(q * magnitude, k, v), scale=0.125 / magnitude)
    assert_attends(tensors["out"].read()[0], q[0], k[0].double(), v[0].double(), 0.125, causal=False)


def test_a_modifier_on_an_f8_cache(device):
    Batch("both", f8=True, modifier=True).check(device, BF16)


def random_batch(seed):
    pick = random.Random(seed).choice
    sequences, sometimes = range(pick([1, 2, 5])), [False, False, True]
    return Batch(
        f"seed {seed}",
        lengths=tuple(pick([0, 1, 17, 128, 333, 900]) for _ in sequences),
        queries=pick([pick([1, 4, 67]), tuple(pick([0, 1, 4, 30, 150]) for _ in sequences)]),
        keys=pick(["dense", "packed", "paged"]),
        block=pick([1, 5, 16, 64]),
        heads=pick([(2, 2), (4, 1), (6, 2)]),
        sizes=pick([(64, 64), (64, 64), (40, 24)]),
        causal=pick([False, True]),
        window=(pick([0, 0, 9, 200]), pick([0, 0, 14])),
        chunk=pick([0, 0, 0, 100]),
        softcap=pick([0, 0, 2]),
        scale=pick([0, 0.2, -0.1]),
        mask=pick([None, None, torch.bool, torch.bool, BF16, F32]),
        mask_varies=pick(["nhqk", "qk", "hk"]),
        mask_is_transposed=pick(sometimes),
        tree=pick([0, 0, 4, 40]),
        scales=pick(["", "", "hh", "t-", "-h"]),
        modifier=pick([False, *sometimes, False]),
        **{name: pick(sometimes) for name in ("alibi", "sinks", "f8", "lse")},
    )


@pytest.mark.parametrize("seed", range(30))
def test_random_combinations(device, seed):
    random_batch(seed).check(device, FLOATS_UP_TO_32[seed % 3])


# Compiling these too would take minutes without a GPU.
@pytest.mark.parametrize("seed", range(30, 60))
def test_further_random_combinations(real_device, seed):
    random_batch(seed).check(real_device, FLOATS_UP_TO_32[seed % 3])


def plain(q, k, v, **others):
    tensors = {name: Buffer.of(tensor) for name, tensor in {"q": q, "k": k, "v": v, **others}.items()}
    return tensors | {"out": Buffer(q.dtype, (*q.shape[:-1], v.shape[-1]))}


@pytest.mark.parametrize("queries", [1, 60])
@pytest.mark.parametrize("hidden", [torch.tensor(False), torch.tensor(-math.inf)], ids=["mask", "bias"])
def test_the_k_of_a_masked_key_may_be_nan(device, queries, hidden):
    q, k, v = (torch.randn(1, 2, tokens, 64).bfloat16() for tokens in (queries, 90, 90))
    k[:, :, 50:] = math.nan
    mask = torch.full((90,), hidden.dtype == torch.bool).to(hidden.dtype)
    mask[50:] = hidden
    attend(device, tensors := plain(q, k, v, mask=mask))
    assert_attends(tensors["out"].read()[0], q[0], k[0, :, :50], v[0, :, :50], 0.125, causal=False)


@pytest.mark.parametrize("queries", [1, 60])
def test_every_f8_code_is_read_exactly(real_device, queries):
    v = torch.arange(256, dtype=torch.uint8).view(F8).view(1, 2, 1, 128)
    attend(real_device, tensors := plain(torch.zeros(1, 2, queries, 128).half(), torch.zeros(v.shape).to(F8), v))
    want = v.half().expand(-1, -1, queries, -1)
    torch.testing.assert_close(tensors["out"].read(), want, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("queries", [1, 60])
@pytest.mark.parametrize("shape", [(8,), (8, 2)], ids=str)
def test_the_parameters_of_a_modifier_have_any_strides(real_device, queries, shape):
    q, k, v = (torch.randn(1, 2, tokens, 64).bfloat16() for tokens in (queries, 90, 90))
    parameters, tensors = torch.rand(shape) / 8, plain(q, k, v)
    tensors["score_params"] = Buffer.in_order(parameters, range(len(shape))[::-1], padding=3)
    text = b"s = s * (a + b + c + d + e + f + g) + h * k_index"
    attend(real_device, tensors, score_modifier=text, score_param_names=b"a b c d e f g h")
    *gains, slope = parameters.double().view(8, -1, 1, 1)

    def adjust(scores):
        return scores * sum(gains) + slope * torch.arange(90)

    assert_attends(tensors["out"].read()[0], q[0], k[0], v[0], 0.125, causal=False, adjust=adjust)


def test_null_options_and_a_scale_of_zero(real_device):
    q, k, v = torch.randn(3, 1, 2, 9, 16)
    tensors = plain(q, k, v)
    buffers = [tensors.get(name) for name in TENSORS]
    real_device.run("GeneralAttention", buffers[:2], buffers[2:], [None])
    assert_attends(tensors["out"].read()[0], q[0], k[0], v[0], 0.25, causal=False)
    attend(real_device, tensors, scale=-0.0)
    assert_attends(tensors["out"].read()[0], q[0], k[0], v[0], 0, causal=False)


def test_without_options_it_is_flash_attention(real_device):
    tensors = plain(*torch.randn(3, 2, 2, 150, 64).half(), seq_lens=torch.tensor([150, 99]))
    attend(real_device, tensors, causal=1)
    out = Buffer(torch.float16, tensors["out"].shape)
    real_device.run("FlashAttention", [out], [tensors[name] for name in ("q", "k", "v", "seq_lens")], [0.125, True])
    assert_same_bits(out, tensors["out"])


@pytest.mark.large
@each(dtypes=[torch.float16, F32])
@pytest.mark.parametrize("queries", [1, 128])
def test_long_sums_do_not_drift(real_device, dtype, queries):
    q, v = torch.zeros(1, 1, queries, 64, dtype=dtype), torch.full((1, 1, 1, 64), 1.1, dtype=dtype)
    tensors = plain(q, v * 0, v)
    for name in ("k", "v"):
        tensors[name].layout = Layout(dtype, (1, 1, 1 << 20, 64), (0, 0, 0, 1))
    attend(real_device, tensors)
    assert_attends(tensors["out"].read()[0], q[0], v[0] * 0, v[0], 1, causal=False)


def ints(*values):
    return torch.tensor(values, dtype=torch.int32)


HEADS, PACKED = torch.zeros(2, 2, 8, 16), torch.zeros(9, 2, 16)
MODIFIED = {"score_modifier": b"s = s * a", "score_param_names": b"a"}


@pytest.mark.parametrize(
    ("changes", "options", "status", "message"),
    [
        ({}, {"size": 0}, "BAD_PARAM", "options->size is 0"),
        ({}, {"causal": 2}, "BAD_PARAM", "causal is 2"),
        ({}, {"softcap": -1}, "BAD_PARAM", "softcap is -1"),
        ({}, {"softcap": math.inf}, "BAD_PARAM", "softcap is inf"),
        ({}, {"scale": math.nan}, "BAD_PARAM", "scale is nan"),
        ({}, {"window_left": -1}, "BAD_PARAM", "window_left is -1"),
        ({}, {"chunk": -4}, "BAD_PARAM", "chunk is -4"),
        ({}, {"score_modifier": b"s = s + t"}, "BAD_PARAM", "column 9: t is not an input"),
        ({}, {"score_modifier": b"t = s"}, "BAD_PARAM", "never assigns the output s"),
        ({}, {"score_modifier": b"s = s - max(s)"}, "BAD_PARAM", "has a reduction"),
        ({}, MODIFIED, "BAD_PARAM", "has 1 names, but score_params has 0 rows"),
        ({"score_params": torch.ones(1, 3)}, MODIFIED, "BAD_TENSOR_SHAPE", "score_params"),
        ({"score_params": torch.ones(1)}, {}, "BAD_PARAM", "need a score_modifier"),
        ({"k": HEADS.to(F8)}, {}, "BAD_TENSOR_DTYPE", "v is"),
        ({"k": HEADS[:1], "v": HEADS[:1]}, {}, "BAD_TENSOR_SHAPE", "k is [1, 2, 8, 16]"),
        ({"mask": torch.ones(7)}, {}, "BAD_TENSOR_SHAPE", "there are 8 keys"),
        ({"mask": torch.ones(3, 8)}, {}, "BAD_TENSOR_SHAPE", "mask"),
        ({"k_scale": torch.ones(3)}, {}, "BAD_TENSOR_SHAPE", "k_scale"),
        ({"block_tables": ints([0], [1])}, {}, "BAD_PARAM", "block_tables needs seq_lens"),
        ({"k": PACKED, "v": PACKED, "cum_seq_lens_k": ints(0, 9)}, {}, "BAD_TENSOR_SHAPE", "cum_seq_lens_k"),
        ({"k": PACKED, "v": PACKED, "cum_seq_lens_k": ints(0, 4, 10)}, {}, "BAD_PARAM", "cum_seq_lens_k holds 10"),
        ({"k": PACKED, "v": PACKED, "cum_seq_lens_k": ints(0, 4, 3)}, {}, "BAD_PARAM", "cum_seq_lens_k holds 3"),
        (
            {"k": PACKED, "v": PACKED, "cum_seq_lens_k": ints(0, 4, 9), "mask": torch.ones(4)},
            {},
            "BAD_PARAM",
            "cum_seq_lens_k holds 5; need 0 to 4",
        ),
        ({"seq_lens": ints(4, 6), "mask": torch.ones(5)}, {}, "BAD_PARAM", "seq_lens holds 6; need 0 to 5"),
        (
            {"seq_lens": ints(24, 24), "block_tables": ints([-1, 0, 1], [-1, 7, 1])},
            {"window_left": 2},
            "BAD_PARAM",
            "block_tables holds 7",
        ),
    ],
)
def test_says_what_is_wrong(real_device, changes, options, status, message):
    with fails(status, message):
        attend(real_device, plain(**{"q": HEADS, "k": HEADS, "v": HEADS} | changes), **options)


def test_a_later_version_of_the_options(real_device):
    class Later(AttentionOptions):
        _fields_ = (("unknown", ctypes.c_int64),)

    buffers = [*map(plain(HEADS, HEADS, HEADS).get, TENSORS)]
    real_device.create("GeneralAttention", *buffers, ctypes.byref(Later()))
    with fails("BAD_PARAM", "beyond the 48 bytes"):
        real_device.create("GeneralAttention", *buffers, ctypes.byref(Later(unknown=1)))
