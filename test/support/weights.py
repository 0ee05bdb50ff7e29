"""Random scales and codes."""

import torch

from scripts import packing
from support.buffers import Buffer


def powers_of_two(*shape):
    """Scales with which no weight needs rounding, so that a test can be as strict as for any product."""
    return 2.0 ** torch.randint(-9, -5, shape).double() * (1 - 2 * torch.randint(2, shape))


def mxfp4(*shape, scales=(120, 126)):
    """Codes and scales, and their weights."""
    packed = torch.randint(256, (*shape[:-1], shape[-1] // 2), dtype=torch.uint8)
    exponents = torch.randint(*scales, (*shape[:-1], shape[-1] // 32), dtype=torch.uint8)
    return Buffer.of(packed), Buffer.of(exponents), packing.mxfp4_values(packed, exponents, torch.float64)
