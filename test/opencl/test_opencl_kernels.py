"""The forms of kernels that the operators' own tests do not reach on a CPU's driver: generated ones, and a GPU's."""

import ctypes
import math
from fractions import Fraction

import numpy
import pytest
import torch

from scripts import capi
from support import Buffer, assert_same_bits, assert_within_ulps, checkpoints, fails

F16, BF16, F32, F64 = torch.float16, torch.bfloat16, torch.float32, torch.float64


def evaluate(device, text, outputs, **inputs):
    layouts = [{name: buffer.layout for name, buffer in group.items()} for group in (outputs, inputs)]
    device.execute(capi.Expression(device.handle, text, *layouts, []), [*outputs.values()], [*inputs.values()], [])


def test_rows_have_the_same_bits_interpreted_and_generated(opencl, features):
    x, results = Buffer.in_order(torch.randn(7, 1003).bfloat16() * 4, padding=3, offset=1), []
    for words in ("", "no-interpreter"):
        features(words)
        results.append(Buffer(F32, x.shape))
        evaluate(opencl, "e = exp(x - max(x)); y = e / sum(e)", {"y": results[-1]}, x=x)
    assert_within_ulps(results[0], x.double().softmax(-1), 32, scale=0)
    assert_same_bits(*results)


@pytest.mark.parametrize("shape", [(70, 65), (9, 1003), (2, 9001)], ids=str)
def test_teams_share_rows(as_gpu, shape):
    x = Buffer.in_order(torch.randn(shape).bfloat16() - 9, padding=1)
    y, top = Buffer(F32, shape), Buffer(F32, (shape[0], 1))
    evaluate(as_gpu, "top = max(x); y = x / sum(x)", {"y": y, "top": top}, x=x)
    assert_same_bits(top, x.read().float().amax(1, True))
    assert_within_ulps(y, x.double() / x.double().sum(1, True), 4, scale=0)


@pytest.mark.parametrize("width", [1288, 20_000], ids=["held", "read again"])
def test_aligned_rows_have_the_same_bits(as_gpu, width):
    x, w, results = torch.randn(3, width).bfloat16() - 9, torch.randn(width).bfloat16(), []
    for offset in (0, 1):
        results.append({"y": Buffer(F32, x.shape, offset=offset), "top": Buffer(F32, (3, 1))})
        inputs = {"x": Buffer.in_order(x, offset=offset), "w": Buffer.of(w)}
        evaluate(as_gpu, "top = max(x); y = x * w / sum(x)", results[-1], **inputs)
    assert_same_bits(results[0]["top"], x.float().amax(1, True))
    assert_within_ulps(results[0]["y"], x.double() * w / x.double().sum(1, True), 4, scale=0)
    assert_same_bits(results[0]["y"], results[1]["y"])


def test_an_aligned_map(as_gpu):
    a, b = Buffer.of(torch.randn(9, 520).half()), Buffer.of(torch.randn(9, 1).half())
    y = Buffer(F16, a.shape)
    evaluate(as_gpu, "y = a * b", {"y": y}, a=a, b=b)
    assert_same_bits(y, a.read() * b.read())


@pytest.mark.parametrize("order", [(0, 1), (1, 0)], ids=["in vectors", "transposed"])
def test_a_map(as_gpu, order):
    a, b = Buffer.in_order(torch.randn(9, 203).half(), order), Buffer.of(torch.randn(9, 1).half())
    y = Buffer(F16, a.shape)
    evaluate(as_gpu, "y = where(a < b, a * b, b)", {"y": y}, a=a, b=b)
    assert_same_bits(y, torch.where(a.read() < b.read(), a.read() * b.read(), b.read()))


def test_conversions_without_vectors(as_gpu):
    x, y = Buffer.of(torch.tensor([-2.9, 1e19, -1e300, math.nan], dtype=F64)), Buffer(torch.int64, (4,))
    evaluate(as_gpu, "y = i64(x)", {"y": y}, x=x)
    assert y.read().tolist() == [-2, 2**63 - 1, -(2**63), 0]


def test_a_long_sum_does_not_drift(opencl):
    x, y = Buffer(F32, (1 << 23,), (0,), values=torch.tensor(1.1).expand(1 << 23)), Buffer(F32, (1,))
    evaluate(opencl, "y = sum(x)", {"y": y}, x=x)
    assert_within_ulps(y, x.double().sum(0, True), 1)


def test_a_scan(as_gpu):
    x, y = Buffer.of(torch.rand(3, 9001)), Buffer(F32, (3, 9001))
    as_gpu.run("CumSum", [y], [x], [1])
    assert_within_ulps(y, x.double().cumsum(1), 2)


GEMMS = {"dots": (1, 37, 1500, True), "axpys": (1, 37, 1500, False), "tiles": (130, 150, 77, True)}
GEMMS |= {"tiles, of dense rows": (130, 150, 77, False), "aligned dots": (3, 37, 1504, True)}


@pytest.mark.parametrize("form", GEMMS)
def test_each_form_of_gemm(as_gpu, form):
    m, n, k, is_transposed = GEMMS[form]
    a, c = (Buffer.of(torch.randint(-4, 5, (2, m, width)).bfloat16()) for width in (k, n))
    b = Buffer.in_order(torch.randint(-4, 5, (2, k, n)).bfloat16(), (0, 2, 1) if is_transposed else (0, 1, 2))
    want = 0.5 * a.double() @ b.double() + 2 * c.double()
    as_gpu.run("Gemm", [c], [a, b], run=[0.5, 2])
    assert_same_bits(c, want.bfloat16())


@pytest.mark.parametrize(("words", "rows", "dtype"), [("", 1, F16), ("gpu", 3, BF16)])
def test_4_bit_weights(opencl, features, words, rows, dtype):
    checkpoint = checkpoints.awq(104, 512)
    parts, settings = [part if part is None else Buffer.of(part) for part in checkpoint.parts.values()], [b"awq", 512]
    layout = capi.PackedLayout(opencl.handle, [part and part.layout for part in parts], *settings)
    packed = Buffer(torch.uint8, (layout.bytes,))
    opencl.run("PackWeights", [packed], parts, settings)
    features(words)
    x, bias, y = torch.randn(rows, 512).to(dtype), torch.randn(104).to(dtype), Buffer(dtype, (rows, 104))
    linear = opencl.create("PackedLinear", y, Buffer.of(x), packed, Buffer.of(bias), ctypes.byref(layout))
    assert linear.workspace_size == 0  # The decomposition would expand the weights there.
    opencl.execute(linear, [y], [Buffer.of(x), packed, Buffer.of(bias)], [])
    checkpoint.assert_multiplies(y.read(), x, bias.double())


@pytest.mark.parametrize("queries", [2, 19], ids=["split keys", "many tiles"])
def test_attention(as_gpu, queries):
    q, (k, v), lengths = torch.randn(2, 3, queries, 42), torch.randn(2, 2, 1, 700, 42), [700, 300]
    k[1, :, 300:] = v[1, :, 300:] = math.nan
    out = Buffer(F32, q.shape)
    as_gpu.run("FlashAttention", [out], [*map(Buffer.of, (q, k, v, torch.tensor(lengths)))], [0.2, True])
    for n, length in enumerate(lengths):
        visible = torch.ones(queries, length).tril(length - queries).bool()
        scores = (0.2 * q[n].double() @ k[n, :, :length].double().mT).masked_fill(~visible, -math.inf)
        want = scores.softmax(-1) @ v[n, :, :length].double()
        torch.testing.assert_close(out.read()[n].double(), want, atol=2e-6, rtol=0)


@pytest.mark.parametrize("words", ["gpu", "gpu,portable"])
def test_attention_on_aligned_pages(opencl, features, words):
    features(words)
    q, (k, v), lengths = torch.randn(2, 4, 40).bfloat16(), torch.randn(2, 40, 1, 16, 40).bfloat16(), [301, 5]
    tables, out = torch.randperm(40).view(2, 20), Buffer(BF16, q.shape)
    v[tables[1, 0], :, 5:] = k[tables[1, 0], :, 5:] = math.nan
    inputs = [*map(Buffer.of, (q, k, v, tables, torch.tensor(lengths))), None]
    opencl.run("PagedAttention", [out], inputs, [0.2])
    for n, length in enumerate(lengths):
        keys, values = (cache[tables[n]].view(-1, 40)[:length].double() for cache in (k, v))
        want = (0.2 * q[n].double() @ keys.T).softmax(-1) @ values
        torch.testing.assert_close(out.read()[n].double(), want, atol=1e-5, rtol=2**-8)


def test_integers_are_scattered_in_pieces(as_gpu):
    index = torch.tensor([5, 0, 3, 1, 2, 4]).repeat_interleave(torch.tensor([1, 256, 511, 512, 513, 2000]))
    index, source = index[torch.randperm(len(index))], torch.randint(-(2**62), 2**62, (len(index), 3))
    output, inputs = Buffer.of(torch.ones(7, 3).long()), [Buffer.of(index), Buffer.of(source)]
    as_gpu.execute(as_gpu.create("IndexAdd", output, None, 0, *inputs, 1), [output], [None, *inputs], [])
    assert_same_bits(output, torch.ones(7, 3).long().index_add(0, index, source))


def test_what_is_tuned(opencl):
    def has_backend(name):
        return capi.fetch("infiniopHasBackend", ctypes.c_bool, opencl.handle.pointer, name.encode(), ...)

    assert all(map(has_backend, ["norm::Rows", "linear::Problem", "PagedAttention", "primitives::Sort"]))
    assert not any(map(has_backend, ["attention::Problem", "RoPE", "scan::Problem", ""]))
    opencl.create("CumSum", *[Buffer(F32, (4,))] * 2, 0)
    planned = capi.fetch("infiniopGetPlannedProblems", ctypes.c_char_p, ...).decode().split()
    assert planned[0] == "scan::Problem"
    assert "primitives::Scan" in planned


def test_emulated_f64(opencl, features):
    features("no-f64")
    edges = torch.tensor([0, 1, 0.5, 2.5, 5e-324, 1e-310, 1e-45, 1e308, 2**52 - 0.5, math.inf, math.nan], dtype=F64)
    pairs = torch.cartesian_prod(*[torch.cat([edges, -edges])] * 2).T
    ordinary = torch.randn(2, 3000, dtype=F64) * torch.randint(-8, 9, (2, 3000)).exp2()
    a, b = torch.cat([pairs, ordinary, torch.randint(-(2**63), 2**63 - 1, (2, 3000)).view(F64)], 1)
    exact = {"a + b": a + b, "a * b": a * b, "a / b": a / b, "floor(a)": a.floor(), "round(a)": a.round()}
    exact |= {"f64(f32(a))": a.float().double(), "where(a < b, a, b)": a.where(a < b, b)}
    with numpy.errstate(all="ignore"):
        exact["sqrt(a)"] = torch.from_numpy(numpy.sqrt(a.numpy()))
    rounded = {f"{name}(a)": getattr(a, name)() for name in ("exp", "expm1", "log", "log1p", "sin", "cos", "tan")}
    for text, want in (exact | rounded | {"hypot(a, b)": a.hypot(b)}).items():
        y = Buffer(F64, a.shape)
        evaluate(opencl, f"y = {text}", {"y": y}, a=Buffer.of(a), b=Buffer.of(b))
        assert_within_ulps(y, want, 0 if text in exact else 4)

    (a, b), y = ordinary, Buffer(F64, ordinary.shape[1:])
    for c in (-a * b, a * 1e-9, b * 1e9):  # The first cancels.
        want = [float(Fraction(p) * Fraction(q) + Fraction(r)) for p, q, r in torch.stack([a, b, c], 1).tolist()]
        evaluate(opencl, "y = fma(a, b, c)", {"y": y}, a=Buffer.of(a), b=Buffer.of(b), c=Buffer.of(c))
        assert y.read().tolist() == want

    x, y = Buffer.of(ordinary.round()), Buffer(F64, ordinary.shape)
    evaluate(opencl, "y = x + sum(x) - max(x)", {"y": y}, x=x)
    assert torch.equal(y.read(), x.read() + x.read().sum(1, True) - x.read().amax(1, True))
    with fails("BAD_TENSOR_DTYPE", "lacks F64"):
        opencl.create("Erf", x, x)


def test_an_unknown_feature(opencl, features):
    features("gpu,fast")
    with fails("BAD_PARAM", '"fast"'):
        opencl.create("Tanh", *[Buffer(F32, (4,))] * 2)
