import torch

from scripts.capi import Layout
from support import Buffer, Case, assert_same_bits, each, fails, random_bits

CASES = [
    Case("one batch", (1, 12, 4096)),
    Case("several batches", (3, 4, 64)),
    Case("padded batches of odd width", (2, 6, 37), strides=(300, 40, 1), offset=1),
]


@each(CASES, [torch.bfloat16, torch.float32])
def test_copies_the_last_rows(device, case, dtype):
    states, offsets = random_bits(dtype, case.shape), torch.tensor([0, 1, 6, 7, 12], dtype=torch.int32)
    output = Buffer(dtype, (1, 4, case.shape[2]))
    device.run("SelectLastTokenHidden", [output], [Buffer.of(states, case.strides, case.offset), Buffer.of(offsets)])
    assert_same_bits(output, states.flatten(0, 1)[None, offsets[1:] - 1])


def test_says_which_tensor_is_wrong(main_device):
    output, states = Layout(torch.float32, (1, 3, 8)), Layout(torch.float32, (1, 9, 8))
    with fails(
        "BAD_TENSOR_SHAPE", "output is [1, 3, 8], but hidden_states [1, 9, 8] and input_offsets [3] need [1, 2, 8]"
    ):
        main_device.create("SelectLastTokenHidden", output, states, Layout(torch.int32, (3,)))
