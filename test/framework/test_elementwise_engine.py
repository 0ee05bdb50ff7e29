"""What all elementwise operators rely on, shown on those that stretch the engine most."""

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from scripts import capi
from support import Buffer, assert_same_bits, each
from support.elementwise import LAYOUTS

F32, BF16 = torch.float32, torch.bfloat16

# The operator, the dtypes of its output and inputs, its scalars, and a reference that is exact on small integers.
OPERATORS = [
    ("Addcmul", [BF16] * 4, [0.5], lambda x, a, b: x + 0.5 * a * b),
    ("HardTanh", [torch.float64] * 2, [-1, 2], lambda x: x.clamp(-1, 2)),
    ("Clip", [F32] * 4, [], lambda x, low, high: x.minimum(high).maximum(low)),
    ("BitwiseRightShift", [torch.int8] * 3, [], lambda x, n: (x / 2 ** n.where(n >= 0, 8)).floor()),
    ("Equal", [torch.bool, BF16, BF16], [], torch.eq),
    ("Ldexp", [BF16, BF16, torch.int32], [], lambda x, n: x * 2**n),
]


def small_integers(shape):
    return torch.randint(-4, 5, shape)


def check(device, operator, output, inputs):
    name, _, scalars, reference = operator
    want = reference(*(buffer.double() for buffer in inputs))
    device.run(name, [output], inputs, scalars)
    assert torch.equal(output.read(), want.to(output.dtype))


def draw_layout(data, dtype, shape, is_input):
    strides, span = [0] * len(shape), 1
    for dim in data.draw(st.permutations(range(len(shape)))):
        step = data.draw(st.sampled_from([1, 1, 1, 2, -1, 0 if is_input else 1]))
        strides[dim] = span * step
        span = max(span * shape[dim] * abs(step), span) + data.draw(st.sampled_from([0, 0, 3]))
    return Buffer(dtype, shape, strides, data.draw(st.integers(0, 2)), small_integers)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(data=st.data())
def test_random_layouts(real_device, data):
    operator = data.draw(st.sampled_from(OPERATORS))
    extents = st.sampled_from([1, 2, 3, 8, 17, 40, 300, 2500, 0])
    shape = data.draw(st.lists(extents, max_size=4).filter(lambda s: torch.Size(s).numel() < 50_000))
    output, *inputs = (draw_layout(data, dtype, shape, i > 0) for i, dtype in enumerate(operator[1]))
    shared = data.draw(st.integers(0, 2 * len(inputs)))
    if shared < len(inputs) and inputs[shared].dtype == output.dtype:
        inputs[shared] = output
    check(real_device, operator, output, inputs)


@each(LAYOUTS)
def test_layouts_with_numbers_and_with_bytes(device, case):
    for operator in OPERATORS[0], OPERATORS[3]:
        dtype, *others = operator[1]
        inputs = [Buffer(dtype, case.shape, case.strides, case.offset, small_integers) for _ in others]
        check(device, operator, inputs[0] if case.in_place else case.output(dtype), inputs)


def test_an_output_that_exceeds_the_cache(cpu):
    """It is streamed, from a table or from a kernel, and has the bits that a small one gets."""
    row = torch.randn(4099).to(BF16)
    for name, scalars in ("Softplus", [2, 20]), ("Relu6", []):
        capi.TorchOperator(cpu.handle, name, [want := torch.empty_like(row), row], scalars)()
        y = torch.zeros(2100, 4102, dtype=BF16)
        capi.TorchOperator(cpu.handle, name, [y[:, 3:], row.expand(2100, -1)], scalars)()
        assert_same_bits(y, torch.cat([want.new_zeros(3), want]).expand(2100, -1))
