import ctypes

import pytest
import torch

from scripts import capi
from support import HALVES, Buffer, each, fails
from support.experts import LAYERS, Layer, assert_layer


@each([*LAYERS, Layer("short rows", 3, 8, 4, 2, 1), Layer("hundreds of experts", 9, 16, 8, 460, 8)], HALVES)
@pytest.mark.parametrize("on_device", [False, True])
def test_matches_pytorch(main_device, case, dtype, on_device):
    out, *inputs = case.inputs(dtype)
    first, second = case.weights(dtype)
    # Every second matrix of each allocation is off alignment.
    stacks = [Buffer.of(w, (w[0].numel() + 4, w.shape[2], 1)) for w in (*first.chunk(2, 1), second)]
    operator = main_device.create("DeepseekMoe", out, *inputs, case.inner, case.experts)
    workspace, tables = Buffer(torch.uint8, (operator.workspace_size,)), Buffer(torch.int64, (3, case.experts))
    with main_device.mapped([out, workspace, tables], inputs + stacks) as address:
        pointers = [[address(s) + e * s.strides[0] * dtype.itemsize for e in range(case.experts)] for s in stacks]
        arrays = [capi.array(ctypes.c_void_p, row) for row in pointers]
        if on_device:
            for i, row in enumerate(arrays):
                arrays[i] = address(tables) + 8 * i * case.experts
                capi.call("infinirtMemcpy", arrays[i], row, 8 * case.experts, capi.CONSTANTS["INFINIRT_MEMCPY_H2D"])
        run = "infiniopDeepseekMoe" + "WithDevicePtrs" * on_device
        capi.call(
            run,
            operator.pointer,
            address(workspace),
            operator.workspace_size,
            *map(address, [out, *inputs]),
            *arrays,
            None,
        )
    assert_layer(out, *inputs, first, second)


def test_says_what_is_wrong(real_device):
    out, *inputs = LAYERS[0].inputs(torch.float16)
    with fails("BAD_PARAM", "3 of 2 experts"):
        real_device.create("DeepseekMoe", out, *inputs, 4, 2)
    with fails("NULL_POINTER", "gate_weights[0] is NULL"):
        real_device.run("DeepseekMoe", [out], inputs, [4, 3], [capi.array(ctypes.c_void_p, [None] * 3)] * 3)
