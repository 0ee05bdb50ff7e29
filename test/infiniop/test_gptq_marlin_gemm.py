import pytest
import torch

from scripts import packing
from scripts.capi import Layout
from support import HALVES, Buffer, each, fails
from support.marlin import Product, check_product

CASES = [
    Product("one row", 1, 1024, 320),
    Product("zero points", 5, 256, 128, zeros=True, padding=8),
    Product("two tiles of rows", 13, 4352, 64, group=32, zeros=True),
    Product("one group", 40, 384, 192, group=384, zeros=True),
    Product("many rows", 130, 512, 320, zeros=True),
    Product("reordered", 3, 256, 64, group=64, order="full", padding=8),
]
RARE_CASES = [
    Product("many rows in small groups", 100, 256, 64, group=32, padding=8),
    Product("many rows in one group, off alignment", 400, 128, 64, offset=1, padding=1),
    Product("a last tile that is not full", 70, 384, 64 * 47, group=64, zeros=True),
    Product("deeper than the stages", 67, 128 * 11, 64 * 89, zeros=True, padding=8),
    Product("uneven splits of k", 9, 128 * 35, 128, zeros=True),
    Product("groups of two chunks", 19, 768, 128, group=256, zeros=True),
    Product("uneven groups", 2, 256, 128, group=64, order="uneven"),
    Product("many rows in uneven groups", 97, 128, 64, group=32, order="uneven"),
    Product("g_idx without perm", 2, 256, 128, group=64, order="g_idx"),
    Product("perm without g_idx", 2, 256, 128, group=64, order="perm"),
    Product("8 bits", 4, 256, 128, bits=8),
    Product("8 bits and zero points in many rows", 97, 128, 64, bits=8, zeros=True),
    Product("a short depth", 2, 96, 64, group=32),
    Product("tiny groups", 2, 48, 64, group=4),
    Product("off alignment", 2, 128, 64, offset=1, padding=3),
    Product("no rows", 0, 128, 64),
]


@each(CASES, HALVES)
def test_matches_pytorch(device, case, dtype):
    check_product(device, "GptqMarlinGemm", case, dtype)


@each(RARE_CASES)
def test_rare_forms(main_device, case):
    check_product(main_device, "GptqMarlinGemm", case, torch.bfloat16)


@each([CASES[0], CASES[4]], HALVES)
def test_any_scales_round_a_weight_at_most_once(main_device, case, dtype):
    scales = (torch.rand(case.k // case.group, case.n) / 64).to(dtype)
    got, want = check_product(main_device, "GptqMarlinGemm", case, dtype, scales=scales)
    assert (got - want).abs().mean() < torch.finfo(dtype).eps / 2 * want.abs().mean()


def test_a_run_says_what_is_wrong(real_device):
    def run(kind, zeros=None, float_zeros=False):
        out, a, scales = (Buffer.of(torch.zeros(1, n).half()) for n in (64, 128, 64))
        inputs = [a, Buffer.of(torch.zeros(8, 128).int()), scales, None, zeros, None, None]
        real_device.run("GptqMarlinGemm", [out], inputs, run=[kind, True, False, False, float_zeros])

    with fails("BAD_PARAM", "needs b_zeros"):
        run(packing.UINT4)
    with fails("BAD_PARAM", "takes no b_zeros"):
        run(packing.UINT4B8, Buffer.of(torch.zeros(1, 8).int()))
    with fails("BAD_PARAM", "codes of 8 bits, but the shape of b has 4"):
        run(packing.UINT8B128)
    with fails("NOT_IMPLEMENTED", "0x2000000010102"):
        run(0x2000000010102)
    with fails("NOT_IMPLEMENTED", "is_zp_float"):
        run(packing.UINT4B8, float_zeros=True)


def test_says_what_is_wrong(main_device):
    out, a, scales = (Layout(torch.float16, (3, n)) for n in (64, 128, 64))
    with fails("BAD_TENSOR_SHAPE", "b is [8, 64]; K = 128 and N = 64 need"):
        main_device.create("GptqMarlinGemm", out, a, Layout(torch.int32, (8, 64)), scales, *[None] * 4)
    with fails("BAD_TENSOR_SHAPE", "3 groups, which do not divide K = 128"):
        main_device.create("GptqMarlinGemm", out, a, Layout(torch.int32, (8, 128)), scales, *[None] * 4)


def test_an_infinite_input_gives_infinity(real_device):
    nines = torch.full((8, 1024), 0x99999999 - 2**32).int()
    a = torch.ones(2, 128).half()
    a[1, 5] = torch.inf
    out, inputs = Buffer(a.dtype, (2, 512)), [*map(Buffer.of, (a, nines, torch.ones(1, 512).half())), *[None] * 4]
    real_device.run("GptqMarlinGemm", [out], inputs, run=[packing.UINT4B8, True, False, False, False])
    assert out.read().tolist() == [[128] * 512, [torch.inf] * 512]


@pytest.mark.parametrize("rows", [4, 20])
def test_huge_inputs_with_tiny_scales(cpu, rows):
    largest = torch.full((8, 1024), -1).int()  # Every weight is 7 times its scale.
    a, scales = torch.full((rows, 128), 2.0**120).bfloat16(), torch.full((1, 512), 2.0**-120).bfloat16()
    out, inputs = Buffer(a.dtype, (rows, 512)), [*map(Buffer.of, (a, largest, scales)), *[None] * 4]
    cpu.run("GptqMarlinGemm", [out], inputs, run=[packing.UINT4B8, True, False, False, False])
    assert out.read().tolist() == [[896] * 512] * rows
