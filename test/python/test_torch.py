import pytest
import torch
import torch.nn.functional as F

import infiniop
import infiniop.torch as ops


def samples(device):
    x, row, heads, table = (torch.randn(shape, device=device) for shape in ((8, 3), (8,), (2, 2, 4, 8), (5, 4)))
    x = x.t()
    tables, lengths, starts = (torch.tensor(values, device=device) for values in ([[1], [0]], [3, 4], [0, 1, 2]))
    return {
        "layer_norm": (x, [8], row, row),
        "rms_norm": (x, [8], row),
        "add_rms_norm": (x, x, row),
        "softmax": (x, 0),
        "log_softmax": (x, -1),
        "gelu": (x, "tanh"),
        "silu": (x,),
        "tanh": (x,),
        "swiglu": (row, x),
        "silu_and_mul": (x,),
        "linear": (x, x, row[:3]),
        "experts": (x[:2], tables, x[:2, :1], heads[0], heads[0, :, :2].mT),
        "rope": (heads, lengths, table, table),
        "scaled_dot_product_attention": (heads, heads, heads[..., :4], None, 0.0, True),
        "flash_attention": (heads, heads, heads, lengths, True),
        "paged_attention": (heads[0], heads, heads, tables, lengths),
        "paged_attention_prefill": (heads[0], heads, heads, tables, lengths, starts),
    }


@pytest.mark.parametrize("name", samples("cpu"))
def test_an_operator_describes_its_results_truly(real_device, name):
    arguments = samples(real_device.torch)[name]
    torch.testing.assert_close(getattr(ops, name)(*arguments), getattr(infiniop, name)(*arguments), rtol=0, atol=0)
    packet = getattr(torch.ops.infiniop, name)
    for overload in packet.overloads():
        torch.library.opcheck(getattr(packet, overload), arguments, test_utils=("test_schema", "test_faketensor"))


@pytest.mark.parametrize("name", ["flash_attention", "paged_attention", "paged_attention_prefill"])
def test_the_options_of_attention_are_traced(real_device, name):
    arguments = samples(real_device.torch)[name]
    scales, sinks = torch.rand(1, device=real_device.torch), torch.rand(arguments[0].shape[1], device=real_device.torch)
    options = {"window": 2, "softcap": 1.5, "sinks": sinks, "v_scale": scales, "return_lse": True}
    compiled = torch.compile(lambda: getattr(ops, name)(*arguments, **options), fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(), getattr(infiniop, name)(*arguments, **options), rtol=0, atol=0)


def test_survives_a_full_graph_compilation(real_device):
    def block(library, x, weight):
        heads = library.rms_norm(x, [x.shape[-1]], weight, 1e-6).transpose(1, 2)
        return library.gelu(library.scaled_dot_product_attention(heads, heads, heads, is_causal=True) + 1)

    compiled = torch.compile(lambda x, weight: block(ops, x, weight), fullgraph=True, dynamic=True, backend="aot_eager")
    for tokens in (5, 9):
        x, weight = torch.randn(2, tokens, 3, 16, device=real_device.torch), torch.rand(16, device=real_device.torch)
        torch.testing.assert_close(compiled(x, weight), block(F, x, weight))


def test_gradients_are_refused():
    x = torch.ones(4, requires_grad=True)
    with pytest.raises(infiniop.Error, match="requires gradients"):
        ops.silu(x)
    with torch.no_grad():
        torch.testing.assert_close(ops.silu(x), F.silu(x))


@pytest.mark.parametrize("backend", ["aot_eager", "infiniop"])
def test_packed_layers_and_expressions_are_traced(real_device, random, backend):
    stored = {"weight": random(8, 32).to(torch.float8_e4m3fn), "weight_scale": random(8, 1), "bias": random(8)}
    text, dtypes = "y = x * n + w; positive = x > n", {"positive": torch.bool}
    layer, expression = ops.PackedLinear("fp8", **stored), ops.fuse(text, dtypes=dtypes)
    x, weight = random(3, 16), random(32, 16)
    compiled = torch.compile(
        lambda x: expression(layer(ops.linear(x, weight)), 2, w=x[:, :1]), fullgraph=True, backend=backend
    )
    packed = infiniop.PackedLinear("fp8", **stored)(infiniop.linear(x, weight))
    torch.testing.assert_close(compiled(x), infiniop.fuse(text, dtypes=dtypes)(packed, 2, x[:, :1]), rtol=0, atol=0)
