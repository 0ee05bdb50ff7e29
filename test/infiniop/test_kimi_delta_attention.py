import torch

from support import Buffer, each
from support.recurrent import DECODING, PROMPTS, delta_rule


@each([(DECODING[1], 128), (PROMPTS[1], 128), (PROMPTS[2], 11)], [torch.bfloat16, torch.float32])
def test_matches_pytorch(main_device, case, dtype):
    check(main_device, *case, dtype, dtype)


@each([DECODING[1], PROMPTS[1]])
def test_an_f32_state_beside_16_bit_inputs(real_device, case):
    check(real_device, case, 128, torch.float16, torch.float32)


def test_decays_that_underflow_within_a_chunk(cpu):
    check(cpu, PROMPTS[0], 40, torch.float32, torch.float32, lower_bound=-40)


def check(device, requests, size, dtype, state_type, lower_bound=-5):
    out, q, k, v, g = (requests.rows(dtype, 3, size) for _ in range(5))
    beta, logs, bias = requests.rows(dtype, 3), Buffer.of(torch.randn(3), (2,)), Buffer.of(torch.randn(3, size))
    tensors = [out, *requests.states(state_type, 3, size, size), q, k, v, g, beta, logs, bias, *requests.indices()]

    def follow(state, select):
        decay = (lower_bound * (logs.double().exp()[:, None] * (select(g) + bias.double())).sigmoid()).exp()
        return delta_rule(state, select(q), select(k), select(v), decay[:, :, None], select(beta).sigmoid(), 0.75, True)

    requests.check(device, device.create("KimiDeltaAttention", *tensors, 0.75, lower_bound, True), tensors, follow, 16)
