import torch

from support.formulas import FormulaTests, in_rows


class TestMulScalar(FormulaTests):
    name = "MulScalar"
    run = (0.1,)

    def expected(self, dtype, x):
        arithmetic = torch.promote_types(dtype, torch.float32)
        return (x.to(arithmetic) * torch.tensor(self.run[0], dtype=arithmetic)).double()


def test_each_run_has_its_own_alpha_which_is_not_narrowed(main_device):
    x = in_rows(torch.tensor([2**-14], dtype=torch.float16))
    operator = main_device.create("MulScalar", x, x)
    for alpha, want in ((2**17, 8), (-0.5, -4)):
        main_device.execute(operator, [x], [x], [alpha])
        assert (x.read() == want).all()
