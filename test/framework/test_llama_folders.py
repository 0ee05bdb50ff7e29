"""What examples/llama makes of a checkpoint's folder."""

import json
from functools import partial

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from support import checkpoints
from support.llama import (
    GEMMA,
    LLAMA_3_ROPE,
    SIZES,
    YARN,
    edit_config,
    edit_generation,
    in_float64,
    llama,
    save_random_model,
    tokens_of,
    truncate,
)


def rename(new_name_of, file="model.safetensors"):
    """A tensor whose new name is None is dropped."""

    def edit(folder):
        tensors = {new_name_of(name): t.clone() for name, t in load_file(folder / "model.safetensors").items()}
        tensors.pop(None, None)
        save_file(tensors, folder / file, {"format": "pt"})

    return edit


def remove(file):
    return lambda folder: (folder / file).unlink()


TIE = edit_config(tie_word_embeddings=True)
OLD_LLAMA_3_ROPE = {key: value for key, value in LLAMA_3_ROPE.items() if not key.startswith(("original", "rope_theta"))}
FOLDERS = {
    "both keys for RoPE": [edit_config(rope_scaling={"type": "linear", "factor": 4.0})],
    "an empty rope_scaling": [edit_config(rope_scaling={}, rope_theta=10.0)],
    "RoPE's settings outside it": [
        edit_config(rope_scaling=OLD_LLAMA_3_ROPE, rope_theta=500.0, max_position_embeddings=64)
    ],
    "an original context outside RoPE": [edit_config(original_max_position_embeddings=16)],
    "dynamic RoPE, and swish": [edit_config(rope_scaling={"rope_type": "dynamic", "factor": 2.0}, hidden_act="swish")],
    "YaRN's rarer settings": [
        edit_config(rope_scaling=YARN | {"truncate": False, "beta_fast": 4, "mscale": 2.0, "mscale_all_dim": 0.5})
    ],
    "YaRN without a factor": [edit_config(rope_scaling=YARN | {"factor": None, "attention_factor": 1.5})],
    "mistral: a window in some layers": [edit_config(layer_types=["sliding_attention", "full_attention"])],
    "mistral: no window": [edit_config(sliding_window=None)],
    "qwen3 with yarn: windows from a layer on": [edit_config(layer_types=None, sliding_window=9)],
    "qwen3 moe: plain weights, and a window": [
        edit_config(norm_topk_prob=False, mlp_only_layers=[], decoder_sparse_step=2),
        edit_config(use_sliding_window=True, sliding_window=9),
    ],
    "gemma3: the older keys": [
        edit_config(layer_types=None, sliding_window_pattern=2, rope_parameters=None, rope_theta=5e4),
        edit_config(rope_local_base_freq=100.0, rope_scaling={"rope_type": "linear", "factor": 3.0}),
    ],
    "a window that is not reached": [edit_config(sliding_window=40)],
    "tied, with a head of its own": [TIE],
    "tied, with only the head": [TIE, rename(lambda name: None if "embed_tokens" in name else name)],
    "a base model": [TIE, rename(lambda name: name[6:] if name.startswith("model.") else None)],
    "a prefix on the head": [rename(lambda name: name.replace("lm_head", "model.lm_head"))],
    "weights in a named file": [
        rename(
            lambda name: (
                name.replace("layers.0", "layers.1") if "layers.0" in name else name.replace("layers.1", "layers.0")
            ),
            "other.safetensors",
        ),
        edit_config(transformers_weights="other.safetensors"),
    ],
    "a repetition penalty": [edit_generation(repetition_penalty=0.5, min_p=0.1, num_beams=1, suppress_tokens=[])],
    "generation settings in config.json": [remove("generation_config.json"), edit_config(repetition_penalty=0.5)],
    "end tokens": [edit_generation(eos_token_id=list(range(150)))],
    "end tokens that do not count": [edit_config(eos_token_id=list(range(300)))],
}


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_means_what_it_means_to_transformers(tmp_path, name):
    save_random_model(tmp_path, name.partition(":")[0] if ":" in name else "llama")
    for edit in FOLDERS[name]:
        edit(tmp_path)
    assert_read_as_transformers_does(tmp_path)


@pytest.mark.parametrize("save_original_format", [True, False])
def test_the_language_model_of_a_gemma_that_sees_images(tmp_path, save_original_format):
    vision = dict.fromkeys(("hidden_size", "intermediate_size", "image_size"), 16) | {"patch_size": 8}
    vision |= {"num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.Gemma3Config(text_config=SIZES | GEMMA, vision_config=vision, mm_tokens_per_image=4)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(
        tmp_path, save_original_format=save_original_format
    )
    assert_read_as_transformers_does(tmp_path)


def assert_read_as_transformers_does(tmp_path):
    prompt, logits = torch.randint(300, (1, 30)), tmp_path / "logits.json"
    want = transformers.AutoModelForCausalLM.from_pretrained(tmp_path).generate(
        prompt, max_new_tokens=6, do_sample=False, output_logits=True, return_dict_in_generate=True
    )
    new = tokens_of("cpu", tmp_path, "--dtype", "F32", "--tokens", 6, "--logits", logits, *prompt[0].tolist())
    assert new == want.sequences[0, 30:].tolist()
    torch.testing.assert_close(torch.tensor(json.loads(logits.read_text())), torch.cat(want.logits), rtol=0, atol=1e-3)


def test_sampling_takes_the_folder_s_settings(real_device, tmp_path):
    save_random_model(tmp_path)
    edit_generation(top_k=1, repetition_penalty=100)(tmp_path)
    command = [real_device.name, tmp_path, "--tokens", 8, *range(250)]
    greedy = tokens_of(*command)
    assert min(greedy) >= 250
    assert len(set(greedy)) == 8
    assert tokens_of(*command, "--temperature", 5) == greedy != tokens_of(*command, "--temperature", 5, "--top-k", 0)
    edit_generation(top_k=0, min_p=1.0)(tmp_path)
    assert tokens_of(*command, "--temperature", 5) == greedy != tokens_of(*command, "--temperature", 5, "--min-p", 0)
    edit_generation(typical_p=0.1)(tmp_path)
    assert "typical_p = 0.1 is not supported" in llama(*command, "--temperature", 1).stderr


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (truncate, ".safetensors: it is truncated before the end of"),
        (lambda folder: max(folder.glob("*.safetensors")).unlink(), ".safetensors: cannot open it"),
        (
            lambda folder: (folder / "model.safetensors.index.json").unlink(),
            "has neither model.safetensors nor an index",
        ),
        (lambda folder: (folder / "config.json").write_text("{"), "config.json: [json.exception.parse_error"),
        (edit_config(model_type="gpt2"), "config.json: model_type is gpt2; need llama, mistral, qwen2"),
        (edit_config(quantization_config={"quant_method": "hqq"}), "need gptq, awq, fp8 or compressed-tensors"),
        (edit_config(quantization_config={"quant_method": "awq", "version": "gemv"}), "AWQ's version gemv"),
        (edit_config(quantization_config={"quant_method": "gptq", "checkpoint_format": "marlin"}), "format marlin"),
        (edit_config(rope_parameters={"rope_type": "longrope"}), "the RoPE type longrope is not supported"),
        (edit_config(rope_scaling={"type": "yarn"}), "rope_scaling: factor is missing"),
        (edit_config(rope_scaling={"type": "linear"}), "rope_scaling: factor is missing; need a number"),
        (edit_config(rope_parameters={"full_attention": LLAMA_3_ROPE}), "a RoPE for each type of layer"),
        (edit_config(is_causal=False), "config.json: is_causal = false is not supported"),
        (edit_config(sliding_window=8), "context of 8, which is its sliding_window"),
        (edit_config(layer_types=["full_attention", "sliding_attention"]), "sliding_attention in layer_types"),
        (edit_config(per_layer_config={"1": {"rms_norm_eps": 1}}), "per_layer_config = "),
        (edit_config(tie_word_embeddings="yes"), "tie_word_embeddings is yes; need a boolean"),
        (lambda folder: (folder / "adapter_config.json").write_text("{}"), "an adapter that is not merged"),
        (edit_generation(num_beams=4), "generation_config.json: num_beams = 4 is not supported"),
        (edit_generation(suppress_tokens=[3]), "suppress_tokens = [3] is not supported"),
        (edit_config(num_attention_heads=0), "num_attention_heads is 0; need a whole number"),
        (edit_config(num_hidden_layers=3), "no shard has the tensor model.layers.2.input_layernorm.weight"),
        (edit_config(intermediate_size=100), "gate_proj.weight is [200,128], but config.json implies [100,128]"),
        (edit_config(vocab_size=5), "token 7 is not in the vocabulary"),
        (edit_config(max_position_embeddings=64), "exceed the model's context of 64"),
    ],
)
def test_a_bad_checkpoint_is_explained(tmp_path, damage, message):
    save_random_model(tmp_path, shard_size="300KB")
    damage(tmp_path)
    result = llama("cpu", tmp_path, 7)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


QUANTISED = {
    "GPTQ": ({"quant_method": "gptq"}, partial(checkpoints.gptq, group=64, act_order=True)),
    "GPTQ v2": ({"quant_method": "gptq", "checkpoint_format": "gptq_v2"}, partial(checkpoints.gptq, format="gptq_v2")),
    "AWQ": ({"quant_method": "awq", "version": "gemm"}, checkpoints.awq),
    "FP8": ({"quant_method": "fp8", "weight_block_size": [128, 128]}, checkpoints.fp8),
    "W4A16": ({"quant_method": "compressed-tensors", "format": "pack-quantized"}, checkpoints.compressed_words),
}


@pytest.mark.parametrize("name", QUANTISED)
def test_a_quantised_folder_gives_the_logits_of_its_weights(real_device, tmp_path, name):
    settings, draw = QUANTISED[name]
    model = save_random_model(tmp_path, "qwen2", intermediate_size=192).double()
    tensors = load_file(tmp_path / "model.safetensors")
    for path, layer in model.model.named_modules(prefix="model"):
        if isinstance(layer, torch.nn.Linear) and not path.endswith("1.mlp.down_proj"):  # One stays as it is.
            stored = draw(*tensors.pop(f"{path}.weight").shape)
            layer.weight.copy_(stored.weights)
            tensors |= {f"{path}.{part}": tensor for part, tensor in stored.tensors.items()}
    save_file(tensors, tmp_path / "model.safetensors")
    edit_config(quantization_config=settings)(tmp_path)
    prompt, logits = list(range(20)), tmp_path / "logits.json"
    new = tokens_of(real_device.name, tmp_path, "--dtype", "F32", "--tokens", 4, "--logits", logits, *prompt)
    want = model(torch.tensor([prompt + new[:-1]])).logits[0, -4:]
    torch.testing.assert_close(torch.tensor(json.loads(logits.read_text())).double(), want, rtol=0, atol=1e-3)
    assert "neither --bits nor --ranks" in llama("cpu", tmp_path, "--ranks", 2, 1).stderr


@pytest.mark.parametrize("name", ["GPTQ v2", "AWQ", "FP8", "W4A16"])
def test_quantised_experts(real_device, tmp_path, name):
    settings, draw = QUANTISED[name]
    save_random_model(tmp_path, "qwen3 moe", moe_intermediate_size=256)
    plain = load_file(file := tmp_path / "model.safetensors")
    quantised = dict(plain)
    for path in [key.removesuffix(".weight") for key in plain if ".experts." in key]:
        stored = draw(*quantised.pop(f"{path}.weight").shape)
        plain[f"{path}.weight"] = stored.weights.float().contiguous()
        quantised |= {f"{path}.{part}": tensor for part, tensor in stored.tensors.items()}
    save_file(plain, file, {"format": "pt"})
    model = in_float64(transformers.AutoModelForCausalLM.from_pretrained(tmp_path))
    save_file(quantised, file)
    edit_config(quantization_config=settings)(tmp_path)
    prompt, logits = list(range(20)), tmp_path / "logits.json"
    new = tokens_of(real_device.name, tmp_path, "--dtype", "F32", "--tokens", 4, "--logits", logits, *prompt)
    want = model(torch.tensor([prompt + new[:-1]])).logits[0, -4:]
    torch.testing.assert_close(torch.tensor(json.loads(logits.read_text())).double(), want, rtol=0, atol=1e-3)
