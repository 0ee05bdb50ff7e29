import time

import pytest
import torch

from scripts.capi import Layout
from support import Buffer, Case, assert_within_ulps, constant, each, fails
from support.reduction import USUAL, WALKS, axis_list, check_sum, kept_shape, run_over_axes


@each(WALKS, USUAL)
def test_matches_pytorch(main_device, case, dtype):
    check_sum(main_device, case.input(dtype), [case.axis % len(case.shape)])


@pytest.mark.parametrize("axes", [[], [0, 2], [2, 0, 1], [1, 3], [0, 1, 2, 3]], ids=str)
@pytest.mark.parametrize("keepdim", [False, True])
def test_any_set_of_axes(device, axes, keepdim):
    check_sum(device, Case("", (3, 4, 5, 264)).input(torch.float32), axes, keepdim)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_half_is_not_the_accumulator(main_device, axis):
    check_sum(main_device, Buffer.of(torch.ones(3000, 2, dtype=torch.bfloat16).movedim(0, axis)), [axis])


@pytest.mark.parametrize("shape", [(1 << 22, 1), (1 << 16, 64)], ids=str)
def test_long_sums_of_one_value_do_not_drift(real_device, shape):
    x, y = Buffer(torch.float32, shape, values=constant(0.1)), Buffer(torch.float32, shape[1:])
    run_over_axes(real_device, "Sum", [y], x, [0], False)
    assert_within_ulps(y, x.double().sum(0), 128)


@pytest.mark.parametrize(("created", "run"), [([0], [1]), ([2], [0]), ([0, 1], [2, 0]), ([1], None)], ids=str)
def test_a_run_may_name_other_axes(main_device, created, run):
    x = Case("", (24, 24, 24)).input(torch.float32)
    y = Buffer(x.dtype, kept_shape(x.shape, created))
    main_device.run("Sum", [y], [x], [*axis_list(created), False], [*(axis_list(run) if run else (None, 0)), False])
    assert_within_ulps(y, x.double().sum(run or created), 16, scale=x.double().abs().sum(run or created))


@pytest.mark.parametrize(("axes", "reason"), [([0], "not planned for"), ([2], "the axis 2"), ([1, 1], "twice")])
def test_a_run_refuses_axes_that_do_not_fit(real_device, axes, reason):
    x, y = Case("", (3, 4)).input(torch.float32), Buffer(torch.float32, (3,))
    with fails("BAD_PARAM", reason):
        real_device.run("Sum", [y], [x], [*axis_list([1]), False], [*axis_list(axes), False])
    assert y.read().isnan().all()


def test_countless_sets_of_axes_do_not_delay_create(cpu):
    x, y = Layout(torch.float32, (2,) * 40), Layout(torch.float32, (2,) * 20)
    started = time.process_time()
    cpu.create("Sum", y, x, *axis_list(range(20)), False)
    assert time.process_time() - started < 1


def test_says_which_argument_is_wrong(main_device):
    x, y = Layout(torch.float32, (3, 4)), Layout(torch.float32, (3,))
    with fails("BAD_TENSOR_SHAPE", "sum: output is [3], but input of shape [3, 4] needs [3, 1]"):
        main_device.create("Sum", y, x, *axis_list([1]), True)
    with fails("BAD_PARAM", "dim has the axis 2"):
        main_device.create("Sum", y, x, *axis_list([2]), False)
    with fails("BAD_PARAM", "dim_size is 3"):
        main_device.create("Sum", y, x, *axis_list([0, 1, 1]), False)
    with fails("NULL_POINTER", "dim is NULL"):
        main_device.create("Sum", y, x, None, 1, False)
    with fails("BAD_TENSOR_DTYPE", "output is F16"):
        main_device.create("Sum", Layout(torch.float16, (3,)), x, *axis_list([1]), False)
