# shellcheck shell=bash
# PID 1 of the cluster: starts the control plane and the nodes.

feature_gates() { if [ "$KUBERNETES" != 1.30 ]; then echo ContainerRestartRules=true; fi; }

start_api_server() { # start_api_server ETCD_PORT [FLAG...]
  local audit=()
  if [ "${CLUSTER_AUDIT:-}" = 1 ]; then
    echo '{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"],
      "rules": [{"level": "Metadata"}]}' >"$CLUSTER_DIR/audit-policy.json"
    audit=(--audit-policy-file "$CLUSTER_DIR/audit-policy.json" --audit-log-path "$CLUSTER_DIR/log/audit.log"
      --audit-log-maxsize 2000)
  fi
  # etcd 3.4 cannot report watch progress; with WatchList on, a watch that names
  # no resourceVersion then ends in "Too large resource version".
  supervise apiserver kube-apiserver --etcd-servers "http://127.0.0.1:$1" --advertise-address "$API" \
    --feature-gates "WatchList=false,$(feature_gates)" "${audit[@]}" \
    --tls-cert-file "$PKI/api.crt" --tls-private-key-file "$PKI/api.key" --client-ca-file "$PKI/ca.crt" \
    --kubelet-client-certificate "$PKI/admin.crt" --kubelet-client-key "$PKI/admin.key" \
    --kubelet-preferred-address-types InternalIP --authorization-mode Node,RBAC \
    --enable-admission-plugins NodeRestriction --allow-privileged --enable-aggregator-routing \
    --service-cluster-ip-range 10.79.0.0/24 --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$PKI/sa.key" --service-account-signing-key-file "$PKI/sa.key" "${@:2}"
}

boot_control_plane() {
  local n pid client=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
    --kube-api-qps 500 --kube-api-burst 1000 --feature-gates "$(feature_gates)")
  # /proc is still the machine's, so this is the pid as seen from outside.
  read -r pid _ </proc/self/stat
  mount -t proc proc /proc
  mount -t tmpfs tmpfs /run
  connect_control_plane
  echo "$pid" >"$CLUSTER_DIR/run/control.pid"

  export GOGC=200 # Trades memory for CPU.
  supervise etcd etcd --data-dir /run/etcd --listen-client-urls http://127.0.0.1:2379 \
    --advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380 \
    --heartbeat-interval 500 --election-timeout 2500
  start_api_server 2379
  for n in "${NODES[@]}"; do
    nsenter --net="/run/netns/node$n" unshare --mount --uts --ipc --pid --fork \
      "$SELF" _enter-node "$n" >"$CLUSTER_DIR/log/node$n.log" 2>&1 &
  done
  await "the API server" kubectl get --raw /readyz
  touch "$CLUSTER_DIR/run/api-ready"
  # The TTL controller would tell the kubelets of so small a cluster to cache no ConfigMap, and undo a test's own TTL.
  supervise controller-manager kube-controller-manager "${client[@]}" --controllers '*,-ttl-controller' \
    --service-account-private-key-file "$PKI/sa.key" --root-ca-file "$PKI/ca.crt"
  supervise scheduler kube-scheduler "${client[@]}"
  reap_forever
}
