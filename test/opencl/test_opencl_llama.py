import subprocess

import torch
import transformers

from examples.llama.generate import PROGRAM


def test_a_random_model_gives_the_greedy_tokens_of_transformers(opencl, tmp_path):
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    sizes = {"hidden_size": 128, "intermediate_size": 200, "num_hidden_layers": 2, "vocab_size": 300}
    config = transformers.LlamaConfig(**heads, **sizes, initializer_range=0.1, eos_token_id=None)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    model.save_pretrained(tmp_path)
    prompt = torch.randint(300, (1, 300))
    want = model.generate(prompt, max_new_tokens=6, do_sample=False)[0, 300:].tolist()
    command = [PROGRAM, "opencl", tmp_path, "--dtype", "F32", "--tokens", 6, *prompt[0].tolist()]
    assert [int(word) for word in subprocess.check_output([*map(str, command)]).split()] == want
