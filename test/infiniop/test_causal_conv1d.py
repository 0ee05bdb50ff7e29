import torch

from scripts.capi import Layout
from support import FLOATS_UP_TO_32, Buffer, each, fails
from support.recurrent import DECODING, PROMPTS, SPECULATION


def check(device, case, dtype, channels, taps=4, in_place=False):
    x, out = case.rows(dtype, channels), case.rows(dtype, channels)
    weight, bias = Buffer.of(torch.randn(channels, 1, taps).to(dtype)), Buffer.of(torch.randn(channels).to(dtype))
    state, final = case.states(dtype, channels, taps - 1)
    tensors = [out, state, state if in_place else final, x, weight, bias if case.packed else None, *case.indices()]

    def follow(state, select):
        z = torch.cat([state.T, select(x)])
        sums = sum(weight.double()[:, 0, i] * z[i : len(z) - taps + 1 + i] for i in range(taps))
        return sums + bias.double() * case.packed, z[1 - taps :].T

    case.check(device, device.create("CausalConv1d", *tensors), tensors, follow, 8)


@each(DECODING + PROMPTS + SPECULATION, FLOATS_UP_TO_32)
def test_matches_pytorch(device, case, dtype):
    check(device, case, dtype, 1061 if case.offset else 1040)


@each([2, 7])
def test_other_widths_in_place(main_device, case):
    check(main_device, PROMPTS[0], torch.bfloat16, 4, case, in_place=True)


def test_needs_one_place_for_the_final_state(main_device):
    x, state, weight, slots = (Layout(torch.float32, shape) for shape in ((2, 5, 4), (2, 4, 3), (4, 1, 4), (2,)))
    slots = Layout(torch.int32, slots.shape)
    with fails("BAD_PARAM", "both given"):
        main_device.create("CausalConv1d", x, state, state, x, weight, None, None, None, slots)
    with fails("NULL_POINTER", "both NULL"):
        main_device.create("CausalConv1d", x, state, None, x, weight, None, None, slots, None)
