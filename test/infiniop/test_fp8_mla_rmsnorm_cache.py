import pytest
import torch
import torch.nn.functional as F

from support import Buffer, assert_same_bits, random_bits
from support.sparse import records


@pytest.mark.parametrize("has_second", [False, True])
def test_matches_byte_for_byte(device, has_second):
    slots = torch.tensor([7, -1, 0, -5, 11, 3, 5, 6, 1])
    # Whole numbers have an exact mean square, whatever the order of the sum.
    x, weight, rope = (
        torch.randint(-90, 90, (9, 512)).bfloat16(),
        torch.randn(512).bfloat16(),
        random_bits(torch.bfloat16, (9, 64)),
    )
    x[2, :128] = 0
    before = random_bits(torch.uint8, (12, 656)), torch.zeros(12, 576).bfloat16()
    cache, decoded = (Buffer.of(t.unflatten(0, (3, 4)), offset=4 * has_second) for t in before)
    tensors = [cache, decoded if has_second else None, *map(Buffer.of, (x, weight, rope, slots))]
    device.execute_on(device.create("Fp8MlaRmsnormCache", *tensors, 1e-5), tensors, [cache, decoded])

    y = x.float() * (1 / (x.float().square().mean(-1, keepdim=True) + 1e-5).sqrt()) * weight.float()
    torch.testing.assert_close(y, F.rms_norm(x.float(), (512,), weight.float(), 1e-5))
    valid = slots >= 0
    for got, want, written in list(zip((cache, decoded), before, records(y.bfloat16(), rope), strict=True))[
        : 1 + has_second
    ]:
        want[slots[valid]] = written[valid]
        assert_same_bits(got.read().flatten(0, 1), want)
