#!/usr/bin/env bash
# Installs the Debian packages of one group, if any is missing.
set -euo pipefail

case "${1:-}" in
  build)
    packages=(g++ cmake ninja-build ccache pkg-config librdkafka-dev libyaml-cpp-dev
      libcurl4-openssl-dev libssl-dev liblua5.4-dev libpq-dev libpqxx-dev libspdlog-dev
      libsimdjson-dev nlohmann-json3-dev prometheus-cpp-dev libcli11-dev libcpp-httplib-dev
      zlib1g-dev libzstd-dev libabsl-dev libprotobuf-dev libprotoc-dev libsnappy-dev
      libpugixml-dev tzdata catch2) ;;
  test) packages=(default-jdk-headless maven postgresql pgbouncer libpq-dev kcat curl zstd gcc openssl
    protobuf-compiler python3 ca-certificates chromium fonts-dejavu-core prometheus systemd
    mariadb-server-core mariadb-client-core) ;;
  lint) packages=(clang-format-19 clang-tidy-22 lua-check shellcheck git python3) ;;
  package) packages=(dpkg-dev gettext-base patchelf binutils python3) ;;
  inspect) packages=(lintian debootstrap buildah umoci runc systemd-container git zsh fish) ;;
  fuzz) packages=(clang-19 libclang-rt-19-dev) ;;
  python) packages=(python3 python3-venv ca-certificates) ;;
  *) echo "usage: $0 build|test|lint|package|inspect|fuzz|python" >&2; exit 2 ;;
esac

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian, so install the likes of these yourself: ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  status=$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null || true)
  [[ $status == installed* ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}"
as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}"
