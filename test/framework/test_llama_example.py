import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from examples.llama.generate import DEFAULT_MODEL, PROGRAM, folder_of
from scripts import capi
from support import checkpoints
from support.ranks import own_gpu_for

MODEL = os.environ.get("INFINI_TEST_CHAT_MODEL", DEFAULT_MODEL)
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


@pytest.mark.parametrize("name", CONFIGS)
@pytest.mark.parametrize(("dtype", "torch_dtype"), [("F32", torch.float32), ("BF16", torch.bfloat16)])
def test_logits_match_transformers(real_device, tmp_path, name, dtype, torch_dtype):
    """The prompt takes two chunks and three pages. Our error may be twice that of transformers in the same dtype."""
    model = save_random_model(tmp_path, name, shard_size="300KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    prompt, logits = torch.randint(300, (530,)).tolist(), tmp_path / "logits.json"
    new = tokens_of(real_device.name, tmp_path, "--dtype", dtype, "--tokens", 6, "--logits", logits, *prompt)

    ids = torch.tensor([prompt + new[:-1]])
    want = in_float64(model)(ids).logits[0, -6:]
    theirs = transformers.AutoModelForCausalLM.from_pretrained(tmp_path, dtype=torch_dtype)(ids).logits[0, -6:]
    ours = torch.tensor(json.loads(logits.read_text()))
    assert ours.argmax(-1).tolist() == new
    # In F32 the angles dominate, whose frequencies may differ from those of transformers in the last bit.
    assert (ours - want).abs().max() <= max(2 * (theirs - want).abs().max(), 1e-3)


def batch_of(*arguments, prompts):
    """Each prompt's new tokens, and the prompts' indices in the order in which they got one."""
    words = tokens_of(*arguments, *[word for prompt in prompts for word in ("/", *prompt)][1:])
    order, tokens = words[::2], words[1::2]
    return [[t for i, t in zip(order, tokens, strict=True) if i == index] for index in range(len(prompts))], order


@pytest.mark.parametrize("name", CONFIGS)
def test_a_batch_gives_the_greedy_tokens_of_transformers(real_device, tmp_path, name):
    """Sequences end at different times, and new ones take over their rows, their pages and their penalties."""
    model = save_random_model(tmp_path, name)
    settings = {"eos_token_id": list(range(0, 300, 12)), "repetition_penalty": 1.3}
    edit_generation(**settings)(tmp_path)
    prompts = [torch.randint(300, (length,)).tolist() for length in (9, 1, 520, 253, 30)]
    want = [
        model.generate(torch.tensor([p]), max_new_tokens=8, do_sample=False, **settings)[0, len(p) :].tolist()
        for p in prompts
    ]
    options = [real_device.name, tmp_path, "--dtype", "F32", "--tokens", 8]
    got, order = batch_of(*options, "--batch", 3, prompts=prompts)
    assert got == want
    assert order != sorted(order)
    assert batch_of(*options, "--chunk", 300, prompts=prompts)[0] == want
    assert tokens_of(*options, *prompts[3]) == want[3]


def test_a_prompt_joins_while_the_others_decode(tmp_path):
    save_random_model(tmp_path)
    _, order = batch_of("cpu", tmp_path, "--tokens", 4, "--batch", 2, "--chunk", 256, prompts=[[1], [2] * 256 * 3, [3]])
    assert order == [0, 0, 1, 0, 1, 0, 1, 2, 1, 2, 2, 2]
    assert "take one prompt" in llama("cpu", tmp_path, "--time", 1, 1, "/", 2).stderr
    assert "no token ids" in llama("cpu", tmp_path, 1, "/").stderr


def save_model_that_needs_no_rounding(folder, name, bits):
    model = save_random_model(folder, name, intermediate_size=192, moe_intermediate_size=64)
    for path, parameter in model.model.layers.named_parameters():
        if parameter.dim() >= 2 and not path.endswith("gate.weight"):
            parameter.copy_(torch.randint(-8, 8, parameter.shape) / 64)[..., ::32] = -1 / 8 if bits == 4 else 7 / 32
    model.save_pretrained(folder)
    return model


@pytest.mark.parametrize("name", ["llama", "qwen3 moe"])
@pytest.mark.parametrize("bits", [4, 8])
def test_weights_that_need_no_rounding_give_the_perplexity_of_transformers(real_device, tmp_path, name, bits):
    model, ids = save_model_that_needs_no_rounding(tmp_path, name, bits), torch.randint(300, (1, 40))
    for ranks in (1, 2) if real_device.kind == capi.CPU and name == "llama" else (1,):
        options = ["--dtype", "F16", "--bits", bits, "--tokens", 0, "--ranks", ranks]
        result = llama(real_device.name, tmp_path, *options, *ids[0].tolist())
        assert float(result.stdout) == pytest.approx(model(ids, labels=ids).loss.exp().item(), rel=2e-3)


@pytest.mark.parametrize("options", [("--bits", 8), ("--cache-bits", 8)], ids=["activations", "cache"])
def test_rounding_to_fp8_costs_what_it_does_in_transformers(real_device, tmp_path, options):
    def by_rows(_, inputs):
        scales = inputs[0].abs().amax(-1, keepdim=True) / 448
        return (inputs[0] / scales).to(checkpoints.F8).float() * scales

    model, ids = save_model_that_needs_no_rounding(tmp_path, "llama with biases", 8), torch.randint(300, (1, 50))
    tokens_of(real_device.name, tmp_path, *options, "--tokens", 1, "--logits", tmp_path / "logits", *ids[0].tolist())
    exact = model(ids).logits[0, -1]
    for path, layer in model.model.named_modules():
        if options[0] == "--bits" and isinstance(layer, torch.nn.Linear):
            layer.register_forward_pre_hook(by_rows)
        elif path.endswith(("k_proj", "v_proj")):
            layer.register_forward_hook(lambda _, __, y: y.to(checkpoints.F8).float())
    ours, theirs = torch.tensor(json.loads((tmp_path / "logits").read_text())[0]), model(ids).logits[0, -1]
    assert 0.5 < (ours - exact).norm() / (theirs - exact).norm() < 2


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


def test_a_real_model_gives_the_tokens_of_transformers(real_device):
    folder = folder_of(MODEL)
    question = [{"role": "user", "content": "Explain in detail how a lighthouse works."}]
    prompt = transformers.AutoTokenizer.from_pretrained(folder).apply_chat_template(
        question, add_generation_prompt=True
    )["input_ids"]
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    want = model.generate(torch.tensor([prompt]), max_new_tokens=64, do_sample=False)[0, len(prompt) :].tolist()
    assert len(want) == 64
    options = [real_device.name, folder, "--dtype", "F32", "--tokens", 64, *prompt]
    assert tokens_of(*options) == want
    if real_device.kind == capi.CPU:  # Two ranks share its three KV heads unevenly.
        assert tokens_of(*options, "--ranks", 2) == want


@pytest.mark.parametrize(("name", "ranks"), [("llama with biases", 2), ("qwen2", 4), ("qwen3 moe", 2), ("gemma3", 2)])
def test_ranks_give_the_logits_of_one_process(tmp_path, name, ranks):
    save_random_model(tmp_path, name, num_attention_heads=8, num_key_value_heads=4, head_dim=16)
    options = ["--dtype", "F32", "--tokens", 12, "--temperature", 1, "--top-k", 5, *range(20)]
    alone, shared = (
        tokens_of("cpu", tmp_path, "--ranks", n, "--logits", tmp_path / str(n), *options) for n in (1, ranks)
    )
    assert len(alone) == 12
    assert shared == alone
    logits = [torch.tensor(json.loads((tmp_path / str(n)).read_text())) for n in (1, ranks)]
    torch.testing.assert_close(*logits, rtol=0, atol=1e-4)


def test_ranks_on_gpus_give_the_tokens_of_one(gpu, tmp_path):
    save_random_model(tmp_path)
    command = ["nvidia", tmp_path, "--dtype", "F32", "--tokens", 6, *range(20)]
    identifier = capi.unique_id(capi.NVIDIA)

    def run(rank):
        arguments = map(str, [PROGRAM, *command, "--ranks", 2, "--rank", rank])
        return subprocess.check_output([*arguments], input=identifier, env=os.environ | own_gpu_for(rank, 2))

    with ThreadPoolExecutor(2) as pool:
        spoken, silent = pool.map(run, range(2))
    assert ([int(word) for word in spoken.split()], silent) == (tokens_of(*command), b"")


def test_too_many_ranks_and_a_failing_one_are_explained(tmp_path):
    save_random_model(tmp_path)
    assert "3 ranks cannot share 2 KV heads" in llama("cpu", tmp_path, "--ranks", 3, 1).stderr
    truncate(tmp_path)
    result = llama("cpu", tmp_path, "--ranks", 2, 1)
    assert (result.returncode, result.stdout) == (1, "")
    assert "it is truncated" in result.stderr


def test_the_script_streams_text_and_stops_at_the_end():
    script = capi.REPOSITORY / "examples/llama/generate.py"
    command = [sys.executable, script, "--model", MODEL, "--tokens", "200", "What is the capital of France?"]
    answer = subprocess.check_output(command, text=True)
    assert "Paris" in answer
    assert len(answer) < 400


def test_sampling_follows_its_seed(real_device, tmp_path):
    save_random_model(tmp_path)
    runs = [
        tokens_of(real_device.name, tmp_path, "--temperature", 1, "--top-k", 50, "--tokens", 8, "--seed", seed, 1)
        for seed in (1, 1, 2)
    ]
    assert runs[0] == runs[1] != runs[2]
    options = ["--temperature", 1, "--top-k", 50, "--tokens", 8, "--dtype", "F32", "--seed"]
    together, _ = batch_of(real_device.name, tmp_path, *options, 1, prompts=[[1], [1]])
    assert together == [tokens_of(real_device.name, tmp_path, *options, seed, 1) for seed in (1, 2)]


def test_times_random_weights():
    result = json.loads(llama("cpu", "random:smollm2-135m", "--time", 1, "--tokens", 2, 1, 2).stdout)
    assert result["weight_bytes_per_step"] == 268_959_744
    assert result["decode_tokens_per_second"] > 0


def edit_config(file="config.json", **changes):
    def edit(folder):
        (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | changes))

    return edit


def edit_generation(**changes):
    return edit_config("generation_config.json", **changes)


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


def truncate(folder):
    os.truncate(file := max(folder.glob("*.safetensors")), file.stat().st_size - 1)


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
