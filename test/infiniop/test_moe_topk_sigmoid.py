import torch

from support import FLOATS_UP_TO_32, Buffer, each, fails
from support.experts import assert_chosen, choices, logits


@each([(9, 4, 4, False), (70, 288, 8, True), (3, 3001, 40, True), (0, 8, 2, True)], FLOATS_UP_TO_32)
def test_matches_pytorch(device, case, dtype):
    tokens, experts, count, biased = case
    (x, bias), outputs = logits(dtype, tokens, experts, biased), choices(tokens, count)
    device.run("MoeTopkSigmoid", outputs, [x, bias], [biased])
    scores = x.double().sigmoid()
    assert_chosen(*outputs, scores, scores + (bias.double() if biased else 0), count, biased)


def test_choices_are_distinct_whatever_the_logits(device):
    outputs = choices(2, 4)
    device.run(
        "MoeTopkSigmoid",
        outputs,
        [Buffer.of(torch.tensor([[-torch.inf] * 4, [0, torch.nan, 1, torch.nan]])), None],
        [False],
    )
    assert outputs[1].read().tolist() == [[0, 1, 2, 3], [1, 3, 2, 0]]


def test_says_what_is_wrong(real_device):
    (x, bias), outputs = logits(torch.float32, 2, 4), choices(2, 4)
    with fails("BAD_TENSOR_SHAPE", "5 experts are chosen; need 1 to 4"):
        real_device.create("MoeTopkSigmoid", *choices(2, 5), x, None, False)
    with fails("BAD_PARAM", "correction_bias is NULL"):
        real_device.execute(real_device.create("MoeTopkSigmoid", *outputs, x, bias, False), outputs, [x, None], [])
