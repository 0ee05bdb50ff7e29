import copy

import pytest
import torch

import infiniop
from support import each
from support.architectures import model_of

SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "vocab_size": 50}
SIZES |= {"initializer_range": 0.3, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
GROUPED = {"num_key_value_heads": 2, "head_dim": 8}
DECODERS = {
    "Llama": GROUPED,
    "Mistral": GROUPED | {"sliding_window": 4},
    "Gemma2": GROUPED | {"sliding_window": 4, "attn_logit_softcapping": 0.5, "query_pre_attn_scalar": 4},
    "GptOss": GROUPED | {"sliding_window": 4, "num_local_experts": 2, "num_experts_per_tok": 1},
    "Bloom": {},  # It has attention of its own, but takes our mask.
}
ENCODERS = {"Bert": {}, "ModernBert": {"local_attention": 4, "global_attn_every_n_layers": 2}}
IDS = torch.arange(28).view(2, 14) + 3
RIGHT_PADDING = (torch.arange(14) < torch.tensor([[14], [9]])).long()


def models(kind, settings, device, auto="AutoModel"):
    """With eager attention, and with ours."""
    import transformers

    import infiniop.transformers  # noqa: F401

    config, made = getattr(transformers, f"{kind}Config")(**settings), []
    for name in ("eager", "infiniop"):
        torch.manual_seed(0)
        model = getattr(transformers, auto).from_config(copy.deepcopy(config), attn_implementation=name)
        made.append(model.eval().to(device.torch))
    return made


def assert_agree(pair, results_of):
    eager, ours = pair
    torch.testing.assert_close(results_of(ours), results_of(eager), rtol=0, atol=1e-4)


@each(DECODERS)
@pytest.mark.parametrize("cache", ["dynamic", "static"])
@pytest.mark.parametrize("padded", [False, True])
def test_generation(real_device, case, cache, padded):
    mask = (RIGHT_PADDING.flip(1) if padded else torch.ones_like(IDS)).to(real_device.torch)
    options = {"cache_implementation": cache, "disable_compile": True, "min_new_tokens": 3, "max_new_tokens": 3}
    options |= {"attention_mask": mask, "output_logits": True, "return_dict_in_generate": True}
    pair = models(case, SIZES | DECODERS[case], real_device, "AutoModelForCausalLM")
    assert_agree(pair, lambda model: model.generate(IDS.to(real_device.torch), **options).logits)


@each(ENCODERS)
def test_encoders(real_device, case):
    ids, mask = IDS.to(real_device.torch), RIGHT_PADDING.to(real_device.torch)
    pair = models(case, SIZES | ENCODERS[case], real_device)
    assert_agree(pair, lambda model: (model(ids)[0], model(ids, mask)[0][mask > 0]))


def test_position_biases_and_cross_attention(real_device):
    ids, mask = IDS.to(real_device.torch), RIGHT_PADDING.to(real_device.torch)
    pair = models(
        "T5", {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 4, "vocab_size": 50}, real_device
    )
    assert_agree(pair, lambda model: [model(ids, m, decoder_input_ids=ids[:, :5])[0] for m in (None, mask)])


def test_autocast_and_compile(real_device):
    ids, (eager, ours) = IDS.to(real_device.torch), models("Llama", SIZES | GROUPED, real_device)
    exact = eager(ids)[0]
    with torch.autocast(real_device.torch, torch.bfloat16):
        assert (ours(ids)[0] - exact).norm() < 1.5 * (eager(ids)[0] - exact).norm()
    with torch.no_grad():
        got = torch.compile(ours, backend="aot_eager", fullgraph=True)(ids)[0]
    torch.testing.assert_close(got, exact, rtol=0, atol=1e-4)


def test_training_is_an_error(real_device):
    ids, (_, ours) = IDS.to(real_device.torch), models("Bert", SIZES, real_device)
    with pytest.raises(infiniop.Error, match="a backward pass"):
        ours(ids)[0].sum().backward()
    with pytest.raises(infiniop.Error, match=r"dropout, which model.eval\(\) turns off"):
        ours.train()(ids)


@pytest.mark.parametrize("name", ["qwen3_moe", "gpt_oss"])
def test_experts(real_device, name):
    import infiniop.transformers

    model, ids = model_of(name, experts_implementation="eager").to(real_device.torch), IDS.to(real_device.torch)
    expected = model(ids).logits
    model.set_experts_implementation("infiniop")
    torch.testing.assert_close(logits := model(ids).logits, expected, rtol=0, atol=1e-4)
    with pytest.raises(infiniop.Error, match="backward pass"):
        logits.sum().backward()
