"""More than 2^31 elements, on each engine that streams through them."""

import ctypes

import pytest
import torch

from scripts import capi

pytestmark = pytest.mark.large
ROWS, WIDTH = 2**19 + 1, 4096


def run(device, name, tensors, *scalars):
    capi.TorchOperator(device.handle, name, tensors, *scalars)()


def test_each_engine_reaches_the_last_element(real_device):
    x = torch.empty(ROWS, WIDTH, dtype=torch.float16, device=real_device.torch)
    flat = x.view(-1)

    def assert_rows(usual, last):
        """Of the usual ones, a sample that includes those on both sides of 2^30 elements."""
        assert (x[: ROWS - 1].view(128, -1, WIDTH)[:, [0, -1]] == usual).all()
        torch.testing.assert_close(x[-1], last.to(x), rtol=2e-3, atol=0)

    run(real_device, "Ones", [x, None])
    assert_rows(1, last := torch.ones(WIDTH))
    x[-1, -1] = last[-1] = 5
    run(real_device, "Add", [flat[3:]] * 3)
    x[0, :3] = 2
    assert_rows(2, last := 2 * last)
    run(real_device, "Fused", [x, x], ["y = x - 2", "y", "x"])
    assert_rows(0, last := last - 2)

    for axis, tensor, shape in [(0, flat, ()), (0, x, (WIDTH,)), (1, x, (ROWS,))]:
        axes, sums = (capi.array(ctypes.c_size_t, [axis]), 1, False), x.new_full(shape, -1)
        run(real_device, "Sum", [sums, tensor], axes, axes)
        assert sums.view(-1)[-1] == sums.sum() == 8

    values, indices = x.new_empty(ROWS, 1), x.new_empty(ROWS, 1, dtype=torch.int32)
    run(real_device, "TopK", [values, indices, x], *[(1, 1, True, True)] * 2)
    assert (values[-1], indices[-1]) == (8, WIDTH - 1)
    run(real_device, "Take", [taken := x.new_empty(1), x, x.new_full((1,), len(flat) - 1, dtype=torch.int64)])
    assert taken == 8
    run(real_device, "Gemm", [values, x, x.new_ones(WIDTH, 1)], [], [1, 0])
    assert values[-1] == values.sum() == 8

    run(real_device, "Softmax", [x, x], [-1])
    assert_rows(1 / WIDTH, last.softmax(0))
    run(real_device, "Rearrange", [x, (last := x.new_full((WIDTH,), 3)).expand(ROWS, -1)])
    assert_rows(3, last)
