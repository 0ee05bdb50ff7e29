"""Requests with states, and the delta rules a token at a time."""

from dataclasses import dataclass
from itertools import accumulate

import torch

from scripts import capi
from support.buffers import Buffer
from support.checks import HALVES, assert_within_ulps


def assert_as_close_as_rounding_allows(got, want, dtype):
    """For chunks on tensor cores, whose operands are rounded to `dtype`. A head's error, in any row or any column, may
    be a few of those roundings at the size of that line or of a typical one."""
    assert got.shape == want.shape
    error, allowed = got.double() - want, 4 * torch.finfo(dtype).eps
    for dim in range(want.dim()) if want.numel() else ():
        sizes = want.norm(dim=dim)
        assert (error.norm(dim=dim) / (sizes + sizes.square().mean().sqrt())).max() <= allowed


@dataclass(frozen=True)
class Requests:
    why: str
    lengths: tuple
    packed: bool = False
    reads: tuple | None = None
    writes: tuple | None = None
    offset: int = 0
    margin: int = 0  # Tokens of no request, at both ends.
    token_slots: tuple | None = None  # Instead of `writes`: a slot for each token.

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
        return state, None if self.writes or self.token_slots else Buffer(
            dtype, (len(self.lengths), *shape), offset=self.offset
        )

    def indices(self):
        lists = [
            list(accumulate(self.lengths, initial=self.margin)) if self.packed else None,
            self.reads,
            self.writes or self.token_slots,
        ]
        types = torch.int32, torch.int64, torch.int32
        return [x and Buffer.of(torch.tensor(x, dtype=dtype)) for x, dtype in zip(lists, types, strict=True)]

    def check(self, device, operator, tensors, follow, ulps, on_tensor_cores=False):
        """follow(state, select) returns a request's outputs and final state; select(buffer) gives its tokens."""
        out, state, final = tensors[:3]
        before, unwritten = state.double(), out.double()
        device.execute_on(operator, tensors, [out, final or state])
        after = (final or state).read()
        untouched = set(range(len(after)))

        def compare(got, want):
            if on_tensor_cores:
                assert_as_close_as_rounding_allows(got, want, out.dtype)
            else:
                assert_within_ulps(got, want, ulps, scale=4)

        for r, length in enumerate(self.lengths):
            first = self.margin + sum(self.lengths[:r])
            where = (0, slice(first, first + length)) if self.packed else r
            read, write = self.reads[r] if self.reads else r, self.writes[r] if self.writes else r
            if not (0 <= read < len(before) and 0 <= write < len(after)):
                assert not out.read()[where].any()
                continue

            def up_to(end, read=read, where=where):
                return follow(before[read], lambda buffer: buffer.double()[where][:end])

            outputs, last = up_to(length)
            compare(out.read()[where], outputs)
            if self.token_slots:
                for t, slot in enumerate(torch.tensor(self.token_slots)[where].tolist()):
                    if slot >= 0:
                        compare(after[slot], up_to(t + 1)[1])
                        untouched.remove(slot)
                continue
            compare(after[write], last)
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
SPECULATION = [
    Requests("drafts", (3, 3, 3), reads=(2, -1, 7), token_slots=((2, 0, 4), (1, 3, -1), (-1, 5, 6))),
    Requests(
        "packed drafts",
        (2, 0, 19),
        packed=True,
        margin=1,
        reads=(0, 1, 5),
        token_slots=((99, 3, 0, 5, *[-1] * 14, 2, 7, -1, 6, 99),),
    ),
]
# Long enough for a GPU's tensor cores.
LONG_PROMPTS = [
    Requests("a batch of long prompts", (129, 129)),
    Requests(
        "long prompts, into a pool",
        (31, 0, 1, 200, 64, 40, 33),
        packed=True,
        margin=5,
        reads=(0, 1, 0, 5, 0, -1, 1),
        writes=(3, 2, 7, 5, 4, 0, 6),
    ),
]


def takes_tensor_cores(device, case, dtype):
    return device.kind == capi.NVIDIA and dtype in HALVES and case.tokens[1] >= 128 and not case.offset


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
    keys=None,
    betas=torch.rand,
):
    keys = keys or (torch.randn if normalises else lambda shape: torch.randn(shape) / sizes[0] ** 0.5)
    q, k = (case.rows(dtype, heads[0], sizes[0], values=keys) for _ in range(2))
    v, out = case.rows(dtype, heads[1], sizes[1]), case.rows(dtype, heads[1], sizes[1])
    g = case.rows(gate_type, heads[1], values=lambda shape: 0.01 - forgetting * torch.rand(shape))
    beta = case.rows(gate_type, heads[1], values=betas)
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

    operator = device.create(name, *tensors, normalises, *[64] * chunked)
    case.check(device, operator, tensors, follow, 16, chunked and takes_tensor_cores(device, case, dtype))


def repeated(shape):
    """The same for every token."""
    return torch.randn(shape[2:]).expand(shape)
