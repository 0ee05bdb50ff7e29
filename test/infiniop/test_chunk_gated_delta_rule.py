import pytest
import torch

from support import FLOATS_UP_TO_32, HALVES, Buffer, each, fails
from support.recurrent import LONG_PROMPTS, PROMPTS, SPECULATION, Requests, check_gated, delta_rule, repeated

NAME = "ChunkGatedDeltaRule"


@each(PROMPTS, FLOATS_UP_TO_32)
def test_matches_pytorch(device, case, dtype):
    check_gated(device, NAME, case, dtype)


@pytest.mark.parametrize("sizes", [(64, 40), (5, 131), (500, 3)], ids=str)
def test_other_sizes_without_the_norm(main_device, sizes):
    check_gated(main_device, NAME, PROMPTS[1], torch.bfloat16, (3, 3), sizes, False, torch.bfloat16)


def test_an_f32_state_beside_16_bit_inputs(main_device):
    check_gated(main_device, NAME, PROMPTS[1], torch.bfloat16, state_type=torch.float32)


@pytest.mark.parametrize("forgetting", [0.02, 30, 1e4])
def test_every_length_of_a_last_chunk_under_weak_and_strong_decay(cpu, forgetting):
    case = Requests("", (*range(15, 34), 200), packed=True)
    check_gated(cpu, NAME, case, torch.float32, (1, 2), (24, 40), forgetting=forgetting)


@each(LONG_PROMPTS, HALVES)
def test_long_prompts(main_device, case, dtype):
    check_gated(main_device, NAME, case, dtype, (1, 2), state_type=torch.float32)


@pytest.mark.parametrize(
    ("heads", "sizes"), [((2, 6), (40, 200)), ((5, 10), (128, 136)), ((3, 3), (64, 8)), ((1, 1), (72, 64))], ids=str
)
def test_long_prompts_of_other_sizes_without_the_norm(gpu, heads, sizes):
    check_gated(gpu, NAME, LONG_PROMPTS[1], torch.bfloat16, heads, sizes, False, torch.bfloat16)


def test_long_prompts_off_alignment(gpu):
    check_gated(gpu, NAME, Requests("", (130,), offset=1), torch.bfloat16, (1, 2), state_type=torch.float32)


@each([0.02, 30, 1e4, torch.inf], HALVES)
def test_every_length_of_a_last_chunk_on_tensor_cores(gpu, case, dtype):
    requests = Requests("", tuple(range(32, 65)), packed=True)
    check_gated(gpu, NAME, requests, dtype, (1, 2), (64, 16), state_type=torch.float32, forgetting=case)


@each([0.5, 1.0, 1.5], HALVES)
def test_repeated_keys_without_decay(gpu, case, dtype):
    settings = {"forgetting": 0.02, "keys": repeated, "betas": lambda shape: torch.full(shape, case)}
    check_gated(gpu, NAME, Requests("", (300,)), dtype, (1, 2), state_type=torch.float32, **settings)


@each(SPECULATION)
def test_keeps_the_state_after_each_token(real_device, case):
    check_gated(real_device, NAME, case, torch.bfloat16, sizes=(128, 38), state_type=torch.float32)


def test_a_later_token_does_not_reach_an_earlier_output(real_device):
    def outputs(q, k, v):
        out, final = Buffer(torch.float32, v.shape), Buffer(torch.float32, (1, 1, 8, 8))
        inputs = map(Buffer.of, (q, k, v, -torch.ones(1, 20, 1), torch.ones(1, 20, 1)))
        tensors = [out, Buffer.of(torch.ones(1, 1, 8, 8)), final, *inputs, None, None, None]
        real_device.execute_on(real_device.create(NAME, *tensors, True, 64), tensors, [out, final])
        return out.read()[0]

    inputs = torch.randn(3, 1, 20, 1, 8)
    spoiled = outputs(*inputs.index_fill(2, torch.tensor(9), torch.nan))
    assert torch.equal(spoiled[:9], outputs(*inputs)[:9])
    assert spoiled[9:].isnan().all()


def test_the_states_have_one_dtype_which_is_the_inputs_or_f32(real_device):
    x, gate = Buffer(torch.bfloat16, (1, 2, 1, 8)), Buffer(torch.float32, (1, 2, 1))
    for dtypes, name in [((torch.float16,) * 2, "initial_state"), ((torch.float32, torch.bfloat16), "final_state")]:
        states = [Buffer(dtype, (1, 1, 8, 8)) for dtype in dtypes]
        with fails("BAD_TENSOR_DTYPE", name):
            real_device.create(NAME, x, *states, x, x, x, gate, gate, None, None, None, True, 64)


def test_diverging_states_overflow_to_the_right_infinity(main_device):
    q, k, v = (torch.rand(1, 20, 1, 128).half() for _ in range(3))
    g, beta, state = torch.zeros(1, 20, 1), torch.full((1, 20, 1), 0.5), torch.rand(1, 1, 128, 128).half()
    out, final = Buffer(torch.float16, v.shape), Buffer(torch.float16, state.shape)
    tensors = [out, Buffer.of(state), final, *map(Buffer.of, (q, k, v, g, beta)), None, None, None]
    main_device.execute_on(main_device.create(NAME, *tensors, False, 8), tensors, [out, final])
    want, _ = delta_rule(
        state[0].double(), *(x[0].double() for x in (q, k, v)), torch.ones(20), beta[0], 128**-0.5, False
    )
    assert want.half().isinf().any()
    torch.testing.assert_close(out.read()[0], want.half(), rtol=1e-2, atol=1e-2)
