"""The rows for experts, recurrences and sparse attention, which plain formulations in PyTorch only check."""

from collections.abc import Iterator
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.quantised import HALVES, integers
from bench.work import Case, Random, Work

F8 = torch.float8_e4m3fn
TOLERANCE = 2e-2


def fused_moe(random: Random, shape: tuple[int, ...]) -> Work:
    """Its bytes are the weights of the experts that are chosen."""
    tokens, experts, hidden, inner = shape
    x, first = random((tokens, hidden)), random((experts, 2 * inner, hidden)).mul_(hidden**-0.5)
    second = random((experts, hidden, inner)).mul_(inner**-0.5)
    weights, ids = random((tokens, experts)).float().topk(8)
    inputs, active = [x, ids.int(), weights.softmax(1), first, second], ids.unique().tolist()

    def peer(x: Tensor, ids: Tensor, weights: Tensor, first: Tensor, second: Tensor) -> Tensor:
        out = torch.zeros_like(x)
        for expert in active:
            rows, choices = (ids == expert).nonzero(as_tuple=True)
            gate, up = F.linear(x[rows], first[expert]).chunk(2, 1)
            out.index_add_(
                0, rows, F.linear(F.silu(gate) * up, second[expert]) * weights[rows, choices, None].to(x.dtype)
            )
        return out

    read, flops = len(active) * (first[0].nbytes + second[0].nbytes), 6 * ids.numel() * hidden * inner
    return Work(
        "FusedMoe", [x.clone(), *inputs, None, None], peer, inputs, [1], bytes=read, flops=flops, tolerance=TOLERANCE
    )


def delta_rule(random: Random, shape: tuple[int, ...]) -> Work:
    batch, tokens, heads, size = shape
    state = random((batch, heads, size, size))
    inputs = [
        *(random(shape) for _ in range(3)),
        F.logsigmoid(random(shape[:3]).float() + 3),
        random(shape[:3]).float().sigmoid(),
    ]

    def peer(state: Tensor, q: Tensor, k: Tensor, v: Tensor, g: Tensor, beta: Tensor) -> Tensor:
        q, k = (F.normalize(x.float(), dim=-1)[..., None] for x in (q, k))
        decay, s, out = g.exp()[..., None, None], state.float(), []
        for t in range(tokens):
            s = s * decay[:, t]
            s = s + beta[:, t, :, None, None] * (v[:, t, ..., None] - s @ k[:, t]) * k[:, t].mT
            out.append(s @ q[:, t])
        s.to(state.dtype)
        return (torch.stack(out, 1)[..., 0] * size**-0.5).to(v.dtype)

    tensors = [random(shape), state, state.clone(), *inputs, None, None]
    if tokens == 1:
        return Work("RecurrentGatedDeltaRule", tensors, peer, [state, *inputs], [True])
    flops, rounding = 6 * tokens * state.numel(), TOLERANCE / size**0.5  # The outputs have that scale too.
    return Work(
        "ChunkGatedDeltaRule", [*tensors, None], peer, [state, *inputs], [True, 64], flops=flops, tolerance=rounding
    )


def mamba(random: Random, shape: tuple[int, ...]) -> Work:
    batch, tokens, channels, size = shape
    rows = [(batch, tokens, n) for n in (channels, channels, size, size)]
    inputs = [random(s) for s in (*rows, (channels, size), (channels,), rows[0], (channels,))]
    state = random((batch, channels, size)).float()

    def peer(s: Tensor, *values: Tensor) -> Tensor:
        x, dt, b, c, logs, skip, gate, bias = (value.float() for value in values)
        steps, rates, out = F.softplus(dt + bias)[..., None], -logs.exp(), []
        for t in range(tokens):
            s = (rates * steps[:, t]).exp() * s + steps[:, t] * x[:, t, :, None] * b[:, t, None]
            out.append(s @ c[:, t, :, None])
        return ((torch.stack(out, 1)[..., 0] + skip * x) * F.silu(gate)).to(values[0].dtype)

    return Work("MambaSelectiveScan", [random(rows[0]), *inputs, state.clone()], peer, [state, *inputs])


def mamba2(random: Random, shape: tuple[int, ...]) -> Work:
    batch, tokens, heads, size, width = shape
    state = random((batch, heads, size, width)).float()
    inputs = [random(shape[:4]), random(shape[:3]), *(random((batch, tokens, 1, width)) / width**0.5 for _ in range(2))]
    inputs += [random((heads,)).float() for _ in range(3)]

    def peer(s: Tensor, *values: Tensor) -> Tensor:
        x, dt, b, c, logs, skip, bias = (value.float() for value in values)
        steps, rates, out = F.softplus(dt + bias)[..., None, None], -logs.exp()[:, None, None], []
        for t in range(tokens):
            s = (rates * steps[:, t]).exp() * s + steps[:, t] * x[:, t, ..., None] * b[:, t, :, None]
            out.append(s @ c[:, t, ..., None])
        return (torch.stack(out, 1)[..., 0] + skip[:, None] * x).to(values[0].dtype)

    tensors = [random(shape[:4]), state, state.clone(), *inputs, None, None, None]
    return Work("Mamba2Scan", tensors, peer, [state, *inputs], flops=4 * tokens * state.numel(), tolerance=TOLERANCE)


def rwkv(random: Random, shape: tuple[int, ...]) -> Work:
    batch, tokens, heads, size = shape
    inputs = [*(random(shape).flatten(2) for _ in range(3)), random((heads, size)), random((heads, size))]
    state = random((batch, heads, size, size)).float()

    def peer(s: Tensor, *values: Tensor) -> Tensor:
        r, k, v = (x.float().view(*shape, 1) for x in values[:3])
        decay, bonus, out = (-values[3].float().exp()).exp()[..., None], values[4].float()[..., None], []
        for t in range(tokens):
            product = k[:, t] * v[:, t].mT
            out.append(r[:, t].mT @ (bonus * product + s))
            s = product + decay * s
        return torch.stack(out, 1).flatten(2).to(values[0].dtype)

    return Work(
        "Rwkv5Wkv",
        [inputs[0].clone(), *inputs, state.clone()],
        peer,
        [state, *inputs],
        flops=4 * tokens * state.numel(),
    )


def as_bytes(x: Tensor) -> Tensor:
    return x.contiguous().view(torch.uint8)


def sparse_mla(random: Random, shape: tuple[int, ...]) -> Work:
    tokens, heads, listed = shape
    q, slots = random((tokens, heads, 576)), 1 << 16
    parts = random((slots, 512)).to(F8), random((slots, 4)).float().sigmoid(), random((slots, 64))
    cache = torch.cat([as_bytes(part) for part in parts], 1)[:, None]
    indices = integers(q, torch.int32, tokens, 1, listed) % slots

    def peer(q: Tensor) -> Tensor:
        rows = cache[indices[:, 0], 0]
        latent = (
            rows[..., :512].view(F8).float().unflatten(2, (4, 128)) * rows[..., 512:528].view(torch.float32)[..., None]
        )
        keys = torch.cat([latent.flatten(2).bfloat16(), rows[..., 528:].view(torch.bfloat16)], 2).to(q.dtype)
        return (q @ keys.mT * 0.04).softmax(2) @ keys[..., :512]

    tensors = [random((tokens, heads, 512)), q, cache, indices, indices.new_full((tokens,), listed)]
    return Work(
        "Fp8SparseMla",
        tensors,
        peer,
        [q],
        [0.04],
        bytes=indices.numel() * 656,
        flops=2 * 1088 * indices.numel() * heads,
        tolerance=TOLERANCE,
    )


def indexer_logits(random: Random, shape: tuple[int, ...]) -> Work:
    tokens, heads, length = shape
    pages = tokens * length // 64
    q, weights = random((tokens, heads, 128)).to(F8), random((tokens, heads)).float()
    cache = torch.cat([as_bytes(random((pages, 64 * 128)).to(F8)), as_bytes(random((pages, 64)).float().sigmoid())], 1)
    tables = torch.randperm(pages, device=q.device).view(tokens, -1).int()

    def peer(compute: torch.dtype, q: Tensor) -> Tensor:
        rows = cache[tables]
        keys = rows[..., : 64 * 128].view(F8).to(compute).view(tokens, length, 128)
        sums = (keys @ q.to(compute).mT).relu() @ weights.to(compute)[..., None]
        return sums[..., 0] * rows[..., 64 * 128 :].view(torch.float32).flatten(1)

    requests = torch.arange(tokens, device=q.device)
    tensors = [
        weights.new_empty(tokens, length),
        q,
        cache.view(pages, 64, 132),
        tables,
        weights,
        requests + length,
        requests.int(),
    ]
    return Work(
        "Fp8IndexerLogits",
        tensors,
        partial(peer, torch.bfloat16 if q.is_cuda else torch.float32),
        [q],
        flops=256 * tokens * heads * length,
        reference=partial(peer, torch.float32),
    )


def nsa(random: Random, shape: tuple[int, ...]) -> Work:
    """Blocks of 64 tokens, of which each head selects 16, and a window of 512."""
    batch, heads, length = shape
    kv_heads, blocks = heads // 16, length // 64
    q, gates = random((batch, heads, 128)), random((batch, 3, heads))
    caches = [random((batch * blocks, kv_heads, 64, 128)) for _ in range(2)]
    means = [cache.mean(2) for cache in caches]
    tables = torch.randperm(batch * blocks, device=q.device).view(batch, blocks).int()
    owners = torch.arange(heads, device=q.device)[:, None] // 16

    def peer(q: Tensor, k_means: Tensor, v_means: Tensor, *caches: Tensor) -> Tensor:
        attend = partial(F.scaled_dot_product_attention, q[:, :, None], enable_gqa=True)
        compressed = [x[tables].transpose(1, 2) for x in (k_means, v_means)]
        best = (q.view(batch, kv_heads, 16, 128).float() @ compressed[0].float().mT).flatten(1, 2).topk(16).indices
        pages = tables[:, None].expand(-1, heads, -1).gather(2, best)
        selected = [x[pages, owners].flatten(2, 3) for x in caches]
        window = [x[tables[:, -8:]].transpose(1, 2).flatten(2, 3) for x in caches]
        return (torch.cat([attend(*kv) for kv in (compressed, selected, window)], 2) * gates.mT[..., None]).sum(2)

    tensors = [q.clone(), q, *means, *caches, tables, tables.new_full((batch,), length), gates]
    read = 512 * batch * (heads * 1024 + kv_heads * (blocks + 512))
    return Work(
        "NsaPagedAttention",
        tensors,
        peer,
        [q, *means, *caches],
        [128**-0.5, 64, 512, 16],
        bytes=read,
        tolerance=TOLERANCE,
    )


def model_cases() -> Iterator[Case]:
    case = partial(Case, dtypes=HALVES, times_peer=False)
    gpu, cpu = (partial(case, devices=(device,)) for device in ("cuda", "cpu"))
    for tokens in (1, 4, 16, 4096):
        yield gpu("fused_moe", "top 8", (tokens, 128, 2048, 768), fused_moe)
    for tokens in (1, 16):
        yield cpu("fused_moe", "top 8", (tokens, 32, 2048, 768), fused_moe)
    yield case("recurrent_gated_delta_rule", "", (64, 1, 32, 128), delta_rule)
    for on_device, lengths, batch in ((gpu, (256, 1024), 32), (cpu, (64, 256), 2)):
        for tokens in lengths:
            yield on_device("chunk_gated_delta_rule", "", (1, tokens, 32, 128), delta_rule)
        yield on_device("mamba2_scan", "", (1, lengths[0], 80, 64, 128), mamba2)
        yield on_device("mamba_selective_scan", "", (1, lengths[0], 5120, 16), mamba)
        yield on_device("rwkv5_wkv", "", (1, lengths[0], 64, 64), rwkv)
        for tokens in (batch, 4 * batch):
            yield on_device("fp8_sparse_mla", "", (tokens, 16, 2048), sparse_mla, dtypes=("BF16",))
        yield on_device("fp8_indexer_logits", "", (batch, 64, 32768), indexer_logits)
        yield on_device("nsa_paged_attention", "", (batch, 64, 16384), nsa)
