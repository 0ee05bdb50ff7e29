import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import transformers

from examples.llama.generate import DEFAULT_MODEL, PROGRAM, folder_of
from scripts import capi
from support import checkpoints
from support.llama import (
    CONFIGS,
    edit_generation,
    in_float64,
    llama,
    save_random_model,
    tokens_of,
    truncate,
)
from support.ranks import own_gpu_for

MODEL = os.environ.get("INFINI_TEST_CHAT_MODEL", DEFAULT_MODEL)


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
