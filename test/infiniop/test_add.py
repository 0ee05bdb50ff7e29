import torch

from scripts.capi import Layout
from support import FLOATS, Buffer, each, fails, normal
from support.elementwise import LAYOUTS, check, check_integers, check_layout, check_values, every_value


def reference(a, b):
    return a + b


@each(LAYOUTS, FLOATS)
def test_layouts(device, case, dtype):
    check_layout(device, "Add", reference, case, dtype, 0)


@each(dtypes=FLOATS)
def test_every_value(device, dtype):
    x = every_value(dtype)
    check_values(device, "Add", reference, [x, x[torch.randperm(len(x))]], 0)


@each(dtypes=[torch.int32, torch.int64])
def test_integers_wrap(device, dtype):
    check_integers(device, "Add", reference, dtype)


def test_bf16_ties_go_to_even(device):
    a = Buffer.of(torch.tensor([1, 1, 1.0078125], dtype=torch.bfloat16))
    b = Buffer.of(torch.tensor([3 * 2**-9, 2**-8, 2**-8], dtype=torch.bfloat16))
    c = Buffer(torch.bfloat16, (3,))
    device.run("Add", [c], [a, b])
    assert c.read().tolist() == [1.0078125, 1, 1.015625]


def test_inputs_broadcast_along_different_dimensions(device):
    a = Buffer(torch.float32, (13, 4, 50), (4, 1, 0), values=normal())
    b = Buffer(torch.float32, (13, 4, 50), (0, 50, 1), values=normal())
    check(device, "Add", reference, Buffer(torch.float32, a.shape), [a, b], 0)


def test_one_buffer_in_every_position(device):
    x = Buffer(torch.float16, (1000,), values=normal())
    check(device, "Add", reference, x, [x, x], 0)


def test_says_which_tensor_is_wrong(main_device):
    good = Layout(torch.float32, (2, 3))
    with fails("BAD_TENSOR_SHAPE", "add: b is [3] and c is [2, 3]"):
        main_device.create("Add", good, good, Layout(torch.float32, (3,)))
    with fails("BAD_TENSOR_DTYPE", "a is F16 and c is F32"):
        main_device.create("Add", good, Layout(torch.float16, (2, 3)), good)
    with fails("BAD_TENSOR_DTYPE", "c is U8; need I32, I64, F16, F32, F64 or BF16"):
        main_device.create("Add", *[Layout(torch.uint8, (2,))] * 3)
