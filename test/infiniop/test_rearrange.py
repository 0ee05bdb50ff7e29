import torch

from scripts.capi import Layout
from support import Buffer, Case, assert_same_bits, each, fails, random_bits
from support.elementwise import LAYOUTS

ONE_OF_EACH_SIZE = [torch.uint8, torch.bfloat16, torch.float32, torch.int64, torch.complex128]

CASES = [
    *LAYOUTS,
    Case("only one side looks dense", (2, 3), strides=(1, 2), out_strides=(4, 1)),
    Case("transpose of whole packs", (272, 400), strides=(1, 272)),
    Case("transpose off alignment", (272, 400), strides=(1, 272), offset=1),
    Case("odd transpose", (531, 203), out_strides=(1, 533), out_offset=1),
    Case("batched transpose", (3, 48, 160), strides=(8000, 1, 48)),
    Case("reversed transpose", (48, 160), strides=(1, -48)),
    Case("heads to the front", (2, 4, 9, 64), strides=(2304, 64, 256, 1)),
    Case("three channels to the back", (2, 3, 30, 31), out_strides=(2790, 1, 93, 3)),
    Case("all dimensions reversed", (13, 4, 7, 3, 5, 17), strides=(1, 13, 52, 364, 1092, 5460)),
    Case("no dimension is dense", (20, 30), strides=(2, 50), out_strides=(100, 3)),
    Case("interleaved but not overlapping", (3, 2), out_strides=(2, 3)),
]


@each(CASES, ONE_OF_EACH_SIZE)
def test_copies_every_bit(device, case, dtype):
    src = Buffer.of(random_bits(dtype, case.shape), case.strides, case.offset)
    dst = src if case.in_place else case.output(dtype)
    want = src.read()
    device.run("Rearrange", [dst], [src])
    assert_same_bits(dst, want)


def test_does_not_convert(main_device):
    with fails("BAD_TENSOR_DTYPE", "src is F16 and dst is F32"):
        main_device.create("Rearrange", Layout(torch.float32, (2,)), Layout(torch.float16, (2,)))
