import pytest
import torch

from support import FLOATS_UP_TO_32, Buffer, each, fails
from support.experts import assert_chosen, choices, in_best_groups, logits


@each(dtypes=FLOATS_UP_TO_32)
@pytest.mark.parametrize("shift", [0, -1.25], ids=["positive scores", "negative scores"])
def test_matches_pytorch(device, dtype, shift):
    (x, bias), outputs = logits(dtype, 19, 256), choices(19, 7)
    bias = Buffer.of(bias.read() + shift)
    device.execute(device.create("Topkrouter", x, bias), outputs, [x, bias], [2.5, 7])
    scores = x.double().sigmoid()
    selection = scores + bias.double()
    assert_chosen(*outputs, scores, selection.where(in_best_groups(selection, 8, 4), -torch.inf), 7, True, 2.5)


def test_needs_256_experts(main_device):
    with fails("BAD_PARAM", "need 256 experts"):
        main_device.create("Topkrouter", *logits(torch.float32, 1, 128))


def run(device, x, bias, count):
    inputs, outputs = [Buffer.of(x[None]), Buffer.of(bias)], choices(1, count)
    device.execute(device.create("Topkrouter", *inputs), outputs, inputs, [1, count])
    return outputs[1].read()[0].tolist()


def test_dropped_groups_stay_dropped(real_device):
    bias = torch.tensor([-1.0, -2]).repeat_interleave(128)
    assert run(real_device, torch.zeros(256), bias, 8) == list(range(8))
    with fails("BAD_PARAM", "more than the 128 experts that can be chosen"):
        run(real_device, torch.zeros(256), bias, 129)


def test_scores_are_not_rounded_to_16_bits(real_device):
    x, bias = torch.zeros(256).bfloat16(), torch.zeros(256)
    x[:2], bias[0] = torch.tensor([3, 3.03125]), 1e-4
    assert run(real_device, x, bias, 2) == [1, 0]
