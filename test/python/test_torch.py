import copy
import os
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F

import infiniop
import infiniop.torch as ops
from examples.llama.generate import DEFAULT_MODEL
from scripts import capi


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

    compiled = torch.compile(lambda x, weight: block(ops, x, weight), fullgraph=True, dynamic=True)
    for tokens in (5, 9):
        x, weight = torch.randn(2, tokens, 3, 16, device=real_device.torch), torch.rand(16, device=real_device.torch)
        torch.testing.assert_close(compiled(x, weight), block(F, x, weight))


def test_gradients_are_refused():
    x = torch.ones(4, requires_grad=True)
    with pytest.raises(infiniop.Error, match="requires gradients"):
        ops.silu(x)
    with torch.no_grad():
        torch.testing.assert_close(ops.silu(x), F.silu(x))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("Llama", {"is_causal": False}),
        ("Llama", {"hidden_act": "swish", "mlp_bias": True, "attention_bias": True, "sliding_window": 4}),
        ("Qwen2", {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 1}),
        ("Qwen2", {"is_causal": False}),
    ],
)
@torch.no_grad()
def test_the_example_follows_the_configuration(kind, settings):
    import transformers

    from examples.transformers.speed_up import speed_up

    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "vocab_size": 50}
    config = getattr(transformers, f"{kind}Config")(
        **sizes, **settings, num_attention_heads=4, num_key_value_heads=2, initializer_range=0.3
    )
    # A padded position may see no key at all. We follow eager attention there, from which SDPA differs.
    original = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    ids = torch.randint(50, (2, 14))

    def logits_of(model):
        results = [model(ids[:, :10])]
        for part in (ids[:, 10:11], ids[:, 11:]):
            results.append(model(part, past_key_values=results[-1].past_key_values))
        padded = model(ids, attention_mask=(torch.arange(14) < torch.tensor([[14], [9]])).long())
        return [result.logits for result in (*results, padded)]

    torch.testing.assert_close(logits_of(speed_up(copy.deepcopy(original))), logits_of(original), rtol=0, atol=1e-4)


def test_the_example_keeps_a_real_model_s_logits(real_device):
    script = capi.REPOSITORY / "examples/transformers/speed_up.py"
    model = os.environ.get("INFINI_TEST_CHAT_MODEL", DEFAULT_MODEL)
    options = [
        "--model",
        model,
        "--device",
        real_device.torch,
        "--dtype",
        "float32",
        "--prompt",
        "40",
        "--new",
        "2",
        "--runs",
        "1",
    ]
    assert "with InfiniOP" in subprocess.check_output([sys.executable, script, *options], text=True)
