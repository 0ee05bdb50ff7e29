#!/bin/sh
# Installs what is missing of some groups of system packages, on Debian and Ubuntu. Elsewhere it does nothing, and CMake
# fetches the libraries that it cannot find. INFINI_NO_APT=1 asks for that here too.
set -eu

packages=""
for group in "${@:-}"; do
    case $group in
    build) packages="$packages g++ cmake ninja-build ccache git ca-certificates libfmt-dev libhwy-dev libsleef-dev
        libxxhash-dev libdnnl-dev libgloo-dev nlohmann-json3-dev opencl-c-headers" ;;
    test) packages="$packages python3 python3-venv python3-dev libgtest-dev pkg-config iproute2 pocl-opencl-icd" ;;
    lint) packages="$packages clang-format clang-tidy libomp-dev" ;;
    sanitize) packages="$packages clang libclang-rt-dev libomp-dev llvm" ;;
    aarch64) packages="$packages g++-aarch64-linux-gnu qemu-user" ;;
    *) echo "usage: $0 build|test|lint|sanitize|aarch64..." >&2 && exit 2 ;;
    esac
done
[ -z "${INFINI_NO_APT:-}" ] && command -v apt-get >/dev/null || exit 0

missing=""
for package in $packages; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing missing system packages:$missing"
as_root="env DEBIAN_FRONTEND=noninteractive"
[ "$(id -u)" -eq 0 ] || as_root="sudo $as_root"
$as_root apt-get update -qq
offered=""
for package in $missing; do
    if apt-cache show "$package" 2>/dev/null | grep -q .; then
        offered="$offered $package"
    else
        echo "This distribution has no $package; going on without it."
    fi
done
# shellcheck disable=SC2086
$as_root apt-get install -qq -y --no-install-recommends $offered >/dev/null
