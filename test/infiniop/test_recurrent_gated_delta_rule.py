import torch

from support import FLOATS_UP_TO_32, each, fails
from support.recurrent import DECODING, PROMPTS, check_gated

NAME = "RecurrentGatedDeltaRule"


@each(DECODING, FLOATS_UP_TO_32)
def test_matches_pytorch(main_device, case, dtype):
    check_gated(main_device, NAME, case, dtype)


def test_takes_one_token(main_device):
    with fails("BAD_TENSOR_SHAPE", "need [B, 1, Hk, Dk]"):
        check_gated(main_device, NAME, PROMPTS[0], torch.float32)


def test_an_f32_state_beside_16_bit_inputs(main_device):
    check_gated(main_device, NAME, DECODING[1], torch.bfloat16, state_type=torch.float32)
