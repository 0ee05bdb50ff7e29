"""F8 caches, and the paged caches of NSA."""

from dataclasses import dataclass

import torch

from support.buffers import Buffer

F8 = torch.float8_e4m3fn


def quantised(x):
    """The codes, and the power of two of each row."""
    scale = (x.double().abs().amax(-1, keepdim=True).clamp(min=1e-4) / 448).log2().ceil().exp2()
    return (x / scale).float().to(F8), scale.float()


def as_bytes(x):
    return x.contiguous().view(torch.uint8)


def records(latent, rope):
    """Of normalised BF16 values. Returns the bytes, and the keys that they decode to."""
    runs = latent.float().unflatten(-1, (4, 128))
    scales = runs.abs().amax(-1, keepdim=True) / 448
    codes = torch.where(scales == 0, 0, runs / scales).clamp(-448, 448).to(F8)
    stored = torch.cat([as_bytes(codes).flatten(-2), as_bytes(scales).flatten(-2), as_bytes(rope)], -1)
    return stored, torch.cat([(codes.float() * scales).flatten(-2).bfloat16(), rope], -1)


def attended(q, k, v, scale):
    """The result, and the weighted mean of the values' sizes."""
    weights = (q @ k.T * scale).softmax(-1)
    return weights @ v, weights @ v.abs()


@dataclass(frozen=True)
class Pages:
    why: str
    lengths: tuple
    page: int = 128
    block: int = 64
    kv_heads: int = 2
    token_major: bool = False
    indices: torch.dtype = torch.int32

    def __str__(self):
        return self.why

    def build(self, dtype):
        """The caches, the table and the lengths, and each sequence's slots. Unused slots are NaN."""
        width = 3
        order = torch.randperm(len(self.lengths) * width).view(-1, width)
        tables = torch.where(torch.arange(width) * self.page < torch.tensor(self.lengths)[:, None], order, -1)
        slots = [
            (row[:, None] * self.page + torch.arange(self.page)).flatten()[: max(length, 0)]
            for row, length in zip(order, self.lengths, strict=True)
        ]
        caches = torch.full((2, order.numel() * self.page, self.kv_heads, 128), torch.nan, dtype=dtype)
        used = torch.cat(slots)
        caches[:, used] = torch.randn(2, len(used), self.kv_heads, 128).to(dtype)
        paged = [
            Buffer.in_order(c.unflatten(0, (-1, self.page)).transpose(1, 2), (0, 2, 1, 3) if self.token_major else None)
            for c in caches
        ]
        return (
            [*paged, *(Buffer.of(x.to(self.indices)) for x in (tables, torch.tensor(self.lengths)))],
            caches.double(),
            slots,
        )

    def means(self, caches, slots, last_only=False):
        """NaN where there is none."""
        means = torch.full_like(caches[:, :: self.block], torch.nan)
        for own, length in zip(slots, self.lengths, strict=True):
            blocks = own.split(self.block) if len(own) else []
            for block in blocks[(length - 1) // self.block :] if last_only else blocks:
                means[:, block[0] // self.block] = caches[:, block].mean(1)
        return means


PAGES = [
    Pages("ragged", (1, 64, 65, 0, 383)),
    Pages("token-major", (700, 768, 300), page=256, kv_heads=1, token_major=True, indices=torch.int64),
    Pages("small blocks", (50, 7), page=20, block=5, kv_heads=3, token_major=True),
]
