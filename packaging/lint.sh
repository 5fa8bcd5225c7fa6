#!/usr/bin/env bash
# Every linter and type checker, quickest first. Needs a configured build/lint.
set -euo pipefail
cd "$(dirname "$0")/.."

files() { git ls-files -co --exclude-standard "$@"; }

python3 packaging/check_includes.py
files '*.cc' '*.[ch]' '*.js' | xargs clang-format-19 --dry-run --Werror
files '*.lua' | xargs luacheck --quiet
files '*.sh' .ci/run 'packaging/deb/p*' | xargs shellcheck
packaging/python.sh -m ruff check --quiet .
packaging/python.sh -m ruff format --quiet --check .
packaging/python.sh -m mypy --strict --cache-dir build/mypy packaging
ninja -C build/lint build.ninja >/dev/null
python3 packaging/run_clang_tidy.py
