{{- $self := list $ "daemon" }}
{{- /* /var/run is a link to /run on the node, which would dangle under /host. */}}
{{- $socket := regexReplaceAll "^/var/run/" (trimPrefix "unix://" .Values.daemon.runtimeSocket) "/run/" }}
{{- $folders := $socket | empty | ternary (list "/run" "/var/snap/microk8s/common/run") (list (dir $socket)) }}
{{- $kubeletRoot := dig "kubeletRoot" "/var/lib/kubelet" .Values.daemon | trimSuffix "/" }}
{{- $propagation := dig "mountPropagation" "HostToContainer" .Values.daemon }}
{{- /* These nodes run no DaemonSets. A daemon that tolerates their taints would stay Pending, and so would the install. */}}
{{- $notFargate := dict "key" "eks.amazonaws.com/compute-type" "operator" "NotIn" "values" (list "fargate") }}
{{- $notVirtual := dict "key" "type" "operator" "NotIn" "values" (list "virtual-kubelet") }}
{{- $realNodes := dict "nodeSelectorTerms" (list (dict "matchExpressions" (list $notFargate $notVirtual))) }}
{{- $affinity := dict "nodeAffinity" (dict "requiredDuringSchedulingIgnoredDuringExecution" $realNodes) }}
{{- /* A runtime's socket belongs to root. Its group is usually 0 too, which lets another user open it. */}}
{{- $user := int64 (dig "runAsUser" .Values.daemon.runAsUser (.Values.daemon.podSecurityContext | default dict)) }}
{{- $security := dict "runAsUser" $user "runAsNonRoot" (ne $user 0) "runAsGroup" 0 "seccompProfile" (dict "type" "RuntimeDefault") -}}
{{- if not (has (dig "rollingUpdate" "maxSurge" 0 (.Values.daemon.updateStrategy | default dict) | toString) (list "0" "0%")) }}
{{- fail "two daemons cannot share a node's port, so the new one would never start; remove maxSurge from daemon.updateStrategy" }}
{{- end -}}
apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "crr.metadata" $self | nindent 2 }}
spec:
  updateStrategy: {{ .Values.daemon.updateStrategy | default (dict "rollingUpdate" (dict "maxUnavailable" "10%")) | toJson }}
  selector:
    matchLabels: {{- include "crr.selector" $self | nindent 6 }}
  template:
    metadata: {{- include "crr.podMetadata" (append $self .Values.daemon) | nindent 6 }}
    spec:
      {{- include "crr.pod" (append $self .Values.daemon) | nindent 6 }}
      # Hooks come from the node and resolve names as it does, like the kubelet's.
      hostNetwork: true
      dnsPolicy: Default
      securityContext: {{ include "crr.override" (list $security .Values.daemon.podSecurityContext) }}
      affinity: {{ include "crr.override" (list $affinity .Values.daemon.affinity) }}
      {{- with .Values.daemon.topologySpreadConstraints }}
      topologySpreadConstraints: {{ toJson . }}
      {{- end }}
      containers:
        - name: daemon
          {{- /* It mostly waits, on every node. V8's compilers and helper threads would cost it 12 MiB. */}}
          args: [--optimize-for-size, --max-opt=0, --single-threaded, --v8-pool-size=1, --max-old-space-size-percentage=50, /app/daemon.mjs]
          {{- include "crr.container" $ | nindent 10 }}
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: STATUS_PORT, value: {{ int .Values.daemon.port | quote }}}
            - {name: HOOKS_DIAL_POD_IPS_ONLY, value: {{ quote .Values.daemon.hooksDialPodIPsOnly }}}
            {{- with $socket }}
            - {name: RUNTIME_SOCKET, value: {{ quote . }}}
            {{- end }}
          ports:
            - {name: status, containerPort: {{ int .Values.daemon.port }}}
          {{- include "crr.probes" $ | nindent 10 }}
          resources: {{ toJson .Values.daemon.resources }}
          volumeMounts:
            - {name: journal, mountPath: /journal}
            {{- /* The folder, because a runtime makes its socket anew at each start. With propagation, so that the
                   daemon does not pin the mounts of other containers that lie below it. */}}
            {{- range $index, $folder := $folders }}
            - {name: host-{{ $index }}, mountPath: {{ print "/host" $folder | quote }}, readOnly: true, mountPropagation: {{ $propagation }}}
            {{- end }}
            {{- /* Not the whole root, which holds the kubelet's keys. Each Secret volume is a mount of its own,
                   so without propagation those of later Pods would look empty. */}}
            {{- if $kubeletRoot }}
            - {name: kubelet-pods, mountPath: /kubelet/pods, readOnly: true, mountPropagation: {{ $propagation }}}
            {{- end }}
      volumes:
        - {name: journal, emptyDir: {medium: Memory, sizeLimit: 8Mi}}
        {{- range $index, $folder := $folders }}
        - {name: host-{{ $index }}, hostPath: {path: {{ quote $folder }}, type: DirectoryOrCreate}}
        {{- end }}
        {{- /* Where the kubelet has another root, this is an empty folder, and the daemon still starts. */}}
        {{- with $kubeletRoot }}
        - {name: kubelet-pods, hostPath: {path: {{ print . "/pods" | quote }}, type: DirectoryOrCreate}}
        {{- end }}
