{{- $self := list $ "metrics" -}}
# The controller names namespaces and workloads only to a scraper that sends this token. The account has no rights:
# it exists so that Kubernetes fills the Secret in, with a value that no upgrade or sync changes.
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "crr.metadata" $self | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: crr-operator-metrics
  namespace: {{ .Release.Namespace | quote }}
  {{- /* Kubernetes deletes the token with its account. An uninstall that selects it by component would fail to find it. */}}
  labels: {{- omit (include "crr.labels" $self | fromYaml) "app.kubernetes.io/component" | toYaml | nindent 4 }}
  annotations: {kubernetes.io/service-account.name: crr-operator-metrics}
type: kubernetes.io/service-account-token
