import torch

from support import Buffer, Case, constant, each, fails
from support.selection import check_argwhere, few_values, special_values

CASES = [
    Case("vector", (100,), values=few_values),
    Case("several spans", (7, 131, 93), offset=1, values=few_values),
    Case("transposed", (40, 70), strides=(1, 45), values=few_values),
    Case("broadcast", (3, 5, 9), strides=(0, 1, 5), values=few_values),
    Case("NaN counts and -0 does not", (9, 30), values=special_values),
    Case("no hits", (4, 500), values=constant(0)),
    Case("all hits", (2, 1, 1024), values=constant(1)),
    Case("more hits than one copy takes", (3, 5, 70_001), values=constant(1)),
    Case("scalar", (), values=constant(1)),
    Case("empty", (3, 0)),
]


@each(CASES, [torch.float32])
def test_matches_pytorch(device, case, dtype):
    check_argwhere(device, case.input(dtype))


@each(dtypes=[torch.bool, torch.int8, torch.float16, torch.bfloat16, torch.int32, torch.int64, torch.float64])
def test_dtypes(device, dtype):
    lowest = -0.0 if dtype.is_floating_point else 0 if dtype == torch.bool else torch.iinfo(dtype).min
    check_argwhere(device, Buffer.of(torch.tensor([0, 1, lowest], dtype=dtype)[torch.randint(3, (5, 777))]))


def test_needs_somewhere_to_return_its_result(main_device):
    x = Buffer.of(torch.ones(4))
    operator = main_device.create("Argwhere", x)
    workspace = Buffer(torch.uint8, (operator.workspace_size,))
    with main_device.mapped([], [x, workspace]) as address, fails("NULL_POINTER", "output is NULL"):
        operator.bind([None, None, address(x)], address(workspace))()
