import torch

from scripts.capi import Layout
from support import Buffer, Case, each, fails, random_bits
from support.selection import assert_ranks, check_kthvalue, few_values, special_values

# Each with its k.
CASES = {
    Case("short rows", (70, 33)): 17,
    Case("least", (5, 300)): 1,
    Case("greatest", (3, 4099), strides=(4100, 1)): 4099,
    Case("median of long rows", (2, 50001)): 25001,
    Case("near the front of a long row", (70000,)): 20,
    Case("columns", (100, 21), axis=0): 50,
    Case("ties", (7, 1000), values=few_values): 333,
    Case("ties across spans", (30000,), values=few_values): 14000,
    Case("NaN ranks last", (50, 9), values=special_values): 8,
    Case("no rows", (0, 4)): 2,
}


@each(CASES, [torch.float16, torch.float32, torch.float64])
def test_matches_a_stable_sort(device, case, dtype):
    check_kthvalue(device, case.input(dtype), CASES[case], case.axis)


@each(dtypes=[torch.bfloat16, torch.int32, torch.int64, torch.uint32, torch.uint64])
def test_orders_any_bits(main_device, dtype):
    check_kthvalue(main_device, Buffer.of(random_bits(dtype, (3, 700))), 345, -1, True, torch.int32)


def test_a_vector_may_give_a_vector(main_device):
    x, values, indices = Buffer.of(torch.randn(9)), Buffer(torch.float32, (1,)), Buffer(torch.int64, (1,))
    main_device.run("Kthvalue", [values, indices], [x], [4, 0, 0])
    assert_ranks(values, indices, x, 0, range(3, 4))


def test_refusals(main_device):
    tensors = Layout(torch.float32, (4,)), Layout(torch.int64, (4,)), Layout(torch.float32, (4, 6))
    for k in (0, 7):
        with fails("BAD_PARAM", f"k is {k}", "needs 1 to 6"):
            main_device.create("Kthvalue", *tensors, k, 1, 0)
    with fails("BAD_TENSOR_SHAPE", "values is [4]", "needs [4, 1]"):
        main_device.create("Kthvalue", *tensors, 1, 1, 1)
