#!/bin/bash
# Runs containerd and a kubelet as process 1 of new mount, process and cgroup namespaces. Takes the node's folder and the
# kubelet's command. Nothing that the two write reaches the machine's own folders, cgroups or kernel settings.
set -euo pipefail
dir=$1
shift
controllers=$(awk '$3 == "cgroup" { print $2 }' /proc/self/mounts | xargs -n 1 basename)
for folder in /run /var/lib /var/log /sys/fs/cgroup; do mount -t tmpfs tmpfs "$folder"; done
for name in $controllers; do
  mkdir "/sys/fs/cgroup/$name"
  mount -t cgroup -o "${name/systemd/none,name=systemd}" cgroup "/sys/fs/cgroup/$name"
done
# The settings under net are those of the node's own network.
mount --bind /proc/sys/net /proc/sys/net
mount --rbind /proc/sys /proc/sys
mount -o remount,bind,ro /proc/sys
# The kubelet insists on writing these, so it gets files in their place.
for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops} kernel/keys/root_max{keys,bytes}; do
  [ -e "/proc/sys/$setting" ] || continue
  cat "/proc/sys/$setting" > "/run/${setting##*/}"
  mount --bind "/run/${setting##*/}" "/proc/sys/$setting"
done
mount --make-rshared /
containerd --config "$dir/containerd.toml" &
"$@" &
wait -n
