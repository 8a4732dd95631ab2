#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. It runs /job in the host's root, which is read-only, and prints the status.
# A guest with another processor has a root of its own, and only the checkout from the host.
# A server has more files over that root, keeps its writes in memory, and has systemd as its first process.
set -eu
/bin/busybox --install -s /bin

for module in /modules/*; do
    insmod "$module"
done

mount_share() {
    mkdir "/$1"
    mount -t 9p -o trans=virtio,version=9p2000.L,ro,msize=512000,cache=loose "$1" "/$1"
}

mkdir /guest /writes
mount_share host
if [ -e /server ]; then
    mount_share layer
    mount -t tmpfs tmpfs /writes
    mkdir /writes/upper /writes/work
    mount -t overlay -o lowerdir=/layer:/host,upperdir=/writes/upper,workdir=/writes/work overlay /guest
elif [ -e /is-foreign ]; then
    mount_share foreign
    mount -o bind /foreign /guest
else
    mount -o bind /host /guest
fi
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
echo 'sh /run/job; echo "guest status: $?"; /run/busybox poweroff -f' > /guest/run/main
# The limit that the systemd unit sets, for the tests that imitate it.
[ -e /server ] || ulimit -l 65536
[ -e /server ] || exec switch_root /guest /bin/sh /run/main

# It takes over none of the host's services, nor its identity.
cd /guest
rm -rf etc/systemd/system/* usr/lib/systemd/system/*.wants usr/lib/systemd/system-generators
rm -f .dockerenv etc/machine-id var/lib/dbus/machine-id
touch etc/machine-id run/gcpausesnoop-server
echo node-1 > etc/hostname
for directory in var/log var/lib/containerd var/lib/containers var/lib/docker var/lib/kubelet; do
    mkdir -p $directory
    mount -t tmpfs -o mode=755 tmpfs $directory
done
cat > etc/systemd/system/job.service <<END
[Unit]
Wants=systemd-journald.service
After=systemd-journald.service
[Service]
ExecStart=/bin/sh /run/main
StandardOutput=tty
END
cd /
exec switch_root /guest /lib/systemd/systemd --unit=job.service --show-status=error
