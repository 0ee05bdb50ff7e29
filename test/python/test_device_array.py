"""Python on a device that only a plug-in knows."""

import numpy
import pytest
import torch

import infiniop


def test_functions_take_and_return_device_arrays():
    assert {"cpu", "example:0"} <= set(infiniop.devices())
    x = numpy.linspace(-2, 3, 24, dtype=numpy.float32).reshape(4, 6).T
    placed = infiniop.to_device(x, "example")
    y = infiniop.softmax(infiniop.linear(placed, placed), -1)
    assert repr(y) == "<infiniop.DeviceArray float32 [6, 6] on example:0>"
    numpy.testing.assert_allclose(y.numpy(), torch.tensor(x @ x.T).softmax(-1), rtol=1e-5)


def test_a_dtype_that_numpy_lacks():
    x = torch.randn(5, dtype=torch.bfloat16)
    assert torch.equal(torch.from_dlpack(infiniop.add(infiniop.to_device(x, "example"), 1).to("cpu")), x + 1)


def test_mistakes_are_named():
    table, bad = (infiniop.to_device(x, "example") for x in (numpy.ones((2, 3)), numpy.array([7])))
    with pytest.raises(infiniop.Error, match="one array is on example:0 and another on cpu"):
        infiniop.add(table, numpy.ones(3))
    with pytest.raises(infiniop.Error, match="holds 7; need 0 to 1"):
        infiniop.embedding(bad, table).numpy()
    with pytest.raises(infiniop.Error, match="there is no EXAMPLE device 3"):
        infiniop.to_device(numpy.ones(3), "example:3")
    with pytest.raises(infiniop.Error, match=r"the device is abacus; need one of cpu, cuda, .*example"):
        infiniop.to_device(numpy.ones(3), "abacus")
