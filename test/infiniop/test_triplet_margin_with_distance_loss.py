import pytest
import torch

from scripts.capi import Layout
from support import Buffer, Case, assert_within_ulps, constant, each, fails
from support.reduction import MEAN, NONE, SUM, USUAL, check_loss, triplet_losses

NAME = "TripletMarginWithDistanceLoss"


def inputs_and_losses(dtype, shape, swap):
    inputs = [Case("", shape).input(dtype) for _ in range(3)]
    return inputs, *triplet_losses([x.double() for x in inputs], 2, 1e-6, swap, 0.75)


@each(dtypes=USUAL)
@pytest.mark.parametrize("shape", [(70,), (9, 70), (3, 5, 70)], ids=str)
@pytest.mark.parametrize(("reduction", "swap"), [(NONE, False), (MEAN, True), (SUM, False)])
def test_matches_pytorch(main_device, dtype, shape, reduction, swap):
    inputs, losses, scale = inputs_and_losses(dtype, shape, swap)
    check_loss(main_device, NAME, inputs, [0.75, swap], reduction, losses, scale)


def test_a_full_output_is_written_from_its_start(main_device):
    inputs, losses, scale = inputs_and_losses(torch.float32, (3, 5, 70), False)
    y = Buffer(torch.float32, (3, 5, 70), values=constant(7))
    main_device.run(NAME, [y], inputs, [0.75, False, NONE])
    assert_within_ulps(y.read().flatten()[:15], losses.flatten(), 16, scale.flatten())
    assert (y.read().flatten()[15:] == 7).all()


def test_a_full_output_is_dense(main_device):
    with fails("BAD_TENSOR_STRIDES", "must be dense"):
        main_device.create(NAME, *[Layout(torch.float32, (3, 4), (5, 1))] * 4, 1, 0, NONE)
