import os
import subprocess
import sys

import pytest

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
    (tmp_path / "tokens.json").write_text("[[1]]")
    (tmp_path / "model.safetensors").write_bytes((1000).to_bytes(8, "little") + b"{")
    command = [capi.BUILD / "bin/embeddings", "cpu", tmp_path, tmp_path / "tokens.json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "model.safetensors: it is truncated" in result.stderr
