#!/bin/sh
# Makes .venv for the tests and the benchmark. If python3 already has PyTorch, .venv uses that rather than download it.
set -eu
cd "$(dirname "$0")/.."
cmp -s requirements-dev.txt .venv/requirements-dev.txt && exit 0

if [ ! -x .venv/bin/python ]; then
    python3 -m venv .venv
    # A path file, because --system-site-packages does not reach into another virtual environment.
    if packages=$(python3 -c 'import pathlib, torch; print(pathlib.Path(torch.__file__).parents[1])' 2>/dev/null); then
        echo "Using the PyTorch in $packages"
        echo "$packages" >"$(.venv/bin/python -c 'import site; print(site.getsitepackages()[0])')/host.pth"
    fi
fi
echo "Installing Python packages into .venv"
.venv/bin/python -c 'import torch' 2>/dev/null || .venv/bin/python -m pip install -q torch==2.11.0
.venv/bin/python -m pip install -q -r requirements-dev.txt
cp requirements-dev.txt .venv/
