#!/bin/sh
# Installs or removes the project's files. package.mk sets BUILD, DESTDIR, PREFIX and UNITDIR.
set -eu

: "${BUILD:?}" "${PREFIX?}" "${UNITDIR:?}"
prefix=${PREFIX%/}
program=$prefix/bin/gcpausesnoop
documents=$prefix/share/doc/gcpausesnoop
unit=$UNITDIR/gcpausesnoop.service

fail() {
    echo "$0: $*" >&2
    exit 1
}

# Calls its argument with the mode, source and destination of each file.
each_file() {
    "$1" 755 "${PACKAGED:-$BUILD/gcpausesnoop}" "$program"
    "$1" 644 "$BUILD/gcpausesnoop.8" "$prefix/share/man/man8/gcpausesnoop.8"
    "$1" 644 tools/package/completion.bash "$prefix/share/bash-completion/completions/gcpausesnoop"
    "$1" 644 tools/deploy/gcpausesnoop.service "$unit"
    for document in README.md docs/*; do
        "$1" 644 "$document" "$documents/$document"
    done
    for example in rules.yml dashboard.json sys-admin.conf; do
        "$1" 644 "tools/deploy/$example" "$documents/examples/$example"
    done
}

copy() {
    install -D -m "$1" "$2" "${DESTDIR:-}$3"
}

remove() {
    rm -f "${DESTDIR:-}$3"
}

# systemd splits a command at spaces and expands each %; sed has special characters of its own.
point_unit_at_program() {
    word=$(printf '%s\n' "$program" | sed 's/%/%%/g; s/[&|]/\\&/g; s/.* .*/"&"/')
    sed -i "s|^ExecStart=[^ ]*|ExecStart=$word|" "${DESTDIR:-}$unit"
    case $program in
    /home/* | /root/* | /run/user/* | /tmp/* | /var/tmp/*)
        echo "$0: the unit's ProtectHome or PrivateTmp hides $program; a service needs another PREFIX" >&2
        ;;
    esac
}

case $program in
*[\"\'\\]* | *[[:cntrl:]]*) fail "systemd runs no path with quotes or backslashes; change PREFIX" ;;
/*) ;;
*) fail "PREFIX must be an absolute path" ;;
esac

case ${1:-} in
install)
    each_file copy
    point_unit_at_program
    ;;
uninstall)
    each_file remove
    [ ! -d "${DESTDIR:-}$documents" ] || find "${DESTDIR:-}$documents" -type d -empty -delete
    ;;
*) fail "say install or uninstall" ;;
esac
