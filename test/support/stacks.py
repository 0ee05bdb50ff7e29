"""Random stacks of matrices for GroupedGemm and Experts: plain, in F8 with scales, or packed."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F

from scripts import capi
from support import checkpoints
from support.buffers import Buffer
from support.checkpoints import F8

SWIGLU, GEGLU, GEGLU_TANH, CLAMPED = range(4)
NONE, SILU, GELU, GELU_TANH, FIRST_GATED = range(5)  # Of ScaledGemm
BLOCKS = {"F8 tensor": (2**30, 2**30), "F8 rows": (1, 2**30), "F8 groups": (1, 128), "F8 blocks": (128, 128)}
PACKED = {
    "packed FP8": checkpoints.fp8,
    "GPTQ": lambda n, k: checkpoints.gptq(n, k, group=32, act_order=True),
    "MXFP4": checkpoints.mxfp4,
    "NVFP4": checkpoints.nvfp4,
}


@dataclass
class Stack:
    values: torch.Tensor  # [G, N, K], in float64
    stored: torch.Tensor
    scales: torch.Tensor | None = None
    layout: capi.PackedLayout | None = None

    def readings(self, dtype):
        """Packed weights may be rounded to the activations' dtype."""
        return [self.values] + [self.values.float().to(dtype).double()] * (self.layout is not None)


def scaled_f8(shape, block):
    """Codes, their grid of scales, and their values."""
    codes = (torch.randn(shape) * 2 ** torch.randint(-8, 6, shape).float()).to(F8)
    *batch, n, k = shape
    scales = (torch.rand(*batch, -(-n // block[0]), -(-k // block[1])) + 0.25) / 64
    spread = scales[..., torch.arange(n) // block[0], :][..., torch.arange(k) // block[1]]
    return codes, scales, codes.double() * spread.double()


def _packed(device, layers):
    rows = []
    for layer in layers:
        parts = [part if part is None else Buffer.of(part) for part in layer.parts.values()]
        layout = capi.PackedLayout(device.handle, [part and part.layout for part in parts], layer.format.encode())
        rows.append(Buffer(torch.uint8, (layout.bytes,)))
        if not device.offline:
            device.run("PackWeights", rows[-1:], parts, [layer.format.encode(), 0])
    values, stored = torch.stack([layer.weights for layer in layers]), torch.stack([row.read() for row in rows])
    return Stack(values, stored, layout=layout)


def random_stack(device, kind, dtype, g, n, k):
    if kind in PACKED:
        return _packed(device, [PACKED[kind](n, k) for _ in range(g)])
    if kind in BLOCKS:
        codes, scales, values = scaled_f8((g, n, k), BLOCKS[kind])
        return Stack(values, codes, scales)
    stored = (torch.randn(g, n, k) / k**0.5).to(dtype)
    return Stack(stored.double(), stored)


def halves(both, interleaved=0):
    return (both[..., ::2], both[..., 1::2]) if interleaved else both.chunk(2, -1)


def gated(both, activation=SWIGLU, interleaved=0, alpha=1.702, limit=7.0):
    gate, up = halves(both, interleaved)
    if activation == CLAMPED:
        gate = gate.clamp(max=limit)
        return gate * torch.sigmoid(alpha * gate) * (up.clamp(-limit, limit) + 1)
    if activation == SWIGLU:
        return F.silu(gate) * up
    return F.gelu(gate, approximate="tanh" if activation == GEGLU_TANH else "none") * up


def activated(sums, size, activation=NONE, interleaved=0):
    """The result, and a bound on how far the sums' errors move it: no activation's slope exceeds 1.2."""
    if activation >= FIRST_GATED:
        (gate, up), (of_gate, of_up) = halves(sums, interleaved), halves(size, interleaved)
        return gated(sums, activation - FIRST_GATED, interleaved), 1.2 * of_gate * (up.abs() + 1) + of_up * gate.abs()
    if activation == NONE:
        return sums, size
    return F.silu(sums) if activation == SILU else F.gelu(
        sums, approximate=("none", "tanh")[activation - 2]
    ), 1.2 * size


def sum_ulps(device, x, dtype):
    """In ulps of F32 at the sum of the terms' magnitudes. FP8 tensor cores align each 128 terms to about 14 bits."""
    return 2**14 if device.kind == capi.NVIDIA and x.dtype is F8 and dtype is not torch.float32 else 12


def placed(tensors, place=Buffer.of):
    return [tensor if tensor is None else place(tensor) for tensor in tensors]


def backwards(tensor):
    """Transposed, padded and off its alignment."""
    return Buffer.in_order(tensor, range(tensor.dim())[::-1], padding=3, offset=1)


def padded(tensor):
    return Buffer.in_order(tensor, padding=3, offset=1)
