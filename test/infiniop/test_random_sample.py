import ctypes
import math
from typing import NamedTuple

import pytest
import torch

from scripts import capi
from scripts.capi import Layout
from support import FLOATS, Buffer, Case, constant, each, fails, normal, uniform

INF, NAN = math.inf, math.nan


class Choice(NamedTuple):
    random: float
    topp: float = 1.0
    topk: int = 0
    temperature: float = 1.0


CHOICES = [
    Choice(0.5, topk=1),
    Choice(0.0),
    Choice(0.5, topp=0.0),
    Choice(0.5, temperature=0.0),
    Choice(0.3),
    Choice(0.999),
    Choice(0.8, topk=50, temperature=0.7),
    Choice(0.99, topk=3),
    Choice(0.6, topp=0.9),
    Choice(0.9, topp=0.05, topk=400, temperature=2.0),
    Choice(0.7, topp=0.95, topk=1 << 30, temperature=0.01),
    Choice(0.4, topk=-1, temperature=100.0),
]

CASES = [
    Case("a large vocabulary", (152_000,), values=normal(0, 3)),
    Case("a small one", (512,), values=normal(0, 2)),
    Case("odd and off alignment", (4099,), offset=1, values=uniform(-30, -20)),
    Case("strided", (300,), strides=(3,)),
    Case("all equal", (5000,), values=constant(2.5)),
    Case("rising", (3000,), values=lambda shape: torch.arange(shape[0]) * 0.01),
    Case("one logit", (1,)),
]


def acceptable(logits, choice):
    """The indices whose running total crosses the limit, give or take the rounding of F32 weights."""
    choice = Choice(*(ctypes.c_float(value).value if isinstance(value, float) else value for value in choice))
    values, order = logits.double().sort(descending=True, stable=True)
    if 0 in (choice.random, choice.topp, choice.temperature) or choice.topk == 1:
        return order[:1].tolist()
    totals = ((values - values[0]) / choice.temperature).exp().cumsum(0)
    limit = choice.random * min(
        totals[choice.topk - 1 if 0 < choice.topk < len(totals) else -1], choice.topp * totals[-1]
    )
    first, last = torch.searchsorted(totals, limit * torch.tensor([1 - 3e-7, 1 + 3e-7], dtype=torch.float64))
    return order[first : last + 1].tolist()


def sample(device, logits, choice, result_type=torch.int64):
    result = Buffer(result_type, ())
    device.run("RandomSample", [result], [logits], run=choice)
    return result.read().item()


@each(CASES, FLOATS)
def test_matches_a_sort(device, case, dtype):
    logits = case.input(dtype)
    for choice in CHOICES:
        assert sample(device, logits, choice) in acceptable(logits.read(), choice), choice


@each(dtypes=FLOATS)
@pytest.mark.parametrize(
    ("logits", "choice", "want"),
    [
        ([0, -INF, 0, -INF], Choice(0.99999994, topk=4), 2),
        ([0, -INF, 0, -INF], Choice(1.0), 2),
        ([1, 1, 1, 1], Choice(0.5), 1),  # The limit equals a total.
        ([1, 1, 1, 1], Choice(0.99, topk=3), 2),
        ([-0.0, 0.0], Choice(0.5, topk=1), 0),
        ([NAN, -5, NAN], Choice(0.5, topk=1), 1),
        ([NAN, -5, NAN], Choice(0.9), 1),
        ([NAN, -INF], Choice(0.9), 0),
        ([3, INF, 3, INF], Choice(0.9), 3),
        ([5, -INF, 1], Choice(0.9, temperature=INF), 2),
    ],
    ids=str,
)
def test_special_values(device, dtype, logits, choice, want):
    assert sample(device, Buffer.of(torch.tensor(logits, dtype=dtype)), choice) == want


@each(dtypes=[torch.uint8, torch.int16, torch.int32, torch.uint64])
def test_any_integer_result(main_device, dtype):
    assert sample(main_device, Buffer.of(torch.arange(256.0)), Choice(0.5, topk=1), dtype) == 255


def test_chunks_of_several_tiles(real_device):
    logits = Buffer.of(torch.randn(600_000).bfloat16())
    for choice in (Choice(0.5, topk=1), Choice(0.7, topk=100_000)):
        assert sample(real_device, logits, choice) in acceptable(logits.read(), choice)


def run_batch(device, result, logits, choices, rows=None, replace=None):
    """`replace` maps the position of a pointer, among the workspace, the result and the logits, to another address."""
    operator = device.create("RandomSample", result, logits, form="Batch")
    workspace = Buffer(torch.uint8, (operator.workspace_size,))
    ctypes_of = ctypes.c_float, ctypes.c_float, ctypes.c_int, ctypes.c_float
    arrays = [capi.array(ctype, column) for ctype, column in zip(ctypes_of, zip(*choices, strict=True), strict=True)]
    with device.mapped([result, workspace], [logits]) as address:
        scratch, *data = ((replace or {}).get(i, address(b)) for i, b in enumerate((workspace, result, logits)))
        capi.call(
            "infiniopRandomSampleBatch",
            operator.pointer,
            scratch,
            operator.workspace_size,
            *data,
            *arrays,
            rows or len(choices),
            None,
        )


@each(dtypes=[torch.float16, torch.float32])
def test_each_row_of_a_batch_has_its_own_scalars(device, dtype):
    choices = CHOICES * 2
    logits = Buffer.in_order((3 * torch.randn(len(choices), 5000)).to(dtype), padding=3)
    result = Buffer(torch.int32, (len(choices),), strides=(2,))
    run_batch(device, result, logits, choices)
    for index, row, choice in zip(result.read().tolist(), logits.read(), choices, strict=True):
        assert index in acceptable(row, choice), choice


def test_a_batch_checks_its_arguments(real_device):
    logits, result = Buffer.of(torch.randn(2, 100)), Buffer.of(torch.tensor([-7, -7]))
    with fails("BAD_PARAM", "batch_size is 3, but probs has 2 rows"):
        run_batch(real_device, result, logits, CHOICES[:2], rows=3)
    with fails("BAD_PARAM", "temperature is -1"):
        run_batch(real_device, result, logits, [Choice(0.5), Choice(0.5, temperature=-1.0)])
    for position, name in enumerate(("workspace", "result", "probs")):
        for cut_to_32_bits in (0x1000, 0xFFFF_FFFF_8000_1000):
            with fails("BAD_PARAM", f"{name} is at", "which the device cannot address"):
                run_batch(real_device, result, logits, CHOICES[:2], replace={position: cut_to_32_bits})
    assert result.read().tolist() == [-7, -7]


def test_says_what_is_wrong(real_device):
    with fails("BAD_TENSOR_DTYPE", "result is I8, which cannot hold the index 128"):
        real_device.create("RandomSample", Layout(torch.int8, ()), Layout(torch.float32, (129,)))
    with fails("BAD_TENSOR_SHAPE", "probs has 0 logits in a row"):
        real_device.create("RandomSample", Layout(torch.int32, ()), Layout(torch.float32, (0,)))
    for choice, message in [(Choice(1.5), "random_val is 1.5"), (Choice(0.5, topp=NAN), "topp is nan")]:
        with fails("BAD_PARAM", message):
            sample(real_device, Buffer.of(torch.zeros(4)), choice)
