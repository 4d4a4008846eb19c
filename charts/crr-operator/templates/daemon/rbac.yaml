{{- $self := list $ "daemon" -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "crr.metadata" $self | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: crr-operator-daemon
  labels: {{- include "crr.labels" $self | nindent 4 }}
rules:
  - {apiGroups: [apps.kruise.io], resources: [containerrecreaterequests], verbs: [get, list, watch]}
  # An admission policy narrows this to stopReports, configReport and actionReports, on the daemon's own node.
  - {apiGroups: [apps.kruise.io], resources: [containerrecreaterequests/status], verbs: [patch]}
---
{{ include "crr.binding" (append $self "ClusterRole") }}
{{- with .Values.daemon.securityContextConstraints }}
---
# OpenShift admits the host's network and folders only under such a grant.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "crr.metadata" $self | nindent 2 }}
rules:
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [{{ quote . }}], verbs: [use]}
---
{{ include "crr.binding" (append $self "Role") }}
{{- end }}
