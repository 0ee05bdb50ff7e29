from dataclasses import dataclass

import torch
import torch.nn.functional as F

from scripts.capi import Layout
from support import FLOATS_UP_TO_32, Buffer, assert_within_ulps, each, fails, strides_in_order

EPSILON = 1e-5


@dataclass(frozen=True)
class Block:
    why: str
    tokens: int = 5
    width: int = 96
    inner: int = 200
    residual: str | None = "own"  # Or the tensor whose buffer it is
    transposed: tuple = (False, False)
    order: tuple | None = None  # Of all matrices
    padding: int = 0
    wide_weights: bool = False
    gaps_in_out: bool = False

    def __str__(self):
        return self.why


CASES = [
    Block("one token", tokens=1, width=512, inner=1400),
    Block("a prompt", tokens=70),
    Block("no residual", residual=None),
    Block("adds to the residual in place", residual="out"),
    Block("the input is the residual", residual="in"),
    Block("odd padded sizes", width=75, inner=131, padding=3),
    Block("transposed gate and up", transposed=(True, False)),
    Block("transposed down", transposed=(False, True)),
    Block("square down", inner=96),
    Block("square gate and up", inner=48),
    Block("column-major", order=(1, 0)),
    Block("F32 weights", wide_weights=True, residual="out"),
    Block("F32 weights and no residual", wide_weights=True, residual=None),
    Block("no stride of out is 1", gaps_in_out=True),
    Block("no tokens", tokens=0),
]


@each(CASES, FLOATS_UP_TO_32)
def test_matches_pytorch(device, case, dtype):
    weight_type = torch.float32 if case.wide_weights else dtype
    x, residual = torch.randn(2, case.tokens, case.width).to(dtype)
    norm = (torch.rand(case.width) + 0.5).to(weight_type)
    shapes = (2 * case.inner, case.width), (case.width, case.inner)
    gate_up, down = ((torch.randn(shape) / shape[1] ** 0.5).to(weight_type) for shape in shapes)

    def buffer(values):
        return Buffer.in_order(values, case.order, case.padding)

    x_buffer = buffer(x)
    added = {None: None, "in": x_buffer}.get(case.residual, buffer(residual))
    strides = (2 * case.width, 2) if case.gaps_in_out else strides_in_order(x.shape, case.order, case.padding)
    out = added if case.residual == "out" else Buffer(dtype, x.shape, strides)
    addend = added.double() if added else torch.zeros(())
    matrices = [buffer(w.T if flip else w) for w, flip in zip((gate_up, down), case.transposed, strict=True)]
    device.run("FusedFFN", [out], [x_buffer, added, Buffer.of(norm), *matrices], [EPSILON])

    gate, up = (F.rms_norm(x.double(), norm.shape, norm.double(), EPSILON) @ gate_up.double().T).chunk(2, -1)
    gated = F.silu(gate) * up
    # Three intermediate roundings, which mostly cancel in the sums, stay within one unit of the terms' total size.
    ulps = 8 + torch.finfo(weight_type).eps / torch.finfo(torch.float32).eps
    assert_within_ulps(
        out, gated @ down.double().T + addend, ulps, scale=gated.abs() @ down.double().abs().T + addend.abs()
    )


def test_says_which_tensor_is_wrong(main_device):
    x, norm, gate_up = (Layout(torch.float16, shape) for shape in ((2, 8), (8,), (20, 8)))
    with fails(
        "BAD_TENSOR_SHAPE", "down_weight is [8, 20], but gate_up_weight of shape [20, 8] needs [8, 10] or [10, 8]"
    ):
        main_device.create("FusedFFN", x, x, None, norm, gate_up, Layout(torch.float16, (8, 20)), EPSILON)
    with fails("BAD_TENSOR_DTYPE", "down_weight is F32 and gate_up_weight is F16"):
        main_device.create("FusedFFN", x, x, None, norm, gate_up, Layout(torch.float32, (8, 10)), EPSILON)


@each([((8, 16), (8, 8)), ((8, 8), (4, 8))])
def test_does_not_guess_whether_a_square_matrix_is_transposed(main_device, case):
    x, norm, gate_up, down = (Layout(torch.float32, shape) for shape in ((2, 8), (8,), *case))
    with fails("BAD_TENSOR_SHAPE", "one is transposed, and the other, being square, may be too"):
        main_device.create("FusedFFN", x, x, None, norm, gate_up, down, EPSILON)
