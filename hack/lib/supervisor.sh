# shellcheck shell=bash
# Keeps the cluster's services running, as systemd would, and injects faults into them.
# run/NAME.pid holds a service's pid in its own PID namespace; run/NAME.stopped keeps it down.

supervise() { # supervise NAME COMMAND...
  local state=$CLUSTER_DIR/run/$1 log=$CLUSTER_DIR/log/$1.log
  shift
  while :; do
    (
      # In this order, a concurrent `stop` either finds the pid or is noticed.
      echo "$BASHPID" >"$state.pid"
      [ -e "$state.stopped" ] || exec "$@"
    ) || true
    rm -f "$state.pid"
    sleep 1
    while [ -e "$state.stopped" ]; do sleep 0.2; done
  done >>"$log" 2>&1 &
}

# The last thing that a PID 1 does.
reap_forever() {
  while :; do
    wait || true
    sleep 1
  done
}

# Prints where a service runs: control, node1 or node2.
service_host() {
  case $1 in
    apiserver | controller-manager | scheduler) echo control ;;
    containerd[12] | kubelet[12] | kube-proxy[12]) echo "node${1: -1}" ;;
    *) die "no service '$1': choose apiserver, controller-manager, scheduler, containerdN, kubeletN or kube-proxyN" ;;
  esac
}

service_pid() { cat "$CLUSTER_DIR/run/$1.pid" 2>/dev/null; }

service_left() { [ "$(service_pid "$1")" != "$2" ]; }

kill_service() {
  local host pid
  host=$(service_host "$1")
  pid=$(service_pid "$1") && [ -n "$pid" ] || return 0
  enter "$host" kill -KILL "$pid" 2>/dev/null || true
  is_frozen "$host" || await "$1 to end" service_left "$1" "$pid"
}

stop_service() {
  service_host "$1" >/dev/null
  touch "$CLUSTER_DIR/run/$1.stopped"
  kill_service "$1"
}

start_service() {
  local host
  host=$(service_host "$1")
  rm -f "$CLUSTER_DIR/run/$1.stopped"
  is_frozen "$host" || await "$1 to start" service_pid "$1"
}
