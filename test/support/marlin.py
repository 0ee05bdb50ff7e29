"""What the tests of the two Marlin products share."""

from dataclasses import dataclass

import torch

from scripts import packing
from support.buffers import Buffer
from support.checks import assert_within_ulps
from support.weights import powers_of_two


@dataclass(frozen=True)
class Product:
    why: str
    m: int
    k: int
    n: int
    group: int = 128
    bits: int = 4
    zeros: bool = False
    order: str = ""  # "full", "uneven" for groups that g_idx lists, or "g_idx" or "perm" for that list alone
    padding: int = 0
    offset: int = 0

    def __str__(self):
        return self.why


def check_product(device, name, case, dtype, has_bias=False, scales=None):
    """Returns the result and the exact one. It checks them unless it is given scales, which may need rounding."""
    m, k, n, groups = case.m, case.k, case.n, case.k // case.group
    codes, zeros = torch.randint(1 << case.bits, (k, n)), torch.randint(1 << case.bits, (groups, n))
    exact, scales = scales is None, powers_of_two(groups, n) if scales is None else scales
    g_idx = torch.randint(groups, (k,)).sort().values if case.order == "uneven" else torch.arange(k) // case.group
    g_idx = g_idx[torch.randperm(k)] if case.order == "g_idx" else g_idx
    perm = torch.arange(k) if case.order in ("", "g_idx") else torch.randperm(k)
    a = Buffer.in_order(torch.randn(m, k).to(dtype), padding=case.padding, offset=case.offset)
    out, bias = Buffer(dtype, (m, n), (n + case.padding, 1), case.offset), torch.randn(n).to(dtype) * has_bias

    stored = [Buffer.of(packing.marlin(codes, case.bits)), Buffer.of(packing.marlin_scales(scales).to(dtype))]
    if name == "AwqMarlinGemm":
        stored = [stored[0], Buffer.of(packing.channel_order(bias)) if has_bias else None, stored[1], None]
    absent = Buffer(torch.int32, (0,))
    points = Buffer.of(packing.awq(packing.grouped_order(zeros), case.bits)) if case.zeros else absent
    lists = [
        Buffer(torch.int32, (0, 0), (0, 1)) if case.order in ("", "perm") else Buffer.of(g_idx.int()),
        None if case.order in ("", "g_idx") else Buffer.of(perm.int()),
    ]
    kinds = (packing.UINT4B8, packing.UINT4) if case.bits == 4 else (packing.UINT8B128, packing.UINT8)
    device.run(
        name,
        [out],
        [a, *stored, None, points, *lists],
        run=[kinds[case.zeros], case.order != "uneven", False, True, False],
    )

    weights = (codes - (zeros[g_idx] if case.zeros else 1 << case.bits - 1)) * scales.double()[g_idx]
    rows = a.double()[:, perm]
    want = rows @ weights + bias
    if exact:
        assert_within_ulps(out, want, 2, scale=rows.abs() @ scales.abs()[g_idx] * 2**case.bits + 4)
    return out.double(), want
