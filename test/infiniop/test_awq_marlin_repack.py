import pytest
import torch

from scripts import packing
from scripts.capi import Layout
from support import Buffer, assert_same_bits, fails


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize(
    ("shape", "for_bytes"), [((16, 64), False), ((208, 576), False), ((96, 320), True), ((16384, 192), False)], ids=str
)
def test_moves_every_code(main_device, bits, shape, for_bytes):
    codes = torch.randint(1 << bits, shape)
    want = packing.marlin(codes, bits, for_bytes)
    output = Buffer(torch.int32, want.shape, offset=for_bytes)
    main_device.run("AwqMarlinRepack", [output], [Buffer.of(packing.awq(codes, bits))], [bits, for_bytes])
    assert_same_bits(output, want)


def test_the_layouts_of_the_tests_are_those_of_the_manual():
    k, n = 27, 109
    one = torch.zeros(64, 128, dtype=torch.int64)
    one[k, n] = 1

    def field(words):
        [word] = words.flatten().nonzero().flatten().tolist()
        return 8 * word + (words.flatten()[word].item().bit_length() - 1) // 4

    r, c = k % 16, n % 64
    assert (
        field(packing.marlin(one))
        == 1024 * (k // 16 * 2 + n // 64)
        + 128 * (c % 8)
        + 32 * (r % 8 // 2)
        + 8 * (c // 16)
        + 4 * (r % 2)
        + 2 * (c // 8 % 2)
        + r // 8
    )
    r, c = k % 32, n % 32
    assert (
        field(packing.marlin(one, for_bytes=True))
        == 1024 * (n // 32) + 128 * (c % 8) + 32 * (r % 16 // 4) + 8 * (c // 8) + 2 * (r % 4) + r // 16
    )
    assert field(packing.awq(one)) == k * 128 + n // 8 * 8 + n % 8 // 2 + 4 * (n % 2)
    assert field(packing.gptq(one)) == (k // 8 * 128 + n) * 8 + k % 8
    assert packing.grouped_order(one[k]).argmax() == 64 + 8 * (n % 8) + n % 64 // 8
    assert packing.channel_order(one[k]).argmax() == 96 + 8 * (n % 8 // 2) + 2 * (n % 32 // 8) + n % 2


def test_says_what_is_wrong(main_device):
    output, codes = Layout(torch.int32, (1, 128)), Layout(torch.int32, (16, 8))
    with fails("BAD_PARAM", "num_bits is 3"):
        main_device.create("AwqMarlinRepack", output, codes, 3, False)
    with fails("BAD_TENSOR_SHAPE", "K = 16 and N = 64; need multiples of 32 and 64"):
        main_device.create("AwqMarlinRepack", output, codes, 4, True)
