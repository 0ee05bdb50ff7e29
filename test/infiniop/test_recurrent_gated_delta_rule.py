import torch

from support import FLOATS_UP_TO_32, each, fails
from support.recurrent import DECODING, LONG_PROMPTS, SPECULATION, Requests, check_gated

NAME = "RecurrentGatedDeltaRule"


@each(DECODING, FLOATS_UP_TO_32)
def test_matches_pytorch(main_device, case, dtype):
    check_gated(main_device, NAME, case, dtype)


def test_takes_any_number_of_tokens_in_f32(real_device):
    check_gated(real_device, NAME, LONG_PROMPTS[0], torch.bfloat16)


def test_keeps_the_state_after_each_token(main_device):
    check_gated(main_device, NAME, SPECULATION[0], torch.bfloat16)


def test_a_slot_of_a_token_is_checked(real_device):
    with fails("BAD_PARAM", "final_state_indices holds 8"):
        check_gated(real_device, NAME, Requests("", (2,), reads=(0,), token_slots=((1, 8),)), torch.bfloat16)
    with fails("BAD_TENSOR_SHAPE", "final_state_indices"):
        check_gated(real_device, NAME, Requests("", (2,), reads=(0,), token_slots=((1, 2, 3),)), torch.bfloat16)


def test_an_f32_state_beside_16_bit_inputs(main_device):
    check_gated(main_device, NAME, DECODING[1], torch.bfloat16, state_type=torch.float32)
