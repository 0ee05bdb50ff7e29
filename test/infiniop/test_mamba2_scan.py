import torch
import torch.nn.functional as F

from support import HALVES, Buffer, each
from support.recurrent import DECODING, LONG_PROMPTS, PROMPTS, SPECULATION, takes_tensor_cores


@each([DECODING[1], *PROMPTS[:3]])
def test_matches_pytorch(device, case):
    check(device, case, torch.bfloat16)


@each([DECODING[2], PROMPTS[3], SPECULATION[1]])
def test_f32_and_odd_sizes(real_device, case):
    check(real_device, case, torch.float32, sizes=(13, 21))


def test_long_prompts(main_device):
    check(main_device, LONG_PROMPTS[1], torch.bfloat16)


@each([(80, 64), (64, 16)], HALVES)
def test_long_prompts_of_other_sizes(gpu, case, dtype):
    check(gpu, LONG_PROMPTS[0], dtype, sizes=case)


def check(device, requests, dtype, sizes=(64, 128), heads=6, groups=2):
    out, x = (requests.rows(dtype, heads, sizes[0]) for _ in range(2))
    b, c = (requests.rows(dtype, groups, sizes[1], values=lambda s: torch.randn(s) / s[-1] ** 0.5) for _ in range(2))
    dt = requests.rows(dtype, heads)
    logs, skip, bias = (Buffer.of(torch.randn(heads) - shift) for shift in (0, 0, 2))
    states = requests.states(torch.float32, heads, *sizes)
    tensors = [out, *states, x, dt, b, c, logs, skip, bias, *requests.indices()]

    def follow(state, select):
        values, steps = select(x), F.softplus(select(dt) + bias.double())[..., None, None]
        into, back = (select(t).repeat_interleave(heads // groups, 1)[:, :, None] for t in (b, c))
        want = skip.double()[:, None] * values
        for t, step in enumerate(steps):
            state = (-logs.double().exp()[:, None, None] * step).exp() * state + step * values[t, ..., None] * into[t]
            want[t] += (state * back[t]).sum(-1)
        return want, state

    operator = device.create("Mamba2Scan", *tensors)
    requests.check(device, operator, tensors, follow, 16, takes_tensor_cores(device, requests, dtype))
