"""Runs examples/llama, and writes small random models for it."""

import json
import os
import subprocess

import torch
import transformers

from examples.llama.generate import PROGRAM

SIZES = {
    "hidden_size": 128,
    "intermediate_size": 200,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 300,
    "initializer_range": 0.1,
    "eos_token_id": None,
}
LLAMA_3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 5e4,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 256,
}
YARN = {"rope_type": "yarn", "rope_theta": 1e4, "factor": 4.0, "original_max_position_embeddings": 256}
GEMMA = {"head_dim": 16, "query_pre_attn_scalar": 24, "sliding_window": 12, "pad_token_id": None}
CONFIGS = {
    "llama": lambda: transformers.LlamaConfig(**SIZES, head_dim=64, rope_parameters=LLAMA_3_ROPE),
    "llama with biases": lambda: transformers.LlamaConfig(
        **SIZES, attention_bias=True, rope_parameters={"rope_type": "linear", "rope_theta": 1e4, "factor": 2.0}
    ),
    "qwen2": lambda: transformers.Qwen2Config(**SIZES, tie_word_embeddings=True),
    "mistral": lambda: transformers.MistralConfig(**SIZES, sliding_window=20),
    "qwen3 with yarn": lambda: transformers.Qwen3Config(
        **SIZES, head_dim=48, rope_parameters=YARN, use_sliding_window=True, sliding_window=40, max_window_layers=1
    ),
    "qwen3 moe": lambda: transformers.Qwen3MoeConfig(
        **SIZES,
        num_experts=6,
        num_experts_per_tok=2,
        moe_intermediate_size=40,
        norm_topk_prob=True,
        mlp_only_layers=[0],
    ),
    "gemma3": lambda: transformers.Gemma3TextConfig(
        **SIZES,
        **GEMMA,
        layer_types=["sliding_attention", "full_attention"],
        rope_scaling={"rope_type": "linear", "factor": 8.0},
        final_logit_softcapping=5.0,
        tie_word_embeddings=False,  # Otherwise random weights would only repeat the last token.
    ),
}


def llama(*arguments):
    return subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True)


def tokens_of(*arguments):
    result = llama(*arguments)
    assert result.returncode == 0, result.stderr
    return [int(word) for word in result.stdout.split()]


def save_random_model(folder, name="llama", shard_size="1GB", **changes):
    config = CONFIGS[name]()
    config.update(changes)
    model = transformers.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
    for parameter in model.parameters():
        if parameter.dim() == 1:  # Biases start as 0 and norms as 1, which would hide their loss.
            parameter += 0.2 * torch.randn_like(parameter)
    model.save_pretrained(folder, max_shard_size=shard_size)
    return model


def in_float64(model):
    model.set_experts_implementation("eager")  # The others have no float64.
    return model.double()


def edit_config(file="config.json", **changes):
    def edit(folder):
        (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | changes))

    return edit


def edit_generation(**changes):
    return edit_config("generation_config.json", **changes)


def truncate(folder):
    os.truncate(file := max(folder.glob("*.safetensors")), file.stat().st_size - 1)
