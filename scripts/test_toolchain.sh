#!/bin/bash
# Builds and tests with Ubuntu 22.04's versions of GCC, CMake and fmt, or with the newest, all from conda-forge. CMake
# sees none of the system's libraries, so it fetches the others. Further arguments replace the list of tests.
set -euo pipefail
cd "$(dirname "$0")/.."
case ${1:-} in
oldest) packages=(gxx_linux-64=11 cmake=3.22 fmt=8 'onednn=2.*=omp*') ;;
newest) packages=(gxx_linux-64 cmake fmt 'onednn=*=omp*') ;;
*) echo "usage: $0 oldest|newest [TEST...]" >&2 && exit 2 ;;
esac
build=$PWD/build/$1 root=$PWD/build/$1-root
shift

[ -d "$root" ] || micromamba create --quiet --yes --prefix "$root" --channel conda-forge "${packages[@]}"
compiler=$root/bin/$(uname -m)-conda-linux-gnu
# shellcheck disable=SC2086
CC=$compiler-gcc CXX=$compiler-g++ LDFLAGS="-Wl,-rpath,$root/lib -Wl,-rpath-link,$root/lib" \
    "$root/bin/cmake" --preset release -B "$build" --log-level=WARNING \
    -DINFINI_BUILD_TESTS=ON -DINFINI_BUILD_PYTHON=ON -DPython_EXECUTABLE="$PWD/.venv/bin/python" \
    -DCMAKE_PREFIX_PATH="$root" -DCMAKE_IGNORE_PATH="/usr/include;/usr/lib;/lib;/usr;/" \
    -DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF ${CMAKE_FLAGS:-} >/dev/null
"$root/bin/cmake" --build "$build"

[ $# -gt 0 ] || set -- test/infiniop test/python test/unit
INFINI_BUILD=$build LD_LIBRARY_PATH=$root/lib OMP_WAIT_POLICY=passive \
    .venv/bin/python -m pytest -q --cpu -m "not large" "$@"
