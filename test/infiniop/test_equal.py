import torch

from scripts.capi import Layout
from support import FLOATS, Buffer, assert_same_bits, each, fails
from support.formulas import combinations, in_rows, random_integers, with_other_cpus


def check(device, a, b, dtype=torch.bool):
    inputs = [in_rows(a), in_rows(b)]
    for target in with_other_cpus(device):
        c = Buffer(dtype, inputs[0].shape, (1030, 1), offset=1)
        target.run("Equal", [c], inputs)
        assert_same_bits(c, (inputs[0].read() == inputs[1].read()).to(dtype))


@each(dtypes=FLOATS)
def test_compares_values_not_bits(main_device, dtype):
    a, b = combinations(dtype, 2)
    check(main_device, torch.cat([a, a]), torch.cat([b, a]))


@each(dtypes=[torch.int32, torch.int64])
def test_integers_that_differ_in_one_bit(main_device, dtype):
    a = random_integers(dtype, (5000,))
    check(main_device, a, a ^ (torch.randint_like(a, 2) << torch.randint_like(a, 8 * dtype.itemsize)))


@each(dtypes=[torch.uint8, torch.int8])
def test_other_bytes_hold_the_result(main_device, dtype):
    check(main_device, *torch.randint(3, (2, 5000)).float(), dtype)


def test_refusals(main_device):
    truths, floats = Layout(torch.bool, (2, 3)), Layout(torch.float32, (2, 3))
    with fails("BAD_TENSOR_DTYPE", "c is F32"):
        main_device.create("Equal", floats, floats, floats)
    with fails("BAD_TENSOR_DTYPE", "b is F16 and a is F32"):
        main_device.create("Equal", truths, floats, Layout(torch.float16, (2, 3)))
    with fails("BAD_TENSOR_SHAPE", "c is [], but a of shape [2, 3]"):
        main_device.create("Equal", Layout(torch.bool, ()), floats, floats)
