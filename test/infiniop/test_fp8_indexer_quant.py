import torch
import torch.nn.functional as F

from support import HALVES, Buffer, assert_same_bits, each, fails
from support.sparse import F8, as_bytes, quantised


@each([(5, 7, 128, 0), (3, 2, 251, 1), (2, 1, 1024, 0), (2, 3, 1, 0)], HALVES)
def test_matches_byte_for_byte(device, case, dtype):
    *shape, offset = case
    q = (torch.randn(shape) * 10.0 ** torch.randint(-6, 3, shape)).to(dtype)
    q[0, 0] *= 1e-7
    weights = torch.randn(shape[:2]).to(dtype)
    codes, scaled = Buffer(F8, shape, offset=offset), Buffer(torch.float32, shape[:2])
    device.run("Fp8IndexerQuant", [codes, scaled], [Buffer.of(q, offset=offset), Buffer.of(weights)])
    want, scales = quantised(q)
    assert_same_bits(codes, want)
    assert_same_bits(scaled, weights.float() * scales[..., 0])


def test_every_bf16_below_the_largest_f8(device):
    q = torch.arange(1 << 16).to(torch.int16).view(torch.bfloat16)
    q = F.pad(torch.where(q.abs() <= 448, q, 0).view(1, -1, 64), (0, 1), value=448)
    codes, scaled = Buffer(F8, q.shape), Buffer(torch.float32, q.shape[:2])
    device.run("Fp8IndexerQuant", [codes, scaled], [Buffer.of(q), Buffer.of(torch.ones(q.shape[:2]).bfloat16())])
    assert_same_bits(codes, q.to(F8))


def run_fused(device, dtype, rotated, eps=1e-6):
    heads, page = 5, 3
    q, k_weights = torch.randn(4, heads, 128).to(dtype), torch.randn(4, 128 + heads).to(dtype)
    norm, table = torch.randn(2, 128).to(dtype), torch.randn(9, rotated).to(dtype)
    positions, slots = torch.tensor([8, 0, 0, 3]), torch.tensor([4, -1, -6, 0])
    outputs = [
        Buffer(F8, q.shape),
        Buffer(torch.float32, q.shape[:2]),
        Buffer.of(torch.zeros(2, page, 132, dtype=torch.uint8)),
    ]
    device.run(
        "FusedFp8Indexer",
        outputs,
        [*map(Buffer.of, (q, k_weights, *norm, positions, table, slots))],
        [rotated, eps, 0.3],
    )

    def rotate(x):
        angles = torch.complex(*table[positions, None].double().chunk(2, -1))
        turned = torch.view_as_real(
            torch.view_as_complex(x[..., :rotated].unflatten(-1, (-1, 2)).contiguous()) * angles
        )
        return torch.cat([turned.flatten(-2), x[..., rotated:]], -1).float().to(dtype)

    key = F.layer_norm(k_weights[:, None, :128].double(), (128,), *norm.double(), eps)
    return outputs, quantised(rotate(q.double())), quantised(rotate(key)), (k_weights[:, 128:].float() * 0.3).to(dtype)


@each([64, 6, 128], HALVES)
def test_the_fused_form(main_device, case, dtype):
    (codes, scaled, cache), (want, scales), (keys, key_scales), weights = run_fused(main_device, dtype, case)
    assert_same_bits(codes, want)
    assert_same_bits(scaled, weights.float() * scales[..., 0])
    pages = torch.zeros(2, 3 * 132, dtype=torch.uint8)
    for token, page, row in ((0, 1, 1), (3, 0, 0)):
        pages[page, 128 * row : 128 * row + 128] = as_bytes(keys[token, 0])
        pages[page, 384 + 4 * row : 388 + 4 * row] = as_bytes(key_scales[token, 0])
    assert_same_bits(cache.read().flatten(1), pages)


def test_says_what_is_wrong(main_device):
    with fails("BAD_PARAM", "eps is 0"):
        run_fused(main_device, torch.bfloat16, 64, eps=0)
    with fails("BAD_PARAM", "rope_dim is 7"):
        run_fused(main_device, torch.bfloat16, 7)
