"""scikit-build-core's build backend, followed by auditwheel, which makes the wheel carry the libraries it needs."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403


def build_wheel(  # type: ignore[no-redef]
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    if os.environ.get("INFINI_NO_AUDITWHEEL"):
        return build.build_wheel(wheel_directory, config_settings, metadata_directory)
    with tempfile.TemporaryDirectory() as plain, tempfile.TemporaryDirectory() as repaired:
        wheel = Path(plain, build.build_wheel(plain, config_settings, metadata_directory))
        subprocess.run([sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", repaired, wheel], check=True)
        [wheel] = Path(repaired).iterdir()
        shutil.move(wheel, Path(wheel_directory, wheel.name))
    return wheel.name
