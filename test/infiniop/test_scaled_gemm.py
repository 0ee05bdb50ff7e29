import ctypes
import math

import pytest
import torch
import torch.nn.functional as F

from scripts import capi
from support import Buffer, assert_within_ulps, each, fails
from support.checkpoints import F8
from support.stacks import (
    BLOCKS,
    FIRST_GATED,
    NONE,
    PACKED,
    SILU,
    activated,
    backwards,
    padded,
    placed,
    random_stack,
    scaled_f8,
    sum_ulps,
)

F16, BF16, F32 = torch.float16, torch.bfloat16, torch.float32
# The activations, the weights and the result.
FORMS = {
    "by tensor": ("F8 tensor", "F8 tensor", F16),
    "by row": ("F8 rows", "F8 rows", BF16),
    "by block": ("F8 groups", "F8 blocks", F32),
    "by block to BF16": ("F8 groups", "F8 blocks", BF16),
    "rows by groups": ("F8 rows", "F8 groups", BF16),
    "BF16 by rows": (BF16, "F8 rows", BF16),
    "groups by rows": ("F8 groups", "F8 rows", F32),
    "BF16 by blocks": (BF16, "F8 blocks", BF16),
    "F16 by groups": (F16, "F8 groups", F32),
    "router": (BF16, "plain", F32),
    "F16": (F16, "plain", F16),
    "F32": (F32, "plain", F32),
}
OF_PACKED = {kind: (BF16, kind, BF16) for kind in PACKED}


def multiply(device, x, weights, x_scales=None, weight_scales=None, bias=None, dtype=F32, place=Buffer.of, **epilogue):
    residual, y_scale = epilogue.pop("residual", None), epilogue.pop("y_scale", None)
    lines = epilogue["layout"].out_features if "layout" in epilogue else len(weights)
    columns = lines // (2 if epilogue.get("activation", NONE) >= FIRST_GATED else 1)
    y = place(torch.full((len(x), columns), math.nan).to(dtype))
    inputs = placed([x, weights, x_scales, weight_scales, bias, residual, y_scale], place)
    if "layout" in epilogue:
        inputs[1] = Buffer.of(weights)
    if residual is not None and len(x) % 2:
        y = inputs[5]
    device.run("ScaledGemm", [y], inputs, [ctypes.byref(capi.ScaledGemmOptions(**epilogue)) if epilogue else None])
    return y.read()


def check(device, form, m, n, k, place=Buffer.of, adds=False, **options):
    of_x, of_weights, dtype = (FORMS | OF_PACKED)[form]
    if of_x in BLOCKS:
        x, x_scales, values = scaled_f8((m, k), BLOCKS[of_x])
    else:
        x, x_scales, values = (x := torch.randn(m, k).to(of_x)), None, x.double()
    stack = random_stack(device, of_weights, x.dtype, 1, n, k)
    scales = stack.scales if stack.scales is None else stack.scales[0]
    bias = torch.randn(n).to(F32 if m % 4 == 1 else dtype) if m % 2 else None
    added, weights = 0 if bias is None else bias.double(), stack.values[0]
    want, size = activated(values @ weights.T + added, values.abs() @ weights.abs().T + abs(added), **options)
    residual = torch.randn(want.shape).to(dtype) if adds else None
    options |= {"layout": stack.layout} if stack.layout else {}
    got = multiply(device, x, stack.stored[0], x_scales, scales, bias, dtype, place, residual=residual, **options)
    if adds:
        want, size = want + residual, size + residual.abs()
    assert_within_ulps(got, want, sum_ulps(device, x, dtype), scale=size)


@each(FORMS)
def test_every_kernel(cpu, case):
    """GEMV, each width of panel, and several blocks of rows, of columns and of K."""
    for shape in ((1, 259, 301), (2, 5, 1), (6, 131, 160), (7, 259, 1157), (21, 9, 3), (45, 130, 256), (401, 50, 70)):
        check(cpu, case, *shape)
    check(cpu, case, 70, 20, 1300)


@each(FORMS)
def test_any_strides(real_device, case):
    for m, place in ((3, backwards), (9, padded)):
        check(real_device, case, m, 140, 270, place)


@pytest.mark.parametrize(("form", "m"), [("router", 5), ("by block to BF16", 300), ("BF16 by blocks", 20)])
def test_each_device(device, form, m):
    check(device, form, m, 136, 256)


@each([form for form in FORMS if form != "F32"])
def test_gpu_kernels(gpu, case):
    """GEMV; narrow, wide and paired tiles with ragged ends; split-K; and many tiles for each block."""
    for m in (1, 4, 7, 9, 50, 129, 300, 302, 601):
        check(gpu, case, m, 390 + m % 3, 1168)
    for shape in ((2, 24, 20000), (33, 200, 8192), (261, 128, 8192), (2501, 2000, 144), (1060, 9000, 656)):
        check(gpu, case, *shape)
    for m in (3, 70):
        check(gpu, case, m, 140, 272, lambda tensor: Buffer.of(tensor, offset=1))


def test_a_bias_alone_goes_to_cublaslt(gpu):
    for m, n, k in ((11, 8, 8), (199, 768, 768), (35, 64, 8192), (1003, 2056, 72)):
        check(gpu, "F16", m, n, k)
    check(gpu, "F16", 43, 136, 272, lambda tensor: Buffer.of(tensor, offset=1))


@each(["BF16 by blocks", "by block to BF16", "F16"])
def test_gpu_epilogues(gpu, case):
    for m, n, k in ((1, 400, 528), (6, 42, 528), (40, 400, 528), (301, 640, 528), (301, 400, 528), (20, 144, 8192)):
        check(gpu, case, m, n, k, adds=True)
        check(gpu, case, m, n, k, activation=SILU + m % 3)
        check(gpu, case, m, n, k, adds=True, activation=FIRST_GATED)
        check(gpu, case, m, n, k, activation=FIRST_GATED + 1 + m % 3, interleaved=1)


@each(["MXFP4", "NVFP4"])
def test_packed_weights(real_device, case):
    """BF16 holds these exactly."""
    for m, n in ((1, 128), (1, 42), (5, 128)):
        check(real_device, case, m, n, 288, adds=True)
        check(real_device, case, m, n, 288, activation=SILU)
        check(real_device, case, m, n, 288, adds=True, activation=FIRST_GATED, interleaved=n == 42)


@each(["F16", "router", "MXFP4"])
def test_one_row_on_a_gpu(gpu, case):
    """Warps with several units or parts of one, uneven blocks, several waves, and a long x."""
    for n, k in ((1, 32), (650, 1056), (4290, 288), (70_000, 32), (8, 7200)):
        check(gpu, case, 1, n, k, adds=True)
        check(gpu, case, 1, n + n % 2, k, activation=FIRST_GATED, interleaved=1)
        check(gpu, case, 1, -(-n // 64) * 64 if case in PACKED else n + n % 2, k, activation=FIRST_GATED)
    check(gpu, case, 1, 140, 1056, lambda tensor: Buffer.of(tensor, offset=1), adds=True)


@pytest.mark.parametrize("activation", range(8))
def test_each_activation(real_device, activation):
    for m, form, place in ((3, "router", Buffer.of), (10, "F32", backwards)):
        options = {"activation": activation, "interleaved": activation >= FIRST_GATED and m == 3}
        check(real_device, form, m, 42, 48, place, adds=True, **options)


@pytest.mark.parametrize(("m", "n"), [(2, 36), (30, 36), (30, 35)])
def test_an_f8_result(real_device, m, n):
    """Sums of small integers are exact, and some saturate."""
    x, weights = (torch.randint(-9, 10, (rows, 64)).to(BF16) for rows in (m, n))
    got = multiply(real_device, x, weights, dtype=F8, y_scale=torch.tensor(0.5))
    assert torch.equal(got.float(), (2 * x.float() @ weights.float().T).clamp(-448, 448).to(F8).float())


@pytest.mark.large
def test_several_tiles_of_columns(real_device):
    check(real_device, "by block", 2, 600, 4096)


@pytest.mark.parametrize(("rows", "k"), [(1, 1), (8, 1), (1, 16), (9, 16)])
@each(dtypes=[F16, BF16, F32])
def test_every_f8_code_is_read_exactly(real_device, rows, k, dtype):
    codes = torch.arange(256).byte().view(F8).view(256, 1)
    got = multiply(real_device, torch.ones(rows, k, dtype=dtype), F.pad(codes.view(torch.uint8), (0, k - 1)).view(F8))
    torch.testing.assert_close(got, codes.T.float().expand(rows, -1), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("rows", [1, 2, 9])
@pytest.mark.parametrize("k", [37, 48])
def test_what_is_not_finite_stays_in_its_row_or_column(real_device, rows, k):
    x, weights = torch.rand(rows, k).to(BF16) + 1, (torch.rand(11, k) + 1).to(F8)
    x[1:2, 36], weights.view(torch.uint8)[10, 0], weights.view(torch.uint8)[5, 35] = math.inf, 0xFF, 0x7F
    assert_within_ulps(multiply(real_device, x, weights), x.double() @ weights.double().T, 8)


def test_what_is_refused(real_device):
    y, x, weights, one = Buffer(BF16, (4, 256)), Buffer(F8, (4, 256)), Buffer(F8, (256, 256)), Buffer(F32, ())
    sixteen = Buffer(BF16, (4, 256)), Buffer(BF16, (256, 256))
    for status, message, tensors in (
        ("BAD_TENSOR_SHAPE", "weight_scales is [4, 4]", (x, weights, None, Buffer(F32, (4, 4)))),
        ("BAD_TENSOR_SHAPE", "weight_scales is [2]", (x, weights, None, Buffer(F32, (2,)))),
        ("BAD_TENSOR_SHAPE", "x_scales is [2, 4]", (x, weights, Buffer(F32, (2, 4)), None)),
        ("BAD_TENSOR_SHAPE", "but weights has 128 inputs", (x, Buffer(F8, (256, 128)), None, None)),
        ("BAD_TENSOR_DTYPE", "weights is BF16", (x, sixteen[1], None, None)),
        ("BAD_TENSOR_DTYPE", "x_scales is given, but x is BF16", (*sixteen, one, None)),
        ("BAD_TENSOR_DTYPE", "weight_scales is given, but weights is BF16", (*sixteen, None, one)),
    ):
        with fails(status, message):
            real_device.create("ScaledGemm", y, *tensors, *[None] * 4)
    for status, message, tensors, options in (
        ("BAD_TENSOR_SHAPE", "weights has 128 outputs", (y, None, None), {"activation": FIRST_GATED}),
        ("BAD_TENSOR_SHAPE", "residual is [256, 256]", (y, sixteen[1], None), {}),
        ("BAD_TENSOR_DTYPE", "y is F8", (x, x, None), {}),
        ("BAD_TENSOR_DTYPE", "y_scale is given, but y is BF16", (y, None, one), {}),
        ("BAD_PARAM", "activation is 8", (y, None, None), {"activation": 8}),
        ("BAD_PARAM", "there is no gate", (y, None, None), {"interleaved": 1}),
    ):
        given = ctypes.byref(capi.ScaledGemmOptions(**options))
        with fails(status, message):
            real_device.create("ScaledGemm", tensors[0], x, weights, None, None, None, *tensors[1:], given)
