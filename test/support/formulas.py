"""The tests that an elementwise operator gets from a few lines that describe it."""

import math
import re

import torch

from scripts import capi
from scripts.capi import Layout
from support import FLOATS, HALVES, Buffer, assert_within_ulps, each, fails, normal
from support.devices import available_devices
from support.elementwise import LAYOUTS, every_value

# All the layouts are tested on the engines. These show that an operator hands its tensors over in order.
FEW_LAYOUTS = [case for case in LAYOUTS if case.why in ("scalar", "long padded rows", "in place", "nothing to do")]


def with_other_cpus(device):
    """The main CPU stands for every SIMD target, which can then share one reference."""
    return available_devices(True, False) if device.kind == capi.CPU else [device]


def in_rows(values):
    """As padded rows, which take one GPU kernel where a dense tensor takes two. The first values fill the last row."""
    width = 1021
    rows = max(math.ceil(len(values) / width), 2)
    return Buffer.of(values[torch.arange(rows * width) % len(values)].view(rows, width), (width + 2, 1))


def special_values(dtype):
    info = torch.finfo(dtype)
    positive = [0, info.tiny * info.eps, info.tiny, 0.1, 0.5, 1, 1 + info.eps, 2, 3, 100, info.max, math.inf, math.nan]
    return torch.tensor([*positive, *(-value for value in positive)], dtype=torch.float64).to(dtype)


def combinations(dtype, count):
    """Every value beside random others and beside ordinary ones, and every combination of the special values."""
    every = every_value(dtype)
    if dtype == torch.float64:
        wider = torch.cat([torch.logspace(-323, 308, 3000, dtype=dtype), torch.linspace(130, 750, 1000, dtype=dtype)])
        every = torch.cat([every, wider, -wider, normal(0, 2)((20_000,))])
    if count == 1:
        return [every]
    special = torch.cartesian_prod(*[special_values(dtype)] * count)
    ordinary = normal(0, 3)((count, len(every))).to(dtype)
    shuffled = [every[torch.randperm(len(every))] for _ in range(count)]
    return [
        torch.cat([special[:, i], shuffled[i], every if i == 0 else ordinary[i], ordinary[i, :5000].flip(0) * (i + 1)])
        for i in range(count)
    ]


class FormulaTests:
    """A subclass sets `name` and `reference`, which takes the inputs in float64 and then the scalars."""

    inputs = 1
    create = run = ()  # The scalars of the two calls
    keeps_zeros_sign = False

    def header(self):
        headers = (capi.REPOSITORY / "include/infiniop/ops").glob("*.h")
        return next(h for h in headers if h.stem.replace("_", "") == self.name.lower()).read_text()

    def ulps(self, *inputs):
        """The bound that the header states. An operator whose header has none is exact."""
        stated = re.search(r"Accuracy: within (\d+) ulp", self.header())
        return int(stated[1]) if stated else 0

    def scale(self, *inputs):
        """The size of the terms, where the result is their difference."""

    def expected(self, dtype, *inputs):
        return type(self).reference(*inputs, *self.create, *self.run)

    def check(self, device, output, inputs):
        operator = device.create(self.name, output, *inputs, *self.create)
        if device.offline:  # The reference would be wasted.
            device.execute(operator, [output], inputs, self.run)
        wide = [buffer.double() for buffer in inputs if buffer is not None]
        want, ulps, scale = self.expected(output.dtype, *wide), self.ulps(*wide), self.scale(*wide)
        if output.dtype in HALVES and scale is None and torch.as_tensor(ulps).any():
            want, ulps = want.to(output.dtype).double(), 1
        memory = output.memory.clone()
        for target in with_other_cpus(device):
            output.memory.copy_(memory)
            target.run(self.name, [output], inputs, self.create, self.run)
            assert_within_ulps(output, want, ulps, scale)
            if self.keeps_zeros_sign:
                assert torch.equal(output.read().signbit()[wide[0] == 0], wide[0].signbit()[wide[0] == 0])

    def check_values(self, device, *values, dtype=None):
        inputs = self.with_absent([in_rows(v) for v in values])
        self.check(device, Buffer(dtype or values[0].dtype, inputs[0].shape), inputs)

    def with_absent(self, inputs):
        return inputs

    def values(self, dtype):
        return combinations(dtype, self.inputs)

    @each(dtypes=FLOATS)
    def test_every_value(self, main_device, dtype):
        self.check_values(main_device, *self.values(dtype))

    @each(FEW_LAYOUTS)
    def test_layouts(self, real_device, case):
        last, output = case.input_and_output(torch.bfloat16)
        others = [Buffer(torch.bfloat16, case.shape, values=normal()) for _ in range(self.inputs - 1)]
        self.check(real_device, output, self.with_absent([*others, last]))

    def test_refuses_unlike_tensors(self, main_device):
        good = Layout(torch.float32, (2, 3))
        for status, reason, last in [
            ("BAD_TENSOR_SHAPE", "[2, 4]", Layout(torch.float32, (2, 4))),
            ("BAD_TENSOR_DTYPE", "C64", Layout(torch.complex64, (2, 3))),
        ]:
            with fails(status, reason):
                main_device.create(
                    self.name, good, *self.with_absent([good] * (self.inputs - 1) + [last]), *self.create
                )


def near(center, dtype):
    """Values at every distance from `center`, on both sides."""
    distances = torch.logspace(-17, 0, 3000, dtype=torch.float64)
    return torch.cat([center - distances, center + distances]).to(dtype)


class UnitIntervalTests(FormulaTests):
    """For a function that is singular at -1 or 1."""

    def values(self, dtype):
        return [torch.cat([*super().values(dtype), near(-1, dtype), near(1, dtype), near(0, dtype)])]


def random_integers(dtype, shape=(5, 203)):
    """Of every magnitude, and with the extremes of the type."""
    bits, info = 8 * dtype.itemsize, torch.iinfo(dtype)
    values = torch.randint(-(2**63), 2**63 - 1, shape) >> torch.randint(64 - bits, 64, shape)
    extremes = torch.tensor([info.min, min(info.max, 2**63 - 1), -1, 0, 1])
    return torch.where(torch.rand(shape) < 0.2, extremes[torch.randint(5, shape)], values).to(dtype)


def check_exact(device, name, reference, dtype, *values):
    """`reference` takes and gives Python's integers."""
    inputs = [Buffer.in_order(v, padding=3) for v in values]
    want = list(map(reference, *(v.flatten().tolist() for v in values)))
    for target in with_other_cpus(device):
        output = Buffer(dtype, values[0].shape)
        target.run(name, [output], inputs)
        assert output.read().flatten().tolist() == want
