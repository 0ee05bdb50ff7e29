"""Times attention on a GPU beside FlashAttention-3, FlashInfer and FlashMLA, and prints a table.

The peers are optional: `pip install -r bench/requirements-specialists.txt`. They plan outside the timed call.
"""

import argparse
import importlib
import re
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

import infiniop
from bench.timing import median_seconds, replay_of

Run = Callable[[], Any]
BF16, F8 = torch.bfloat16, torch.float8_e4m3fn
LATENT, ROTARY, LATENT_SCALE = 512, 64, 192**-0.5


def integers(values: Sequence[int]) -> Tensor:
    return torch.tensor(values, dtype=torch.int32, device="cuda")


def normal(*shape: int) -> Tensor:
    return torch.randn(shape, dtype=BF16, device="cuda")


def offsets_of(counts: Sequence[int]) -> Tensor:
    return integers([0, *counts]).cumsum(0).int()


@cache
def scratch() -> Tensor:
    return torch.zeros(1 << 29, dtype=torch.uint8, device="cuda")


def flash_attention_3() -> Any:
    return importlib.import_module("vllm.vllm_flash_attn.flash_attn_interface")


def flash_mla() -> Any:
    return importlib.import_module("vllm.third_party.flashmla.flash_mla_interface")


class Pages:
    """Each sequence's pages, anywhere in the cache."""

    def __init__(self, lengths: Sequence[int], size: int, capacity: int = 0) -> None:
        self.lengths, self.counts = integers(lengths), [(length + size - 1) // size for length in lengths]
        self.listed = torch.randperm(sum(self.counts), dtype=torch.int32, device="cuda")
        self.own = self.listed.split(self.counts)
        self.tables = self.listed.new_zeros(len(lengths), max(capacity // size, *self.counts))
        for row, own in zip(self.tables, self.own, strict=True):
            row[: len(own)] = own


@dataclass
class Paged:
    """Llama-3-8B's 32 heads on 8, in pages of 16."""

    queries: Sequence[int]
    lengths: Sequence[int]
    capacity: int = 0
    options: dict[str, Any] = field(default_factory=dict)
    cache_dtype: torch.dtype = BF16

    def __post_init__(self) -> None:
        self.pages, self.starts = Pages(self.lengths, 16, self.capacity), offsets_of(self.queries)
        self.k, self.v = (normal(len(self.pages.listed), 8, 16, 128).to(self.cache_dtype) for _ in "kv")
        self.q = normal(sum(self.queries), 32, 128)
        self.out = torch.empty_like(self.q)

    def last_row(self) -> Tensor:
        tokens = slice(max(self.lengths[-1] - self.options.get("window", self.lengths[-1]), 0), self.lengths[-1])
        own = (cached.view(torch.uint8)[self.pages.own[-1]].view(cached.dtype) for cached in (self.k, self.v))
        k, v = (pages.float().transpose(0, 1).flatten(1, 2)[:, tokens] for pages in own)
        scores = self.q[-1].float().view(8, 4, 128) @ k.mT * 128**-0.5
        if cap := self.options.get("softcap"):
            scores = cap * (scores / cap).tanh()
        sinks = self.options.get("sinks", torch.full((32,), -torch.inf, device="cuda")).view(8, 4, 1)
        weights: Tensor = torch.cat([scores, sinks], 2).softmax(2)[..., :-1]
        return weights @ v

    def ours(self) -> Run:
        tensors = self.q, self.k, self.v, self.pages.tables, self.pages.lengths
        if max(self.queries) == 1:
            return partial(infiniop.paged_attention, *tensors, **self.options, out=self.out)
        return partial(infiniop.paged_attention_prefill, *tensors, self.starts, **self.options, out=self.out)

    def peers(self) -> Iterator[tuple[str, Callable[[], Run]]]:
        if self.cache_dtype == BF16 and "sinks" not in self.options:
            yield "FlashAttention-3", partial(self.fa3, splits=0)
            yield "FlashAttention-3, unsplit", partial(self.fa3, splits=1)
        if self.cache_dtype == BF16 and not self.options:
            yield "FlashInfer", self.flashinfer

    def fa3(self, splits: int) -> Run:
        library, window = flash_attention_3(), (self.options.get("window", 0) - 1, -1)
        longest = {"max_seqlen_q": max(self.queries), "max_seqlen_k": self.pages.tables.shape[1] * 16}
        common = longest | {"cu_seqlens_q": self.starts, "causal": True, "window_size": window, "num_splits": splits}
        cap = self.options.get("softcap", 0.0)
        sizes = {"num_heads_q": 32, "num_heads_kv": 8, "headdim": 128, "page_size": 16, "has_softcap": cap > 0}
        plan = library.get_scheduler_metadata(len(self.lengths), cache_seqlens=self.pages.lengths, **sizes, **common)
        tensors = {"k": self.k.transpose(1, 2), "v": self.v.transpose(1, 2), "out": self.out}
        lists = {"seqused_k": self.pages.lengths, "block_table": self.pages.tables, "scheduler_metadata": plan}
        return partial(library.flash_attn_varlen_func, self.q, softcap=cap, fa_version=3, **tensors, **lists, **common)

    def flashinfer(self) -> Run:
        wrapper = importlib.import_module("flashinfer").BatchPrefillWithPagedKVCacheWrapper(
            scratch(), kv_layout="HND", backend="fa2"
        )
        in_last_page = (self.pages.lengths + 15) % 16 + 1
        lists = self.starts, offsets_of(self.pages.counts), self.pages.listed, in_last_page
        wrapper.plan(*lists, 32, 8, 128, 16, causal=max(self.queries) > 1, q_data_type=BF16)
        return partial(wrapper.run, self.q, (self.k, self.v), out=self.out)


def attend_to_latents(query: Tensor, keys: Tensor) -> Tensor:
    return (query.float() @ keys.float().T * LATENT_SCALE).softmax(1) @ keys[:, :LATENT].float()


class Mla:
    """DeepSeek's decoding, in pages of 64."""

    def __init__(self, heads: int, sequences: int, length: int) -> None:
        self.pages, self.length, self.starts = Pages([length] * sequences, 64), length, offsets_of([1] * sequences)
        self.q = normal(sequences, heads, LATENT + ROTARY)
        self.cache = normal(len(self.pages.listed), 64, LATENT + ROTARY)

    def last_row(self) -> Tensor:
        return attend_to_latents(self.q[-1], self.cache[self.pages.own[-1]].flatten(0, 1))

    def ours(self) -> Run:
        k, lists = self.cache.unsqueeze(1), (self.pages.tables, self.pages.lengths)
        return partial(infiniop.paged_attention, self.q, k, k[..., :LATENT], *lists, scale=LATENT_SCALE)

    def peers(self) -> Iterator[tuple[str, Callable[[], Run]]]:
        yield from {"FlashAttention-3": self.fa3, "FlashInfer": self.flashinfer, "FlashMLA": self.flashmla}.items()

    def fa3(self) -> Run:
        library = flash_attention_3()
        (q_latent, q_rotary), (latent, rotary) = (x.split(LATENT, -1) for x in (self.q, self.cache.unsqueeze(2)))
        common = {"max_seqlen_q": 1, "max_seqlen_k": self.length, "cu_seqlens_q": self.starts, "causal": True}
        sizes = {"num_heads_q": self.q.shape[1], "num_heads_kv": 1, "headdim": ROTARY, "headdim_v": LATENT}
        plan = library.get_scheduler_metadata(
            len(self.q), cache_seqlens=self.pages.lengths, page_size=64, **sizes, **common
        )
        lists = {"seqused_k": self.pages.lengths, "block_table": self.pages.tables, "scheduler_metadata": plan}
        settings = {"q_v": q_latent, "softmax_scale": LATENT_SCALE, "fa_version": 3}
        return partial(library.flash_attn_varlen_func, q_rotary, rotary, latent, **settings, **lists, **common)

    def flashinfer(self) -> Run:
        wrapper = importlib.import_module("flashinfer.mla").BatchMLAPagedAttentionWrapper(scratch(), backend="fa3")
        lists = self.starts, offsets_of(self.pages.counts), self.pages.listed, self.pages.lengths
        wrapper.plan(*lists, self.q.shape[1], LATENT, ROTARY, 64, False, LATENT_SCALE, BF16, BF16)
        return partial(wrapper.run, *self.q.split(LATENT, -1), *self.cache.split(LATENT, -1))

    def flashmla(self) -> Run:
        library = flash_mla()
        plan, _ = library.get_mla_metadata()
        tensors = self.q.unsqueeze(1), self.cache.unsqueeze(2), self.pages.tables, self.pages.lengths
        return lambda: library.flash_mla_with_kvcache(*tensors, LATENT, plan, softmax_scale=LATENT_SCALE)[0]


class SparseMla:
    """Each token attends to 2,048 of 524,288 F8 records."""

    def __init__(self, heads: int, tokens: int) -> None:
        records, listed = 1 << 19, 2048
        self.codes, self.rotary = normal(records, LATENT).to(F8), normal(records, ROTARY)
        self.scales = torch.rand(records, 4, device="cuda") + 0.25
        self.cache = torch.hstack([x.view(torch.uint8) for x in (self.codes, self.scales, self.rotary)])
        order = torch.randperm(max(tokens * listed, records), dtype=torch.int32, device="cuda") % records
        self.indices, self.lengths = order[: tokens * listed].view(tokens, listed), integers([listed] * tokens)
        self.q = normal(tokens, heads, LATENT + ROTARY)

    def last_row(self) -> Tensor:
        own = self.indices[-1]
        latent = self.codes.view(torch.uint8)[own].view(F8).float() * self.scales[own].repeat_interleave(128, 1)
        return attend_to_latents(self.q[-1], torch.hstack([latent, self.rotary[own]]))

    def ours(self) -> Run:
        return partial(infiniop.fp8_sparse_mla, self.q, self.cache, self.indices, self.lengths, LATENT_SCALE)

    def peers(self) -> Iterator[tuple[str, Callable[[], Run]]]:
        yield "FlashMLA", self.flashmla

    def flashmla(self) -> Run:
        library, heads = flash_mla(), self.q.shape[1]
        plan, _ = library.get_mla_metadata()
        pages, indices = self.cache.view(-1, 64, 1, self.cache.shape[1]), self.indices.unsqueeze(1)

        def run() -> Any:  # It takes no fewer than 64 heads, so vLLM pads them in each call.
            q = torch.nn.functional.pad(self.q, (0, 0, 0, 64 - heads)) if heads < 64 else self.q
            settings = {"softmax_scale": LATENT_SCALE, "is_fp8_kvcache": True, "indices": indices}
            out, _ = library.flash_mla_with_kvcache(q.unsqueeze(1), pages, None, None, LATENT, plan, **settings)
            return out[:, :, :heads]

        return run


def cases() -> Iterator[tuple[str, Callable[[], Paged | Mla | SparseMla]]]:
    def alike(sequences: int, queries: int, length: int, **settings: Any) -> Callable[[], Paged]:
        return partial(Paged, [queries] * sequences, [length] * sequences, **settings)

    ragged = [int(256 * 32 ** (i * 37 % 64 / 63)) for i in range(64)]
    for sequences in (1, 8, 64, 256):
        for length in (256, 1024, 4096) if sequences == 256 else (256, 4096, 32768):
            yield f"Decode {sequences} x {length}", alike(sequences, 1, length)
    yield "Decode 64 of 256 to 8192, tables for 32768", partial(Paged, [1] * 64, ragged, 32768)
    yield "Decode 8 x 1024, tables for 32768", alike(8, 1, 1024, capacity=32768)
    for sequences, length in ((1, 4096), (1, 32768), (8, 8192), (64, 4096)):
        yield f"Verify 4 tokens, {sequences} x {length}", alike(sequences, 4, length)
    yield "Prefill 1 x 4096", alike(1, 4096, 4096)
    yield "Prefill 32 x 256", alike(32, 256, 256)
    prompts = [6000, 4500, 3333, 2551]
    yield "Prefill 4 of 2551 to 6000", partial(Paged, prompts, prompts)
    for queries in (64, 512):
        yield f"Prefill {queries} tokens on 16384", alike(1, queries, 16384)
    yield "Prefill 2048 with 63 decodes of 4096", partial(Paged, [1] * 63 + [2048], [4096] * 63 + [2048])
    yield "Prefill 512 on 4096 with 64 ragged decodes", partial(Paged, [1] * 64 + [512], [*ragged, 4096])
    for heads in (16, 128):
        for sequences, length in ((1, 8192), (64, 4096), (128, 8192)):
            yield f"MLA {sequences} x {length}, {heads} heads", partial(Mla, heads, sequences, length)
    for heads, tokens in ((16, 32), (16, 128), (128, 1), (128, 32), (128, 128), (128, 1024)):
        yield f"Sparse MLA {tokens} tokens, {heads} heads", partial(SparseMla, heads, tokens)
    yield "Soft cap: prefill 1 x 4096", alike(1, 4096, 4096, options={"softcap": 50.0})
    yield "Sinks: prefill 1 x 4096", alike(1, 4096, 4096, options={"sinks": normal(32).float()})
    yield "Window of 4096: prefill 1 x 32768", alike(1, 32768, 32768, options={"window": 4096})
    yield "No window, but as many scores: prefill 1 x 15864", alike(1, 15864, 15864)
    yield "Window of 4096: decode 64 x 32768", alike(64, 1, 32768, options={"window": 4096})
    yield "F8 cache: decode 64 x 32768", alike(64, 1, 32768, cache_dtype=F8)
    yield "F8 cache: prefill 1 x 4096", alike(1, 4096, 4096, cache_dtype=F8)


def measure(case: Paged | Mla | SparseMla) -> dict[str, float]:
    runs, want = {"ours": case.ours()}, case.last_row().flatten()
    for name, prepare in case.peers():
        try:
            runs[name] = prepare()
        except ImportError as error:
            print(f"{name} is left out: {error}", file=sys.stderr)
    for name, run in runs.items():
        error_of_row = (run()[-1].flatten() - want).norm() / want.norm()
        assert error_of_row < 0.02, f"{name} is wrong by {error_of_row:.3f}"
    return median_seconds({name: replay_of(run) for name, run in runs.items()}, "cuda", 15)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.specialists", description=__doc__)
    parser.add_argument("--match", default="", metavar="REGEX", help="only the cases whose title matches")
    options, ratios = parser.parse_args(), []
    print(f"{torch.cuda.get_device_name()}\n\n| Case | Ours, us | Fastest peer | Its time, us | vs peer |")
    print("|---|--:|---|--:|--:|")
    for title, make in cases():
        if not re.search(options.match, title):
            continue
        seconds = measure(make())
        ours, beside = seconds.pop("ours"), " | |"
        if seconds:
            fastest = min(seconds, key=seconds.__getitem__)
            ratios.append(seconds[fastest] / ours)
            beside = f"{fastest} | {seconds[fastest] * 1e6:.1f} | {ratios[-1]:.2f}x"
        print(f"| {title} | {ours * 1e6:.1f} | {beside} |", flush=True)
        torch.cuda.empty_cache()
    if ratios:
        print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
