{{- $self := list $ "webhook" -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "crr.metadata" $self | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: crr-operator-webhook
  labels: {{- include "crr.labels" $self | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [get, list]}
  # To find the nodes that a rollout's nodeSelector names.
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  - {apiGroups: [crr-operator.dev], resources: [containerrecreatepolicies], verbs: [list, watch]}
  # To count each Pod's unfinished requests.
  - {apiGroups: [apps.kruise.io], resources: [containerrecreaterequests], verbs: [list, watch]}
  # To choose the default drain, and to warn of what a restart costs a Service.
  - {apiGroups: [""], resources: [services], verbs: [list]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  # To publish the caBundle, and the secret path for tickets.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [crr-operator, crr-admission-ticket]
    verbs: [get, list, watch, patch]
---
{{ include "crr.binding" (append $self "ClusterRole") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "crr.metadata" $self | nindent 2 }}
rules:
  # To know which nodes have a ready daemon, and which replicas issue tickets.
  - {apiGroups: [""], resources: [pods], verbs: [watch]}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "crr.tlsSecret" $ | quote }}]
    verbs: [get, list, watch{{ if eq .Values.webhook.certificate.source "self" }}, update{{ end }}]
---
{{ include "crr.binding" (append $self "Role") }}
