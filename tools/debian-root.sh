#!/bin/sh
# Usage: debian-root.sh SUITE ARCHITECTURE DIRECTORY PACKAGE... Unpacks Debian's packages, with all that they
# depend on, into a directory. Nothing is installed, and the host's own apt is untouched.
set -eu
suite=$1 architecture=$2 root=$3
shift 3
[ "$(cat "$root/packages.txt" 2>/dev/null)" != "$suite $architecture $*" ] || exit 0

# shellcheck disable=SC2016 # It is apt's own variable.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
if [ -z "$mirror" ]; then
    echo "apt knows no Debian mirror here: this needs a Debian host, after apt-get update" >&2
    exit 1
fi
rm -rf "$root"
mkdir -p "$root"
root=$(cd "$root" && pwd)
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
mkdir -p "$scratch/lists/partial" "$scratch/archives/partial"
echo "deb [arch=$architecture signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
    >"$scratch/sources.list"

private_apt() {
    apt-get -qq -oDir::Etc::SourceList="$scratch/sources.list" -oDir::Etc::SourceParts=- \
        -oDir::State::Lists="$scratch/lists" -oDir::Cache="$scratch" -oDir::State::Status=/dev/null \
        -oAPT::Architecture="$architecture" -oAPT::Architectures="$architecture" -oAPT::Sandbox::User="$(id -un)" \
        -oDebug::NoLocking=true "$@"
}

echo "unpacking Debian $suite's packages for $architecture, into $root"
private_apt update
private_apt install --download-only --no-install-recommends "$@"
for directory in bin sbin lib lib64; do
    mkdir -p "$root/usr/$directory"
    ln -s "usr/$directory" "$root/$directory"
done
for package in "$scratch"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
done
# From outside, an absolute link would lead to the host's own file.
find "$root/usr" -lname '/*' | while read -r link; do
    ln -sfnr "$root$(readlink "$link")" "$link"
done
echo "$suite $architecture $*" >"$root/packages.txt"
