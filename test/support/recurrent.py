"""Requests with states, and the delta rules a token at a time."""

from dataclasses import dataclass
from itertools import accumulate

import torch

from support.buffers import Buffer
from support.checks import assert_within_ulps


@dataclass(frozen=True)
class Requests:
    why: str
    lengths: tuple
    packed: bool = False
    reads: tuple | None = None
    writes: tuple | None = None
    offset: int = 0
    margin: int = 0  # Tokens of no request, at both ends.

    def __str__(self):
        return self.why

    @property
    def tokens(self):
        return (1, sum(self.lengths) + 2 * self.margin) if self.packed else (len(self.lengths), self.lengths[0])

    def rows(self, dtype, *shape, values=torch.randn):
        """As slices of wider rows."""
        shape = (*self.tokens, *shape)
        wider = torch.empty(*shape[:2], 2, *shape[2:])[:, :, 0]
        return Buffer.of(values(shape).to(dtype), wider.stride(), self.offset)

    def states(self, dtype, *shape):
        state = Buffer.of(torch.randn(8 if self.reads or self.writes else len(self.lengths), *shape).to(dtype))
        return state, None if self.writes else Buffer(dtype, (len(self.lengths), *shape), offset=self.offset)

    def indices(self):
        lists = [list(accumulate(self.lengths, initial=self.margin)) if self.packed else None, self.reads, self.writes]
        types = torch.int32, torch.int64, torch.int32
        return [x and Buffer.of(torch.tensor(x, dtype=dtype)) for x, dtype in zip(lists, types, strict=True)]

    def check(self, device, operator, tensors, follow, ulps):
        """follow(state, select) returns a request's outputs and final state; select(buffer) gives its tokens."""
        out, state, final = tensors[:3]
        before, unwritten = state.double(), out.double()
        device.execute_on(operator, tensors, [out, final or state])
        after = (final or state).read()
        untouched = set(range(len(after)))
        for r, length in enumerate(self.lengths):
            first = self.margin + sum(self.lengths[:r])
            where = (0, slice(first, first + length)) if self.packed else r
            read, write = self.reads[r] if self.reads else r, self.writes[r] if self.writes else r
            if not (0 <= read < len(before) and 0 <= write < len(after)):
                assert not out.read()[where].any()
                continue
            outputs, last = follow(before[read], lambda buffer, where=where: buffer.double()[where])
            assert_within_ulps(out.read()[where], outputs, ulps, scale=4)
            assert_within_ulps(after[write], last, ulps, scale=4)
            untouched.remove(write)
        margins = [*range(self.margin), *range(-self.margin, 0)]
        assert torch.equal(out.read()[:, margins].double(), unwritten[:, margins])
        for slot in untouched:
            assert after[slot].isnan().all() if final else torch.equal(after[slot].double(), before[slot])


DECODING = [
    Requests("one token each", (1, 1, 1)),
    Requests("slots of a pool", (1,) * 5, reads=(0, 0, 5, -1, 2), writes=(3, 7, 5, 4, -3)),
    Requests("reads through indices, off alignment", (1, 1), reads=(6, -2), offset=1),
]
PROMPTS = [
    Requests("a batch", (37, 37)),
    Requests("packed, into a pool", (2, 0, 70, 17, 9), packed=True, reads=(0, 1, 0, 5, -1), writes=(3, 2, 7, 5, 4)),
    Requests("packed, off alignment", (19, 1), packed=True, offset=1),
    Requests("packed, among tokens of no request", (0, 5, 2, 0), packed=True, margin=3),
    Requests("no tokens", (0, 0)),
]


def delta_rule(state, q, k, v, decay, beta, scale, normalises):
    """The decay broadcasts against the state."""
    if normalises:
        q, k = (x / (x.square().sum(-1, keepdim=True) + 1e-6).sqrt() for x in (q, k))
    q, k = (x.repeat_interleave(v.shape[1] // x.shape[1], 1) for x in (q, k))
    out = torch.empty_like(v)
    for t in range(len(v)):
        state = state * decay[t]
        state = state + (beta[t, :, None] * (v[t] - (state @ k[t, ..., None])[..., 0]))[..., None] * k[t, :, None]
        out[t] = (state @ q[t, ..., None])[..., 0] * scale
    return out, state


def check_gated(
    device,
    name,
    case,
    dtype,
    heads=(2, 4),
    sizes=(128, 128),
    normalises=True,
    gate_type=torch.float32,
    state_type=None,
    forgetting=0.25,
):
    keys = torch.randn if normalises else lambda shape: torch.randn(shape) / sizes[0] ** 0.5
    q, k = (case.rows(dtype, heads[0], sizes[0], values=keys) for _ in range(2))
    v, out = case.rows(dtype, heads[1], sizes[1]), case.rows(dtype, heads[1], sizes[1])
    g = case.rows(gate_type, heads[1], values=lambda shape: 0.01 - forgetting * torch.rand(shape))
    beta = case.rows(gate_type, heads[1], values=torch.rand)
    chunked = name == "ChunkGatedDeltaRule"
    tensors = [
        out,
        *case.states(state_type or dtype, heads[1], *sizes[::-1]),
        q,
        k,
        v,
        g,
        beta,
        *case.indices()[not chunked :],
    ]

    def follow(state, select):
        decay = select(g).exp()[..., None, None]
        return delta_rule(state, select(q), select(k), select(v), decay, select(beta), sizes[0] ** -0.5, normalises)

    case.check(device, device.create(name, *tensors, normalises, *[64] * chunked), tensors, follow, 16)
