#!/usr/bin/env bash
# Runs a command with the named toolchain, which it installs first if need be.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
toolchain=$1
shift
export CCACHE_BASEDIR=${here%/*} CCACHE_NOHASHDIR=1

if [[ $toolchain == system ]]; then
  "$here/install-packages.sh" build
  exec "$@"
elif [[ $toolchain != conda ]]; then
  echo "TOOLCHAIN is system or conda, not $toolchain" >&2
  exit 2
fi

list=$here/conda-packages.txt
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/penstock/conda-$(sha256sum <"$list" | cut -c1-12)
if [[ ! -f $prefix/complete ]]; then
  manager=$(command -v micromamba mamba conda | head -n 1) || true
  if [[ -z $manager ]]; then
    echo "TOOLCHAIN=conda needs micromamba, mamba or conda on the PATH" >&2
    exit 1
  fi
  "$manager" create -y -q -p "$prefix" --override-channels -c conda-forge --file "$list"
  touch "$prefix/complete"
fi

# The distribution's libraries have the same file names, and the two must never mix.
export CXX=$prefix/bin/x86_64-conda-linux-gnu-g++
export CXXFLAGS="-isystem $prefix/include"
export LDFLAGS="-L$prefix/lib -Wl,-rpath,$prefix/lib -Wl,-rpath-link,$prefix/lib -Wl,--allow-shlib-undefined"
export CMAKE_PREFIX_PATH=$prefix PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig:$prefix/share/pkgconfig
export PATH=$PATH:$prefix/bin PKG_CONFIG=$prefix/bin/pkg-config
program=$1
shift
[[ -x $prefix/bin/$program ]] && program=$prefix/bin/$program
exec "$program" "$@"
