"""Casts, quantised activations, scaled and grouped GEMMs, and the general layer of experts."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import infiniop
from support import assert_same_bits, checkpoints
from support.checkpoints import F8
from support.stacks import scaled_f8


def test_cast(random):
    x = random(3, 4, 5).transpose(0, 2)
    codes = infiniop.cast(x, F8)
    assert_same_bits(codes.cpu(), x.to(F8).cpu())
    assert_close(infiniop.cast(codes, "int32"), codes.int())


@pytest.mark.parametrize(("granularity", "shape"), [("tensor", (1,)), (None, (2, 3, 1)), ("group", (2, 3, 2))])
def test_quantize(random, granularity, shape):
    x, weight = random(2, 3, 256), random(256)
    for inputs, options, want in (
        (x, {}, x),
        (x, {"prologue": "rms_norm", "weight": weight, "eps": 1}, F.rms_norm(x, (256,), weight, 1)),
        (torch.cat([x, x + 1], -1), {"prologue": "swiglu"}, F.silu(x) * (x + 1)),
    ):
        codes, scales = infiniop.quantize(inputs, granularity, **options)
        assert (codes.dtype, scales.shape) == (F8, shape)
        assert_close(codes.float() * scales.repeat_interleave(256 // shape[-1], -1), want, rtol=2**-4, atol=1e-4)


def test_quantize_with_a_given_scale(random):
    x, scale = random(40), random(1).abs()
    codes, same = infiniop.quantize(x, dtype=torch.int8, scale=scale)
    assert same is scale
    assert_close(codes, (x / scale).round().clamp(-127, 127).char())
    with pytest.raises(infiniop.Error, match="scale is for a whole tensor"):
        infiniop.quantize(x, "row", scale=scale)
    with pytest.raises(infiniop.Error, match="prologue is 'gelu'"):
        infiniop.quantize(x, prologue="gelu")


@pytest.mark.parametrize("granularity", ["tensor", "row", "group"])
def test_scaled_gemm_takes_what_quantize_returns(random, granularity):
    x, bias = random(2, 3, 256), random(130)
    weight, scales, _ = (t.to(x.device) for t in scaled_f8((130, 256), (128, 128)))
    scales = scales.bfloat16()
    codes, x_scales = infiniop.quantize(x, granularity)
    values = codes.float() * x_scales.repeat_interleave(256 // x_scales.shape[-1], -1)
    want = F.linear(values, weight.float() * scales.float().kron(x.new_ones(128, 128))[:130], bias)
    assert_close(
        infiniop.scaled_gemm(codes, weight, x_scales, scales, bias, dtype=torch.float32), want, rtol=0, atol=1e-4
    )
    assert infiniop.scaled_gemm(codes, weight).dtype is torch.bfloat16


def test_a_router_keeps_float32(random):
    x, weight = random(64).bfloat16(), random(8, 64).bfloat16()
    assert_close(infiniop.scaled_gemm(x, weight, out=random(8)), weight.float() @ x.float())


def test_scaled_gemm_fuses_a_gate_and_a_residual(random):
    x, weight, residual = random(2, 3, 32), random(16, 32), random(2, 3, 8)
    gate, up = F.linear(x, weight).chunk(2, -1)
    want = F.silu(gate) * up + residual
    assert_close(infiniop.scaled_gemm(x, weight, activation="swiglu", residual=residual), want, rtol=1e-5, atol=1e-4)
    infiniop.scaled_gemm(x, weight, activation="swiglu", residual=residual, out=residual)
    assert_close(residual, want, rtol=1e-5, atol=1e-4)
    codes = infiniop.scaled_gemm(x.new_ones(1, 32), x.new_ones(4, 32), out_scale=x.new_full((), 2))
    assert codes.dtype is torch.float8_e4m3fn
    assert codes.float().tolist() == [[16] * 4]


def test_scaled_gemm_takes_a_norm_and_a_packed_layer(random):
    x, norm, bias, stored = random(2, 1, 128), random(128), random(16), checkpoints.awq(16, 128)
    layer = infiniop.PackedLinear("awq", **{name: t.to(x.device) for name, t in stored.tensors.items()}, bias=bias)
    gate, up = F.linear(F.rms_norm(x, (128,), norm, 0.5), stored.weights.to(x), bias).chunk(2, -1)
    got = infiniop.scaled_gemm(x, layer, activation="swiglu", norm_weight=norm, eps=0.5)
    assert_close(got, F.silu(gate) * up, rtol=1e-5, atol=1e-4)
    with pytest.raises(infiniop.Error, match="norm_weight excludes"):
        infiniop.scaled_gemm(x, layer, norm_weight=norm, residual=random(2, 1, 16))


def stack_of(layers, device):
    tensors = {name: torch.stack([layer.tensors[name] for layer in layers]).to(device) for name in layers[0].tensors}
    return infiniop.PackedStack(layers[0].format, **tensors), torch.stack([m.weights for m in layers]).float().to(
        device
    )


@pytest.mark.parametrize("make", [checkpoints.nvfp4, checkpoints.awq])
def test_grouped_gemm(random, make):
    x = random(9, 128)
    stack, weights = stack_of([make(56, 128) for _ in range(3)], x.device)
    assert stack.shape == (3, 56, 128)
    offsets = torch.tensor([0, 2, 2, 9], dtype=torch.int32, device=x.device)
    for given in (stack, weights):
        assert_close(infiniop.grouped_gemm(x, given, offsets), torch.cat([x[:2] @ weights[0].T, x[2:] @ weights[2].T]))


def test_a_stack_of_unequal_counts():
    codes, scales = torch.zeros(3, 8, 16, dtype=torch.uint8), torch.zeros(2, 8, 1, dtype=torch.uint8)
    with pytest.raises(infiniop.Error, match=r"scales is \[2, 8, 1\], but blocks is \[3, 8, 16\]"):
        infiniop.PackedStack("mxfp4", blocks=codes, scales=scales)


def test_multi_lora(random):
    base, x, a, b = random(3, 6), random(3, 5), random(2, 4, 5), random(2, 6, 4)
    want = base + torch.stack([b[1] @ a[1] @ x[0] * 3, 0 * base[1], b[0] @ a[0] @ x[2] * 2])
    adapters, scalings = torch.tensor([1, -1, 0], device=x.device), x.new_tensor([2, 3])
    assert_close(infiniop.multi_lora(base, x, a, b, adapters, scalings, out=base), want)


def test_experts_match_those_of_gpt_oss_in_transformers(random):
    from transformers.models.gpt_oss import GptOssConfig, modeling_gpt_oss

    x = random(7, 64) * 8
    (w1, up), (w2, down) = (
        stack_of([checkpoints.mxfp4(n, k) for _ in range(4)], x.device) for n, k in ((64, 64), (64, 32))
    )
    b1, b2 = random(4, 64), random(4, 64)
    config = GptOssConfig(hidden_size=64, intermediate_size=32, num_local_experts=4)
    module = modeling_gpt_oss.GptOssExperts(config).to(x.device).requires_grad_(False)
    module.load_state_dict({"gate_up_proj": up.mT, "gate_up_proj_bias": b1, "down_proj": down.mT, "down_proj_bias": b2})
    weights, ids = random(7, 4).softmax(1).topk(2)
    got = infiniop.experts(x, ids, weights, w1, w2, b1, b2, "clamped_swiglu", interleaved=True)
    assert_close(got, module(x, ids, weights), rtol=0, atol=1e-4)


def test_the_shards_of_expert_parallelism_add_up(random):
    x, w1, w2 = random(5, 16), random(4, 16, 16) / 4, random(4, 16, 8) / 4
    weights, ids = random(5, 4).topk(2)
    maps = torch.tensor([[0, 1, -1, -1], [-1, -1, 0, 1]], device=x.device)
    shards = zip(w1.chunk(2), w2.chunk(2), maps, strict=True)
    total = sum(infiniop.experts(x, ids, weights, up, down, expert_map=local) for up, down, local in shards)
    assert_close(total, infiniop.fused_moe(x, ids.int(), weights, w1, w2))
    with pytest.raises(infiniop.Error, match="activation is 'relu'"):
        infiniop.experts(x, ids, weights, w1, w2, activation="relu")
