#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. It runs /job in the host's root, which is read-only, and prints the status.
set -eu
/bin/busybox --install -s /bin

for module in /modules/*; do
    insmod "$module"
done
mkdir /host /guest
mount -t 9p -o trans=virtio,version=9p2000.L,ro,msize=512000,cache=loose host /host
mount -o bind /host /guest
mount -t proc proc /guest/proc
mount -t sysfs sysfs /guest/sys
mount -t cgroup2 cgroup2 /guest/sys/fs/cgroup
echo +cpu +memory > /guest/sys/fs/cgroup/cgroup.subtree_control
mount -t devtmpfs devtmpfs /guest/dev
mkdir /guest/dev/pts /guest/dev/shm
mount -t devpts devpts /guest/dev/pts
ln -s /proc/self/fd /guest/dev/fd
for directory in dev/shm run tmp; do
    mount -t tmpfs tmpfs "/guest/$directory"
done
# The checkout may be below one of those.
checkout=$(cat /checkout)
mkdir -p "/guest$checkout"
mount -o bind "/host$checkout" "/guest$checkout"
ip link set lo up

# In a mere chroot, a process that entered a mount namespace would find itself back here.
cp /job /bin/busybox /guest/run
exec switch_root /guest /bin/sh -c 'sh /run/job; echo "guest status: $?"; /run/busybox poweroff -f'
