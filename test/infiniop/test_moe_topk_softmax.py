from support import FLOATS_UP_TO_32, each
from support.experts import assert_chosen, choices, logits


@each([(9, 5, 2, False, 0), (70, 128, 8, False, 30), (33, 520, 6, True, 0)], FLOATS_UP_TO_32)
def test_matches_pytorch(device, case, dtype):
    tokens, experts, count, biased, cap = case
    (x, bias), outputs = logits(dtype, tokens, experts, biased), choices(tokens, count)
    device.run("MoeTopkSoftmax", outputs, [x, bias], [not biased, cap])
    scores = (cap * (x.double() / cap).tanh() if cap else x.double()).softmax(1)
    assert_chosen(*outputs, scores, scores + (bias.double() if biased else 0), count, not biased)
