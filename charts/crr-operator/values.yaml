image:
  # The image that `make image` built, wherever your nodes can get it.
  repository: crr-operator
  # By default the chart's appVersion.
  tag: ""
  # As sha256:..., to pin the image whatever its tag points to.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Labels for every object and Pod.
commonLabels: {}

# `helm template` leaves out the chart's hooks, unless this is true.
alwaysRenderHooks: false

# debug, info, warn or error.
logLevel: info

crds:
  # False if you apply crds/ yourself. They stay on uninstall either way.
  install: true

rbac:
  # Lets `view` read, and `edit` and `admin` create, requests, rollouts and automations.
  aggregateToDefaultRoles: true
  # Lets every authenticated user see whether a controller runs. False where that group may not be bound.
  usersReadState: true

webhook:
  replicas: 2
  certificate:
    # self: the webhook makes and rotates it. cert-manager: cert-manager does. secret: you do.
    source: self
    # For self and cert-manager. It is renewed with a third of this left.
    validitySeconds: 31536000
    # For secret: a Secret in this namespace with tls.crt (for crr-operator-webhook.NAMESPACE.svc), tls.key and ca.crt.
    secretName: ""
    # For cert-manager: your issuer, as {name, kind}. By default the chart adds a CA of its own.
    issuerRef: {}
  # CIDRs or NetworkPolicy peers. If set, a NetworkPolicy lets only them call the webhook.
  allowFrom: []
  # Gives the webhook's calls to the API server a priority level of their own, so they never wait for its callers.
  ownPriorityLevel: true
  # True where the control plane cannot reach Pods. Both ports must then be free on the nodes.
  hostNetwork: false
  port: 9443
  # Health and metrics.
  statusPort: 8080
  resources:
    requests: {cpu: 20m, memory: 96Mi}
    limits: {memory: 384Mi}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  # By default the replicas prefer different zones. A podAntiAffinity of yours replaces that.
  affinity: {}
  # By default the replicas prefer different nodes. A constraint without a labelSelector gets the component's.
  topologySpreadConstraints: []
  podLabels: {}
  podAnnotations: {}
  # Each field replaces the chart's field of that name.
  podSecurityContext: {}

controller:
  replicas: 2
  # A request without activeDeadlineSeconds, and any rollout, gives up after this long without progress.
  stallSeconds: 600
  # The namespaces whose Secrets it may read, to check and to follow them. ["*"] means all.
  # A namespace's admin can also grant this, by binding the ClusterRole crr-operator-read-secrets.
  secretNamespaces: []
  # How many runs that a change of configuration caused may be active in the cluster at once.
  maxAutomaticRuns: 20
  # It caches a little of every Pod in the cluster; docs/performance.md has sizes.
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  # By default the replicas prefer different zones. A podAntiAffinity of yours replaces that.
  affinity: {}
  # By default the replicas prefer different nodes. A constraint without a labelSelector gets the component's.
  topologySpreadConstraints: []
  podLabels: {}
  podAnnotations: {}
  # Each field replaces the chart's field of that name.
  podSecurityContext: {}

daemon:
  # The full path of the runtime's socket on the nodes. By default the usual places are tried.
  # Setting it also narrows the daemon's mount from all of /run to the socket's folder.
  runtimeSocket: ""
  # The kubelet's --root-dir. The daemon mounts its folder "pods" to see whether a container's ConfigMap and
  # Secret files are current. "" mounts nothing, and the files are then not checked.
  kubeletRoot: /var/lib/kubelet
  # Set None where the nodes' mounts are private, as on WSL2. The daemon then cannot check the Secret and
  # projected volumes of Pods that started after it.
  mountPropagation: HostToContainer
  # Root, without capabilities, owns every runtime's socket. Another user works where the socket's group is 0.
  runAsUser: 0
  # True refuses preStop hooks whose host is not one of the Pod's own IPs.
  hooksDialPodIPsOnly: false
  # Health and metrics, on the node's network.
  port: 19790
  resources:
    requests: {cpu: 10m, memory: 80Mi}
    limits: {memory: 192Mi}
  nodeSelector: {}
  # Containers on a node without a daemon cannot be restarted.
  tolerations: [{operator: Exists}]
  priorityClassName: ""
  # By default Fargate and virtual nodes are left out. A nodeAffinity of yours replaces that.
  affinity: {}
  topologySpreadConstraints: []
  podLabels: {}
  podAnnotations: {}
  # Each field replaces the chart's field of that name.
  podSecurityContext: {}
  # By default a rolling update, of a tenth of the nodes at a time.
  updateStrategy: {}
  # On OpenShift: the SecurityContextConstraints that the daemon may use, usually privileged.
  securityContextConstraints: ""

monitoring:
  # Both need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alertRules: false
  # Labels by which your Prometheus selects them.
  labels: {}
  # A ConfigMap with the Grafana dashboard, and the labels by which Grafana's sidecar finds it.
  dashboard: false
  dashboardLabels: {grafana_dashboard: "1"}
