import json
import os
import re
import subprocess
import sys

import pytest
import torch

from scripts import capi

MODEL = os.environ.get("INFINI_TEST_MODEL", "sentence-transformers/all-MiniLM-L6-v2")


def test_quickstart_is_correct_on_every_device():
    output = subprocess.check_output([capi.BUILD / "bin/quickstart"], text=True)
    assert output.count("; correct") == 1 + capi.gpu_count()


@pytest.mark.parametrize("dtype", ["F32", "F16"])
def test_sentence_embeddings_match_transformers(real_device, dtype):
    script = capi.REPOSITORY / "examples/embeddings/compare.py"
    command = [sys.executable, script, "--model", MODEL, "--device", real_device.name, "--dtype", dtype]
    result = subprocess.run(
        [*command, "A short one.", "And a second, which needs no padding."], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_truncated_checkpoint_is_explained(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "model.safetensors").write_bytes((1000).to_bytes(8, "little") + b"{")
    result = embed(tmp_path, [[1]])
    assert result.returncode == 1
    assert "model.safetensors: it is truncated" in result.stderr


def small_bert(kind="BertModel"):
    import transformers

    sizes = {"vocab_size": 4, "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    return getattr(transformers, kind)(transformers.BertConfig(**sizes, intermediate_size=8, initializer_range=0.5))


def embed(folder, tokens):
    (folder / "tokens.json").write_text(json.dumps(tokens))
    command = [capi.BUILD / "bin/embeddings", "cpu", folder, folder / "tokens.json"]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("settings", "bias", "token", "reason"),
    [
        ({"position_embedding_type": "relative_key"}, 8, 1, "absolute positions"),
        ({"is_decoder": True}, 8, 1, "is_decoder = true is not supported"),
        ({"is_causal": True}, 8, 1, "is_causal = true is not supported"),
        ({"hidden_act": "gelu_new"}, 8, 1, "hidden_act is gelu_new; need gelu"),
        ({}, 1, 1, "does not fit the model"),
        ({}, 8, 2**32 + 1, "not a 32-bit integer"),
    ],
)
def test_a_checkpoint_of_another_form_is_explained(tmp_path, settings, bias, token, reason):
    model = small_bert()
    model.encoder.layer[0].attention.self.query.bias.data = torch.zeros(bias)
    model.save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps(model.config.to_dict() | settings))
    result = embed(tmp_path, [[token]])
    assert result.returncode == 1
    assert reason in result.stderr


def test_a_sharded_checkpoint_with_a_head_and_old_names(tmp_path):
    from safetensors.torch import load_file, save_file

    model = small_bert("BertForMaskedLM").eval()
    model.save_pretrained(tmp_path, max_shard_size="2KB")
    for file in tmp_path.glob("model-*.safetensors"):
        tensors = {
            name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): tensor.clone()
            for name, tensor in load_file(file).items()
        }
        save_file(tensors, file)
    want = torch.nn.functional.normalize(model.bert(torch.tensor([[1, 3, 2]])).last_hidden_state.sum(1))
    torch.testing.assert_close(torch.tensor(json.loads(embed(tmp_path, [[1, 3, 2]]).stdout)["embeddings"]), want)


def test_raw_kernel_example(gpu):
    assert subprocess.check_output([capi.BUILD / "bin/raw_kernel"], text=True).split() == [
        "10",
        "40",
        "20",
        "50",
        "30",
        "60",
    ]


def test_fused_expression_example(real_device):
    output = subprocess.check_output([capi.BUILD / "bin/fused_expression", real_device.name], text=True)
    assert output.split() == ["0.2", "2.8", "-1", "2"]


def test_a_triton_kernel_runs_without_python(gpu, tmp_path):
    pytest.importorskip("triton")
    architecture = re.search(r"sm_(\d+)", gpu.handle.description)[1]
    script = capi.REPOSITORY / "examples/triton/layer_norm.py"
    subprocess.run([sys.executable, script, tmp_path, "--architecture", architecture], check=True)
    assert "matches ours" in subprocess.check_output([capi.BUILD / "bin/triton_layer_norm", tmp_path], text=True)


def test_fill_example():
    assert subprocess.check_output([capi.BUILD / "bin/fill"], text=True) == f"{2**63 - 2} 0\n"
