"""Layers of experts, routers and the sorting of routes, in plain PyTorch."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F

from support.buffers import Buffer
from support.checks import assert_within_ulps

SILU, SWIGLU, SITUGLU = range(3)


@dataclass(frozen=True)
class Layer:
    why: str
    tokens: int
    hidden: int
    inner: int
    experts: int
    chosen: int

    def __str__(self):
        return self.why

    def inputs(self, dtype):
        """Some ids are padding, the first token has no other, and some name an expert twice."""
        ids = torch.randint(-1, self.experts, (self.tokens, self.chosen), dtype=torch.int32)
        ids[: self.tokens > 2] = -1
        ids[-1:, 0] = self.experts - 1
        x = torch.randn(self.tokens, self.hidden).to(dtype)
        return Buffer(dtype, x.shape), Buffer.of(x), Buffer.of(ids), Buffer.of(torch.rand(ids.shape))

    def weights(self, dtype, activation=SWIGLU):
        first = torch.randn(self.experts, self.inner * (1 if activation == SILU else 2), self.hidden) / self.hidden**0.5
        return first.to(dtype), (torch.randn(self.experts, self.hidden, self.inner) / self.inner**0.5).to(dtype)


LAYERS = [
    Layer("one token", 1, 256, 96, 8, 3),
    Layer("several rows for each expert", 21, 160, 288, 4, 2),
    Layer("several tiles for each expert", 330, 288, 160, 3, 2),
]


def activated(h, activation):
    if activation == SILU:
        return F.silu(h)
    g, u = h.chunk(2, -1)
    return F.silu(g) * u if activation == SWIGLU else 4 * (g / 4).tanh() * g.sigmoid() * 25 * (u / 25).tanh()


def assert_layer(out, x, ids, weights, first, second, activation=SWIGLU, first_bias=None, second_bias=None):
    """The activations are rounded to the dtype, so the scale of the error is that of their products' sum."""
    want, slack = torch.zeros(2, *x.shape, dtype=torch.float64)
    for e, (w1, w2) in enumerate(zip(first.double(), second.double(), strict=True)):
        tokens, choices = (ids.read() == e).nonzero(as_tuple=True)
        h = activated(x.double()[tokens] @ w1.T + (0 if first_bias is None else first_bias[e]), activation)
        factors = weights.double()[tokens, choices, None]
        want.index_add_(0, tokens, factors * (h @ w2.T + (0 if second_bias is None else second_bias[e])))
        slack.index_add_(0, tokens, factors * ((h.abs() + 1).square() @ w2.square().T).sqrt())
    narrowing = torch.finfo(out.dtype).eps / torch.finfo(torch.float32).eps
    assert_within_ulps(out, want, 3 * narrowing + 32, scale=slack)


def logits(dtype, tokens, experts, bias=True):
    """On a grid, so that scores are either equal or clearly apart; and with padded rows."""
    values = (torch.randint(-24, 24, (tokens, experts)) / 8).to(dtype)
    return Buffer.in_order(values, padding=3), Buffer.of(
        torch.randint(4, (experts,)) * 0.1370849609375
    ) if bias else None


def choices(tokens, count):
    return Buffer(torch.float32, (tokens, count)), Buffer(torch.int32, (tokens, count))


def best(scores, count):
    return scores.sort(dim=-1, descending=True, stable=True).indices[:, :count]


def in_best_groups(scores, groups, kept):
    grouped = scores.unflatten(1, (groups, -1))
    ranks = best(grouped.topk(min(2, grouped.shape[2])).values.sum(-1), kept)
    return (
        torch.zeros(grouped.shape[:2], dtype=torch.bool).scatter(1, ranks, True).repeat_interleave(grouped.shape[2], 1)
    )


def assert_chosen(weights, indices, scores, selection, count, normalises, factor=1.0):
    want = best(selection, count)
    assert torch.equal(indices.read()[:, :count].long(), want)
    chosen = scores.gather(1, want)
    assert_within_ulps(
        weights.read()[:, :count], factor * (chosen / chosen.sum(1, keepdim=True) if normalises else chosen), 16
    )


def aligned(experts_of_routes, experts, block):
    """The order with its padding, and the expert of each block."""
    order, blocks = [], []
    for expert in experts:
        routes = (experts_of_routes.flatten() == expert).nonzero().flatten().tolist()
        order += routes + [experts_of_routes.numel()] * (-len(routes) % block)
        blocks += [expert] * (len(order) // block - len(blocks))
    return order, blocks
