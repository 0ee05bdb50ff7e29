"""Each function against PyTorch's, on the shapes and rules that the Python layer adds to the operators."""

import inspect
import itertools
import math

import pytest
import torch
import torch.nn.functional as F

import infiniop
from support.attention import assert_attends
from support.calls import same_call


@pytest.mark.parametrize("name", ["add", "sub", "mul"])
@pytest.mark.parametrize(
    "shapes", [((5, 7), (5, 7)), ((3, 1, 7), (5, 1)), ((), (4,)), ((), ()), ((0, 3), (3,))], ids=str
)
def test_arithmetic_broadcasts(random, name, shapes):
    same_call(name, *(random(*shape) for shape in shapes))


DTYPES = [
    torch.bool,
    torch.uint8,
    torch.int8,
    torch.int32,
    torch.int64,
    torch.float16,
    torch.bfloat16,
    torch.float32,
    torch.float64,
]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_arithmetic_promotes(real_device, dtype):
    a = torch.tensor([0, 1, 100], device=real_device.torch).to(dtype)
    others = [a.flip(0).to(other) for other in DTYPES] + [a[1].to(other) for other in DTYPES] + [True, 3, 0.25]
    for other in others:
        torch.testing.assert_close(infiniop.add(a, other), torch.add(a, other))


def test_scalars_are_exact_and_need_no_new_plan(random):
    x, large = random(6), torch.tensor([2**62 + 1], device=random().device)
    assert infiniop.add(large, 2**40 + 1).item() == 2**62 + 2**40 + 2
    assert infiniop.sub(large, large, alpha=2).item() == -(2**62) - 1
    same_call("sub", x, x.flip(0), alpha=0.5)
    infiniop.mul(x, 0.5)
    plans = infiniop._elementwise._mul.plans
    for factor in (0.1, -3.0):
        torch.testing.assert_close(infiniop.mul(x, factor), x * factor)
    assert infiniop._elementwise._mul.plans == plans


def test_activations(random):
    x = random(4, 5, 6).permute(2, 0, 1)
    for name, options in [("gelu", {}), ("gelu", {"approximate": "tanh"}), ("silu", {}), ("tanh", {})]:
        same_call(name, x, **options)
    torch.testing.assert_close(infiniop.swiglu(x, x[0]), x * F.silu(x[0]))
    torch.testing.assert_close(infiniop.silu_and_mul(x[..., :4]), F.silu(x[..., :2]) * x[..., 2:4])
    want = F.silu(x)
    assert infiniop.silu(x, inplace=True) is x
    torch.testing.assert_close(x, want)


def test_fills_and_copies(random):
    x = random(4, 6).t()
    for name, arguments in [("zeros_like", ()), ("ones_like", ()), ("full_like", (2.5,)), ("clone", ())]:
        same_call(name, x, *arguments)
    assert infiniop.fill_(x.long(), 2**63 - 1).tolist() == [[2**63 - 1] * 4] * 6
    for source in (x[0], x[0].half(), (x * 9).int()):
        torch.testing.assert_close(infiniop.copy_(torch.empty_like(x), source), torch.empty_like(x).copy_(source))


@pytest.mark.parametrize("shape", [(6,), (5, 6), torch.Size((4, 5, 6))], ids=str)
def test_norms(random, shape):
    x, weight, bias = random(6, 5, 4).permute(2, 1, 0), random(*shape), random(*shape)
    for arguments in [(), (weight,), (None, bias), (weight, bias, 0.1)]:
        same_call("layer_norm", x, shape, *arguments)
    for arguments in [(), (weight,), (weight, 0.1)]:
        same_call("rms_norm", x, shape, *arguments)


def test_add_rms_norm_in_place(random):
    x, residual, weight = random(3, 8), random(3, 8), random(8)
    want = F.rms_norm(x + residual, (8,), weight, 1e-3), x + residual
    torch.testing.assert_close(infiniop.add_rms_norm(x, residual, weight, 1e-3), want)
    infiniop.add_rms_norm(x, residual, weight, 1e-3, out=(x, residual))
    torch.testing.assert_close((x, residual), want)


def test_softmax(random):
    x = random(3, 4, 5)
    for name, dim in itertools.product(("softmax", "log_softmax"), (0, -1)):
        same_call(name, x, dim)
    mask = torch.ones_like(x, dtype=torch.bool).triu(2)
    torch.testing.assert_close(infiniop.causal_softmax(x), x.masked_fill(mask, -math.inf).softmax(-1))


@pytest.mark.parametrize(
    "shapes",
    [
        ((3, 4), (4, 5)),
        ((4,), (4,)),
        ((4,), (4, 5)),
        ((3, 4), (4,)),
        ((2, 3, 4), (4, 5)),
        ((3, 4), (2, 4, 5)),
        ((4,), (2, 4, 5)),
        ((2, 3, 4), (4,)),
        ((2, 1, 3, 4), (6, 4, 5)),
        ((2, 6, 3, 4), (2, 6, 4, 5)),
        ((3, 0), (0, 5)),
        ((0, 3, 4), (4, 5)),
    ],
    ids=str,
)
def test_matmul(random, shapes):
    same_call("matmul", *(random(*shape) for shape in shapes))


def test_linear_and_embedding(random):
    x, weight = random(3, 2, 5, 4).transpose(0, 1), random(6, 4)
    for arguments in [(x, weight), (x, weight, random(6)), (x[0, 0, 0], weight, random(6)), (x, weight[0])]:
        same_call("linear", *arguments)
    same_call("embedding", torch.tensor([[5, 0], [1, 1]], device=x.device), weight)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize(
    "shapes",
    [
        ((2, 4, 9, 16), (2, 4, 9, 16)),
        ((2, 4, 3, 16), (2, 2, 9, 16)),
        ((1, 2, 9, 16), (1, 2, 4, 16)),
        ((4, 5, 16), (4, 7, 16)),
        ((5, 16), (7, 16)),
        ((3, 2, 4, 5, 16), (1, 2, 4, 7, 16)),
    ],
    ids=str,
)
def test_scaled_dot_product_attention(random, shapes, causal):
    query, key, value = random(*shapes[0]), random(*shapes[1]), random(*shapes[1][:-1], 8)
    grouped = query.shape[-3:-2] != key.shape[-3:-2]
    same_call("scaled_dot_product_attention", query, key, value, is_causal=causal, enable_gqa=grouped)


@pytest.mark.parametrize("shape", [(5, 7), (2, 1, 1, 7), (3, 5, 1), (2, 3, 5, 7)], ids=str)
@pytest.mark.parametrize("is_bool", [False, True])
def test_attn_mask(random, shape, is_bool):
    query, key, mask = random(2, 3, 5, 8), random(2, 3, 7, 8), random(*shape)
    arguments = query, key, key, mask > -0.5 if is_bool else mask
    got = infiniop.scaled_dot_product_attention(*arguments, scale=0.0 + is_bool)
    # PyTorch's CUDA kernels refuse a mask that is broadcast along the keys.
    want = F.scaled_dot_product_attention(*(tensor.cpu() for tensor in arguments), scale=0.0 + is_bool)
    torch.testing.assert_close(got.cpu(), want)


@pytest.mark.parametrize("keys", [3, 7])
def test_attn_mask_with_is_causal(random, keys):
    query, key, bias = random(2, 5, 8), random(2, keys, 8), random(5, keys)
    both = bias.masked_fill(torch.ones_like(bias).triu(1).bool(), -math.inf)
    got = infiniop.scaled_dot_product_attention(query, key, key, bias, is_causal=True)
    torch.testing.assert_close(got, F.scaled_dot_product_attention(query, key, key, both))


def test_the_options_of_attention(random):
    q, sinks, k_scale = random(4, 6, 16), random(4), random(2).abs()
    k, v = (random(1, 2, 6, 16).to(torch.float8_e4m3fn) for _ in range(2))
    options = {"window": 3, "softcap": 2.0, "sinks": sinks, "k_scale": k_scale, "v_scale": 0.5, "return_lse": True}

    def check(out, lse, causal=True):
        rows = out.shape[1]
        is_far = (torch.arange(6) - torch.arange(6 - rows, 6)[:, None]).abs() >= 3
        assert_attends(
            *(t.cpu() for t in (out, q[:, -rows:], k[0].double() * k_scale[:, None, None], v[0].double() / 2)),
            0.25,
            causal,
            adjust=lambda scores: (2 * (scores / 2).tanh()).masked_fill(is_far, -math.inf),
            sinks=sinks.cpu(),
            lse=lse.cpu(),
        )

    for causal in (False, True):
        check(*(t[0] for t in infiniop.flash_attention(q[None], k, v, is_causal=causal, **options)), causal)
    tables, lengths, starts = (torch.tensor(values, device=q.device) for values in ([[0]], [6], [0, 6]))
    check(*(t.transpose(0, 1) for t in infiniop.paged_attention(q[:, -1][None], k, v, tables, lengths, **options)))
    results = infiniop.paged_attention_prefill(q.transpose(0, 1), k, v, tables, lengths, starts, **options)
    check(*(t.transpose(0, 1) for t in results))


def test_attention_over_each_kind_of_cache(random):
    q, k, v = random(4, 6, 16), random(2, 6, 16), random(2, 6, 16)

    def indices(values):
        return torch.tensor(values, device=q.device)

    def check(got, rows=6):
        assert_attends(got.cpu(), q[:, -rows:].cpu(), k.cpu(), v.cpu(), 0.25)

    check(infiniop.flash_attention(q[None], k[None], v[None], is_causal=True)[0])
    check(infiniop.attention(q, k, v, random(2, 9, 16), random(2, 9, 16), 0).transpose(0, 1))
    dense = random(1, 2, 9, 16), random(1, 2, 9, 16)
    infiniop.kv_caching(*dense, k[None], v[None], indices([0]))
    check(infiniop.flash_attention(q[None], *dense, indices([6]), is_causal=True)[0])

    paged = random(3, 2, 4, 16), random(3, 2, 4, 16)
    infiniop.paged_caching(*paged, k.transpose(0, 1), v.transpose(0, 1), indices([8, 9, 10, 11, 0, 1]))
    where = indices([[2, 0]]), indices([6])
    check(infiniop.paged_attention(q[:, -1][None], *paged, *where).transpose(0, 1), rows=1)
    check(infiniop.paged_attention_prefill(q.transpose(0, 1), *paged, *where, indices([0, 6])).transpose(0, 1))


def test_rotary_embeddings(random):
    x, sin, cos = random(3, 2, 8), random(5, 4), random(5, 4)
    positions = torch.tensor([4, 0, 2], device=x.device)
    turn = torch.complex(cos, sin)[positions, None]
    halves = torch.complex(*x.chunk(2, -1)) * turn
    want = torch.cat([halves.real, halves.imag], -1)
    torch.testing.assert_close(infiniop.rope(x, positions, sin, cos), want)
    neighbours = torch.view_as_real(torch.view_as_complex(x.view(3, 2, 4, 2)) * turn).flatten(2)
    torch.testing.assert_close(infiniop.rope(x, positions, sin, cos, interleaved=True), neighbours)
    rotated = infiniop.mrope(x.flatten(1), x[:, 0], positions.expand(3, 3), sin, cos, 8, (2, 1, 1))
    torch.testing.assert_close(rotated, (want.flatten(1), want[:, 0]))


def test_the_end_of_a_decoder(random):
    x, norm, gate_up, down = random(5, 8), random(8), random(12, 8) / 3, random(8, 6) / 3
    gate, up = F.linear(F.rms_norm(x, (8,), norm, 1e-6), gate_up).chunk(2, -1)
    torch.testing.assert_close(infiniop.fused_ffn(x, norm, gate_up, down, x), F.linear(F.silu(gate) * up, down) + x)
    offsets = torch.tensor([0, 2, 5], device=x.device)
    assert torch.equal(infiniop.select_last_token_hidden(x[None], offsets), x[None, [1, 4]])
    assert infiniop.random_sample(x[0], 0.5, top_k=1) == x[0].argmax()
    assert infiniop.random_sample(torch.zeros_like(x[:2]), [0.3, 0.9], top_k=[0, 4]).tolist() == [2, 3]


X = torch.ones(2, 3)


@pytest.mark.parametrize(
    ("call", "status", "message"),
    [
        (lambda: infiniop.add(X, X[:, :2]), "BAD_TENSOR_SHAPE", "the shapes [2, 3] and [2, 2] do not broadcast"),
        (lambda: infiniop.tanh(X, out=X[0]), "BAD_TENSOR_SHAPE", "out is [3], but the result is [2, 3]"),
        (lambda: infiniop.tanh(X, out=X.half()), "BAD_TENSOR_DTYPE", "out is float16, but the result is float32"),
        (lambda: infiniop.silu(X.int()), "BAD_TENSOR_DTYPE", "input is int32; need float16"),
        (lambda: infiniop.matmul(X, X), "BAD_TENSOR_SHAPE", "[2, 3] and [2, 3] cannot be multiplied"),
        (lambda: infiniop.layer_norm(X, (2,)), "BAD_TENSOR_SHAPE", "normalized_shape is [2], but input is [2, 3]"),
        (lambda: infiniop.softmax(X, 2), "BAD_PARAM", "dim is 2, but input is [2, 3]"),
        (lambda: infiniop.Operator("Softmax", 2**32)(X, X), "BAD_PARAM", "is 4294967296, which is outside the range"),
        (lambda: infiniop.fill_(X.int(), 0.5), "BAD_PARAM", "fill: "),
        (lambda: infiniop.scaled_dot_product_attention(X, X, X, None, 0.5), "NOT_IMPLEMENTED", "dropout_p"),
        (lambda: infiniop.scaled_dot_product_attention(X, X, X, X), "BAD_TENSOR_SHAPE", "attn_mask is [2, 3]"),
        (lambda: infiniop.flash_attention(*[X[None, None]] * 3, window=0), "BAD_PARAM", "window is 0"),
        (lambda: infiniop.random_sample(X, [0.5]), "BAD_PARAM", "each list of scalars needs 2 numbers"),
    ],
)
def test_errors_carry_the_status_and_the_message(call, status, message):
    with pytest.raises(infiniop.Error) as caught:
        call()
    assert caught.value.status == status
    assert message in str(caught.value)


@pytest.mark.parametrize(
    "call",
    [
        lambda: infiniop.tanh([1.0, 2.0]),
        lambda: infiniop.layer_norm(X, [[3]]),
        lambda: infiniop.tanh(X, out=3),
        lambda: infiniop.add(X, None),
        lambda: infiniop.add(X, "1"),
        lambda: infiniop.add(X, 1j),
        lambda: infiniop.matmul(X, 2),
        lambda: infiniop.softmax(X, 0.5),
        lambda: infiniop.softmax(X, object()),
        lambda: infiniop.softmax(X, torch.tensor(0)),
        lambda: infiniop.layer_norm(X, (3,), 1.0),
        lambda: infiniop.fill_(X, X),
    ],
)
def test_wrong_types_are_type_errors(call):
    with pytest.raises(TypeError):
        call()


def test_everything_public_is_documented():
    for name in infiniop.__all__:
        assert inspect.getdoc(getattr(infiniop, name)), name


def test_a_refused_linear_keeps_its_input(random):
    x = random(3, 4)
    before = x.clone()
    with pytest.raises(infiniop.Error, match="overlap in memory"):
        infiniop.linear(x, random(4, 4), random(4), out=x)
    assert torch.equal(x, before)
