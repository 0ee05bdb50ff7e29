#!/bin/bash
# Cross-builds for aarch64 and runs the operators' tests under emulation, on Debian. Arguments replace the list of tests.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD/build/aarch64-root

# Debian's packages and PyPI's wheels for Arm, unpacked beside the build. The system's own are left alone.
if [ ! -e "$root/complete" ]; then
    mkdir -p "$root"/apt/{lists,archives}/partial
    touch "$root/apt/status"
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
        -o "Dir::State::Lists=$root/apt/lists" -o "Dir::State::status=$root/apt/status" -o "Dir::Cache=$root/apt")
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends python3 libgomp1 libfmt-dev libhwy-dev libsleef-dev \
        libxxhash-dev libgloo-dev
    for package in "$root"/apt/archives/*.deb; do dpkg --extract "$package" "$root"; done
    version=$(basename "$(readlink "$root/usr/bin/python3")")
    # The last PyTorch for Arm that comes without CUDA.
    .venv/bin/python -m pip install -q --target "$root/site" --python-version "${version#python}" --only-binary :all: \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 torch==2.10.0 numpy pytest hypothesis --no-deps \
        typing-extensions sympy mpmath pluggy iniconfig packaging pygments sortedcontainers attrs
    touch "$root/complete"
fi

cmake --preset aarch64 --log-level=WARNING >/dev/null
cmake --build build/aarch64

[ $# -gt 0 ] || set -- test/infiniop/*.py test/framework/test_{elementwise_engine,reduction_engine,random_*}.py
export INFINI_BUILD=$PWD/build/aarch64 PYTHONPATH=$root/site OMP_WAIT_POLICY=passive
# An emulated process cannot start another, so each core gets a share of the files.
printf '%s\n' "$@" | xargs -P "$(nproc)" -n $(($# / $(nproc) / 2 + 1)) \
    qemu-aarch64 -cpu neoverse-n1 -L "$root" "$root/usr/bin/python3" -m pytest -q --cpu -m "not large" -p no:cacheprovider
