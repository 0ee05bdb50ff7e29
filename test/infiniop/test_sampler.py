import math

import pytest
import torch
from transformers.generation import logits_process as hf

from scripts import capi
from support import FLOATS_UP_TO_32, Buffer, each, fails
from support.devices import available_devices
from support.sampling import WORD, chi_squared_p, philox, uniform_of

INF, NAN = math.inf, math.nan
NEUTRAL = {"temperature": 1.0, "top_k": 0, "top_p": 1.0, "min_p": 0.0}
FILTERS = [
    {},
    {"temperature": 0.7, "top_k": 50},
    {"top_p": 0.9},
    {"temperature": 1.5, "top_k": 20, "top_p": 0.8},
    {"min_p": 0.05},
    {"temperature": 2.0, "top_k": 400, "top_p": 0.95, "min_p": 0.2},
    {"temperature": 0.01, "top_k": 1 << 30},
    {"temperature": 100.0, "top_k": -1, "top_p": 0.03},
]


def columns(rows):
    return {name: [row.get(name, neutral) for row in rows] for name, neutral in NEUTRAL.items()}


def sample(device, logits, top=None, token_type=torch.int64, **inputs):
    """All the outputs, by name. Inputs are tensors, or what makes one."""
    given = {name: Buffer.in_order(torch.as_tensor(x), padding=1) for name, x in (inputs | {"logits": logits}).items()}
    rows, size = given["logits"].shape
    results = {"tokens": Buffer(token_type, (rows,)), "probs": Buffer(torch.float32, (rows, size))}
    if top is not None:
        results["logprobs"] = Buffer(torch.float32, (rows,))
        results |= {"top_tokens": Buffer(torch.int32, (rows, top)), "top_logprobs": Buffer(torch.float32, (rows, top))}
    tensors = [(results | given).get(name) for name in capi.forms()["Sampler"].tensors]
    device.run("Sampler", tensors[:5], tensors[5:])
    return {name: result.read() for name, result in results.items()}


def filtered(scores, temperature=1.0, top_k=0, top_p=1.0, min_p=0.0):
    """The distribution of transformers for one row. Which of equal logits its top-p keeps is arbitrary."""
    steps = [hf.TemperatureLogitsWarper(temperature)] + [hf.TopKLogitsWarper(max(top_k, 1))] * (top_k > 0)
    steps += [hf.TopPLogitsWarper(top_p), hf.MinPLogitsWarper(min_p)]
    probs = hf.LogitsProcessorList(steps)(None, scores.double()[None]).softmax(-1)[0]
    return torch.empty_like(probs).scatter(0, ranked(scores), probs.sort(descending=True).values)


def ranked(scores):
    return scores.argsort(descending=True, stable=True)


def history(rows, size):
    counts = torch.randint(-1, 4, (rows, size), dtype=torch.int32) * (torch.rand(rows, size) < 0.2)
    words = torch.randint(-(2**31), 2**31, (rows, -(-size // 32)), dtype=torch.int32)
    penalties = torch.rand(rows, 3) * torch.tensor([1.5, 1, -1]) + torch.tensor([0.5, 0, 0.5])
    return {"token_counts": counts, "penalties": penalties, "logit_bias": torch.randn(rows, size), "bitmask": words | 1}


def processed(logits, token_counts, penalties, logit_bias, bitmask):
    """One row. The frequency and presence penalties are vLLM's."""
    repetition, frequency, presence = penalties.tolist()
    x = hf.RepetitionPenaltyLogitsProcessor(repetition)(token_counts.nonzero().T, (logits.float() + logit_bias)[None])[
        0
    ]
    x = x - (frequency * token_counts + presence) * (token_counts > 0)
    allowed = (bitmask[:, None] >> torch.arange(32) & 1).flatten()[: len(x)]
    return x.where(allowed == 1, -INF)


def assert_drawn(got, row, scores, filters, uniform):
    want, order = filtered(scores, **filters), ranked(scores)
    # In F32, the weight at the edge of top-p may fall on either side among very many.
    edge = order[max(int((want > 1e-30).sum()) - 1, 0) :][:2] if len(scores) > 10_000 else []
    assert (got["probs"][row] - want).index_fill(0, torch.as_tensor(edge, dtype=int), 0).abs().sum() < 1e-4
    totals = got["probs"][row].double()[order].cumsum(0)
    first, last = torch.searchsorted(totals, uniform * totals[-1] * torch.tensor([1 - 5e-7, 1 + 5e-7]).double())
    assert got["tokens"][row] in order[first : last + 1]
    assert got["probs"][row, got["tokens"][row]] > 0


@pytest.mark.parametrize(
    ("size", "dtype"), [(1, torch.float32), (45, torch.float16), (4099, torch.bfloat16), (50_257, torch.float32)]
)
def test_each_row_has_the_distribution_of_transformers(real_device, size, dtype):
    logits, uniforms = (3 * torch.randn(len(FILTERS), size)).to(dtype), torch.rand(len(FILTERS))
    got = sample(real_device, logits, uniforms=uniforms, **columns(FILTERS))
    for row, filters in enumerate(FILTERS):
        assert_drawn(got, row, logits[row], filters, uniforms[row].item())


def check_every_option_together(device, size):
    rows = len(FILTERS)
    logits, extras = (3 * torch.randn(rows, size)).bfloat16(), history(rows, size)
    state = torch.randint(-(2**63), 2**63 - 1, (rows, 2))
    got = sample(device, logits, top=4, rng_state=state, **columns(FILTERS), **extras)
    for row, filters in enumerate(FILTERS):
        scores = processed(logits[row], **{name: x[row] for name, x in extras.items()})
        assert_drawn(got, row, scores, filters, uniform_of(*state[row].tolist()))
    logprobs, best = logits.double().log_softmax(1), ranked(logits)[:, :4]
    assert torch.equal(got["top_tokens"].long(), best)
    torch.testing.assert_close(got["top_logprobs"], logprobs.gather(1, best).float())
    torch.testing.assert_close(got["logprobs"], logprobs.gather(1, got["tokens"][:, None])[:, 0].float())


def test_every_option_together(main_device):
    check_every_option_together(main_device, 2077)


@pytest.mark.parametrize("size", [5, 4099])
def test_every_option_on_each_simd_target(cpu, size):
    check_every_option_together(cpu, size)


@pytest.mark.parametrize("filters", FILTERS[:6], ids=str)
@pytest.mark.parametrize("varied", [0, 1], ids=["seeds", "offsets"])
def test_chi_squared(real_device, filters, varied):
    draws, logits, extras = 10_000, 1.5 * torch.randn(70), {name: x[0] for name, x in history(1, 70).items()}
    state = torch.full((draws, 2), 7).index_copy(1, torch.tensor([varied]), torch.arange(draws)[:, None])
    tokens = sample(real_device, logits.expand(draws, -1), rng_state=state, **filters, **extras)["tokens"]
    scores = processed(logits, **extras)
    assert chi_squared_p(tokens, filtered(scores, **filters)) > 1e-3
    warmer = filters | {"temperature": 1.15 * filters.get("temperature", 1)}
    assert chi_squared_p(tokens, filtered(scores, **warmer)) < 1e-3


def test_the_random_numbers_are_philox_s(real_device):
    assert philox([0] * 4, [0] * 2) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]  # Random123's known answers
    assert philox([WORD] * 4, [WORD] * 2) == [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]
    states = [[0, 0], [-1, -1], [5, 2**32], [2**40 + 1, 3]]
    got = sample(real_device, torch.zeros(4, 2**15), rng_state=states)
    assert got["tokens"].tolist() == [int(uniform_of(*state) * 2**15) for state in states]


def test_a_token_does_not_depend_on_the_batch(real_device):
    rows = FILTERS * 3
    logits, state = 3 * torch.randn(len(rows), 9000), torch.randint(1000, (len(rows), 2))
    together = sample(real_device, logits, rng_state=state, **columns(rows))["tokens"]
    for i in range(0, len(rows), 5):
        assert sample(real_device, logits[i, None], rng_state=state[i], **rows[i])["tokens"] == together[i]


def crowded(size):
    """Rows whose tokens crowd into few values, or that have few tokens."""
    x = torch.randn(size)
    spread = x.where(torch.rand(size) < 0.5, -1e4 * torch.rand(size))
    few = (3 * x).where(torch.rand(size) < 30 / size, -INF)
    return [(3 * x - 100).bfloat16().float(), torch.ones(size), 1e-3 * x + 9 * (x > 3.9), spread, few, 1e-42 * x]


@pytest.mark.parametrize("copies", [1, 40])
def test_crowded_rows(gpu, copies):
    settings = [*FILTERS[:4], {"top_k": 3000, "top_p": 0.9, "min_p": 0.01}, {"top_k": 700, "temperature": 30.0}]
    for logits in crowded(40_001):
        uniforms = torch.rand(len(settings) * copies)
        got = sample(gpu, logits.expand(len(uniforms), -1), uniforms=uniforms, **columns(settings * copies))
        for row, filters in enumerate(settings):
            assert_drawn(got, row, logits, filters, uniforms[row].item())


def test_a_gpu_draws_the_cpu_s_tokens_in_any_batch(gpu):
    """The batch decides how many blocks share a row, and how many tiles the processed logits take."""
    rows = [*FILTERS, {"temperature": 0.0}] * 16
    logits, state = (3 * torch.randn(len(rows), 128_256)).bfloat16(), torch.randint(1000, (len(rows), 2))

    def tokens(device, count, **inputs):
        inputs = {name: x[:count] for name, x in inputs.items()}
        return sample(device, logits[:count], rng_state=state[:count], **columns(rows[:count]), **inputs)["tokens"]

    whole = tokens(gpu, len(rows))
    for count in (9, 18, 36, 72):
        assert torch.equal(tokens(gpu, count), whole[:count])
    bias = torch.randn(1, 128_256).expand(len(rows), -1)
    # Far down the ranking, a token's weight is not much more than a rounding error of the total.
    cpu = available_devices(True, False)[0]
    assert (whole != tokens(cpu, len(rows))).sum() <= 2
    assert (tokens(gpu, len(rows), logit_bias=bias) != tokens(cpu, len(rows), logit_bias=bias)).sum() <= 2


def logs(*probs):
    return [math.log(p) for p in probs]


@pytest.mark.parametrize(
    ("logits", "filters", "shares"),
    [
        (logs(0.5, 0.4, 0.1), {"top_p": 0.6}, [5, 4, 0]),  # Whole tokens.
        (logs(0.4, 0.3, 0.2, 0.1), {"top_k": 2, "top_p": 0.55}, [1, 0, 0, 0]),  # Of what top-k left.
        ([1, 1, 1, 1], {"top_p": 0.5}, [1, 1, 0, 0]),
        ([1, 0, 1, 1], {"top_k": 2}, [1, 0, 1, 1]),
        ([1, 0, 1], {"min_p": 1.0}, [1, 0, 1]),
        ([0, -INF, 0, -INF], {"top_k": 4}, [1, 0, 1, 0]),
        ([-0.0, 0.0], {"top_k": 1}, [1, 0]),
        ([1, 2, 2], {"temperature": 0.0}, [0, 1, 0]),
        ([1, 2, 2], {"top_p": 0.0}, [0, 1, 0]),
        ([NAN, -5, NAN], {}, [0, 1, 0]),
        ([NAN, -INF], {}, [1, 0]),
        ([3, INF, 3, INF], {}, [0, 1, 0, 1]),
        ([INF, INF, INF], {"top_p": 0.6}, [1, 1, 0]),
        ([5, -INF, 1], {"temperature": INF}, [1, 0, 1]),
        ([5, 1, 1], {"bitmask": torch.tensor([-2], dtype=torch.int32)}, [0, 1, 1]),
    ],
    ids=str,
)
def test_edges(real_device, logits, filters, shares):
    want = torch.tensor(shares) / sum(shares)
    got = sample(real_device, torch.tensor([logits] * 2).float(), uniforms=[0.0, 1.0], **filters)
    torch.testing.assert_close(got["probs"], want.expand(2, -1))
    assert got["tokens"].tolist() == want.nonzero()[[0, -1], 0].tolist()


def test_logprobs_of_special_values(real_device):
    got = sample(real_device, [[NAN, 0, -INF, 0], [1, INF, 1, 1], [-INF, NAN, -INF, -INF], [1e4] * 4], top=3)
    assert got["top_tokens"].tolist() == [[1, 3, 0], [1, 0, 2], [0, 1, 2], [0, 1, 2]]
    want = torch.tensor([[0.5, 0.5, 0], [1, 0, 0], [0, 0, 0], [0.25] * 3]).log()
    torch.testing.assert_close(got["top_logprobs"], want)
    torch.testing.assert_close(got["logprobs"], want[:, 0])


@each(dtypes=FLOATS_UP_TO_32)
def test_without_random_numbers_all_rows_are_greedy(real_device, dtype):
    logits, extras = torch.randn(1030, 40).to(dtype), history(3, 40)
    got = sample(real_device, logits, token_type=torch.uint8)
    assert torch.equal(got["tokens"].long(), logits.argmax(1))
    assert torch.equal(got["probs"], torch.eye(40)[logits.argmax(1)])
    want = [processed(logits[i], **{name: x[i] for name, x in extras.items()}).argmax() for i in range(3)]
    assert sample(real_device, logits[:3], top=0, token_type=torch.uint64, **extras)["tokens"].tolist() == want


def test_greedy_rows_need_no_more_workspace_than_random_sample(main_device):
    """So a GPU does not sort them."""
    tokens, logits = capi.Layout(torch.int32, (4,)), capi.Layout(torch.float32, (4, 152_000))
    ours = main_device.create("Sampler", tokens, *[None] * 4, logits, *[None] * 10)
    assert ours.workspace_size <= main_device.create("RandomSample", tokens, logits, form="Batch").workspace_size + 256


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("temperature", {"temperature": [1, -0.5]}),
        ("top_p", {"top_p": [NAN, 1]}),
        ("min_p", {"min_p": 1.001}),
        ("uniforms", {"uniforms": [0.5, 1.5]}),
        ("the repetition penalty", {"penalties": [0.0, 0, 0]}),
        ("the frequency penalty", {"penalties": [1, NAN, 0]}),
        ("the presence penalty", {"penalties": [1, 0, INF]}),
    ],
)
def test_a_parameter_out_of_range_is_an_error(real_device, name, inputs):
    counts = {"token_counts": torch.zeros(4, dtype=torch.int32)} if "penalties" in inputs else {}
    with fails("BAD_PARAM", name, "; need"):
        sample(real_device, torch.zeros(2, 4), **({"uniforms": 0.5} | inputs | counts))


def test_says_what_is_wrong(real_device):
    for status, message, inputs in [
        ("BAD_PARAM", "top_p needs rng_state or uniforms", {"top_p": 0.5}),
        ("BAD_PARAM", "rng_state excludes uniforms", {"rng_state": [0, 0], "uniforms": 0.5}),
        ("BAD_PARAM", "need both penalties and token_counts", {"penalties": [1.0, 0, 0]}),
        ("BAD_TENSOR_SHAPE", "bitmask is [1]; need 10 words", {"bitmask": torch.ones(1, dtype=torch.int32)}),
        ("BAD_TENSOR_SHAPE", "temperature", {"temperature": [1.0] * 3, "uniforms": 0.5}),
        ("BAD_TENSOR_SHAPE", "top_tokens", {"top": 301}),
        ("BAD_TENSOR_DTYPE", "tokens is U8, which cannot hold the index 299", {"token_type": torch.uint8}),
    ]:
        with fails(status, message):
            sample(real_device, torch.zeros(2, 300), **inputs)
