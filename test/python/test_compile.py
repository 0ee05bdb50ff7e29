"""torch.compile(backend="infiniop") on small functions: fusion, memory, mutation, sizes and gradients."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import infiniop
from infiniop.torch import explain
from support import each


@pytest.fixture(autouse=True)
def _forget_graphs():
    torch.compiler.reset()


def compiled(function, **options):
    return torch.compile(function, backend="infiniop", fullgraph=True, **options)


def checked(function, *arguments):
    """Holds the results and the arguments afterwards against eager's, and gives the explanation."""
    ours, theirs, results = [x.clone() for x in arguments], [x.clone() for x in arguments], []
    explanation = explain(lambda *tensors: results.append(function(*tensors)), *ours)
    tolerance = 1e-4 if arguments[0].is_floating_point() else 0
    assert_close((results[0], ours), (function(*theirs), theirs), rtol=tolerance, atol=tolerance, equal_nan=True)
    return explanation


def rotated(x, cos, sin):
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat((-second, first), -1) * sin


def rotated_as_complex(x, y):
    turns = torch.polar(y[0, 0, :, :16], y[0, 1, :, :16])
    return torch.view_as_real(torch.view_as_complex(x.view(2, 4, 4, 16, 2)) * turns).flatten(3), turns


def residual_and_norm(x, y):
    total = x + y
    return total, total * torch.rsqrt(total.pow(2).mean(-1, keepdim=True) + 1e-6) * y[0, 0, 0]


# The number of calls that each must come to, on two tensors of [2, 4, 4, 32].
FUSED = {
    "a chain": (1, lambda x, y: torch.where(x > y, x.sin() * 2, y.exp() - 1).clamp(max=2)),
    "a residual and a norm": (1, residual_and_norm),
    "a softmax by hand": (1, lambda x, y: (e := (x - x.amax(-1, True)).exp()) / e.sum(-1, True) + y),
    "a gate": (1, lambda x, y: F.silu(x[..., :16]) * x[..., 16:]),
    "rope": (1, lambda x, y: rotated(x.transpose(1, 2), y[0, 0], y[0, 1])),
    "a concatenation of results": (1, lambda x, y: torch.cat([x * 2, y + 1], 1)),
    "a costly broadcast apart": (2, lambda x, y: x * y[0, 0].erf()),
    "more tensors than an expression takes": (2, lambda x, y: sum(x.flatten(0, 2).unbind()[:20])),
    "attention without its copies": (
        1,
        lambda q, k: F.scaled_dot_product_attention(q, k, k).transpose(1, 2).flatten(2),
    ),
    "grouped keys without their copies": (
        1,
        lambda q, k: F.scaled_dot_product_attention(q, *[k[:, :2, None].expand(2, 2, 2, 4, 32).reshape(q.shape)] * 2),
    ),
    "a convolution with its padding": (1, lambda x, y: F.conv2d(F.pad(x, (2, 2, 1, 1)), y[..., :3])),
    "a copy before a product": (1, lambda x, y: x.clone() @ y.mT.clone()),
    "the same work twice": (2, lambda x, y: x @ y.mT * 2 + x @ y.mT * 2.5),
    "a formula through a view": (1, lambda x, y: x.exp().view(8, 128) + y.view(8, 128)),
    "positions": (
        1,
        lambda x, y: x * (torch.arange(3, 35, device=x.device) - 5) + torch.arange(4, device=x.device)[:, None],
    ),
    "counters in place": (1, lambda x, y: (x.add_(1).shape, y.mul_(2).shape)),
    "rope by complex numbers": (2, rotated_as_complex),
    "a cache in place": (2, lambda x, y: x.index_copy_(2, torch.arange(1, 3, device=x.device), y[:, :, :2]).shape),
}


@each(FUSED)
def test_fusion(real_device, random, case):
    calls, function = FUSED[case]
    explanation = checked(function, random(2, 4, 4, 32), random(2, 4, 4, 32))
    assert (explanation.graphs, explanation.calls, explanation.left) == (1, calls, {})


# Of the positions of 4 queries and 6 keys, and whether attention still needs the mask.
MASKS = {
    "causal": (False, lambda q, k, padding: k <= q),
    "causal, within a window that holds all": (False, lambda q, k, padding: (q >= k) & (k > q - 4)),
    "all": (False, lambda q, k, padding: (q >= 0).expand(4, 6)),
    "causal, within a window": (True, lambda q, k, padding: (k <= q) & (k > q - 3)),
    "causal after a cache": (True, lambda q, k, padding: k <= q + 2),
    "causal, with padding": (True, lambda q, k, padding: (k <= q) & padding),
    "the reverse of causal": (True, lambda q, k, padding: k >= q),
}


@each(MASKS)
def test_masks_of_positions(real_device, random, case):
    def attend(q, k):
        positions = torch.arange(6, device=q.device)
        return F.scaled_dot_product_attention(q, k, k, mask_of(positions[:4, None], positions, k[0, :, 0] > 0))

    (is_needed, mask_of), keys = MASKS[case], random(2, 6, 8)
    keys[0, :3, 0] = torch.tensor([1, -1, 1])
    assert (checked(attend, random(2, 4, 8), keys).calls > 1) == is_needed


@torch.no_grad()
def test_the_fast_paths_of_attention_modules(real_device, random):
    layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, device=real_device.torch).eval()
    padding = torch.arange(5, device=real_device.torch) >= torch.tensor([[5], [3]], device=real_device.torch)

    def attend(x, y):
        own = layer.self_attn(x, x, x, key_padding_mask=padding)
        return layer(x), layer(x, src_key_padding_mask=padding), own, layer.self_attn(x, y, y, need_weights=False)[0]

    assert not checked(attend, random(2, 5, 16), random(2, 7, 16)).left


def bf16(*shape):
    return (torch.randn(shape, device="cuda") / 4).bfloat16()


def overwritten_before_the_sum(x, w):
    product = F.linear(x, w)
    x[0] = 1
    return product + x


# The calls that each must come to, for few rows or many of x, and w of [64, 64].
EPILOGUES = {
    "a bias": (1, lambda x, w: F.linear(x, w, w[0])),
    "an activation and a residual": (1, lambda x, w: x + F.gelu(F.linear(x, w, w[0]), approximate="tanh")),
    "two layers": (2, lambda x, w: F.linear(F.silu(F.linear(x, w)), w) + x),
    "the sum of two products": (2, lambda x, w: F.linear(x, w) + F.linear(x, w, w[1])),
    "an activation after the residual": (2, lambda x, w: F.gelu(F.linear(x, w) + x)),
    "a product that is also a result": (2, lambda x, w: ((y := F.linear(x, w)), F.gelu(y))),
    "a residual that is broadcast": (2, lambda x, w: F.linear(x, w) + x[0]),
    "a transposed product": (2, lambda x, w: F.linear(x[0], w).t() + x[1].view(64, -1)),
    "a product twice": (2, lambda x, w: (y := F.linear(x, w)) + y),
    "an input that changes": (None, overwritten_before_the_sum),
}


@each(EPILOGUES)
@pytest.mark.parametrize("rows", [4, 20, 1 << 14])
def test_epilogues(gpu, case, rows):
    (calls, function), x, w, results = EPILOGUES[case], bf16(2, rows, 64), bf16(64, 64), []
    exact = function(x.double(), w.double())
    explanation = explain(lambda *tensors: results.append(function(*tensors)), x, w)
    assert rows == 20 or calls in (None, explanation.calls)
    assert_close(results[0], exact, rtol=2**-6, atol=2**-7, check_dtype=False)


def normed_and_rotated(x, w):
    return rotated(F.rms_norm(x, [64], 1 + w[0], 1e-6).transpose(0, 1), w[1], w[2])


# The calls that each must come to on a GPU, for x of [2, 24, 64] and w of [64, 64].
ON_A_GPU = {
    "a residual and a layer norm": (1, lambda x, w: F.layer_norm(x + w[:24], [64], w[0], w[1]).relu()),
    "two norms": (1, lambda x, w: F.rms_norm(x + F.rms_norm(x, [64], w[0], 1e-6), [64], w[1], 1e-6)),
    "a norm before rope": (1, normed_and_rotated),
    "layers of one input": (4, lambda x, w: F.linear(x, w, w[0]) * F.linear(x, w, w[1]).sin()),
    "patches": (3, lambda x, w: F.conv2d(x.view(2, 2, 24, 32), w.view(256, 2, 2, 4), w[:4].flatten(), (3, 4))),
    "a bias after cuDNN": (3, lambda x, w: F.conv1d(x, w[:24].view(16, 24, 4) / 2, w[0, :16], padding=2).relu()),
}


@each(ON_A_GPU)
def test_fusion_on_a_gpu(gpu, case):
    (calls, function), x, w, results = ON_A_GPU[case], bf16(2, 24, 64), bf16(64, 64), []
    assert explain(lambda *tensors: results.append(function(*tensors)), x, w).calls == calls
    assert_close(results[0], function(x.double(), w.double()), rtol=2**-6, atol=2**-7, check_dtype=False)


def test_branches_of_a_graph_keep_their_order(gpu):
    """Temporaries share memory and inputs change, while slow calls run beside fast ones."""

    def step(x, w, total):
        for _ in range(40):
            slow, fast = (x @ w @ w).softmax(-1), x[:2].softmax(0)
            total.index_copy_(0, torch.arange(2, device=x.device), total[2:4] + fast)
            x = (x.softmax(0) + slow) * 300 + total[1] / 40
        return x

    x, w, total = torch.randn(3, 512, 512, device="cuda") / 8
    expected = compiled(step)(x, w, expected_total := total.clone())
    function, changed = compiled(step, mode="reduce-overhead"), total.clone()
    for _ in range(20):
        assert torch.equal(function(x, w, changed.copy_(total)), expected)
        assert torch.equal(changed, expected_total)


def test_a_histogram_of_integers(gpu):
    numbers = torch.arange(-3, 60, device="cuda", dtype=torch.int32)
    assert not checked(lambda x: (x.histc(8, 0, 7), x.histc(49, 0, 49), x.long().histc(3, -2, 40)), numbers).left


def test_reduce_overhead_replays_graphs(gpu, capfd, monkeypatch):
    def step(total, x, w, rows):
        total += (y := ((x @ w).softmax(0) @ w)[rows].softmax(0))
        return y

    def assert_right(x):
        assert_close(result := function(total, x, w, rows), step(expected_total, x, w, rows))
        return result

    monkeypatch.setenv("INFINI_LOG", "1")
    function, rows = compiled(step, mode="reduce-overhead"), torch.arange(16, device="cuda")
    (x, w), (total, expected_total) = torch.randn(2, 16, 16, device="cuda"), torch.zeros(2, 16, 16, device="cuda")
    for _ in range(20):
        assert_right(x.normal_())
    assert 1 <= capfd.readouterr().err.count("captured a CUDA graph") <= 4
    kept = [(assert_right(other := x.roll(n, 0)), other) for n in range(4)]
    assert_close([y for y, _ in kept], [step(x * 0, other, w, rows) for _, other in kept])
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        for _ in range(3):
            function(total, x, w, rows)
    graph.replay()
    assert_close(total, expected_total + 3 * step(x * 0, x, w, rows))

    rows[3] = 16
    with pytest.raises(infiniop.Error, match="16"):  # noqa: PT012
        for _ in range(2):
            function(total, x, w, rows)
            torch.cuda.synchronize()


def test_channels_last_between_convolutions_is_not_seen(real_device, random):
    def block(x, w):
        hidden = F.conv2d(x, w, padding=1).relu()
        counts = (hidden > 1).int()
        return (
            F.conv2d(hidden, w),
            F.max_pool2d(counts.float(), 2),
            torch.scatter_add(counts, 0, counts.long(), counts).view(-1),
        )

    x, w = random(2, 4, 6, 6), random(4, 4, 3, 3)
    assert_close(compiled(block)(x, w), block(x, w), check_stride=True, rtol=1e-4, atol=1e-4)


def swap(x, y):
    old = x + 0
    x.copy_(y)
    y.copy_(old)
    return old


def read_around_an_update(x, y):
    before = x.sin()
    x.index_copy_(0, torch.arange(2, device=x.device), y[2:])
    return before * x


def keep_a_changed_copy(x, y):
    changed = x.index_copy(0, torch.arange(2, device=x.device), y[2:])
    x.copy_(changed)
    return changed


MUTATIONS = {
    "swap": swap,
    "transposed onto itself": lambda x, y: x.copy_(x.t() + y) * 2,
    "rows from its own": lambda x, y: x.index_copy_(0, torch.arange(1, 4, device=x.device), x[:3] + 0) + y,
    "slices": lambda x, y: (x[1:, ::2].add_(y[:3, :2]), y[0].zero_(), x @ y),
    "read before and after": read_around_an_update,
    "a changed copy": keep_a_changed_copy,
}


@each(MUTATIONS)
def test_inputs_are_changed_as_in_eager(real_device, random, case):
    assert not checked(MUTATIONS[case], random(4, 4), random(4, 4)).left


def test_a_result_is_not_the_input_that_it_was_copied_to(real_device, random):
    x = random(4, 4)
    assert compiled(keep_a_changed_copy)(x, random(4, 4)).data_ptr() != x.data_ptr()


STEPS = [
    lambda a, b: a * b,
    lambda a, b: a - b.t(),
    lambda a, b: a.tanh() + b[:, :1],
    lambda a, b: a + b[1].cos(),
    lambda a, b: a - b.mean(-1, keepdim=True),
    lambda a, b: b.amax(-1, keepdim=True).expand_as(a),
    lambda a, b: a * torch.full_like(b, 0.125).sum(-1, keepdim=True),
    lambda a, b: a + b.sum(0) / 16,
    lambda a, b: torch.where(a > 0.3, b, 0.5),
    lambda a, b: torch.cat([a[:, 8:] * 2, -b[:, :8]], 1),
    lambda a, b: torch.cat([a[3:], b[:3]]),
    lambda a, b: a @ b / 4,
    lambda a, b: a.slice_scatter(b[:, :5], 1, 2, 12, 2),
    lambda a, b: a.flip(0).t().contiguous(),
    lambda a, b: a.clone() + torch.arange(16, device=a.device) - b.t().contiguous(),
    lambda a, b: a.t().reshape(4, 64).sin().reshape(16, 16),
    lambda a, b: torch.cat([(c := a.cos())[:, 8:] * b[:, :8], c[:, :8]], 1),
    lambda a, b: a.cummax(1).values,  # It stays in PyTorch, and so ends a segment.
]


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs(real_device, seed):
    chance = random.Random(seed)
    program = [(chance.choice(STEPS), *(chance.randrange(max(n - 4, 0), n) for _ in "ab")) for n in range(2, 62)]
    kept = chance.sample(range(2, 62), 15)

    def run(*values):
        values = list(values)
        for step, a, b in program:
            values.append(step(values[a], values[b]))
        return [values[n] for n in kept]

    checked(run, *torch.randn(2, 16, 16, device=real_device.torch, dtype=torch.float64))


def test_integers_keep_every_digit(real_device):
    def arithmetic(i):
        quotients = i // 3, i % 3, torch.fmod(i, -3), torch.div(i, 3, rounding_mode="trunc")
        return *quotients, i * 3 + 1, (i.int() + (2**31 - 1)) // 2, i > 2**62, torch.where(i > 0, i, 2**63 - 1)

    assert not checked(arithmetic, torch.tensor([2**62 + 1, -(2**63), 5, -7], device=real_device.torch)).left


def test_sizes_that_change(real_device, random):
    def step(cache, new):
        keys = torch.cat([cache, new], 1)
        mask = torch.arange(keys.shape[1], device=new.device) <= cache.shape[1] - 1
        return keys, torch.where(mask, new @ keys.mT, -1.0).softmax(-1)[..., 1:] * keys.shape[1]

    function, cache = compiled(step, dynamic=True), random(3, 4, 8)
    function(cache, random(3, 2, 8))
    with torch.compiler.set_stance("fail_on_recompile"):
        for count in (2, 5, 2, 40, 5):
            assert_close(results := function(cache, new := random(3, count, 8)), step(cache, new))
            cache = results[0]


def test_threads_share_a_compiled_function(real_device, random):
    function = compiled(lambda x: (x @ x).softmax(0) @ x)
    inputs = [random(64, 64) for _ in range(64)]
    expected = list(map(function, inputs))
    with ThreadPoolExecutor(4) as pool:
        assert_close(list(pool.map(function, inputs)), expected)


def test_a_backward_pass_is_right(real_device, random):
    model = torch.nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True, device=real_device.torch)
    x, weights = random(2, 5, 16), random(2, 5, 16)
    found = [torch.autograd.grad((f(x) * weights).sum(), model.parameters()) for f in (compiled(model), model)]
    assert_close(*found, rtol=1e-4, atol=1e-4)


@torch.no_grad()
def test_autocast(real_device, random):
    linear = torch.nn.Linear(16, 16, device=real_device.torch)

    def block(x):
        return F.scaled_dot_product_attention(linear(x), x, x, is_causal=True), F.layer_norm(x, [16])

    x = random(2, 2, 5, 16)
    with torch.autocast(x.device.type, torch.bfloat16):
        assert_close(compiled(block)(x), block(x), rtol=2e-2, atol=2e-2)


def test_a_bad_index_is_an_error(real_device, random):
    function, x = compiled(lambda x, i, j: x[i, j]), random(3, 4)
    rows, columns = torch.tensor([[0, -3], [-1, 4]], device=x.device)
    with pytest.raises(infiniop.Error, match="12"):  # noqa: PT012
        function(x, rows, columns)  # As one position, the second would be that of another element.
        infiniop.synchronize(x.device)
    assert_close(function(x, rows, columns - 1), x[rows, columns - 1])


def test_strides_that_tracing_did_not_predict(real_device, random):
    @torch.library.custom_op("test_compile::transposed", mutates_args=())
    def transposed(x: torch.Tensor) -> torch.Tensor:
        return x.t().contiguous().t()

    transposed.register_fake(torch.empty_like)
    explanation = checked(lambda x: transposed(x * 2) + x, random(3, 4))
    assert "1 test_compile.transposed.default: InfiniOP has no such operator" in str(explanation)


def test_an_unknown_mode_is_refused():
    assert compiled(torch.exp, mode="reduce-overhead")(torch.zeros(1)) == 1
    with pytest.raises(Exception, match="mode is 'fast'"):
        compiled(torch.sin, mode="fast")(torch.zeros(1))
