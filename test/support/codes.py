"""I8 codes."""

import torch

from support.buffers import Case

TENSORS = [
    Case("dense", (70, 1024)),
    Case("a tail", (1031,)),
    Case("padded heads", (2, 5, 3, 64), strides=(4000, 400, 128, 1), out_strides=(1200, 80, 400, 1)),
    Case("off alignment", (9, 21), offset=1, out_strides=(30, 1), out_offset=3),
    Case("transposed", (12, 40), strides=(1, 12), out_strides=(80, 2)),
    Case("a scalar", ()),
]


def rounded(scaled, least=-127):
    """Ties go away from zero."""
    return (scaled.double().abs() + 0.5).floor().copysign(scaled).clamp(least, 127).nan_to_num(0).to(torch.int8)
