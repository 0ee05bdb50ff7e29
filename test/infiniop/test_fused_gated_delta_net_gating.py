import torch
import torch.nn.functional as F

from support import FLOATS_UP_TO_32, Buffer, Case, assert_within_ulps, each, normal

CASES = [
    Case("beyond the threshold too", (2, 50, 32), values=normal(0, 12)),
    Case("padded", (3, 2, 7), strides=(40, 20, 2), out_strides=(32, 8, 1)),
    Case("no tokens", (2, 0, 4)),
]


@each(CASES, FLOATS_UP_TO_32)
def test_matches_pytorch(main_device, case, dtype):
    g, beta, a, b = case.output(torch.float32), case.output(torch.float32), case.input(dtype), case.input(dtype)
    logs, bias = (Buffer.of(torch.randn(case.shape[2]).to(dtype), (3,)) for _ in range(2))
    main_device.run("FusedGatedDeltaNetGating", [g, beta], [logs, a, b, bias], [0.5, 10])
    assert_within_ulps(
        g, -logs.double().exp() * F.softplus((a.read().float() + bias.read().float()).double(), 0.5, 10), 8
    )
    assert_within_ulps(beta, b.double().sigmoid(), 4)
