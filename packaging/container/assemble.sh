#!/bin/sh
# Lays out the image's file system. Usage: assemble.sh UNPACKED_TARBALL ROOT
set -eu

root=$2
mkdir -p "$root/usr/local" "$root/etc/penstock" /empty
install -d -m 1777 "$root/var/tmp"
cp -a "$1/." "$root/usr/local/"
ldd "$1/bin/penstock" | grep -v "$1" | grep -o '/[^ ]*' | xargs cp -L --parents -t "$root"
cp -a --parents /etc/ssl/certs/ca-certificates.crt /usr/share/zoneinfo \
  /usr/share/doc/libc6/copyright /usr/share/doc/ca-certificates/copyright \
  /usr/share/common-licenses "$root"
echo 'penstock:x:65532:65532::/var/lib/penstock:/sbin/nologin' >"$root/etc/passwd"
echo 'penstock:x:65532:' >"$root/etc/group"
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
