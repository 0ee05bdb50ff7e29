import torch

from support import FLOATS_UP_TO_32, each, fails
from support.experts import assert_chosen, choices, in_best_groups, logits


@each(
    [(256, 8, 4, 8, 0, False), (120, 3, 1, 6, 2, True), (40, 40, 5, 5, 1, False), (16, 2, 9, 3, 0, True)],
    FLOATS_UP_TO_32,
)
def test_matches_pytorch(main_device, case, dtype):
    experts, groups, kept, count, shared, scaled = case
    (x, bias), outputs = logits(dtype, 21, experts), choices(21, count + shared)
    main_device.run("MoeFusedGate", outputs, [x, bias], [groups, kept, shared, 2.5, scaled])
    scores = x.double().sigmoid()
    selection = scores + bias.double()
    assert_chosen(
        *outputs, scores, selection.where(in_best_groups(selection, groups, kept), -torch.inf), count, True, 2.5**scaled
    )
    assert outputs[1].read()[:, count:].tolist() == [list(range(experts, experts + shared))] * 21
    torch.testing.assert_close(outputs[0].read()[:, count:], torch.full((21, shared), 1 if scaled else 0.4).float())


def test_says_what_is_wrong(main_device):
    tensors = [*choices(2, 3), *logits(torch.float32, 2, 8)]
    with fails("BAD_TENSOR_SHAPE", "need equal groups"):
        main_device.create("MoeFusedGate", *tensors, 3, 1, 0, 1, False)
    with fails("BAD_TENSOR_SHAPE", "3 experts are chosen; need 1 to 2"):
        main_device.create("MoeFusedGate", *tensors, 4, 1, 0, 1, False)
