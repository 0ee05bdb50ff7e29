import torch

from support import HALVES, Buffer, each
from support.recurrent import DECODING, LONG_PROMPTS, PROMPTS, SPECULATION, delta_rule, repeated, takes_tensor_cores


@each([(DECODING[1], 128), (PROMPTS[1], 128), (PROMPTS[2], 11)], [torch.bfloat16, torch.float32])
def test_matches_pytorch(main_device, case, dtype):
    check(main_device, *case, dtype, dtype)


@each([DECODING[1], PROMPTS[1]])
def test_an_f32_state_beside_16_bit_inputs(real_device, case):
    check(real_device, case, 128, torch.float16, torch.float32)


def test_decays_that_underflow_within_a_chunk(cpu):
    check(cpu, PROMPTS[0], 40, torch.float32, torch.float32, lower_bound=-40)


def test_long_prompts(main_device):
    check(main_device, LONG_PROMPTS[1], 128, torch.bfloat16, torch.float32)


@each([(128, None), (72, torch.float32), (40, None)], HALVES)
def test_long_prompts_of_other_types_and_sizes(gpu, case, dtype):
    check(gpu, LONG_PROMPTS[0], case[0], dtype, dtype, gate_type=case[1], bias_mean=-4)


@each([(-5, 30), (-8, 30), (-8, 0), (0, 0), (-40, 0)], HALVES)
def test_repeated_keys_under_the_strongest_and_the_weakest_decays(gpu, case, dtype):
    check(gpu, LONG_PROMPTS[0], 128, dtype, dtype, case[0], bias_mean=case[1], keys=repeated)


def test_keeps_the_state_after_each_token(real_device):
    check(real_device, SPECULATION[1], 128, torch.bfloat16, torch.float32)


def check(device, requests, size, dtype, state_type, lower_bound=-5, gate_type=None, bias_mean=0, keys=torch.randn):
    out, q, v = (requests.rows(dtype, 3, size) for _ in range(3))
    k, g = requests.rows(dtype, 3, size, values=keys), requests.rows(gate_type or dtype, 3, size)
    beta, logs = requests.rows(gate_type or dtype, 3), Buffer.of(torch.randn(3), (2,))
    bias = Buffer.of(torch.randn(3, size) + bias_mean)
    tensors = [out, *requests.states(state_type, 3, size, size), q, k, v, g, beta, logs, bias, *requests.indices()]

    def follow(state, select):
        decay = (lower_bound * (logs.double().exp()[:, None] * (select(g) + bias.double())).sigmoid()).exp()
        return delta_rule(state, select(q), select(k), select(v), decay[:, :, None], select(beta).sigmoid(), 0.75, True)

    operator = device.create("KimiDeltaAttention", *tensors, 0.75, lower_bound, True)
    requests.check(
        device, operator, tensors, follow, 16, takes_tensor_cores(device, requests, dtype) and lower_bound >= -8
    )
