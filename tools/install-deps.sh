#!/bin/sh
# Installs what a `make` target needs and this Debian or Ubuntu machine lacks.
set -eu

LIBRARY_PACKAGES="libc6-dev libbpf-dev libelf-dev libdw-dev zlib1g-dev libzstd-dev liblzma-dev libbz2-dev
    libiberty-dev libjansson-dev libevent-dev libunistring-dev uthash-dev libcapstone-dev libncurses-dev"
BUILD_PACKAGES="make gcc clang llvm pkg-config $LIBRARY_PACKAGES"
CROSS_PACKAGES=
[ "$(uname -m)" = aarch64 ] || CROSS_PACKAGES="gcc-aarch64-linux-gnu libc6-dev-arm64-cross"
HARNESS_PACKAGES="python3 binutils mount util-linux
    liblogback-java libslf4j-java liblog4j1.2-java liblog4j2-java libdisruptor-java libhikaricp-java libh2-java"
DEB_PACKAGES="scdoc dpkg-dev"
BENCH_PACKAGES="bpftrace libbpf-tools time prometheus wrk"
TEST_PACKAGES="libcmocka-dev python3-pytest clang-format clang-tidy shellcheck flake8 mypy
    prometheus chromium chromium-driver python3-selenium python3-yaml python3-seccomp
    systemd iproute2 procps libclang-rt-dev eslint node-typescript
    tmux musl-tools patchelf e2fsprogs
    libjetty9-java libtomcat10-java libtomcat10-embed-java wrk lintian man-db bash-completion git qemu-system-x86 busybox-static
    $CROSS_PACKAGES qemu-system-arm"
JDK_MAJORS="8 11 17 21 25"
JDK_DIRECTORY=${GCPAUSESNOOP_JDKS:-/var/cache/gcpausesnoop/jdk}
NEXT_JDK_MAJOR=28
DEBIAN_KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg
DOTNET_MAJORS="6 8 9 10"
DOTNET_SDK_MAJOR=8
DOTNET_DIRECTORY=${GCPAUSESNOOP_DOTNETS:-/var/cache/gcpausesnoop/dotnet}
NODE_MAJORS="18 26"
NODE_DIRECTORY=${GCPAUSESNOOP_NODES:-/var/cache/gcpausesnoop/node}
GO_VERSIONS=${GCPAUSESNOOP_GO_VERSIONS:-1.19 1.26}
GO_DIRECTORY=${GCPAUSESNOOP_GOS:-/var/cache/gcpausesnoop/go}
KUBELET_VERSION=1.30
KUBELET_DIRECTORY=${GCPAUSESNOOP_KUBELET:-/var/cache/gcpausesnoop/kubelet}

say() {
    echo "install-deps: $*"
}

fail() {
    say "$*" >&2
    exit 1
}

is_installed() {
    [ "$(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

is_available() {
    apt-cache policy "$1" | grep -q 'Candidate: [0-9]'
}

# Ubuntu's /usr/sbin/bpftool is a wrapper that may have nothing behind it, so run each candidate.
has_bpftool() {
    for candidate in bpftool /usr/sbin/bpftool /usr/lib/linux-tools*/bpftool /usr/lib/linux-tools/*/bpftool; do
        "$candidate" version >/dev/null 2>&1 && return 0
    done
    return 1
}

has_jdk() {
    [ "$mode" = deb ] || [ "$mode" = cross ] ||
    is_installed openjdk-17-jdk-headless ||
        { is_installed default-jdk-headless && ! is_available openjdk-17-jdk-headless; }
}

# Prints the first package if this release of the distribution has it, and otherwise the second.
either() {
    if is_available "$1"; then echo "$1"; else echo "$2"; fi
}

install_packages() {
    missing=
    for package in "$@"; do
        is_installed "$package" || missing="$missing $package"
    done
    if [ -z "$missing" ] && has_bpftool && has_jdk; then
        say "every package is already installed"
        return
    fi

    [ "$(id -u)" -eq 0 ] || fail "packages are missing, and installing them needs root: run this with sudo"
    say "updating the package lists"
    apt-get update -qq
    has_bpftool || missing="$missing $(either bpftool linux-tools-generic)"
    has_jdk || missing="$missing $(either openjdk-17-jdk-headless default-jdk-headless)"
    say "installing with apt-get:$missing"
    # shellcheck disable=SC2086 # One word per package.
    DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8 apt-get install -y -qq --no-install-recommends $missing
    # The tests start their own, on loopback. Debian's would listen on every address.
    case "$missing " in *" prometheus "*)
        systemctl disable --quiet prometheus
        [ ! -d /run/systemd/system ] || systemctl stop prometheus
        ;;
    esac
}

# Usage: install_from_conda PACKAGE PREFIX FILE [OPTION...]. FILE, below PREFIX, shows that it is installed.
install_from_conda() {
    package=$1 prefix=$2 file=$3
    shift 3
    [ -e "$prefix/$file" ] && return
    if ! command -v micromamba >/dev/null; then
        say "no micromamba, so no $package from conda-forge: what needs it will be skipped"
        return
    fi
    say "installing with micromamba: conda-forge's $package, into $prefix"
    mkdir -p "$(dirname "$prefix")"
    micromamba create --yes --quiet "$@" --prefix "$prefix" --override-channels --channel conda-forge "$package"
}

# An apt that knows only Debian unstable, and keeps everything in $scratch. The host's own is untouched.
unstable_apt() {
    apt-get -qq -oDir::Etc::SourceList="$scratch/sources.list" -oDir::Etc::SourceParts=- \
        -oDir::State::Lists="$scratch/lists" -oDir::Cache="$scratch" -oDir::State::Status=/dev/null \
        -oAPT::Sandbox::User=root "$@"
}

# The JDK that is yet to be released, with the newer C library that it needs: unpacked, never installed.
unpack_next_jdk() {
    root=$JDK_DIRECTORY/unstable
    home=usr/lib/jvm/java-$NEXT_JDK_MAJOR-openjdk-amd64
    libraries=$root/usr/lib/x86_64-linux-gnu
    [ -e "$root/$home/bin/java" ] && return
    # shellcheck disable=SC2016 # It is apt's own variable.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
    mkdir -p "$JDK_DIRECTORY"
    scratch=$(mktemp -d -p "$JDK_DIRECTORY")
    mkdir -p "$scratch/lists/partial"
    echo "deb [arch=amd64 signed-by=$DEBIAN_KEYRING] $mirror unstable main" >"$scratch/sources.list"
    if [ -n "$mirror" ] && unstable_apt update && (cd "$scratch" &&
        unstable_apt download "openjdk-$NEXT_JDK_MAJOR-jre-headless" libc6 libstdc++6 libgcc-s1 zlib1g); then
        say "unpacking Debian unstable's JDK $NEXT_JDK_MAJOR, into $root"
        find "$scratch" -maxdepth 1 -name '*.deb' -exec dpkg-deb --extract {} "$scratch/root" ';'
        find "$scratch/root/$home" -lname '/etc/*' | while read -r link; do
            ln -sfn "$root$(readlink "$link")" "$link"
        done
        patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" \
            --force-rpath --set-rpath "$root/$home/lib:$libraries" "$scratch/root/$home/bin/java"
        rm -rf "$root"
        mv "$scratch/root" "$root"
    else
        say "no JDK $NEXT_JDK_MAJOR from Debian unstable: what needs it will be skipped"
    fi
    rm -rf "$scratch"
}

install_runtimes() {
    for major in $JDK_MAJORS; do
        install_from_conda "openjdk=$major" "$JDK_DIRECTORY/$major" bin/java --no-deps
    done
    for major in $DOTNET_MAJORS; do
        install_from_conda "dotnet-runtime=$major" "$DOTNET_DIRECTORY/$major" lib/dotnet/dotnet
        install_from_conda "dotnet-aspnetcore=$major" "$DOTNET_DIRECTORY/web-$major" lib/dotnet/dotnet
    done
    for major in $NODE_MAJORS; do
        install_from_conda "nodejs=$major" "$NODE_DIRECTORY/$major" bin/node
    done
    install_from_conda "dotnet-sdk=$DOTNET_SDK_MAJOR" "$DOTNET_DIRECTORY/sdk" lib/dotnet/sdk
    for version in $GO_VERSIONS; do
        install_from_conda "go=$version" "$GO_DIRECTORY/$version" bin/go --no-deps
    done
}

mode=${1:-}
case $mode in
libraries)
    echo "$LIBRARY_PACKAGES"
    exit
    ;;
cross) packages="$BUILD_PACKAGES $DEB_PACKAGES $CROSS_PACKAGES" ;;
demo) packages=$BUILD_PACKAGES ;;
bench) packages="$BUILD_PACKAGES $HARNESS_PACKAGES $BENCH_PACKAGES" ;;
deb) packages="$BUILD_PACKAGES $DEB_PACKAGES" ;;
test | vm | deploy) packages="$BUILD_PACKAGES $HARNESS_PACKAGES $DEB_PACKAGES $TEST_PACKAGES" ;;
stress) packages="$BUILD_PACKAGES $HARNESS_PACKAGES $DEB_PACKAGES $TEST_PACKAGES libzookeeper-java" ;;
*)
    echo "usage: $0 libraries|cross|demo|deb|test|vm|deploy|stress|bench" >&2
    exit 2
    ;;
esac

command -v apt-get >/dev/null ||
    fail "this needs Debian or Ubuntu; elsewhere, install bpftool, a JDK and the equivalents of: $packages"

export LC_ALL=C # is_available reads apt's English.
# shellcheck disable=SC2086 # One word per package.
install_packages $packages
[ "$mode" = demo ] || [ "$mode" = deb ] || [ "$mode" = cross ] || install_runtimes
[ "$mode" != test ] || unpack_next_jdk
[ "$mode" != deploy ] ||
    install_from_conda "kubernetes-node=$KUBELET_VERSION" "$KUBELET_DIRECTORY" bin/kubelet --no-deps
