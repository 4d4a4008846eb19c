# shellcheck shell=bash
# Creates, enters and removes the cluster, from outside it.

# Prints the pid of the cluster's PID 1. The cgroup shows that the pid has not been reused.
init_pid() {
  local pid
  pid=$(cat "$CLUSTER_DIR/run/control.pid" 2>/dev/null) || pid=none
  grep -qs "/$(cgroup_name)/control" "/proc/$pid/cgroup" ||
    die "no cluster is running in $CLUSTER_DIR: start one with 'make up'"
  echo "$pid"
}

enter() { # enter control|nodeN COMMAND...
  local host=$1 pid node=()
  shift
  pid=$(init_pid) || return
  [ "$host" = control ] || node=(nsenter --target "$(cat "$CLUSTER_DIR/run/$host.pid")" --all --wdns="$PWD")
  nsenter --target "$pid" --net --mount --pid "${node[@]}" "$@"
}

load() { # load ARCHIVE
  local n pid pids=()
  [ -r "$1" ] || die "cannot read $1"
  for n in "${NODES[@]}"; do
    ! is_frozen "node$n" || die "node$n is frozen: thaw it first"
    enter "node$n" ctr -n k8s.io images import - <"$1" >/dev/null &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid"; done
}

pack_busybox() {
  local root=$CLUSTER_DIR/busybox path='"Env": ["PATH=/bin"]' applet layer
  mkdir -p "$root"/{bin,etc,tmp}
  chmod 1777 "$root/tmp"
  cp "$(find "$DEBIAN" -path '*/bin/busybox' -print -quit)" "$root/bin/"
  for applet in $("$root/bin/busybox" --list); do [ -e "$root/bin/$applet" ] || ln -s busybox "$root/bin/$applet"; done
  layer=$(write_layer "$CLUSTER_DIR" "$root")
  write_archive "$CLUSTER_DIR/pause.tar" crr.test/pause:1 "{$path, \"Cmd\": [\"sleep\", \"2147483647\"]}" "$layer"
  # The second name lets the examples run as they are written.
  write_archive "$CLUSTER_DIR/busybox.tar" "crr.test/busybox:1 docker.io/library/busybox:1.37" \
    "{$path, \"Cmd\": [\"sh\"]}" "$layer"
  rm -r "$root" "$layer"
}

# If `down` has already removed the cgroup, joining fails and nothing starts.
launch() {
  join_cgroup control
  cd /
  exec unshare --net --mount --pid --fork --kill-child "$SELF" _boot-control-plane
}

node_ready() { # node_ready N
  enter control kubectl wait --for condition=Ready "node/node$1" --timeout 5s &&
    [ -z "$(enter control kubectl get "node/node$1" -o 'jsonpath={.spec.taints}')" ] &&
    enter "node$1" iptables -t nat -S KUBE-SERVICES | grep 10.79.0.1/
}

save_logs() {
  local target=$CRR_ROOT/.cache/logs/${CLUSTER_DIR##*/}
  [ -d "$CLUSTER_DIR/log" ] || return 0
  rm -rf "$target"
  mkdir -p "$target" || return
  # Containers may remove their logs during the copy.
  cp -r "$CLUSTER_DIR/log/." "$target" 2>/dev/null || true
  echo "The cluster's logs are in $target" >&2
}

abandon_start() { # abandon_start STATUS
  trap '' INT TERM HUP PIPE
  [ "$1" -gt 128 ] || save_logs || true
  down
}

up() {
  local n runtime
  [ ! -e "$CLUSTER_DIR" ] || die "$CLUSTER_DIR exists: run 'make down' first"
  "$CRR_ROOT/hack/tools" cluster
  trap 'exit 130' INT TERM HUP
  # Signals are ignored for a moment, so that `down` never meets a folder without its marker.
  (trap '' INT TERM HUP && mkdir -m 700 "$CLUSTER_DIR" && echo "$KUBERNETES" >"$CLUSTER_DIR/kubernetes")
  trap 'abandon_start $?' EXIT
  echo "$CONTAINERD" >"$CLUSTER_DIR/containerd"
  mkdir "$CLUSTER_DIR"/{log,run}
  create_pki
  pack_busybox
  create_cgroups control "${NODES[@]/#/node}"
  setsid --fork "$SELF" _launch </dev/null >"$CLUSTER_DIR/log/cluster.log" 2>&1

  await "the API server" test -e "$CLUSTER_DIR/run/api-ready"
  for n in "${NODES[@]}"; do await "node$n" node_ready "$n"; done
  await "the default service account" enter control kubectl get serviceaccount/default configmap/kube-root-ca.crt
  runtime=$(enter control kubectl get node/node1 -o 'jsonpath={.status.nodeInfo.containerRuntimeVersion}')
  trap - EXIT
  echo "Kubernetes $CRR_KUBERNETES_VERSION is up with ${#NODES[@]} node(s) on $runtime, after $SECONDS s"
}

down() {
  [ -e "$CLUSTER_DIR" ] || return 0
  [ -e "$CLUSTER_DIR/kubernetes" ] || die "$CLUSTER_DIR is not a cluster's folder: leaving it alone"
  trap '' INT TERM HUP
  [ ! -e "$CLUSTER_DIR/cgroups" ] || await "the cluster to end" remove_cgroups
  rm -rf "$CLUSTER_DIR"
}
