import torch

from support import Buffer, each
from support.recurrent import DECODING, PROMPTS, delta_rule


@each([(DECODING[1], 128), (PROMPTS[1], 128), (PROMPTS[2], 11)], [torch.bfloat16, torch.float32])
def test_matches_pytorch(main_device, case, dtype):
    requests, size = case
    out, q, k, v, g = (requests.rows(dtype, 3, size) for _ in range(5))
    beta, logs, bias = requests.rows(dtype, 3), Buffer.of(torch.randn(3), (2,)), Buffer.of(torch.randn(3, size))
    tensors = [out, *requests.states(dtype, 3, size, size), q, k, v, g, beta, logs, bias, *requests.indices()]

    def follow(state, select):
        decay = (-5 * (logs.double().exp()[:, None] * (select(g) + bias.double())).sigmoid()).exp()
        return delta_rule(state, select(q), select(k), select(v), decay[:, :, None], select(beta).sigmoid(), 0.75, True)

    requests.check(main_device, main_device.create("KimiDeltaAttention", *tensors, 0.75, -5, True), tensors, follow, 16)
