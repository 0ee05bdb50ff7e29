import pytest
import torch

from scripts.capi import Layout
from support import FLOATS_UP_TO_32, Buffer, each, fails
from support.experts import LAYERS, SILU, SITUGLU, SWIGLU, Layer, assert_layer

ODD = [
    Layer("odd sizes", 5, 21, 13, 3, 2),
    Layer("odd sizes in many rows", 150, 70, 133, 2, 1),
    Layer("no tokens", 0, 16, 16, 2, 1),
]


def check(device, case, dtype, activation, biased):
    out, *inputs = case.inputs(dtype)
    matrices = case.weights(dtype, activation)
    biases = [torch.randn(w.shape[:2]).to(dtype) if has else None for w, has in zip(matrices, biased, strict=True)]
    device.run(
        "FusedMoe", [out], [*inputs, *(t if t is None else Buffer.of(t) for t in (*matrices, *biases))], [activation]
    )
    assert_layer(out, *inputs, *matrices, activation, *biases)


@each(LAYERS + ODD, FLOATS_UP_TO_32)
def test_matches_pytorch(device, case, dtype):
    check(device, case, dtype, SWIGLU, [case.tokens > 1] * 2)


@each(LAYERS[1:], [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("activation", [SILU, SITUGLU])
def test_activations(main_device, case, dtype, activation):
    check(main_device, case, dtype, activation, [activation == SILU, activation != SILU])


def test_says_what_is_wrong(main_device):
    x, ids, scales = Layout(torch.float16, (2, 8)), Layout(torch.int32, (2, 1)), Layout(torch.float32, (2, 1))
    tensors = [x, x, ids, scales, Layout(torch.float16, (3, 4, 8)), Layout(torch.float16, (3, 8, 4)), None, None]
    with fails("BAD_TENSOR_SHAPE", "w1 is [3, 4, 8], but w2 of shape [3, 8, 4] needs [3, 8, 8]"):
        main_device.create("FusedMoe", *tensors, SWIGLU)
    with fails("BAD_PARAM", "activation is 3"):
        main_device.create("FusedMoe", *tensors, 3)
