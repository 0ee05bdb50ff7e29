import pytest
import torch

from scripts.capi import Layout
from support import Buffer, assert_within_ulps, each, fails

DTYPES = [torch.float32, torch.float64]


def logdet(device, x, shape=()):
    y = Buffer(x.dtype, shape)
    device.run("Logdet", [y], [x])
    return y.read().reshape(())


def well_conditioned(size):
    """Its determinant is positive, and most steps need a swap."""
    matrix = torch.linalg.qr(torch.randn(size, size, dtype=torch.float64)).Q * (1 + torch.rand(size))
    matrix[:1] *= torch.linalg.slogdet(matrix).sign
    return matrix


@each(dtypes=DTYPES)
@pytest.mark.parametrize("size", [0, 1, 2, 16, 32, 33, 100, 600])
def test_matches_pytorch(device, dtype, size):
    x = Buffer.in_order(well_conditioned(size).to(dtype), padding=3, offset=1)
    assert_within_ulps(logdet(device, x), torch.logdet(x.double()), 4, scale=size)


def test_threads_with_several_rows(main_device):
    x = Buffer.in_order(well_conditioned(1100), order=(1, 0))
    assert_within_ulps(logdet(main_device, x, (1,)), torch.logdet(x.double()), 4, scale=1100)


def test_panels_too_tall_for_shared_memory(gpu):
    x = Buffer.of(torch.eye(3700, dtype=torch.float64).flip(0) * 3 + torch.randn(3700, 3700) / 100)
    assert_within_ulps(logdet(gpu, x), torch.logdet(x.double()), 4, scale=3700)


@each(dtypes=DTYPES)
@pytest.mark.parametrize("size", [3, 70])
def test_special_results(main_device, dtype, size):
    def of_changed(change):
        matrix = well_conditioned(size).to(dtype)
        change(matrix)
        return logdet(main_device, Buffer.of(matrix))

    assert of_changed(lambda matrix: matrix[1].neg_()).isnan()
    assert of_changed(lambda matrix: matrix[-1, 0].fill_(torch.nan)).isnan()
    for line in (0, -1):
        assert of_changed(lambda matrix, line=line: matrix[line].zero_()) == -torch.inf
        assert of_changed(lambda matrix, line=line: matrix[:, line].zero_()) == -torch.inf


def test_the_determinant_itself_may_overflow(main_device):
    x = Buffer.of(torch.diag(torch.tensor([1e30, 1e30, -1e-38, -1e30])))
    assert_within_ulps(logdet(main_device, x), torch.logdet(x.double()), 1)


def test_refusals(main_device):
    with fails("BAD_TENSOR_DTYPE", "x is F16"):
        main_device.create("Logdet", Layout(torch.float16, ()), Layout(torch.float16, (2, 2)))
    with fails("BAD_TENSOR_SHAPE", "x is [2, 3]; need a square"):
        main_device.create("Logdet", Layout(torch.float32, ()), Layout(torch.float32, (2, 3)))
    with fails("BAD_TENSOR_SHAPE", "y is [2]"):
        main_device.create("Logdet", Layout(torch.float32, (2,)), Layout(torch.float32, (2, 2)))
