"""The packed layouts, by permutations of axes rather than by the library's index arithmetic."""

import torch
from torch import Tensor

UINT4, UINT8, UINT4B8, UINT8B128 = 0x4000000000400, 0x4000000000800, 0x4000000100400, 0x4000001000800
E2M1 = (0, 0.5, 1, 1.5, 2, 3, 4, 6)


def words(codes: Tensor, bits: int = 4) -> Tensor:
    """Packs the last axis, low bits first."""
    runs = codes.long().reshape(*codes.shape[:-1], -1, 32 // bits)
    return (runs << bits * torch.arange(32 // bits, device=codes.device)).sum(-1).to(torch.int32)


def fields(packed: Tensor) -> Tensor:
    """Unpacks the last axis into runs of four bits."""
    shifts = torch.arange(0, 8 * packed.itemsize, 4, device=packed.device, dtype=packed.dtype)
    return (packed[..., None] >> shifts & 15).flatten(-2)


def gptq(codes: Tensor, bits: int = 4) -> Tensor:
    return words(codes.T, bits).T.contiguous()


def awq(codes: Tensor, bits: int = 4) -> Tensor:
    return words(codes.reshape(len(codes), -1, 16 // bits, 2).transpose(-1, -2).flatten(1), bits)


def marlin(codes: Tensor, bits: int = 4, for_bytes: bool = False) -> Tensor:
    k, n = codes.shape
    if for_bytes:  # A row is (tile, half, quad, element) and a column (tile, part, lane).
        tiles = codes.reshape(k // 32, 2, 4, 4, n // 32, 4, 8).permute(
            0, 4, 6, 2, 5, *((3, 1) if bits == 4 else (1, 3))
        )
    else:  # A row is (tile, half, quad, odd) and a column (tile, part, upper, lane).
        tiles = codes.reshape(k // 16, 2, 4, 2, n // 64, 4, 2, 8).permute(
            0, 4, 7, 2, 5, *((3, 6) if bits == 4 else (6, 3)), 1
        )
    return words(tiles.reshape(k // 16, -1), bits)


def grouped_order(rows: Tensor) -> Tensor:
    return rows.reshape(-1, 8, 8).transpose(1, 2).reshape(rows.shape)


def channel_order(rows: Tensor) -> Tensor:
    return rows.reshape(-1, 4, 4, 2).transpose(1, 2).reshape(rows.shape)


def marlin_scales(scales: Tensor) -> Tensor:
    return grouped_order(scales) if len(scales) > 1 else channel_order(scales)


def mxfp4_values(packed: Tensor, exponents: Tensor, dtype: torch.dtype) -> Tensor:
    table = torch.tensor(E2M1, dtype=dtype, device=packed.device)
    values = torch.cat([table, -table])[fields(packed).int()].unflatten(-1, (-1, 32))
    scales = (exponents.to(dtype) - 127).exp2().masked_fill(exponents == 255, torch.nan)
    return (values * scales[..., None]).flatten(-2)
