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
metadata: {{- include "crr.metadata" $self | nindent 2 }}
  annotations: {kubernetes.io/service-account.name: crr-operator-metrics}
type: kubernetes.io/service-account-token
