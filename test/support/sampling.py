"""Oracles for drawing tokens."""

import torch

WORD = 2**32 - 1


def philox(counter, key):
    for _ in range(10):
        a, b = counter[0] * 0xD2511F53, counter[2] * 0xCD9E8D57
        counter = [b >> 32 ^ counter[1] ^ key[0], b & WORD, a >> 32 ^ counter[3] ^ key[1], a & WORD]
        key = [(key[0] + 0x9E3779B9) & WORD, (key[1] + 0xBB67AE85) & WORD]
    return counter


def uniform_of(seed, offset, position=0, stream=0):
    w = philox([offset & WORD, offset >> 32 & WORD, position, stream], [seed & WORD, seed >> 32 & WORD])
    return (w[0] * 2**20 + (w[1] >> 12) + 0.5) / 2**52


def chi_squared_p(tokens, probs):
    """The chance of a fit this bad. It is 0 if an impossible token was drawn."""
    seen, expected = torch.bincount(tokens, minlength=len(probs)).double(), len(tokens) * probs.double()
    if seen[probs == 0].any():
        return 0.0
    common = expected >= 5
    rare = [[x[~common].sum()] if expected[~common].any() else [] for x in (seen, expected)]
    seen, expected = (torch.tensor([*x[common], *rest]) for x, rest in zip((seen, expected), rare, strict=True))
    statistic = ((seen - expected) ** 2 / expected).sum()
    return torch.special.gammaincc(torch.tensor((len(seen) - 1) / 2).double(), statistic / 2).item()
