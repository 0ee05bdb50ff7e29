import pytest
import torch

from support import FLOATS_UP_TO_32, Buffer, each, fails
from support.experts import assert_chosen, choices, logits


@each(dtypes=FLOATS_UP_TO_32)
@pytest.mark.parametrize(("count", "norm"), [(4, 1), (60, 0)])
def test_matches_pytorch(main_device, dtype, count, norm):
    x, outputs = Buffer.of(logits(dtype, 11, 60)[0].read() + 96), choices(11, count)
    main_device.execute(main_device.create("Topksoftmax", x), outputs, [x], [count, norm])
    assert_chosen(*outputs, x.double().softmax(1), x.double(), count, norm)


def test_a_run_says_what_is_wrong(real_device):
    x, outputs = Buffer.of(torch.zeros(1, 4)), choices(1, 4)
    with fails("BAD_PARAM", "topk is more than the 4 experts"):
        real_device.execute(real_device.create("Topksoftmax", x), outputs, [x], [5, 0])
    with fails("NULL_POINTER", "values or indices is NULL"):
        real_device.execute_on(real_device.create("Topksoftmax", x), [None, outputs[1], x], outputs, [1, 0])
