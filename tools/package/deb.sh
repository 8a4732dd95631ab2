#!/bin/sh
# Packs what `make install` installs as a Debian package of the given version. It needs no root.
set -eu
umask 022

version=$1
templates=tools/package/debian
maintainer=$(sed -n "s/^Maintainer: //p" "$templates/control")
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/debian/gcpausesnoop
documents=$root/usr/share/doc/gcpausesnoop

DESTDIR=$root PREFIX=/usr UNITDIR=/lib/systemd/system tools/package/files.sh install
"${CROSS_PREFIX:-}strip" --remove-section=.comment --remove-section=.note "$root/usr/bin/gcpausesnoop"
install -m 644 "$templates/copyright" "$documents"
cat > "$documents/changelog" <<END
gcpausesnoop ($version) unstable; urgency=medium

  * Built from the project's source. Its git history lists the changes.

 -- $maintainer  $(date --utc --rfc-email --date="@$SOURCE_DATE_EPOCH")
END
gzip -9n "$documents/changelog" "$root/usr/share/man/man8/gcpausesnoop.8"

install -D -m 755 -t "$root/DEBIAN" "$templates/postinst" "$templates/prerm" "$templates/postrm"
(cd "$root" && find lib usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum > DEBIAN/md5sums)

# dpkg's tools work from the top of a source package.
cp "$templates/control" "$scratch/debian"
(
    cd "$scratch"
    zcat "$documents/changelog.gz" > debian/changelog
    if [ -n "${CROSS_PREFIX:-}" ]; then
        echo 'shlibs:Depends=' > debian/substvars
    else
        dpkg-shlibdeps "$root/usr/bin/gcpausesnoop"
    fi
    DEB_HOST_ARCH=$DEBIAN_ARCH dpkg-gencontrol -P"$root"
)
mkdir -p "$DEB_DIRECTORY"
dpkg-deb --root-owner-group --build "$root" "$DEB_DIRECTORY"
