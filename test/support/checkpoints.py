"""Random linear layers in each format of PackWeights. GGUF's weights come from its own package."""

from dataclasses import dataclass, field

import gguf
import torch

from scripts import packing
from support.checks import assert_within_ulps

F8 = torch.float8_e4m3fn
# The part of PackWeights that a checkpoint's tensor is.
PARTS = {
    "weight": ("qweight", "weight", "weight_packed", "blocks"),
    "scales": ("scales", "weight_scale", "weight_scale_inv"),
    "zeros": ("qzeros", "weight_zero_point"),
    "g_idx": ("g_idx", "weight_g_idx"),
    "global_scale": ("weight_scale_2", "weight_global_scale"),
}


@dataclass
class Checkpoint:
    format: str
    weights: torch.Tensor  # [N, K], in float64
    tensors: dict = field(default_factory=dict)

    @property
    def parts(self):
        return {
            part: next((self.tensors[n] for n in names if n in self.tensors), None) for part, names in PARTS.items()
        }

    def assert_multiplies(self, got, x, bias=0):
        """The weights are exact, or all rounded to the dtype of x."""
        x, exact = x.double(), self.weights
        size = x.abs() @ exact.abs().T + abs(bias)
        try:
            assert_within_ulps(got, x @ exact.T + bias, 6, scale=size)
        except AssertionError:
            assert_within_ulps(got, x @ exact.float().to(got.dtype).double().T + bias, 6, scale=size)


def _scales(*shape, dtype=torch.float16):
    return ((torch.rand(shape) + 0.25) * (1 - 2 * torch.randint(2, shape)) / 64).to(dtype)


def _words(codes, bits):
    return packing.words(torch.nn.functional.pad(codes, (0, -codes.shape[-1] % (32 // bits))), bits)


def _grouped(n, k, bits, group, shuffles=False, dtype=torch.float16):
    """Unsigned codes [N, K], scales and zero points [N, G], each input's group, and the weights."""
    groups = (torch.randperm(k) if shuffles else torch.arange(k)) // group
    count = -(-k // group)
    codes, zeros, scales = (
        torch.randint(2**bits, (n, k)),
        torch.randint(2**bits, (n, count)),
        _scales(n, count, dtype=dtype),
    )
    return codes, scales, zeros, groups.int(), (codes - zeros[:, groups]) * scales.double()[:, groups]


def gptq(n, k, bits=4, group=128, act_order=False, format="gptq", lists_groups=True):
    codes, scales, zeros, groups, weights = _grouped(n, k, bits, group, act_order)
    stored = (zeros - int(format == "gptq")) % 2**bits
    tensors = {
        "qweight": packing.gptq(codes.T, bits),
        "scales": scales.T.contiguous(),
        "qzeros": _words(stored.T, bits),
    }
    return Checkpoint(format, weights, tensors | ({"g_idx": groups} if lists_groups else {}))


def awq(n, k, group=64):
    codes, scales, zeros, _, weights = _grouped(n, k, 4, group, dtype=torch.bfloat16)
    tensors = {"qweight": packing.awq(codes.T), "scales": scales.T.contiguous(), "qzeros": packing.awq(zeros.T)}
    return Checkpoint("awq", weights, tensors)


def compressed_words(n, k, bits=4, group=32, act_order=False):
    codes, scales, zeros, groups, weights = _grouped(n, k, bits, group, act_order)
    tensors = {"weight_packed": _words(codes, bits), "weight_scale": scales, "weight_shape": torch.tensor([n, k])}
    tensors["weight_zero_point"] = _words(zeros.T, bits).T.contiguous()
    return Checkpoint("compressed-tensors", weights, tensors | ({"weight_g_idx": groups} if act_order else {}))


def compressed_bytes(n, k):
    codes, zero, scale = torch.randint(-128, 128, (n, k)), torch.tensor([-77]), _scales(1, dtype=torch.float32)
    tensors = {"weight": codes.to(torch.int8), "weight_scale": scale, "weight_zero_point": zero.to(torch.int8)}
    return Checkpoint("compressed-tensors", (codes - zero) * scale.double(), tensors)


def fp8(n, k, block=(128, 128), shape=None):
    """Every code but NaN."""
    codes = (torch.randint(127, (n, k)) + 128 * torch.randint(2, (n, k))).byte().view(F8)
    scales = _scales(-(-n // block[0]), -(-k // block[1]), dtype=torch.float32) / 16
    weights = codes.double() * scales.double()[torch.arange(n) // block[0]][:, torch.arange(k) // block[1]]
    named = {"weight_scale_inv": scales} if shape is None else {"weight_scale": scales.view(shape)}
    return Checkpoint("fp8", weights, {"weight": codes} | named)


def mxfp4(n, k):
    codes, exponents = torch.randint(256, (n, k // 2)).byte(), torch.randint(118, 126, (n, k // 32)).byte()
    weights = packing.mxfp4_values(codes, exponents, torch.float64)
    return Checkpoint("mxfp4", weights, {"blocks": codes.view(n, -1, 16), "scales": exponents})


def nvfp4(n, k):
    codes, scales, factor = (
        torch.randint(256, (n, k // 2)).byte(),
        torch.randint(96, 127, (n, k // 16)).byte().view(F8),
        torch.tensor(3e-4),
    )
    table = torch.tensor(packing.E2M1, dtype=torch.float64)
    weights = torch.cat([table, -table])[packing.fields(codes).int()] * scales.double().repeat_interleave(16, 1)
    return Checkpoint("nvfp4", weights * factor, {"weight": codes, "weight_scale": scales, "weight_scale_2": factor})


def from_gguf(format, n, k):
    """Random bytes, but for each block's F16."""
    kind = gguf.GGMLQuantizationType[format]
    size, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    blocks = torch.randint(256, (n, k // size, block_bytes)).byte()
    for at in {"Q4_K": (0, 2), "Q5_K": (0, 2), "Q6_K": (208,)}.get(format, (0,)):
        blocks[..., at : at + 2] = (_scales(n, k // size, 1) / 16).view(torch.uint8)
    stored = blocks.view(n, -1)
    return Checkpoint(format, torch.from_numpy(gguf.dequantize(stored.numpy(), kind)).double(), {"weight": stored})


# Each has a last strip that is short, and unless its format forbids that, a last group or unit too.
LAYERS = {
    "GPTQ": lambda: gptq(104, 512, lists_groups=False),
    "GPTQ, act-order": lambda: gptq(101, 576, act_order=True),
    "GPTQ v2, 8 bits": lambda: gptq(50, 384, 8, 96, format="gptq_v2"),
    "GPTQ, one group": lambda: gptq(7, 296, group=296),
    "AWQ": lambda: awq(56, 320),
    "compressed words": lambda: compressed_words(53, 288, group=48),
    "compressed words, 8 bits, act-order": lambda: compressed_words(49, 160, 8, act_order=True),
    "compressed words, odd": lambda: compressed_words(9, 301, group=301),
    "compressed bytes": lambda: compressed_bytes(97, 263),
    "FP8 blocks": lambda: fp8(192, 300),
    "FP8 channels": lambda: fp8(50, 70, (1, 70), (50,)),
    "FP8 tensor": lambda: fp8(1, 1, (1, 1), ()),
    "MXFP4": lambda: mxfp4(59, 352),
    "NVFP4": lambda: nvfp4(51, 304),
    **{name: lambda name=name: from_gguf(name, 55, 288) for name in ("Q4_0", "Q8_0")},
    **{name: lambda name=name: from_gguf(name, 55, 512) for name in ("Q4_K", "Q5_K", "Q6_K")},
}
