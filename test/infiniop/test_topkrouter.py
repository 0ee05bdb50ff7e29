import pytest
import torch

from support import FLOATS_UP_TO_32, Buffer, each, fails
from support.experts import assert_chosen, choices, in_best_groups, logits


@each(dtypes=FLOATS_UP_TO_32)
@pytest.mark.parametrize("shift", [0, -1.25], ids=["positive scores", "dropped experts win"])
def test_matches_pytorch(device, dtype, shift):
    (x, bias), outputs = logits(dtype, 19, 256), choices(19, 7)
    bias = Buffer.of(bias.read() + shift)
    device.execute(device.create("Topkrouter", x, bias), outputs, [x, bias], [2.5, 7])
    scores = x.double().sigmoid().to(dtype).double()
    selection = scores + bias.double()
    assert_chosen(*outputs, scores, selection * in_best_groups(selection, 8, 4), 7, True, 2.5)


def test_needs_256_experts(main_device):
    with fails("BAD_PARAM", "need 256 experts"):
        main_device.create("Topkrouter", *logits(torch.float32, 1, 128))
