import torch

from support import Buffer
from support.formulas import UnitIntervalTests


class TestLog10(UnitIntervalTests):
    name = "Log10"
    reference = torch.log10


def test_powers_of_ten_are_exact_on_the_cpu(cpu):
    exponents = torch.arange(-10.0, 39)
    y = Buffer(torch.float32, exponents.shape)
    cpu.run("Log10", [y], [Buffer.of((10 ** exponents.double()).float())])
    assert y.read().tolist() == exponents.tolist()
