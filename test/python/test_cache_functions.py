"""The functions that fill a paged cache or merge partial attention, against the same steps in PyTorch."""

import pytest
import torch
import torch.nn.functional as F

import infiniop
from support.caches import F8, rounded


def rows_of(cache):
    return cache.cpu().float().transpose(1, 2).flatten(0, 1)


def test_merged_parts_are_attention_over_all_keys(random):
    scores, values = random(3, 5, 20), random(3, 20, 8)

    def attend(keys):
        return scores[..., keys].softmax(-1) @ values[:, keys], scores[..., keys].logsumexp(-1)

    first, second = attend(slice(7)), attend(slice(7, 20))
    torch.testing.assert_close(infiniop.merge_attention(*first, *second), attend(slice(20)))
    infiniop.merge_attention(*first, *second, out=first)
    torch.testing.assert_close(first, attend(slice(20)))


def test_paged_caching_into_f8(random):
    k, v, scales = random(3, 2, 16), random(3, 2, 16), random(2).abs() / 100
    caches, slots = [random(2, 2, 4, 16).to(F8) for _ in range(2)], torch.tensor([5, 0, 2], device=k.device)

    def check(*wanted):
        for cache, want in zip(caches, wanted, strict=True):
            assert torch.equal(rows_of(cache)[slots.cpu()], rounded(want, F8).float())

    infiniop.paged_caching(*caches, k, v, slots, k_scale=scales, v_scale=scales[1])
    check(k.cpu() / scales.cpu()[:, None], v.cpu() / scales.cpu()[1:])
    infiniop.paged_caching(*caches, k, v, slots)
    check(k.cpu(), v.cpu())
    infiniop.paged_caching(*caches, v.to(F8), k.to(F8), slots)
    check(v.cpu(), k.cpu())
    with pytest.raises(infiniop.Error, match="k_cache is F32; need F8"):
        infiniop.paged_caching(*(cache.float() for cache in caches), k, v, slots, scales)


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize("computed", [False, True])
def test_norm_rope_caching_of_a_projection_in_place(random, interleaved, computed):
    q, k, v = random(3, 8, 16).split([4, 2, 2], 1)
    caches, weights, inv_freq = [random(2, 2, 4, 16) for _ in range(2)], random(2, 16), random(8).abs()
    positions, slots = torch.tensor([[4, 0, 2], [5, 0, 2]], device=q.device)
    angles = torch.arange(5, device=q.device)[:, None] * inv_freq.double()
    tables = {"sin": angles.sin().float(), "cos": angles.cos().float()}
    want_q, want_k = (
        infiniop.rope(F.rms_norm(x, (16,), 1 + weight, 0.1), positions, **tables, interleaved=interleaved)
        for x, weight in zip((q, k), weights, strict=True)
    )
    options = {
        "q_weight": weights[0],
        "k_weight": weights[1],
        "eps": 0.1,
        "weight_offset": 1,
        "interleaved": interleaved,
    }
    options |= {"inv_freq": inv_freq} if computed else tables
    torch.testing.assert_close(infiniop.norm_rope_caching(q, k, v, *caches, positions, slots, **options), want_q)
    assert infiniop.norm_rope_caching(q, k, v, *caches, positions, slots, **options, out=q) is q
    torch.testing.assert_close(q, want_q)
    torch.testing.assert_close([rows_of(cache)[slots.cpu()] for cache in caches], [want_k.cpu(), v.cpu()])
