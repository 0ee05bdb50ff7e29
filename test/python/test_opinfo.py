"""PyTorch's own database of samples, reference inputs and error inputs, on every function that has one of its names."""

import random
import re
from itertools import islice

import numpy
import pytest
import torch

from scripts import capi
from support.opinfo import SampleInput, op_db
from support.parity import NAMES, outcomes_of, report

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.bool]
# The entries whose inputs serve a function that has none of its own.
BORROWED = {"copy_": "mul", "fill_": "fill", "affine_grid": None}
# Reference inputs take ten times as long as samples. These functions share their code with others, or between dtypes.
# So they get those in one dtype only, and of the integer and complex dtypes they get a few.
BRIEF = {"cos", "div", "exp", "log", "neg", "pow", "remainder", "round", "rsqrt", "sin", "sqrt", "where"}
BRIEF |= {"bitwise_and", "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_xor", "ge", "gt", "le", "lt", "ne"}
BRIEF |= {"amax", "amin", "argmax", "argmin", "index_select", "max", "max_pool2d", "min", "sort"}
FEW_OTHERS = {torch.bool, torch.int8, torch.int64, torch.complex64}


def entries_of(name):
    def within(*modules):
        wanted = {f"{module}{BORROWED.get(name, name)}" for module in modules}
        return [op for op in op_db if wanted & {op.name, *(alias.name for alias in op.aliases)}]

    # A bare name may be another function, as Tensor.unfold is.
    return within("nn.functional.") or within("", "linalg.")


def documented_dtypes(name):
    """From the manual's table, which lists the functions that take fewer than PyTorch's."""
    manual = (capi.REPOSITORY / "docs/python.md").read_text()
    row = re.search(rf"^\| ((?:B?F\d\d,? )+)\|.*`{name}`", manual, re.MULTILINE)
    if row is None:
        return FLOATS + INTEGERS
    return [
        dtype
        for short, dtype in zip(("F16", "BF16", "F32", "F64"), FLOATS, strict=True)
        if short in re.findall(r"\w+", row[1])
    ]


def call_of(name, sample):
    arguments = sample.input, *sample.args
    if name in ("embedding", "where"):  # Their entries put the second argument first.
        arguments = arguments[1], arguments[0], *arguments[2:]
    if name == "block_diag" and not isinstance(sample.input, torch.Tensor):
        arguments = *sample.input, *sample.args
    return name, arguments, sample.kwargs


def samples_of(name, dtype):
    """The reference inputs begin with the samples."""
    for seed in (random.seed, numpy.random.seed, torch.manual_seed):
        seed(0)
    for op in entries_of(name):
        if dtype in op.supported_dtypes("cpu"):
            is_brief = name in BRIEF and dtype is not (torch.int8 if name.startswith("bitwise") else torch.float32)
            samples = (op.sample_inputs if is_brief else op.reference_inputs)("cpu", dtype, set_seed=False)
            # Every combination of its options is tried in one dtype.
            yield from islice(samples, 100 if name == "max_pool2d" and dtype is not torch.float32 else None)
    if name == "affine_grid" and dtype in FLOATS:
        for size in [(2, 3, 4, 5), (1, 1, 2, 7)]:
            for corners in (None, False, True):
                yield SampleInput(torch.randn(size[0], 2, 3).to(dtype), size, align_corners=corners)


def calls_of(name, dtype):
    for sample in samples_of(name, dtype):
        yield call_of(name, sample)
        if any(isinstance(x, torch.Tensor) and x.is_contiguous() and x.numel() for x in (sample.input, *sample.args)):
            yield call_of(name, sample.noncontiguous())


def test_every_function_has_samples():
    assert len(NAMES) > 100
    assert [
        name for name in NAMES if not any(next(samples_of(name, d), None) for d in (torch.float32, torch.int64))
    ] == []


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtypes", [FLOATS[:2], FLOATS[2:], None], ids=["16-bit floats", "wide floats", "others"])
def test_samples(real_device, name, dtypes):
    if dtypes is None:
        dtypes = sorted({d for op in entries_of(name) for d in op.supported_dtypes("cpu")} - set(FLOATS), key=str)
        dtypes = [dtype for dtype in dtypes if name not in BRIEF or dtype in FEW_OTHERS]
    failures = []
    for dtype in dtypes:
        outcomes = outcomes_of(calls_of(name, dtype), real_device, failures)
        # Refusing is no way to pass: in a documented dtype only options and outputs' layouts may be unsupported.
        answered, valid = outcomes["answered"], outcomes.total()
        answers = answered + outcomes["NOT_IMPLEMENTED"] + outcomes["BAD_TENSOR_STRIDES"] == valid <= 3 * answered
        if dtype in documented_dtypes(name) and not answers:
            failures.append(f"in {dtype} the outcomes are {dict(outcomes)}")
    report(failures)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in NAMES if any(op.error_inputs_func for op in entries_of(name))])
def test_error_inputs(real_device, name):
    errors = [error for op in entries_of(name) if op.error_inputs_func for error in op.error_inputs("cpu")]
    failures = []
    outcomes_of([call_of(name, error.sample_input) for error in errors], real_device, failures)
    report(failures)
