image:
  # Where your nodes get the image.
  repository: crr-operator
  # By default the chart's appVersion.
  tag: ""
  # As sha256:..., to pin the image whatever its tag points to.
  digest: ""
  # Always, IfNotPresent or Never.
  pullPolicy: IfNotPresent
# Secrets for the registry, each as {name}.
imagePullSecrets: []

# Labels for every object and Pod.
commonLabels: {}

# `helm template` leaves out the chart's hooks, unless this is true. Set it to review them.
alwaysRenderHooks: false

# debug, info, warn or error.
logLevel: info

crds:
  # False if you apply crds/ yourself, before each install and upgrade. They stay on uninstall either way.
  install: true

rbac:
  # Lets `view` read, and `edit` and `admin` create, requests, rollouts and automations.
  aggregateToDefaultRoles: true
  # Lets every authenticated user see whether a controller runs. False where that group may not be bound.
  usersReadState: true

webhook:
  # Any replica can answer the API server.
  replicas: 2
  certificate:
    # self: the webhook makes and rotates it. cert-manager: cert-manager does. secret: you do.
    source: self
    # For self and cert-manager. It is renewed with a third of this left. At least 20 for self, and 3600 for cert-manager.
    validitySeconds: 31536000
    # For secret: a Secret in this namespace with tls.crt (for crr-operator-webhook.NAMESPACE.svc), tls.key and ca.crt.
    secretName: ""
    # For cert-manager: your issuer, as {name, kind, group}. By default the chart adds a CA of its own.
    issuerRef: {}
  # Lets a drain take a Pod out of service that has no readiness gate. The API server then calls the webhook when the
  # status of that Pod changes, and for no other Pod. Never in kube-system or this namespace.
  holdPods: true
  # CIDRs or NetworkPolicy peers. If set, a NetworkPolicy lets only them call the webhook.
  allowFrom: []
  # Gives the webhook's calls to the API server a priority level of their own, so they never wait for its callers.
  # Without it, a service account's request can block those calls, and its own admission, for 8 s.
  # False if you may not create a FlowSchema and a PriorityLevelConfiguration.
  ownPriorityLevel: true
  # True where the control plane cannot reach Pods. Both ports must then be free on the nodes,
  # and each replica needs a node of its own. Not with allowFrom.
  hostNetwork: false
  # The port that the API server calls.
  port: 9443
  # Health and metrics.
  statusPort: 8080
  # The heap is 60% of the memory limit.
  resources:
    requests: {cpu: 20m, memory: 96Mi}
    limits: {memory: 384Mi}
  # The labels of the nodes that it may run on.
  nodeSelector: {}
  # As in a Pod's spec.
  tolerations: []
  # As in a Pod's spec.
  priorityClassName: ""
  # By default the replicas prefer different zones. A podAntiAffinity of yours replaces that.
  affinity: {}
  # By default the replicas prefer different nodes. A constraint without a labelSelector gets the component's.
  topologySpreadConstraints: []
  # Further labels for its Pods.
  podLabels: {}
  # Further annotations for its Pods.
  podAnnotations: {}
  # Each field replaces the chart's field of that name.
  podSecurityContext: {}

controller:
  # One leads, and the others stand by.
  replicas: 2
  # A request without activeDeadlineSeconds, and any rollout, gives up after this long without progress.
  stallSeconds: 600
  # The namespaces whose Secrets it may read, to check and to follow them. ["*"] means all.
  # A namespace's admin can also grant this, by binding the ClusterRole crr-operator-read-secrets.
  secretNamespaces: []
  # How many runs that a change of configuration caused may be active in the cluster at once.
  # One namespace gets at most half.
  maxAutomaticRuns: 20
  # The heap is 75% of the memory limit. Memory grows with the cluster's Pods; docs/performance.md has sizes.
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}
  # The labels of the nodes that it may run on.
  nodeSelector: {}
  # As in a Pod's spec.
  tolerations: []
  # As in a Pod's spec.
  priorityClassName: ""
  # By default the replicas prefer different zones. A podAntiAffinity of yours replaces that.
  affinity: {}
  # By default the replicas prefer different nodes. A constraint without a labelSelector gets the component's.
  topologySpreadConstraints: []
  # Further labels for its Pods.
  podLabels: {}
  # Further annotations for its Pods.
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
  # The heap is 50% of the memory limit.
  resources:
    requests: {cpu: 10m, memory: 80Mi}
    limits: {memory: 192Mi}
  # Containers on a node without a daemon cannot be restarted.
  nodeSelector: {}
  # By default it tolerates every taint.
  tolerations: [{operator: Exists}]
  # As in a Pod's spec.
  priorityClassName: ""
  # By default it keeps off nodes labelled eks.amazonaws.com/compute-type=fargate or type=virtual-kubelet.
  # A nodeAffinity of yours replaces that.
  affinity: {}
  # As in a Pod's spec.
  topologySpreadConstraints: []
  # Further labels for its Pods.
  podLabels: {}
  # Further annotations for its Pods.
  podAnnotations: {}
  # Each field replaces the chart's field of that name.
  podSecurityContext: {}
  # By default a rolling update, of a tenth of the nodes at a time. maxSurge is refused.
  updateStrategy: {}
  # On OpenShift: the SecurityContextConstraints that the daemon may use, usually privileged.
  securityContextConstraints: ""

monitoring:
  # Adds a ServiceMonitor. It needs the Prometheus Operator's CRDs.
  serviceMonitor: false
  # Adds a PrometheusRule with the alerts. It needs the same CRDs.
  alertRules: false
  # Labels by which your Prometheus selects those two.
  labels: {}
  # Adds a ConfigMap with the Grafana dashboard.
  dashboard: false
  # Labels by which Grafana's sidecar finds it.
  dashboardLabels: {grafana_dashboard: "1"}
