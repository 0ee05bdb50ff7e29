from dataclasses import dataclass, replace

import pytest
import torch

from scripts import capi
from scripts.capi import Layout
from support import FLOATS_UP_TO_32, Buffer, assert_same_bits, each, fails
from support.attention import TOKEN_MAJOR
from support.caches import F8, Cache, divided, rounded, scales_of, slots_for

GPT_J, GPT_NEOX = (capi.CONSTANTS[f"INFINIOP_ROPE_ALGO_{name}"] for name in ("GPT_J", "GPT_NEOX"))
TABLE_ROWS = 1100


@dataclass(frozen=True)
class Layer:
    why: str
    tokens: int = 9
    heads: int = 6
    kv_heads: int = 2
    size: int = 128
    v_size: int | None = None
    pairs: int | None = None
    normed: str = "qk"
    computed: bool = False
    weight_offset: float = 0.0
    epsilon: float = 1e-6
    block: int = 16
    order: tuple | None = None
    offset: int = 0
    in_place: bool = False

    def __str__(self):
        return self.why


CASES = [
    Layer("one token of Qwen3", tokens=1, heads=32, kv_heads=8),
    Layer("a prompt in place", tokens=300, heads=10, kv_heads=5, size=64, computed=True, in_place=True),
    Layer("Gemma 3", size=256, weight_offset=1.0, computed=True, order=TOKEN_MAJOR),
    Layer("Llama", normed="", block=1),
    Layer("a quarter is rotated", size=256, pairs=32, in_place=True),
    Layer("no power of two", size=96, pairs=24, v_size=40, computed=True),
    Layer("nothing is rotated", pairs=0, normed="k", computed=True),
    Layer("odd sizes", size=75, pairs=19, v_size=3, block=5, in_place=True),
    Layer("odd pairs", size=150, normed="q", computed=True),
    Layer("off alignment", size=80, offset=1),
    Layer("one pair", size=2, heads=1, kv_heads=1),
    Layer("wide heads", size=576, pairs=32, v_size=512, kv_heads=1, normed=""),
    Layer("wide heads with norms", tokens=3, size=640, computed=True),
    Layer("no queries", heads=0),
    Layer("no tokens", tokens=0),
]


def normed(x, weight, layer):
    if weight is None:
        return x
    return x / (x.square().mean(-1, True) + layer.epsilon).sqrt() * (layer.weight_offset + weight.double())


def rotated(x, sin, cos, algo):
    """The result, and for each element the size of its terms."""
    pair = torch.arange(sin.shape[-1])
    first, second = (2 * pair, 2 * pair + 1) if algo == GPT_J else (pair, pair + len(pair))
    y, size, u, v = x.clone(), x.abs(), x[..., first], x[..., second]
    y[..., first], y[..., second] = u * cos - v * sin, u * sin + v * cos
    size[..., first] = size[..., second] = u.abs() + v.abs()
    return y, size


def assert_rounded_once(got, want, size):
    """Each element is the rounding of a value within a few F32 ulp of the exact one."""
    low, high = (rounded(want + sign * size * 2.0**-20, got.dtype).double() for sign in (-1, 1))
    assert got.shape == want.shape
    assert ((low <= got.double()) & (got.double() <= high)).all()


def angles_of(layer):
    """The positions, the operator's three tensors of angles, and each token's exact sines and cosines."""
    pairs = layer.size // 2 if layer.pairs is None else layer.pairs
    if layer.computed:
        positions = torch.randint(10**7, (layer.tokens,)) // 10 ** (torch.arange(layer.tokens) % 8)
        frequencies = 1e6 ** -(torch.arange(pairs) / pairs)
        angles = positions[:, None, None] * frequencies.double()
        return positions, [None, None, frequencies], angles.sin(), angles.cos()
    positions = torch.randint(TABLE_ROWS, (layer.tokens,), dtype=torch.int32)
    sin, cos = torch.rand(2, TABLE_ROWS, pairs) * 2 - 1
    return positions, [sin, cos, None], sin[positions, None].double(), cos[positions, None].double()


def check(device, layer, dtype, algo, is_f8, magnitudes=1):
    """q, k and v are slices of one projection."""
    shapes = [(layer.heads, layer.size), (layer.kv_heads, layer.size), (layer.kv_heads, layer.v_size or layer.size)]
    widths = [heads * size for heads, size in shapes]
    values = (torch.randn(layer.tokens, sum(widths)).clamp(-4, 4) * magnitudes).to(dtype)
    projection = Buffer.of(values, offset=layer.offset)
    slices = [Layout(dtype, (layer.tokens, *shape), (sum(widths), shape[1], 1)) for shape in shapes]
    out = Buffer(dtype, (layer.tokens, *shapes[0]))
    kind = F8 if is_f8 else dtype
    caches = [Cache(kind, layer.tokens, *shape, layer.block, layer.order) for shape in shapes[1:]]
    slots = slots_for(layer.tokens, caches[0].capacity)
    positions, angles, sin, cos = angles_of(layer)
    weights = [torch.randn(layer.size).to(dtype) if name in layer.normed else None for name in "qk"]
    scales = [scales_of(shape if is_f8 else None) for shape in ((layer.kv_heads,), ())]

    written = [cache.buffer for cache in caches]
    inputs = [None if t is None else Buffer.of(t) for t in (positions, slots, *angles, *weights, *scales)]
    settings = algo, layer.epsilon, layer.weight_offset
    operator = device.create(
        "NormRoPECaching", slices[0] if layer.in_place else out, *slices, *written, *inputs, *settings
    )
    target, workspace = projection if layer.in_place else out, Buffer(torch.uint8, (operator.workspace_size,))
    with device.mapped([target, *written, workspace], [projection, *inputs]) as address:
        starts = [address(projection) and address(projection) + sum(widths[:i]) * dtype.itemsize for i in range(3)]
        operator.bind([address(target), *starts, *map(address, written + inputs)], address(workspace))()

    q, k, v = (t.unflatten(1, shape).double() for t, shape in zip(values.split(widths, 1), shapes, strict=True))
    got = projection.read()[:, : widths[0]].unflatten(1, shapes[0]) if layer.in_place else out.read()
    assert_same_bits(projection.read()[:, widths[0] :], values[:, widths[0] :])
    assert_rounded_once(got, *rotated(normed(q, weights[0], layer), sin, cos, algo))
    keys = rotated(normed(k, weights[1], layer), sin, cos, algo)
    assert_rounded_once(caches[0].written(slots), *(divided(t, scales[0])[slots >= 0] for t in keys))
    assert_same_bits(caches[1].written(slots), rounded(divided(v.float(), scales[1])[slots >= 0], kind))


@each(CASES, FLOATS_UP_TO_32)
@pytest.mark.parametrize("algo", [GPT_J, GPT_NEOX], ids=["GPT_J", "GPT_NEOX"])
@pytest.mark.parametrize("is_f8", [False, True], ids=["plain", "F8"])
def test_matches_pytorch(device, case, dtype, algo, is_f8):
    check(device, case, dtype, algo, is_f8)


@each(dtypes=[torch.bfloat16, torch.float32])
@pytest.mark.parametrize("epsilon", [0, 2.0**-120])
def test_norms_at_any_magnitude(device, dtype, epsilon):
    magnitudes = torch.tensor([[-125], [-80], [-60], [-49], [0], [44], [62], [70], [124]]).exp2()
    check(device, replace(CASES[0], tokens=9, heads=4, epsilon=epsilon), dtype, GPT_NEOX, False, magnitudes)


def test_says_what_is_wrong(main_device):
    x, cache = Layout(torch.float16, (5, 2, 8)), Layout(torch.float16, (3, 2, 4, 8))
    indices, table, four = Layout(torch.int32, (5,)), Layout(torch.float32, (9, 4)), Layout(torch.float32, (4,))

    def create(sin=None, cos=None, inv_freq=None, weight=None, scale=None, algo=GPT_J, epsilon=0):
        optional = sin, cos, inv_freq, None, weight, scale, None
        main_device.create("NormRoPECaching", x, x, x, x, cache, cache, indices, indices, *optional, algo, epsilon, 0)

    for angles in ((), (table,), (table, table, four)):
        with fails("BAD_PARAM", "need either sin_table and cos_table, or inv_freq"):
            create(*angles)
    with fails("BAD_TENSOR_SHAPE", "inv_freq is [5], but q of shape [5, 2, 8] has only 4 pairs"):
        create(inv_freq=Layout(torch.float32, (5,)))
    with fails("BAD_TENSOR_DTYPE", "sin_table is F16; need F32"):
        create(*[Layout(torch.float16, (9, 4))] * 2)
    with fails("BAD_TENSOR_SHAPE", "k_weight is [16], but q of shape [5, 2, 8] needs [8]"):
        create(inv_freq=four, weight=Layout(torch.float16, (16,)))
    with fails("BAD_TENSOR_DTYPE", "k_scale is given, but k_cache is F16; need F8"):
        create(inv_freq=four, scale=Layout(torch.float32, (1,)))
    with fails("BAD_PARAM", "algo is 2"):
        create(inv_freq=four, algo=2)
    with fails("BAD_PARAM", "epsilon is -1"):
        create(inv_freq=four, epsilon=-1)
