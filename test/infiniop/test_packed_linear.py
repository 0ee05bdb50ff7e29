"""PackWeights, and PackedLinear on what it has packed."""

import ctypes
import math

import pytest
import torch

from scripts import capi
from support import FLOATS_UP_TO_32, HALVES, Buffer, assert_same_bits, each, fails
from support import checkpoints as random
from support.checkpoints import F8, LAYERS

BF16, F32 = torch.bfloat16, torch.float32


class Layer:
    def __init__(self, device, checkpoint, place=Buffer.of, **changes):
        self.device, self.checkpoint = device, checkpoint
        parts = [part if part is None else place(part) for part in (checkpoint.parts | changes).values()]
        settings = checkpoint.format.encode(), checkpoint.weights.shape[1]
        self.layout = capi.PackedLayout(device.handle, [part and part.layout for part in parts], *settings)
        self.packed = Buffer(torch.uint8, (self.layout.bytes,))
        device.run("PackWeights", [self.packed], parts, settings)

    def __call__(self, x, bias=None, place=Buffer.of):
        y = place(torch.full((len(x), self.layout.out_features), math.nan, dtype=x.dtype))
        inputs = [place(x), self.packed, bias if bias is None else place(bias)]
        self.device.run("PackedLinear", [y], inputs, [ctypes.byref(self.layout)])
        return y.read()

    def check(self, rows, dtype, place=Buffer.of):
        n, k = self.checkpoint.weights.shape
        x, bias = torch.randn(rows, k).to(dtype), torch.randn(n).to(dtype) if rows % 2 else None
        self.checkpoint.assert_multiplies(self(x, bias, place), x, 0 if bias is None else bias.double())


def check_every_kernel(device, case):
    layer = Layer(device, LAYERS[case]())
    for rows, dtype in (
        (1, torch.float16),
        (35, torch.float16),
        *((m, t) for m in (1, 3, 13, 18) for t in (BF16, F32)),
    ):
        layer.check(rows, dtype)


@each(LAYERS)
def test_each_format_on_each_cpu(cpu, case):
    check_every_kernel(cpu, case)


@each(LAYERS)
def test_each_format_on_a_gpu(gpu, case):
    check_every_kernel(gpu, case)


@each(["GPTQ", "compressed bytes", "FP8 blocks", "MXFP4", "NVFP4", "Q5_K", "Q6_K"], HALVES)
def test_each_code_compiles(device, case, dtype):
    checkpoint = LAYERS[case]()
    parts = [part if part is None else capi.Layout.of(part) for part in checkpoint.parts.values()]
    layout = capi.PackedLayout(device.handle, parts, checkpoint.format.encode())
    for rows in (1, 35):
        y, x = (capi.Layout(dtype, (rows, width)) for width in checkpoint.weights.shape)
        device.create("PackedLinear", y, x, capi.Layout(torch.uint8, (layout.bytes,)), None, ctypes.byref(layout))


def test_both_operators_compile(main_device):
    weight = Buffer.of(LAYERS["Q4_0"]().parts["weight"])
    layout = capi.PackedLayout(main_device.handle, [weight.layout, *[None] * 4], b"Q4_0")
    packed, y, x = (
        Buffer(torch.uint8, (layout.bytes,)),
        Buffer(BF16, (1, 55)),
        Buffer.of(torch.zeros(1, 288, dtype=BF16)),
    )
    linear = main_device.create("PackedLinear", y, x, packed, None, ctypes.byref(layout))
    main_device.run("PackWeights", [packed], [weight, *[None] * 4], [b"Q4_0", 0])
    main_device.execute(linear, [y], [x, packed, None], [])
    assert not y.read().any()


LARGE = {
    "GPTQ": lambda: random.gptq(600, 4096, act_order=True),
    "AWQ": lambda: random.awq(600, 4096),
    "compressed words": lambda: random.compressed_words(580, 4096),
    "FP8": lambda: random.fp8(600, 4096),
    "Q5_K": lambda: random.from_gguf("Q5_K", 600, 4096),
}


@pytest.mark.large
@each(LARGE)
def test_several_tiles_of_columns(real_device, case):
    Layer(real_device, LARGE[case]()).check(2, F32)


# Rows, outputs and inputs. The small layers above have only the narrowest tiles.
TILINGS = {
    "every height of tile": [(rows, 33000, 128) for rows in (7, 16, 30, 45, 64, 90, 125, 500)],
    "split-K": [(1, 40, 16384), (13, 264, 8192), (100, 520, 4224)],
    "warps take turns": [(1, 4200, 1408), (2, 4200, 1408), (20, 8456, 896)],
}


@each(TILINGS)
def test_tilings_on_a_gpu(gpu, case):
    layers = {(n, k): Layer(gpu, random.awq(n, k, 128)) for n, k in {shape[1:] for shape in TILINGS[case]}}
    for rows, n, k in TILINGS[case]:
        layers[n, k].check(rows, BF16)


def test_packed_weights_at_any_word(real_device):
    layer = Layer(real_device, LAYERS["AWQ"]())
    layer.packed = Buffer.of(layer.packed.read(), offset=4)
    for rows in (1, 35):
        layer.check(rows, BF16)


@each(dtypes=[BF16, F32])
def test_several_blocks_of_rows(real_device, dtype):
    Layer(real_device, random.awq(104, 64)).check(1100, dtype)


@pytest.mark.large
def test_more_rows_than_stay_in_the_cache(real_device):
    """With AMX, several strips then take turns with each part of K."""
    Layer(real_device, random.from_gguf("Q4_0", 820, 4128)).check(270, BF16)


def backwards(tensor):
    """Transposed, padded and off its alignment."""
    return Buffer.in_order(tensor, range(tensor.dim())[::-1], padding=3, offset=1)


@each(LAYERS)
def test_any_strides(real_device, case):
    checkpoint = LAYERS[case]()
    layer = Layer(real_device, checkpoint, backwards)
    assert_same_bits(layer.packed, Layer(real_device, checkpoint).packed)
    layer.check(3, BF16, backwards)


@each(["GPTQ, act-order", "Q4_K", "Q8_0"], FLOATS_UP_TO_32)
def test_an_infinite_input(real_device, case, dtype):
    checkpoint = LAYERS[case]()
    x = torch.randn(13, checkpoint.weights.shape[1]).to(dtype)
    x[1, 0], x[10, 200] = math.inf, -math.inf
    layer = Layer(real_device, checkpoint)
    for rows in (x, x[:2], x[1:2]):
        checkpoint.assert_multiplies(layer(rows), rows)


@pytest.mark.parametrize("rows", [1, 20])
@each(["FP8 blocks", "MXFP4", "NVFP4"])
def test_a_nan_reaches_its_column_alone(real_device, case, rows):
    checkpoint = LAYERS[case]()
    checkpoint.parts["weight" if case == "FP8 blocks" else "scales"].view(torch.uint8)[5, 2] = 255
    checkpoint.weights[5] = math.nan
    x = torch.randn(rows, checkpoint.weights.shape[1])
    checkpoint.assert_multiplies(Layer(real_device, checkpoint)(x), x)


@each(dtypes=[BF16, F32])
def test_every_f8_code_is_read_exactly(real_device, dtype):
    codes = torch.arange(256).byte().view(F8).view(256, 1)
    layer = Layer(
        real_device, random.Checkpoint("fp8", codes.double(), {"weight": codes, "weight_scale": torch.ones(())})
    )
    for rows in (1, 8):
        want = codes.T.to(dtype).expand(rows, -1)
        torch.testing.assert_close(layer(torch.ones(rows, 1, dtype=dtype)), want, rtol=0, atol=0, equal_nan=True)


@each(["mxfp4", "nvfp4"])
def test_every_scale_byte_is_read_exactly(real_device, case):
    width, dtype = (32, torch.float8_e8m0fnu) if case == "mxfp4" else (16, F8)
    scales, ones = torch.arange(256).byte().view(256, 1), torch.full((256, width // 2), 0x22).byte()
    tensors = {"scales": scales} if case == "mxfp4" else {"scales": scales.view(F8), "weight_scale_2": torch.ones(())}
    layer = Layer(real_device, random.Checkpoint(case, torch.empty(256, width), tensors | {"weight": ones}))
    torch.testing.assert_close(layer(torch.eye(1, width)), scales.view(dtype).float().T, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize(
    ("group", "message"), [(-1, "g_idx holds -1; need 0 to 3"), (4, "g_idx holds 4"), (3, "holds 33; need 0 to 32")]
)
def test_bad_groups(real_device, group, message):
    checkpoint = random.gptq(8, 128, group=32)
    checkpoint.tensors["g_idx"][0] = group
    with fails("BAD_PARAM", message):
        Layer(real_device, checkpoint)


def spoiled(tensor):
    """Neither a dtype nor a shape of these suits any part of any layer."""
    yield tensor.double()
    yield tensor[None, None, None, None] if tensor.numel() > 1 else tensor.new_zeros(2, 0)
    for d in range(tensor.dim()):
        yield tensor.new_zeros([1001 if i == d else n for i, n in enumerate(tensor.shape)])


@each([name for name in LAYERS if name != "FP8 tensor"])
def test_a_wrong_tensor_is_named(real_device, case):
    checkpoint = LAYERS[case]()
    for name, part in checkpoint.parts.items():
        for wrong in spoiled(part) if part is not None else [torch.zeros(3, 1001, dtype=torch.int64)]:
            if name == "weight" and wrong.shape[1:] == part.shape[1:] and len(wrong) == 1001:
                continue  # It may be a layer of more outputs.
            with pytest.raises(capi.InfiniError, match=rf"\b{name}\b"):
                Layer(real_device, checkpoint, **{name: wrong})


def test_what_else_is_refused(real_device):
    checkpoint = random.awq(8, 64)
    with fails("NULL_POINTER", "awq needs zeros"):
        Layer(real_device, checkpoint, zeros=None)
    with fails("BAD_PARAM", 'format is "int4"; need one of gptq, gptq_v2'):
        Layer(real_device, random.Checkpoint("int4", checkpoint.weights, checkpoint.tensors))
    with fails("BAD_TENSOR_SHAPE", "equal groups of a multiple of 16"):
        Layer(real_device, random.awq(8, 64, group=8))
    with fails("BAD_TENSOR_SHAPE", "the limit is 2^24"):
        capi.PackedLayout(real_device.handle, [capi.Layout(torch.uint8, (2**24 + 1, 18)), *[None] * 4], b"Q4_0")
    layer = Layer(real_device, checkpoint)
    with fails("BAD_TENSOR_SHAPE", "x is [1, 32], but the layer has 64 inputs"):
        layer(torch.zeros(1, 32))
    layer.layout.in_features = 32
    with fails("BAD_PARAM", "layout is not as infiniopGetPackedLayout has written it"):
        layer(torch.zeros(1, 32))
