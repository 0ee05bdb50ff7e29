import pytest
import torch

from support import FLOATS_UP_TO_32, Buffer, each
from support.recurrent import PROMPTS, check_gated, delta_rule

NAME = "ChunkGatedDeltaRule"


@each(PROMPTS, FLOATS_UP_TO_32)
def test_matches_pytorch(device, case, dtype):
    check_gated(device, NAME, case, dtype)


@pytest.mark.parametrize("sizes", [(64, 40), (5, 131), (500, 3)], ids=str)
def test_other_sizes_without_the_norm(main_device, sizes):
    check_gated(main_device, NAME, PROMPTS[1], torch.bfloat16, (3, 3), sizes, False, torch.bfloat16)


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
