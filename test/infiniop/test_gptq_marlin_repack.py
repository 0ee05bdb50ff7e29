import pytest
import torch

from scripts import packing
from support import Buffer, assert_same_bits


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("permuted", [False, True])
@pytest.mark.parametrize(("shape", "for_bytes"), [((208, 576), False), ((96, 64), True), ((8224, 320), True)], ids=str)
def test_moves_every_code(main_device, bits, shape, for_bytes, permuted):
    codes, perm = torch.randint(1 << bits, shape), torch.randperm(shape[0]).int()
    want = packing.marlin(codes[perm] if permuted else codes, bits, for_bytes)
    output, inputs = (
        Buffer(torch.int32, want.shape),
        [Buffer.of(packing.gptq(codes, bits)), Buffer.of(perm[: permuted * len(perm)])],
    )
    main_device.run("GptqMarlinRepack", [output], inputs, [bits, for_bytes])
    assert_same_bits(output, want)
