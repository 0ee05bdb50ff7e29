#!/bin/bash
# Runs the CPU's tests under ASan and UBSan, and the threads' under TSan. Arguments replace pytest's list of tests,
# and SAMPLE=N takes only N cases of each.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${INFINI_BUILD:-build/release}
export VIRTUAL_ENV=$PWD/.venv # Where NVRTC is found without a toolkit.
# Older sanitizers do not survive the wide address randomisation of newer kernels.
fixed_addresses=(setarch -R)
setarch -R true 2>/dev/null || fixed_addresses=()

cmake --preset sanitize --log-level=WARNING >/dev/null
cmake --build "$build" --target races_test &
cmake --build build/sanitize
wait $!

# TSan cannot see how OpenMP orders its threads, so each operator runs on its caller's.
cache=$(mktemp -d)
trap 'rm -r "$cache"' EXIT
INFINI_CACHE_DIR=$cache OMP_NUM_THREADS=1 TSAN_OPTIONS="halt_on_error=1 suppressions=test/unit/uninstrumented.txt" \
    nice -n 12 "${fixed_addresses[@]}" "$build/bin/races_test" --gtest_filter='Threads.*' --gtest_brief=1 &

[ $# -gt 0 ] || set -- test/{infiniop,infinirt,infiniccl,hardening} \
    test/framework/test_{descriptors,elementwise_engine,reduction_engine,memory,random_axes,random_layouts,random_maps}.py
# Python does not free its memory at exit. A report ends its process, so pytest must not hold the output back.
INFINI_BUILD=$PWD/build/sanitize OMP_WAIT_POLICY=passive UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 \
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=0:quarantine_size_mb=32 \
    LD_PRELOAD="$(clang -print-file-name="libclang_rt.asan-$(uname -m).so") $(clang -print-file-name=libstdc++.so)" \
    "${fixed_addresses[@]}" .venv/bin/python -m pytest -q --cpu --capture=sys -n "$(nproc)" -m "not large" \
    -k "not test_processes" ${SAMPLE:+--sample=$SAMPLE} "$@"
wait $!
