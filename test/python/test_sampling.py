import numpy as np
import pytest
import torch

import infiniop
from support.sampling import uniform_of


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("probs", "top_k", "top_p", "counts"),
    [([0.5, 0.4, 0.1], 0, 0.6, [25, 20, 0]), ([0.4, 0.3, 0.2, 0.1], 2, 0.55, [45, 0, 0, 0])],
)
def test_top_p_keeps_whole_tokens_of_what_top_k_left(real_device, dtype, probs, top_k, top_p, counts):
    logits = torch.tensor(probs, dtype=dtype, device=real_device.torch).log() + (1e12 if dtype == torch.float64 else 0)
    chances = [(i + 0.5) / 45 for i in range(45)]
    tokens = infiniop.random_sample(logits.expand(45, -1), chances, top_p, top_k)
    assert tokens.bincount(minlength=len(probs)).tolist() == counts
    assert [infiniop.random_sample(logits, u, top_p, top_k).item() for u in chances] == tokens.tolist()


def test_random_sample_mixes_rows_of_every_kind():
    logits, out = np.log(np.array([[0.1, 0.5, 0.4]] * 4, np.float32)), np.zeros(4, np.int32)
    infiniop.random_sample(logits, [0.99] * 4, [0.6, 1, 0.6, 2], [0, 0, 1, 0], [1, 1, 1, 0], out=out)
    assert out.tolist() == [2, 0, 1, 1]


def test_parameters_are_numbers_lists_or_arrays(real_device):
    logits, seeds = torch.zeros(20, 1000, device=real_device.torch), [2**60 + i for i in range(20)]
    want = [int(uniform_of(seed, 5) * 500) for seed in seeds]

    def array(values):
        return torch.tensor(values, device=logits.device)

    assert infiniop.sample(logits, seeds, 5, top_p=0.5).tolist() == want
    assert infiniop.sample(logits, array(seeds), [5] * 20, top_p=array([0.5] * 20).half()).tolist() == want
    assert infiniop.sample(logits[3], seeds[3], array(5).int(), top_p=0.5, temperature=2).item() == want[3]


def test_penalties_masks_and_further_results(real_device):
    def array(values, dtype=None):
        return torch.tensor(values, dtype=dtype, device=real_device.torch)

    logits = array([[4.0, 3, 2, 1]] * 4)
    assert infiniop.sample(logits, temperature=0).tolist() == [0] * 4
    penalties = {
        "repetition_penalty": [1, 3, 1, 1],
        "frequency_penalty": [0, 0, 0.6, 0],
        "presence_penalty": [0, 0, 0, 2],
    }
    assert infiniop.sample(logits, temperature=0, token_counts=array([2, -1, 0, 0]), **penalties).tolist() == [
        0,
        2,
        1,
        1,
    ]
    masks = {"bitmask": array([12], torch.int32), "logit_bias": array([0, 0, 0, 1.0])}
    got = infiniop.sample(logits, 0, [0, 1, 2, 3], logprobs=2, return_probs=True, **masks)
    assert (got.probs.tolist(), got.top_tokens.tolist()) == ([[0, 0, 0.5, 0.5]] * 4, [[0, 1]] * 4)
    torch.testing.assert_close(got.logprobs, logits[0].log_softmax(0)[got.tokens])
    torch.testing.assert_close(got.top_logprobs, logits.log_softmax(1)[:, :2])
    assert infiniop.sample(logits[0], 1, logprobs=0).probs is None


def test_verify_draft(real_device):
    target = torch.eye(5, device=real_device.torch)[:3].expand(3, -1, -1)
    drafts = torch.tensor([[0, 1], [0, 4], [-1, 1]], device=target.device)
    tokens, accepted = infiniop.verify_draft(target, drafts, None, [1, 2, 3])
    assert (tokens.tolist(), accepted.tolist()) == ([[0, 1, 2], [0, 1, -1], [0, -1, -1]], [2, 1, 0])


X = torch.zeros(2, 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: infiniop.sample(X), "need a seed, or a temperature of 0"),
        (lambda: infiniop.sample(X, 1), "all rows would draw the same random number"),
        (lambda: infiniop.sample(X, [1, 2], presence_penalty=1), "the penalties need token_counts"),
        (lambda: infiniop.sample(X, X[:, 0]), "seed is float32; need integers"),
        (lambda: infiniop.sample(X, [1, 2], logprobs=5), "logprobs is 5; need 0 to 4"),
        (lambda: infiniop.sample(X, [1, 2], temperature=[1, -1]), "temperature"),
        (lambda: infiniop.random_sample(X, [0.5], 0.5), "each list of scalars needs 2 numbers"),
        (lambda: infiniop.random_sample(X[0], 1.5, 0.5), "uniforms"),
    ],
)
def test_says_what_is_wrong(call, message):
    with pytest.raises(infiniop.Error, match=message):
        call()
