import math

import pytest
import torch

from support import Buffer
from support.sampling import chi_squared_p, uniform_of


def verify(device, target, drafts, proposal, state):
    results = [Buffer(torch.int32, target.shape[:2]), Buffer(torch.int64, target.shape[:1])]
    inputs = [None if x is None else Buffer.in_order(x, padding=1) for x in (target, drafts, proposal, state)]
    device.run("VerifyDraft", results, inputs)
    return [result.read().long() for result in results]


def by_the_header(target, drafts, proposal, state):
    """The accepted tokens of one row, and those that the next may be, give or take rounding."""
    accepted = []
    for i, token in enumerate([*drafts.tolist(), -1]):
        p = weights = target[i].double()
        if token < 0:
            break
        q = torch.zeros_like(p).index_fill(0, drafts[i], 1) if proposal is None else proposal[i].double()
        if uniform_of(*state, i, 1) * q[token] >= p[token]:
            weights = (p - q).clamp(min=0)
            break
        accepted.append(token)
    limit = uniform_of(*state, len(drafts), 1) * weights.sum() * torch.tensor([1 - 5e-7, 1 + 5e-7]).double()
    first, last = torch.searchsorted(weights.cumsum(0), limit).tolist()
    return accepted, range(first, last + 1)


def check_against_the_header(device, size, length, has_proposal):
    logits = 5 * torch.randn(24, length + 1, size)
    target, proposal = logits.softmax(-1), (logits[:, :-1] + 0.7 * torch.randn(24, length, size)).softmax(-1)
    drafts = torch.multinomial(proposal.flatten(0, 1), 1).view(24, length)
    drafts[::5, 1:2] = -1
    proposal, state = proposal if has_proposal else None, torch.randint(-(2**63), 2**63 - 1, (24, 2))
    tokens, counts = verify(device, target, drafts, proposal, state)
    for b, (row, count) in enumerate(zip(tokens.tolist(), counts.tolist(), strict=True)):
        accepted, drawn = by_the_header(target[b], drafts[b], proposal[b] if has_proposal else None, state[b].tolist())
        assert (row[:count], row[count + 1 :]) == (accepted, [-1] * (length - count))
        assert row[count] in drawn
    return counts


def test_matches_the_header(main_device):
    assert len(check_against_the_header(main_device, 1003, 3, True).unique()) > 2


def test_a_draft_without_a_distribution(real_device):
    assert len(check_against_the_header(real_device, 1003, 3, False).unique()) > 2


@pytest.mark.parametrize(("size", "length"), [(1, 2), (7, 0), (50_257, 1)])
def test_other_sizes(cpu, size, length):
    check_against_the_header(cpu, size, length, True)


@pytest.mark.parametrize(("size", "length"), [(1, 2), (7, 0), (3, 600), (50_257, 1), (152_001, 2)])
def test_other_sizes_on_a_gpu(gpu, size, length):
    check_against_the_header(gpu, size, length, True)


@pytest.mark.parametrize("has_proposal", [True, False])
def test_the_tokens_have_the_target_s_distribution(real_device, has_proposal):
    draws, target, proposal = 20_000, torch.randn(3, 12).softmax(-1), torch.randn(2, 12).softmax(-1)
    drafts = torch.multinomial(proposal, draws, True).T if has_proposal else target[:2].argmax(1).expand(draws, -1)
    state = torch.stack([torch.full((draws,), 3), torch.arange(draws)], 1)
    given = proposal.expand(draws, -1, -1) if has_proposal else None
    tokens, _ = verify(real_device, target.expand(draws, -1, -1), drafts, given, state)
    for column, probs in zip(tokens.T, target, strict=True):
        assert chi_squared_p(column[column >= 0], probs) > 1e-3
    assert chi_squared_p(tokens[:, 0], proposal[0]) < 1e-3


@pytest.mark.parametrize(
    ("target", "proposal", "want"),
    [
        ([0, 0, 1], [1, 0, 0], [2, -1]),
        ([1, 0, 0], [0, 1, 0], [0, 1]),  # The draft is impossible, but the target's choice.
        ([0, 0, 1], [0, 0, 1], [2, -1]),  # No residual.
        ([math.nan, -1, math.inf], [math.nan, 0, 0], [2, -1]),
        ([0, 0, 0], [1, 0, 0], [0, -1]),
    ],
    ids=str,
)
def test_edges(real_device, target, proposal, want):
    target, proposal = torch.tensor([[target, [0, 1, 0]]]).float(), torch.tensor([[proposal]]).float()
    assert verify(real_device, target, torch.tensor([[0]]), proposal, torch.tensor([1, 2]))[0].tolist() == [want]
