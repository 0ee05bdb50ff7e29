import torch

from support import FLOATS_UP_TO_32, each, fails
from support.experts import LAYERS, SILU, SITUGLU, SWIGLU, assert_layer
from support.weights import mxfp4


def check(device, case, dtype, activation):
    out, *inputs = case.inputs(dtype)
    *first, w13 = mxfp4(case.experts, 2 * case.inner, case.hidden, scales=(120, 123))
    *second, w2 = mxfp4(case.experts, case.hidden, case.inner)
    device.run("FusedMoeMxfp4", [out], [*inputs, *first, *second], [activation])
    assert_layer(out, *inputs, w13, w2, activation)


@each(LAYERS, FLOATS_UP_TO_32)
def test_matches_pytorch(main_device, case, dtype):
    check(main_device, case, dtype, SWIGLU if case.tokens == 1 else SITUGLU)


def test_needs_a_gate(main_device):
    with fails("BAD_PARAM", "activation is SILU"):
        check(main_device, LAYERS[0], torch.bfloat16, SILU)
