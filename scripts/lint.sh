#!/bin/bash
# Runs every linter; with --fix, only reformats.
set -euo pipefail
cd "$(dirname "$0")/.."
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
.venv/bin/python scripts/check_includes.py

# Most of clang-tidy's time goes into headers, so it gets the largest batches, and one SIMD target.
cmake --preset lint --log-level=WARNING -DPython_EXECUTABLE="$PWD/.venv/bin/python" >/dev/null
cmake --build build/lint --target gathered >/dev/null
# The project's own units, and the batches that include the rest.
sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build/lint/compile_commands.json | sort -u |
    grep -E "^$PWD/(src|python|examples|bench|test)/|/Unity/" |
    xargs -P "$(nproc)" -n 1 clang-tidy --quiet --config-file=.clang-tidy -p build/lint 2>&1 |
    sed '/ warnings\? generated\.$/d'
echo "The linters found nothing."
