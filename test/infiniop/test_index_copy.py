import torch

from scripts.capi import Layout
from support import Buffer, each, fails
from support.scatter import SLICES, check_slices


@each(SLICES, [torch.float16, torch.float32, torch.int64])
def test_the_last_duplicate_wins(main_device, case, dtype):
    check_slices(main_device, "IndexCopy", case, dtype)


def test_one_buffer_needs_one_layout(main_device):
    x, index, source = Buffer.of(torch.zeros(4, 4)), Buffer.of(torch.tensor([0])), Buffer.of(torch.ones(1, 4))
    operator = main_device.create("IndexCopy", x, Layout(torch.float32, (4, 4), (1, 4)), 0, index, source)
    with fails("BAD_PARAM", "output and input are the same buffer"):
        main_device.execute(operator, [x], [x, index, source], [])
