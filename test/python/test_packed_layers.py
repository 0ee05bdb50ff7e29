import gguf
import numpy
import pytest
import torch

import infiniop
from support import each
from support.checkpoints import F8, LAYERS, Checkpoint, gptq


def layer_of(checkpoint, device, **changes):
    tensors = {
        name: t.to(device.torch) if torch.is_tensor(t) else t for name, t in (checkpoint.tensors | changes).items()
    }
    return infiniop.PackedLinear(checkpoint.format, **tensors)


@each(LAYERS)
def test_each_row_count(real_device, case):
    checkpoint = LAYERS[case]()
    layer, (n, k) = layer_of(checkpoint, real_device), checkpoint.weights.shape
    assert (layer.out_features, layer.in_features) == (n, k)
    x = torch.randn(300, k).bfloat16()
    placed = x.to(real_device.torch)
    results = torch.cat([layer(placed[:rows]) for rows in range(301)]).cpu().split(list(range(301)))
    # A result that repeats the rows of a right one is right.
    for got, following in zip(results, [*results[1:], None], strict=True):
        if following is None or not torch.equal(got, following[:-1]):
            checkpoint.assert_multiplies(got, x[: len(got)])


INT4 = {"num_bits": 4, "strategy": "group", "group_size": 128}
FP4 = {"num_bits": 4, "type": "float"}
SCHEMES = {
    "W4A16": ("pack-quantized", INT4),
    "W4A16, asymmetric": ("pack-quantized", INT4 | {"symmetric": False}),
    "W8A16, asymmetric": ("pack-quantized", {"num_bits": 8, "strategy": "channel", "symmetric": False}),
    "W4A16, one scale": ("pack-quantized", {"num_bits": 4, "strategy": "tensor", "symmetric": False}),
    "W8A8": ("int-quantized", {"num_bits": 8, "strategy": "channel"}),
    "FP8": ("float-quantized", {"type": "float", "strategy": "tensor"}),
    "FP8 channels": ("float-quantized", {"type": "float", "strategy": "channel"}),
    "FP8 blocks": ("float-quantized", {"type": "float", "strategy": "block", "block_structure": [128, 128]}),
    "NVFP4": ("nvfp4-pack-quantized", FP4 | {"strategy": "tensor_group", "group_size": 16, "scale_dtype": F8}),
    "MXFP4": ("mxfp4-pack-quantized", FP4 | {"strategy": "group", "group_size": 32, "scale_dtype": torch.uint8}),
}


@each(SCHEMES)
def test_what_compressed_tensors_writes(real_device, case):
    from compressed_tensors.compressors import BaseCompressor
    from compressed_tensors.quantization import QuantizationArgs, QuantizationScheme

    format, settings = SCHEMES[case]
    arguments, (n, k) = QuantizationArgs(**settings), (200, 384)
    shape = {"tensor": (1,), "channel": (n, 1), "block": (2, 3)}.get(settings["strategy"]) or (
        n,
        k // arguments.group_size,
    )
    # With powers of two, the package rounds no weight when it decompresses to BF16.
    state = {"weight": torch.randn(n, k), "weight_scale": 2.0 ** torch.randint(-4, 0, shape)}
    if not arguments.symmetric:
        state["weight_zero_point"] = torch.randint(-8, 8, shape, dtype=torch.int8)
    if case == "NVFP4":
        state["weight_global_scale"] = torch.tensor([0.25])
    compressor = BaseCompressor.get_value_from_registry(format)
    scheme = QuantizationScheme(targets=["Linear"], weights=arguments)
    stored = compressor.compress(state, scheme)
    weights = compressor.decompress(stored, scheme)["weight"].double()
    x = torch.randn(3, k)
    for name in (format, "compressed-tensors"):
        checkpoint = Checkpoint(name, weights, stored | {"input_scale": torch.ones(1)})
        checkpoint.assert_multiplies(layer_of(checkpoint, real_device)(x.to(real_device.torch)).cpu(), x)


@each(["Q4_0", "Q8_0"])
def test_a_gguf_file_in_numpy(case, tmp_path):
    kind, path = gguf.GGMLQuantizationType[case], tmp_path / "layer.gguf"
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tensor("weight", gguf.quantize(torch.randn(20, 64).numpy(), kind), raw_dtype=kind)
    for write in (
        writer.write_header_to_file,
        writer.write_kv_data_to_file,
        writer.write_tensors_to_file,
        writer.close,
    ):
        write()
    stored = gguf.GGUFReader(path).tensors[0]
    layer, x = infiniop.PackedLinear(stored.tensor_type.name, weight=stored.data), torch.randn(2, 64)
    got = layer(x.numpy())
    assert isinstance(got, numpy.ndarray)
    Checkpoint(case, torch.from_numpy(gguf.dequantize(stored.data, kind)).double()).assert_multiplies(
        torch.from_numpy(got), x
    )


def test_batches_a_bias_and_out(real_device):
    checkpoint, bias = gptq(24, 256), torch.randn(24).half()
    layer, x = layer_of(checkpoint, real_device, bias=bias), torch.randn(2, 3, 256)
    added = bias.double()
    for tensor in (*checkpoint.tensors.values(), bias):  # The layer has its own.
        tensor.zero_()
    out = torch.empty(24, 3, 2, device=real_device.torch).permute(2, 1, 0)
    assert layer(x.to(real_device.torch), out=out) is out
    checkpoint.assert_multiplies(out.cpu(), x, added)
    checkpoint.assert_multiplies(layer(x[1, 2].to(real_device.torch)).cpu(), x[1, 2], added)


@pytest.mark.parametrize(
    ("case", "changes", "message"),
    [
        ("GPTQ", {"qzeros": None}, "gptq needs qzeros"),
        ("GPTQ", {"qweight": None}, "gptq needs qweight"),
        ("GPTQ", {"qzeros": torch.zeros(4, 12).int()}, r"qzeros is \[4, 12\], but scales is \[4, 104\]"),
        ("GPTQ", {"qweight": torch.zeros(64, 104).long()}, "qweight is I64"),
        ("GPTQ", {"bias": torch.zeros(8)}, r"bias is \[8\], but the layer has 104 outputs"),
        ("GPTQ", {"g_idx": torch.full((512,), 9).int()}, "g_idx holds 9"),
        (
            "AWQ",
            {"g_idx": torch.zeros(320).int()},
            "awq has no g_idx; its tensors are qweight, scales, qzeros and bias",
        ),
        ("FP8 blocks", {"weight_scale": torch.ones(1)}, "weight_scale and weight_scale_inv are names of one tensor"),
        ("FP8 blocks", {"weight_scale_inv": torch.ones(7, 3)}, r"weight_scale_inv is \[7, 3\]"),
        ("NVFP4", {"weight_scale_2": None}, "nvfp4 needs weight_scale_2"),
        ("compressed words", {"weight_shape": None}, r"weight_shape\[1\] is needed"),
        ("compressed words", {"weight_shape": (52, 288)}, r"weight_shape holds \[52, 288\], but there are 53"),
        (
            "Q4_K",
            {"weight": torch.zeros(4, 210).byte()},
            r"weight is \[4, 210\]; need rows of whole blocks, each of 144",
        ),
    ],
)
def test_messages_use_the_checkpoints_names(real_device, case, changes, message):
    with pytest.raises(infiniop.Error, match=message):
        layer_of(LAYERS[case](), real_device, **changes)


def test_other_mistakes(real_device):
    checkpoint = gptq(64, 256)
    with pytest.raises(infiniop.Error, match="the format is 'Q3_K'; need one of gptq"):
        infiniop.PackedLinear("Q3_K", weight=torch.zeros(1, 110).byte())
    with pytest.raises(TypeError, match="scales must be an array"):
        layer_of(checkpoint, real_device, scales=0.5)
    x = torch.zeros(1, 256, device=real_device.torch).half()
    with pytest.raises(infiniop.Error, match=r"input is \[1, 128\], but the layer has 256 inputs"):
        layer_of(checkpoint, real_device)(x[:, :128])
    with pytest.raises(infiniop.Error, match="as a checkpoint has it; pass the checkpoint's tensors to"):
        infiniop.gptq_marlin_gemm(x, *(checkpoint.tensors[name].to(x.device) for name in ("qweight", "scales")))
