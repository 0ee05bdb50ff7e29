import math

import pytest
import torch

from support import Buffer, Case, assert_within_ulps, constant, each, fails, normal
from support.reduction import USUAL, WALKS, axis_list, check_moments, run_over_axes

CASES = [
    *WALKS,
    Case("a large mean", (3, 5000), values=normal(1e4, 1)),
    Case("a large mean in columns", (5000, 64), values=normal(1e4, 1), axis=0),
    Case("the shortcut finds 0", (3,), values=constant([10000, 10001, 10002])),
    Case("constant", (3, 5000), values=constant(0.1)),
    Case("an infinite element", (2, 3), values=constant([1, math.inf, 2])),
    Case("one element", (5, 1)),
]


@each(CASES, USUAL)
def test_matches_pytorch(main_device, case, dtype):
    check_moments(main_device, "Var", case.input(dtype), [case.axis % len(case.shape)])


@pytest.mark.parametrize("axes", [[], [0, 2], [0, 1, 2]], ids=str)
@pytest.mark.parametrize(("unbiased", "keepdim"), [(True, False), (False, True)])
def test_flags(device, axes, unbiased, keepdim):
    check_moments(device, "Var", Case("", (4, 5, 264)).input(torch.float32), axes, unbiased, keepdim)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_first_element_far_from_the_rest_does_not_cancel(main_device, axis):
    """A running sum takes up to 256 of the equal squares, and may round each the same way."""
    values = torch.tensor([0.7] + [0] * 8999).expand(32, -1).movedim(1, axis)
    x, y = Buffer.of(values), Buffer(torch.float32, (32,))
    run_over_axes(main_device, "Var", [y], x, [axis], True, False)
    assert_within_ulps(y, values.double().var(axis), 256 / 2)


def test_a_run_cannot_change_unbiased(real_device):
    x, y = Buffer.of(torch.tensor([1.0, 2, 4])), Buffer(torch.float32, ())
    operator = real_device.create("Var", y, x, *axis_list([0]), True, False)
    with fails("BAD_PARAM", "unbiased is false, but desc was created with true"):
        real_device.execute(operator, [y], [x], [*axis_list([0]), False, False])
