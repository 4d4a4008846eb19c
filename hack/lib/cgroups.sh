# shellcheck shell=bash
# The cluster's cgroups, v1 or v2: one per hierarchy, with the children control, node1 and node2.
# $CLUSTER_DIR/cgroups lists them. Every process of the cluster is inside.

cgroup_v2() { [ "$(stat -fc %T /sys/fs/cgroup)" = cgroup2fs ]; }

cgroup_name() { echo "crr-$(digest <<<"$CLUSTER_DIR" | cut -c1-12)"; }

# Prints "MOUNT_POINT OPTIONS OWN_PATH" for each cgroup v1 hierarchy.
v1_hierarchies() {
  awk -F: '$2 != "" { dir = $2; sub(/^name=/, "", dir); print "/sys/fs/cgroup/" dir, $2, $3 }' /proc/self/cgroup
}

v2_delegate() { # v2_delegate CGROUP: hand its controllers to its children
  local controller
  for controller in cpu cpuset io memory pids hugetlb; do
    if grep -qw "$controller" "$1/cgroup.controllers"; then echo "+$controller" >"$1/cgroup.subtree_control" || return; fi
  done
}

v2_delegates() { [ "$(grep -owE 'cpu|cpuset|memory|pids' "$1/cgroup.subtree_control" | wc -l)" = 4 ]; }

# A v2 cgroup that holds processes cannot hand controllers down, so the caller's own will not do.
# This prints its nearest ancestor that does.
v2_parent() {
  local dir
  dir=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)
  dir=${dir%/}
  until v2_delegates "$dir" || [ "$dir" = /sys/fs/cgroup ]; do dir=${dir%/*}; done
  v2_delegates "$dir" || v2_delegate "$dir" 2>/dev/null ||
    die "cannot enable cgroup controllers in $dir: run this on a machine or virtual machine, not in a container"
  echo "$dir"
}

make_cgroup() {
  mkdir -p "$1"
  if ! cgroup_v2 && [ -e "$1/cpuset.cpus" ]; then
    cat "$1/../cpuset.cpus" >"$1/cpuset.cpus"
    cat "$1/../cpuset.mems" >"$1/cpuset.mems"
  fi
}

# They nest under the caller's, so that the caller's limits still apply.
create_cgroups() { # create_cgroups CHILD...
  local parents dir child
  if cgroup_v2; then
    parents=$(v2_parent)
  else
    parents=$(v1_hierarchies | while read -r mount _ own; do echo "$mount${own%/}"; done)
  fi
  while read -r dir; do
    dir+=/$(cgroup_name)
    echo "$dir" >>"$CLUSTER_DIR/cgroups"
    make_cgroup "$dir"
    if cgroup_v2; then v2_delegate "$dir"; fi
    # By default the whole cluster would get as much CPU as one busy test process.
    if [ -e "$dir/cpu.shares" ]; then echo 4096 >"$dir/cpu.shares"; fi
    for child; do make_cgroup "$dir/$child"; done
  done <<<"$parents"
}

join_cgroup() { # join_cgroup CHILD
  local dir
  while read -r dir; do echo "$BASHPID" >"$dir/$1/cgroup.procs"; done <"$CLUSTER_DIR/cgroups"
}

# In a new cgroup namespace: shows the node its own cgroup as the root.
mount_node_cgroups() {
  local version=1 mount options
  if cgroup_v2; then version=2; fi
  mount -t sysfs sysfs /sys
  if [ $version = 2 ]; then
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mkdir /sys/fs/cgroup/system
    echo "$BASHPID" >/sys/fs/cgroup/system/cgroup.procs
    v2_delegate /sys/fs/cgroup
    return
  fi
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while read -r mount options _; do
    mkdir "$mount"
    case $options in name=*) options=none,$options ;; esac
    mount -t cgroup -o "$options" cgroup "$mount"
  done < <(v1_hierarchies)
}

set_frozen() { # set_frozen CHILD 0|1
  local dir states=(THAWED FROZEN)
  while read -r dir; do
    if [ -e "$dir/$1/freezer.state" ]; then echo "${states[$2]}" >"$dir/$1/freezer.state"; fi
    if [ -e "$dir/$1/cgroup.freeze" ]; then echo "$2" >"$dir/$1/cgroup.freeze"; fi
  done <"$CLUSTER_DIR/cgroups"
}

is_frozen() { # is_frozen CHILD
  local dir
  while read -r dir; do
    if grep -qsxE 'FROZEN|frozen 1' "$dir/$1/freezer.state" "$dir/$1/cgroup.events"; then return; fi
  done <"$CLUSTER_DIR/cgroups"
  return 1
}

# Under v1 a freeze never ends if a process waits for one that is frozen already, as runc does in vfork and exec.
# Only a thaw gets them past that point.
try_to_freeze() { # try_to_freeze CHILD
  set_frozen "$1" 1
  for _ in {1..20}; do
    if is_frozen "$1"; then return; fi
    sleep 0.05
  done
  set_frozen "$1" 0
  return 1
}

# One attempt to end every process of the cluster and remove its cgroups. Succeeds once none is left.
remove_cgroups() {
  local dir file status=0
  while read -r dir; do
    [[ $dir == /sys/fs/cgroup/*"$(cgroup_name)" && -d $dir ]] || continue
    # The end of the cluster's PID 1 ends every process on the nodes.
    xargs -r kill -KILL <"$dir/control/cgroup.procs" || true
    # Under v1 a frozen process does not die, and runc freezes containers for a moment too.
    while read -r file; do echo THAWED >"$file" || true; done < <(find "$dir" -name freezer.state)
    find "$dir" -depth -type d -exec rmdir {} + || status=1
  done <"$CLUSTER_DIR/cgroups"
  return $status
}
