{{- /* Takes (list $ WEIGHT). */}}
{{- define "crr.uninstallMetadata" -}}
{{ include "crr.metadata" (list (index . 0) "uninstall") }}
annotations:
  helm.sh/hook: pre-delete
  helm.sh/hook-weight: {{ index . 1 | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{- /* Takes over as the controller, ends what is active, lets drained Pods back and drops the finalizers.
       Takes (list $ ARGUMENT...). */}}
{{- define "crr.uninstallJob" -}}
{{- $ := first . -}}
backoffLimit: 3
ttlSecondsAfterFinished: 3600
template:
  metadata: {{- include "crr.podMetadata" (list $ "uninstall" $.Values.controller) | nindent 4 }}
  spec:
    {{- include "crr.jobPod" (list $ "controller") | nindent 4 }}
    containers:
      - name: uninstall
        args: [{{ include "crr.heapFlags" 75 }}, {{ prepend (rest .) "/app/uninstall.mjs" | join ", " }}]
        {{- include "crr.container" $ | nindent 8 }}
          - {name: STATUS_PORT, value: "8080"}
          - {name: HOLD_PODS, value: {{ include "crr.holdPods" $ | quote }}}
          - {name: STALL_SECONDS, value: {{ int64 $.Values.controller.stallSeconds | quote }}}
        resources: {{ toJson $.Values.controller.resources }}
{{- end -}}
# It never runs by itself. To uninstall without Helm, an admin creates a Job from it.
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "crr.metadata" (list $ "uninstall") | nindent 2 }}
  annotations:
    # Otherwise Argo CD may show the whole application as suspended.
    argocd.argoproj.io/ignore-healthcheck: "true"
spec:
  suspend: true
  schedule: "@yearly"
  jobTemplate:
    spec: {{- include "crr.uninstallJob" (list $) | nindent 6 }}
{{- if include "crr.hasHooks" $ }}
---
# The controller has these rights only during an uninstall.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "crr.uninstallMetadata" (list $ 1) | nindent 2 }}
rules:
  - apiGroups: [apps]
    resources: [deployments/scale]
    resourceNames: [crr-operator-webhook, crr-operator-controller]
    verbs: [patch]
  - {apiGroups: [batch], resources: [jobs], resourceNames: [crr-operator-uninstall], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "crr.uninstallMetadata" (list $ 2) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: crr-operator-uninstall}
subjects:
  - {kind: ServiceAccount, name: crr-operator-controller, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: batch/v1
kind: Job
metadata: {{- include "crr.uninstallMetadata" (list $ 3) | nindent 2 }}
spec: {{- include "crr.uninstallJob" (list $ "--helm-hook") | nindent 2 }}
{{- end }}
