"""The rows for attention, caches and sampling. The heads are Llama-3-8B's."""

import ctypes
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from bench.work import Case, Random, Work
from scripts import capi

HEADS, KV_HEADS, SIZE = 32, 8, 128
BLOCK = 16  # Of the caches that are written
F8 = torch.float8_e4m3fn
ATTENTION_TOLERANCE = 1e-2


def sdpa(backend: SDPBackend | None, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    with sdpa_kernel(backend) if backend is not None else nullcontext():
        return F.scaled_dot_product_attention(q, k, v, is_causal=q.shape[2] > 1, enable_gqa=True)


def exact_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """A KV head at a time and without grouping, so that PyTorch's F32 path never holds the scores."""
    groups = zip(q.chunk(KV_HEADS, 1), k.split(1, 1), v.split(1, 1), strict=True)
    return torch.cat([sdpa(None, a, *(t.expand(-1, a.shape[1], -1, -1) for t in kv)) for a, *kv in groups], 1)


def causal_flops(tokens: int, size: int) -> int:
    return 2 * HEADS * tokens * tokens * size


def prefill(backend: SDPBackend | None, random: Random, shape: tuple[int, ...]) -> Work:
    batch, _, tokens, size = shape
    inputs = [random(shape), *(random((batch, KV_HEADS, tokens, size)) for _ in range(2))]
    lengths = torch.full((batch,), tokens, device=inputs[0].device)
    return Work(
        "FlashAttention",
        [random(shape), *inputs, lengths],
        partial(sdpa, backend),
        inputs,
        [size**-0.5, 1],
        flops=batch * causal_flops(tokens, size),
        reference=exact_attention,
        tolerance=ATTENTION_TOLERANCE,
        compiles=False,
    )


def masked_prefill(kind: str, random: Random, shape: tuple[int, ...]) -> Work:
    """The peer takes a window as a mask. Only the visible pairs count as work."""
    batch, _, tokens, size = shape
    q, k, v = random(shape), *(random((batch, KV_HEADS, tokens, size)) for _ in range(2))
    distance = torch.arange(tokens, device=q.device)[:, None] - torch.arange(tokens, device=q.device)
    window = tokens // 4 if kind == "window" else 0
    if kind == "bias":
        mask, pairs = random((tokens, tokens)), tokens**2
    else:
        mask = (distance >= 0) & (distance < window) if window else random((tokens, tokens)) < 1
        pairs = int(mask.sum())
    options = capi.AttentionOptions(causal=window > 0, window_left=window)

    def peer(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return F.scaled_dot_product_attention(q, k, v, mask.to(q.dtype) if kind == "bias" else mask, enable_gqa=True)

    return Work(
        "GeneralAttention",
        [random(shape), None, q, k, v, *[None] * 6, None if window else mask, *[None] * 4],
        peer,
        [q, k, v],
        [ctypes.pointer(options)],
        flops=4 * batch * HEADS * pairs * size,
        tolerance=ATTENTION_TOLERANCE,
        compiles=False,
    )


def paged(lengths: Sequence[int], block: int, prefills: bool, random: Random, _: tuple[int, ...]) -> Work:
    """The blocks are shuffled. PyTorch has no paged cache, so it gets dense ones: one call for each length."""
    needed = [math.ceil(length / block) for length in lengths]
    caches = [random((sum(needed), KV_HEADS, block, SIZE)) for _ in range(2)]
    device = caches[0].device
    taken = torch.randperm(sum(needed), device=device).split(needed)
    tables = torch.nn.utils.rnn.pad_sequence(list(taken), batch_first=True).int()
    counts = list(lengths) if prefills else [1] * len(lengths)
    q = random((sum(counts), HEADS, SIZE))

    dense: list[Tensor] = []
    for length in dict.fromkeys(lengths):  # Equal lengths are neighbours.
        members = [i for i in range(len(lengths)) if lengths[i] == length]
        dense.append(torch.stack([q.split(counts)[i] for i in members]).transpose(1, 2))
        pages = torch.stack([taken[i] for i in members])
        dense += [cache[pages].transpose(1, 2).flatten(2, 3)[:, :, :length].contiguous() for cache in caches]

    def each_length(*tensors: Tensor) -> list[Tensor]:
        return [sdpa(None, *tensors[i : i + 3]) for i in range(0, len(tensors), 3)]

    def reference(*tensors: Tensor) -> Tensor:
        return torch.cat(
            [exact_attention(*tensors[i : i + 3]).transpose(1, 2).flatten(0, 1) for i in range(0, len(tensors), 3)]
        )

    indices = [torch.tensor(lengths)] + [torch.tensor([0, *counts]).cumsum(0)] * prefills
    return Work(
        "PagedAttentionPrefill" if prefills else "PagedAttention",
        [random(q.shape), q, *caches, tables, *(t.int().to(device) for t in indices), None],
        each_length,
        dense,
        [SIZE**-0.5],
        bytes=2 * (q.nbytes + sum(lengths) * KV_HEADS * SIZE * q.itemsize),
        flops=sum(causal_flops(length, SIZE) for length in lengths) if prefills else 0,
        reference=reference,
        tolerance=ATTENTION_TOLERANCE if prefills else None,
        compiles=False,
    )


def rope(random: Random, shape: tuple[int, ...]) -> Work:
    def peer(x: Tensor, positions: Tensor, sin: Tensor, cos: Tensor) -> Tensor:
        (u, v), s, c = x.chunk(2, -1), sin[positions, None], cos[positions, None]
        return torch.cat([u * c - v * s, u * s + v * c], -1)

    x = random(shape)
    inputs = [x, torch.arange(shape[0], device=x.device), *(random((shape[0], shape[2] // 2)) for _ in range(2))]
    return Work("RoPE", [random(shape), *inputs], peer, inputs, [capi.CONSTANTS["INFINIOP_ROPE_ALGO_GPT_NEOX"]])


def caches_for(k: Tensor, dtype: torch.dtype) -> tuple[list[Tensor], Tensor]:
    """Two caches for us and two for the peer, and slots in shuffled blocks."""
    tokens, heads, size = k.shape
    pages = torch.randperm(math.ceil(tokens / BLOCK), device=k.device)
    caches = [torch.zeros((len(pages), heads, BLOCK, size), dtype=dtype, device=k.device) for _ in range(4)]
    return caches, (pages[:, None] * BLOCK + torch.arange(BLOCK, device=k.device)).flatten()[:tokens]


def paged_caching(random: Random, shape: tuple[int, ...]) -> Work:
    k, v = random(shape), random(shape)
    caches, slots = caches_for(k, k.dtype)

    def peer(k_cache: Tensor, v_cache: Tensor, k: Tensor, v: Tensor, page: Tensor, row: Tensor) -> Tensor:
        k_cache[page, :, row], v_cache[page, :, row] = k, v
        return k_cache

    return Work(
        "PagedCaching",
        [*caches[:2], k, v, slots],
        peer,
        [*caches[2:], k, v, slots // BLOCK, slots % BLOCK],
        compiles=False,
    )


def write_tokens(cache: Tensor, tokens: Tensor, scales: Tensor | None, place: Sequence[Tensor]) -> None:
    if scales is not None:
        cache, tokens = cache.view(torch.uint8), (tokens / scales[:, None]).clamp(-448, 448).to(F8).view(torch.uint8)
    cache[place[0], :, place[1]] = tokens.to(cache.dtype)


def checking_each(wanted: Sequence[Tensor | None], work: Work, handle: capi.Handle) -> Callable[[], None]:
    """For several results, which the peer leaves in `wanted`. Where it rounds in F8, it may go the other way."""
    ours = capi.TorchOperator(handle, work.name, work.tensors, work.create)
    ours()
    work.peer(*work.peer_inputs)
    for got, want in zip(work.tensors, wanted, strict=False):
        if got is not None and want is not None:
            step = max(torch.finfo(got.dtype).eps, 1e-5)
            torch.testing.assert_close(got.float(), want.float(), rtol=step, atol=2**-9 if got.dtype == F8 else 1e-4)
    return ours


def fp8_paged_caching(random: Random, shape: tuple[int, ...]) -> Work:
    k, v = random(shape), random(shape)
    caches, slots = caches_for(k, F8)
    scales, place = torch.linspace(0.01, 0.02, shape[1], device=k.device), (slots // BLOCK, slots % BLOCK)

    def peer(k: Tensor, v: Tensor) -> None:
        write_tokens(caches[2], k, scales, place)
        write_tokens(caches[3], v, scales, place)

    tensors = [*caches[:2], k, v, slots, scales, scales]
    return Work("Fp8PagedCaching", tensors, peer, [k, v], compiles=False, prepare=partial(checking_each, caches[2:]))


def norm_rope_caching(computes: bool, is_f8: bool, random: Random, shape: tuple[int, ...]) -> Work:
    """The peer reads tables even where we compute the angles."""
    tokens, heads, size = shape
    projection = random((tokens, heads + 2 * KV_HEADS, size))
    q, k, v = projection.split([heads, KV_HEADS, KV_HEADS], 1)
    caches, slots = caches_for(k, F8 if is_f8 else k.dtype)
    scales = torch.linspace(0.03, 0.06, KV_HEADS, device=k.device) if is_f8 else None
    outs, weights = [random(shape), random(shape)], [random((size,)), random((size,))]
    positions, place = torch.arange(tokens, device=k.device), (slots // BLOCK, slots % BLOCK)
    inv_freq = 1e6 ** -(torch.arange(0, size, 2, device=k.device) / size)
    sin, cos = (f(positions[:, None] * inv_freq.double()).float() for f in (torch.sin, torch.cos))

    def ready(x: Tensor, weight: Tensor) -> Tensor:
        u, w = F.rms_norm(x.float(), (size,), weight.float(), 1e-6).chunk(2, -1)
        s, c = sin[positions, None], cos[positions, None]
        return torch.cat([u * c - w * s, u * s + w * c], -1)

    def peer(q: Tensor, k: Tensor, v: Tensor) -> None:
        outs[1].copy_(ready(q, weights[0]))
        write_tokens(caches[2], ready(k, weights[1]), scales, place)
        write_tokens(caches[3], v, scales, place)

    angles = [None, None, inv_freq] if computes else [sin, cos, None]
    return Work(
        "NormRoPECaching",
        [outs[0], q, k, v, *caches[:2], positions, slots, *angles, *weights, scales, scales],
        peer,
        [q, k, v],
        [capi.CONSTANTS["INFINIOP_ROPE_ALGO_GPT_NEOX"], 1e-6, 0],
        bytes=sum(t.nbytes for t in (projection, outs[0], *caches[:2], *angles) if t is not None),
        compiles=False,
        prepare=partial(checking_each, [outs[1], None, None, None, *caches[2:]]),
    )


def silu_and_mul(random: Random, shape: tuple[int, ...]) -> Work:
    x, half = random(shape), shape[1] // 2
    return Work("SiluAndMul", [random((shape[0], half)), x], lambda x: F.silu(x[:, :half]) * x[:, half:], [x])


def random_sample(top_p: float, top_k: int, random: Random, shape: tuple[int, ...]) -> Work:
    chance = 0.7

    def peer(logits: Tensor) -> Tensor:
        if top_k == 1:
            return logits.argmax()
        values, order = logits.topk(top_k) if top_k else logits.sort(descending=True, stable=True)
        totals = values.float().softmax(0).cumsum(0)
        return order.gather(0, torch.searchsorted(totals, chance * top_p * totals[-1:]))[0]

    def reference(logits: Tensor) -> Tensor:
        values, order = logits.double().sort(descending=True, stable=True)
        totals = values[: top_k or None].softmax(0).cumsum(0)
        return order[torch.searchsorted(totals, chance * top_p)]

    logits = 3 * random(shape)
    result = torch.zeros((), dtype=torch.int64, device=logits.device)
    return Work(
        "RandomSample",
        [result, logits],
        peer,
        [logits],
        run=[chance, top_p, top_k, 1],
        reference=reference,
        compiles=False,
    )


def sampler(top_p: float, top_k: int, random: Random, shape: tuple[int, ...]) -> Work:
    def peer(logits: Tensor, uniforms: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
        """It cuts ties at the k-th logit, which Sampler keeps."""
        values, order = logits.topk(top_k) if top_k else logits.sort(descending=True, stable=True)
        totals = values.to(dtype).softmax(1).cumsum(1)
        kept = totals.gather(1, (totals[:, :-1] < top_p).sum(1, keepdim=True))
        return order.gather(1, torch.searchsorted(totals, uniforms[:, None] * kept))[:, 0]

    logits = 3 * random(shape)
    tokens = torch.zeros(shape[0], dtype=torch.int64, device=logits.device)
    k, p, uniforms = (torch.tensor(x, device=logits.device) for x in (top_k, top_p, [0.7] * shape[0]))
    tensors = [tokens, *[None] * 4, logits, None, k, p, None, None, uniforms, *[None] * 4]
    reference = partial(peer, dtype=torch.float64)
    return Work("Sampler", tensors, peer, [logits, uniforms], reference=reference, compiles=False)


def transformer_cases() -> Iterator[Case]:
    on_gpu, on_cpu = partial(Case, devices=("cuda",), dtypes=("BF16", "F16")), partial(Case, devices=("cpu",))
    yield on_gpu(
        "flash_attention", "beside cuDNN", (4, HEADS, 4096, SIZE), partial(prefill, SDPBackend.CUDNN_ATTENTION)
    )
    for shape in ((4, HEADS, 4096, 64), (16, HEADS, 1024, SIZE), (1, HEADS, 16384, SIZE)):
        yield on_gpu("flash_attention", "beside FlashAttention-2", shape, partial(prefill, SDPBackend.FLASH_ATTENTION))
    for shape in ((1, HEADS, 2048, SIZE), (1, HEADS, 2047, 64)):
        yield on_cpu("flash_attention", "causal", shape, partial(prefill, None))
    for kind in ("window", "mask", "bias"):
        yield on_cpu("general_attention", kind, (1, HEADS, 2048, SIZE), partial(masked_prefill, kind))

    for block in (16, 256):
        for make, prompts in ((on_gpu, [6000, 4500, 3333, 2551]), (on_cpu, [1500, 548])):
            yield make(
                "paged_attention_prefill",
                f"ragged, blocks of {block},",
                (sum(prompts),),
                partial(paged, prompts, block, True),
            )
        for make, count, length in ((on_gpu, 32, 4096), (on_gpu, 1, 131072), (on_cpu, 32, 2048)):
            yield make(
                "paged_attention",
                f"blocks of {block},",
                (count, length),
                partial(paged, [length] * count, block, False),
            )
        ragged = [40000] + [9001] * 4 + [2500] * 16 + [300] * 43
        yield on_gpu(
            "paged_attention", f"ragged, blocks of {block},", (sum(ragged),), partial(paged, ragged, block, False)
        )

    yield Case("rope", "", (16384, HEADS, SIZE), rope)
    yield Case("paged_caching", "", (16384, KV_HEADS, SIZE), paged_caching)
    yield Case("fp8_paged_caching", "", (16384, KV_HEADS, SIZE), fp8_paged_caching)
    for variant, computes, is_f8 in (("tables", False, False), ("computed angles, F8", True, True)):
        for tokens in (16, 16384):
            yield Case(
                "norm_rope_caching", f"{variant},", (tokens, HEADS, SIZE), partial(norm_rope_caching, computes, is_f8)
            )
    yield Case("silu_and_mul", "", (4096, 28672), silu_and_mul)
    for variant, top_p, top_k in (("greedy", 1.0, 1), ("top-k 50", 1.0, 50), ("top-p 0.9", 0.9, 0)):
        yield Case("random_sample", variant, (152000,), partial(random_sample, top_p, top_k))
    for variant, top_p, top_k in (("top-k 50, top-p 0.9", 0.9, 50), ("top-p 0.9", 0.9, 0), ("unfiltered", 1.0, 0)):
        yield on_cpu("sampler", f"{variant},", (16, 152000), partial(sampler, top_p, top_k), dtypes=("F32",))
