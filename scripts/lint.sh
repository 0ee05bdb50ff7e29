#!/bin/bash
# Runs every linter; with --fix, only reformats. clang-tidy needs the build tree that `make lint` makes.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${INFINI_BUILD:-build/release}
sources() { find include src python examples bench test -type f -regextype egrep -regex ".*\.($1)" | sort; }

if [ "${1:-}" = --fix ]; then
    sources 'c|cc|h|hpp|cuh' | xargs clang-format -i
    .venv/bin/python -m ruff check --fix-only -q
    exec .venv/bin/python -m ruff format -q
fi

sources 'c|cc|h|hpp|cuh' | xargs clang-format --dry-run -Werror
.venv/bin/python -m ruff format --check -q
.venv/bin/python -m ruff check -q
.venv/bin/python -m mypy

# Clang lacks two of GCC's flags. Every SIMD target has the same source, so one is enough.
mkdir -p "$build/tidy"
sed 's/ -fschedule-insns -fsched-pressure//' "$build/compile_commands.json" >"$build/tidy/compile_commands.json"
# The project's own units, and the batches that include the rest.
sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' "$build/compile_commands.json" | sort -u |
    grep -E "^$PWD/(src|python|examples|bench|test)/|/Unity/" |
    xargs -P "$(nproc)" -n 1 clang-tidy --quiet --config-file=.clang-tidy -p "$build/tidy" --extra-arg=-DHWY_COMPILE_ONLY_STATIC 2>&1 |
    sed '/ warnings\? generated\.$/d'
echo "The linters found nothing."
