#!/usr/bin/env bash
# Makes the .deb of a build on the distribution's libraries. Usage: build.sh BUILD OUTPUT
set -euo pipefail
umask 022

here=$(cd "$(dirname "$0")" && pwd)
build=$1
output=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/penstock
docs=$root/usr/share/doc/penstock

VERSION=$("$build/penstock" --version | sed -n '1s/.* //p')
ARCHITECTURE=$(dpkg --print-architecture)
MAINTAINER=${MAINTAINER:-Penstock maintainers <maintainers@penstock.invalid>}

DESTDIR=$root cmake --install "$build" --prefix /usr >/dev/null
strip --remove-section=.comment --remove-section=.note "$root/usr/bin/penstock"
mkdir -p "$root"/{DEBIAN,etc/penstock,lib}
# Where Debian 12 has its units.
mv "$root/usr/lib/systemd" "$root/lib/"
rm "$docs/LICENSE"
cp "$here/copyright" "$docs/"
# These libraries are only headers, so their code is part of the program.
for package in libcli11-dev nlohmann-json3-dev; do
  install -D -m 644 "/usr/share/doc/$package/copyright" "$docs/licences/$package"
done
printf 'penstock (%s) stable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' \
  "$VERSION" "$VERSION" "$MAINTAINER" "$(date -R)" >"$docs/changelog"
gzip -9n "$docs/changelog" "$root/usr/share/man/man1/penstock.1"
chmod -R go=u-w "$root"

touch "$work/debian/control"
LIBRARIES=$(cd "$work" && dpkg-shlibdeps -O "$root/usr/bin/penstock" | sed 's/^shlibs:Depends=//')
SIZE=$(du -sk "$root" | cut -f1)
export VERSION ARCHITECTURE MAINTAINER LIBRARIES SIZE
envsubst <"$here/control" >"$root/DEBIAN/control"
install -m 755 "$here"/{postinst,prerm,postrm} "$root/DEBIAN/"
(cd "$root" && find lib usr -type f -exec md5sum {} + >DEBIAN/md5sums)
mkdir -p "$output"
dpkg-deb --root-owner-group --build "$root" "$output"
