#!/usr/bin/env bash
# Runs Python with the packages that the linters, the benchmarks and the fault runs need.
set -euo pipefail

here=$(dirname "$0")
list=$here/python-packages.txt
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/penstock/python-$(sha256sum <"$list" | cut -c1-12)
if [[ ! -f $prefix/complete ]]; then
  "$here/install-packages.sh" python
  python3 -m venv --clear "$prefix"
  "$prefix/bin/pip" install -q --disable-pip-version-check -r "$list"
  touch "$prefix/complete"
fi
exec "$prefix/bin/python" "$@"
