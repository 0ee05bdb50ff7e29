"""The functions for quantised weights, experts, recurrences and sparse attention."""

import pytest
import torch
import torch.nn.functional as F

import infiniop
from bench import models
from scripts import packing
from support import experts, recurrent, sparse


@pytest.fixture
def normal(real_device):
    return lambda *shape: torch.randn(shape, device=real_device.torch).bfloat16()


def assert_near(got, want):
    """To within two roundings to BF16 of the largest element."""
    torch.testing.assert_close(got.cpu().double(), want.cpu().double(), rtol=0, atol=want.abs().max().item() / 128)


@pytest.mark.parametrize("group", [32, 256])
def test_quantize_marlin_rounds_to_the_nearest_step(normal, group):
    weight = normal(128, 256)
    weight[5] = 0
    codes, scales = infiniop.quantize_marlin(weight, group)
    runs = weight.float().unflatten(1, (-1, group))
    top, bottom = runs.amax(2, True), runs.amin(2, True)
    steps = torch.where(top > -bottom, top, bottom) / -8
    want = ((runs / steps).nan_to_num() + 8.5).clamp(0, 15).floor()
    assert torch.equal(codes, packing.marlin(want.flatten(1).T))
    assert torch.equal(scales.float(), packing.marlin_scales(steps[..., 0].T))
    x, bias = normal(2, 3, 256), normal(128)
    product = x.float() @ ((want - 8) * steps).flatten(1).T
    assert_near(infiniop.gptq_marlin_gemm(x, codes, scales), product)
    assert_near(infiniop.awq_marlin_gemm(x, codes, scales, bias=packing.channel_order(bias)), product + bias)
    with pytest.raises(infiniop.Error, match="multiple of 64 rows"):
        infiniop.quantize_marlin(weight[:100])


def test_checkpoint_layouts(normal):
    scales = normal(2, 64)
    codes, zeros = (torch.randint(15, (rows, 64), device=scales.device) for rows in (64, 2))
    groups, perm = torch.arange(64, device=scales.device).int() // 32, torch.randperm(64, device=scales.device).int()
    assert torch.equal(infiniop.awq_marlin_repack(packing.awq(codes, 8), 8), packing.marlin(codes, 8))
    assert torch.equal(infiniop.gptq_marlin_repack(packing.gptq(codes), perm), packing.marlin(codes[perm]))
    steps = codes - zeros[groups]
    assert torch.equal(infiniop.dequantize_awq(packing.awq(codes), scales, packing.awq(zeros)), steps * scales[groups])
    got = infiniop.dequantize_gptq(packing.gptq(codes), scales, packing.words(zeros), groups)
    assert torch.equal(got, (steps - 1) * scales[groups])


def test_int8(normal):
    x, w, bias = normal(5, 64), normal(32, 64), normal(32)
    (a, a_scale), (b, b_scale) = map(infiniop.per_channel_quant_int8, (x, w))
    assert_near(a * a_scale, x)
    assert_near(
        infiniop.int8_gemm(a, a_scale, b.T, b_scale, bias, dtype=x.dtype), (a * a_scale) @ (b * b_scale).T + bias
    )
    codes, scale, zero = infiniop.per_channel_quant_int8(x, asymmetric=True)
    assert_near((codes - zero) * scale, x)
    codes, scale = infiniop.per_tensor_quant_int8(x)
    assert_near(infiniop.per_tensor_dequant_int8(codes, scale, dtype=torch.float32), x)
    assert torch.equal(infiniop.per_tensor_quant_int8(x, scale)[0], codes)


def test_mxfp4(normal):
    x = normal(3, 64)
    first, second = (
        (
            torch.randint(256, (2, n, k // 2)).to(x.device, torch.uint8),
            x.new_full((2, n, k // 32), 123, dtype=torch.uint8),
        )
        for n, k in ((64, 64), (64, 32))
    )
    w1, w2 = (packing.mxfp4_values(*stored, x.dtype) for stored in (first, second))
    assert torch.equal(infiniop.mxfp4_dequantize(*first, dtype=x.dtype), w1)
    assert_near(infiniop.linear_mxfp4(x, first[0][0], first[1][0], alpha=2), 2 * x.float() @ w1[0].float().T)
    weights, ids = infiniop.topksoftmax(normal(3, 2), 2)
    assert_near(infiniop.fused_moe_mxfp4(x, ids, weights, *first, *second), infiniop.fused_moe(x, ids, weights, w1, w2))


def test_routers(normal):
    logits, bias = normal(5, 256).float(), normal(256).float() / 8
    scores = logits.sigmoid()
    for (weights, ids), shown, ranked in (
        (infiniop.topksoftmax(logits, 4), logits.softmax(1), logits),
        (infiniop.moe_topk_softmax(logits, 4), logits.softmax(1), logits),
        (infiniop.moe_topk_sigmoid(logits, 4, bias), scores, scores + bias),
    ):
        assert torch.equal(ids.long(), experts.best(ranked, 4))
        torch.testing.assert_close(weights, shown.gather(1, ids.long()))
    allowed = experts.in_best_groups((scores + bias).cpu(), 8, 4).to(scores.device)
    for weights, ids in (
        infiniop.topkrouter(logits, 8, bias, 2),
        infiniop.moe_fused_gate(logits, 8, bias, 8, 4, 0, 2, True),
    ):
        assert torch.equal(ids.long(), experts.best((scores + bias).where(allowed, -torch.inf), 8))
        torch.testing.assert_close(weights, 2 * F.normalize(scores.gather(1, ids.long()), 1))


def test_the_forms_of_a_layer_of_experts_agree(normal):
    work = models.fused_moe(lambda shape: normal(*shape), (9, 12, 64, 32))
    x, ids, weights, first, second = work.peer_inputs
    want = work.peer(x.float(), ids, weights, first.float(), second.float())
    assert_near(infiniop.fused_moe(x, ids, weights, first, second), want)
    tables = infiniop.moe_align(ids, 12, 4)
    assert tables[0][: tables[2].item()].tolist() == experts.aligned(ids, range(12), 4)[0]
    assert_near(infiniop.moe_fused_dense(x, first, second, weights, ids, tables), want)
    one = infiniop.moe_align(ids[:1, :2].contiguous(), 12, 12)  # Its two blocks could pass for blocks of 16.
    routes = x[:1], first, second, weights[:1, :2].contiguous(), ids[:1, :2].contiguous()
    assert_near(infiniop.moe_fused_dense(*routes, one), infiniop.fused_moe(routes[0], *routes[:2:-1], first, second))
    pointers = torch.tensor(
        [[m.data_ptr() for m in matrices] for matrices in (*first.chunk(2, 1), second)], device=x.device
    )
    assert_near(infiniop.deepseek_moe(x, ids, weights, pointers, 32), want)
    assert (
        infiniop.prepare_moe_input(ids, 12, 32, 64)[0].diff().tolist() == ids.flatten().bincount(minlength=12).tolist()
    )
    assert_near(infiniop.moe_sum(first), first.float().sum(1))


def test_a_router_and_its_experts_are_captured_on_their_first_run(gpu):
    for tokens in (2, 300):
        x, logits = torch.zeros(tokens, 64, device="cuda").half(), torch.zeros(tokens, 6, device="cuda")
        first, second = (torch.randn(6, 64, inner, device="cuda").half() / 8 for inner in (64, 32))
        infiniop.tanh(x)
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            weights, ids = infiniop.topksoftmax(logits, 2)
            out = infiniop.fused_moe(x, ids, weights, first, second)
        for _ in range(2):
            x.normal_()
            logits.normal_()
            graph.replay()
            chosen, which = logits.softmax(1).topk(2)
            hidden = experts.activated(
                first[which].float() @ x.float()[:, None, :, None] @ logits.new_ones(1), experts.SWIGLU
            )
            assert_near(out, ((second[which].float() @ hidden[..., None])[..., 0] * chosen[..., None]).sum(1))


def test_a_prompt_and_then_a_token_of_the_delta_rule(normal):
    q, k, v, a, b = *(normal(1, 9, 2, 32) for _ in range(3)), normal(1, 9, 2), normal(1, 9, 2)
    logs, bias, pool = normal(2), normal(2), normal(3, 2, 32, 32).float()
    g, beta = infiniop.fused_gated_delta_net_gating(a, b, logs, bias)
    torch.testing.assert_close(g, -logs.float().exp() * F.softplus(a.float() + bias))
    rows = [x.float() for x in (q, k, v, g, beta)]
    want, last = recurrent.delta_rule(
        pool[2], *(x[0] for x in rows[:3]), g[0].exp()[..., None, None], beta[0], 32**-0.5, True
    )
    slot = torch.tensor([2], device=q.device)
    prompt = infiniop.chunk_gated_delta_rule(*(x[:, :8] for x in rows), pool, initial_state_indices=slot)
    token = infiniop.recurrent_gated_delta_rule(*(x[:, 8:] for x in rows), pool[2:])
    torch.testing.assert_close((torch.cat([prompt, token], 1)[0], pool[2]), (want, last))

    logs, bias, state = logs.float(), normal(2, 32).float(), pool[:1].clone()
    decay = (-5 * (logs.exp()[:, None] * (rows[0][0] + bias)).sigmoid()).exp()[:, :, None]
    want = recurrent.delta_rule(pool[0], *(x[0] for x in rows[:3]), decay, beta[0].sigmoid(), 32**-0.5, True)
    torch.testing.assert_close(
        (infiniop.kimi_delta_attention(*rows[:3], rows[0], beta, logs, bias, state)[0], state[0]), want
    )


def test_causal_conv1d_continues_from_its_state(normal):
    x, weight, bias, state = normal(2, 5, 8), normal(8, 1, 4), normal(8), normal(2, 8, 3)
    want = F.conv1d(torch.cat([state, x.mT], 2).float(), weight.float(), bias.float(), groups=8).mT
    assert_near(infiniop.causal_conv1d(x, weight, bias, state), want)
    assert torch.equal(state, x[:, 2:].mT)


@pytest.mark.parametrize(
    ("build", "shape", "call"),
    [
        (models.mamba, (2, 5, 8, 4), infiniop.mamba_selective_scan),
        (models.mamba2, (2, 5, 2, 8, 4), lambda _, state, *inputs: infiniop.mamba2_scan(*inputs[:7], state)),
        (models.rwkv, (2, 5, 2, 8), infiniop.rwkv5_wkv),
        (models.sparse_mla, (2, 4, 40), lambda *tensors: infiniop.fp8_sparse_mla(*tensors, 0.04)),
        (
            models.indexer_logits,
            (2, 4, 128),
            lambda q, cache, tables, weights, *rest: infiniop.fp8_indexer_logits(q, weights, cache, tables, *rest, 128),
        ),
        (models.nsa, (2, 16, 1280), lambda *tensors: infiniop.nsa_paged_attention(*tensors, 512, 16)),
    ],
)
def test_matches_the_plain_formulation(normal, build, shape, call):
    work = build(lambda shape: normal(*shape), shape)
    assert_near(call(*work.tensors[1:]), (work.reference or work.peer)(*(t.float() for t in work.peer_inputs)))


def test_sparse_caches(normal):
    q, weights = normal(3, 4, 128), normal(3, 4)
    codes, scaled = infiniop.fp8_indexer_quant(q, weights)
    want, scales = sparse.quantised(q)
    assert torch.equal(sparse.as_bytes(codes), sparse.as_bytes(want))
    assert torch.equal(scaled, weights * scales[..., 0])

    slots, unrotated = torch.arange(3, device=q.device), torch.cat([q.new_ones(3, 32), q.new_zeros(3, 32)], 1)
    keys = q.new_zeros(1, 64, 132, dtype=torch.uint8)
    fused = infiniop.fused_fp8_indexer(
        q, torch.cat([q[:, 0], weights], 1), normal(128), normal(128), slots, unrotated, keys, slots
    )
    assert torch.equal(fused[1], scaled)
    assert keys.any()

    cache, rope = q.new_zeros(1, 4, 656, dtype=torch.uint8), normal(3, 64)
    infiniop.fp8_mla_rmsnorm_cache(cache, normal(3, 512), normal(512), rope, slots)
    assert torch.equal(cache[0, :3, 528:], sparse.as_bytes(rope))

    caches, means = normal(2, 3, 1, 64, 128), normal(2, 3, 1, 128)
    infiniop.nsa_compress_paged_cache(*means, *caches, slots[None], slots.new_full((1,), 192))
    assert_near(means, caches.float().mean(3))
