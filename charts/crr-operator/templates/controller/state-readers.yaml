{{- $self := list $ "controller" }}
{{- /* With these, kubectl crr can tell any user whether a controller serves their objects. */}}
{{- range ne (toString .Values.rbac.usersReadState) "false" | ternary (list "ClusterRole" "Role") list }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}
metadata:
  name: crr-operator-read-state
  {{- if eq . "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  labels: {{- include "crr.labels" $self | nindent 4 }}
rules:
  {{- if eq . "Role" }}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [crr-operator-controller], verbs: [get]}
  {{- else }}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings], resourceNames: [crr-operator-controller], verbs: [get]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}Binding
metadata:
  name: crr-operator-read-state
  {{- if eq . "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  labels: {{- include "crr.labels" $self | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ . }}, name: crr-operator-read-state}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: system:authenticated}
{{- end }}
