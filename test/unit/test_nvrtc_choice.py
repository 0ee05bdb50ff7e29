"""Which of several copies of NVRTC compiles for a GPU. No real one knows the family sm_90x."""

import subprocess
from pathlib import Path

import pytest

from support import process


def fake_nvrtc(root, minor, *architectures):
    library = root / "lib/libnvrtc.so.12"
    library.parent.mkdir(parents=True)
    defines = [f"-DMINOR={minor}", f"-DARCHITECTURES={','.join(map(str, architectures))}"]
    source = Path(__file__).with_name("fake_nvrtc.c")
    subprocess.run(
        ["cc", "-shared", "-fPIC", *defines, f"-Wl,-soname,{library.name}", source, "-o", library], check=True
    )
    return library


@pytest.mark.parametrize(
    ("in_process", "installed", "gpus", "compiled"),
    [
        pytest.param((8, 900), (9, 900, 903), [900, 903], ["12.8 sm_900", "12.9 sm_903"], id="the first that knows it"),
        pytest.param((8, 900), (9, 900, 902, 905), [903], ["12.9 sm_902"], id="or the latest minor version before it"),
        pytest.param((8, 890, 900, 910), (9, 890), [901], ["12.8 sm_900"], id="of its family"),
        pytest.param((8, 100, 101), (9, 890), [102], ["12.8 sm_100"], id="that is not Tegra's"),
        pytest.param((0, 900), (1, 900), [900], ["12.1 sm_900"], id="12.0 is passed over"),
        pytest.param((0, 900), (1, 890), [900], ["12.0 sm_900"], id="unless nothing else serves"),
    ],
)
def test_choice(tmp_path, in_process, installed, gpus, compiled):
    fake_nvrtc(tmp_path / "toolkit", *installed)
    code = f"""
        c.CDLL("{fake_nvrtc(tmp_path / "pytorch", *in_process)}")
        for gpu in {gpus}:
            one_kernel(offline(b"sm_%d" % gpu))
    """
    assert process.run(code, CUDA_HOME=tmp_path / "toolkit", INFINI_CACHE_DIR=tmp_path).splitlines() == compiled
