#!/bin/sh
# Usage: run.sh BUILD NAME [OPTION...]. Runs one fuzzer from its seeds, in BUILD/corpus/NAME, where it leaves any
# input that fails. The options are libFuzzer's.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$1" && pwd)
name=$2
shift 2
mkdir -p "$build/corpus/$name/inputs"
cd "$build/corpus/$name"

case $name in
recording)
    gzip -dc "$here"/../fixtures/*.jsonl.gz | split -l 4 - inputs/seed-
    sed 's/"example"/"other"/' inputs/seed-aa | cat inputs/seed-aa - inputs/seed-ab | gzip -n >inputs/seed-gzip
    ;;
proc)
    printf '7f00-7f80 r-xp 00249000 fe:00 12 /jdk/libjvm.so (deleted)\nThreads: 2\n' >inputs/seed-maps
    printf '2:cpu,cpuacct:/docker/%064d\n0::/a.slice\n' 7 >inputs/seed-cgroup
    printf '/my app/app.jar 1\0java\0-jar\0/my app/app.jar\0--module=a/b.C' >inputs/seed-command
    printf 'VM (25.472-b08) for linux JRE (1.8.0_472-b08), built on' >inputs/seed-version
    printf '_ZN13LogFileOutput5writeERK14LogDecorationsPKc.part.0' >inputs/seed-symbol
    ;;
library)
    cc -shared -nostdlib -Wl,--eh-frame-hdr,--build-id,-z,max-page-size=16 -o inputs/seed "$here/seed_library.S"
    ;;
metadata)
    # One nested type in another, with a field and a method.
    python3 -c 'import struct, sys
tables = struct.pack("<8xQ8x4I", 1 << 2 | 1 << 4 | 1 << 6 | 1 << 41, 2, 1, 1, 1)
tables += struct.pack("<I5HI5H3HI5H2H", 1, 1, 8, 0, 1, 1, 2, 1, 0, 0, 1, 2, 0, 1, 0, 0, 0, 0, 8, 0, 0, 2, 1)
sys.stdout.buffer.write(struct.pack("<4s8xI4s2xHII4sII12s", b"BSJB", 4, b"v4", 2, 56, len(tables), b"#~",
    56 + len(tables), 16, b"#Strings") + tables + b"\0Ledger\0Shop".ljust(8192, b"\0"))' >inputs/seed
    ;;
go)
    cc -nostdlib -static -no-pie -Wl,--build-id=none,-z,max-page-size=16 -o inputs/seed "$here/seed_go.S"
    ;;
hotspot)
    for byte in 001 010 040 341; do head -c 2048 /dev/zero | tr '\0' "\\$byte" >"inputs/seed-$byte"; done
    ;;
esac

if "$build/fuzz_$name" -timeout=60 -max_len=32768 -close_fd_mask=2 "$@" inputs >log 2>&1; then
    echo "fuzz_$name: $(grep DONE log)"
else
    tail -n 60 log
    exit 1
fi
