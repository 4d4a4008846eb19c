{{- $self := list $ "controller" -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "crr.metadata" $self | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: crr-operator-controller
  labels: {{- include "crr.labels" $self | nindent 4 }}
rules:
  - {apiGroups: [apps.kruise.io], resources: [containerrecreaterequests], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [apps.kruise.io], resources: [containerrecreaterequests/status], verbs: [patch]}
  - {apiGroups: [crr-operator.dev], resources: [containerrecreaterollouts], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [crr-operator.dev], resources: [containerrecreaterollouts/status], verbs: [patch]}
  - {apiGroups: [crr-operator.dev], resources: [containerrecreateautomations], verbs: [get, list, watch]}
  - {apiGroups: [crr-operator.dev], resources: [containerrecreateautomations/status], verbs: [patch]}
  # Secrets are granted apart, in read-secrets.yaml.
  - {apiGroups: [""], resources: [pods, nodes, configmaps], verbs: [get, list, watch]}
  # The gate, the hold and our annotations. An admission policy forbids all else.
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  # A few millicores for a moment, to skip a back-off. An admission policy forbids all else.
  - {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [get, list]}
  # One annotation of the Pod template, for replacePods. An admission policy forbids all else.
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [patch]}
  # To tell whether a change came with a new Pod template.
  - {apiGroups: [apps], resources: [controllerrevisions], verbs: [list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  # To notice that an automation's requester has lost a right.
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  # To notice OpenKruise.
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [containerrecreaterequests.apps.kruise.io], verbs: [list, watch]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], resourceNames: [kruise-mutating-webhook-configuration], verbs: [list, watch]}
---
{{ include "crr.binding" (append $self "ClusterRole") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "crr.metadata" $self | nindent 2 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [crr-operator-controller], verbs: [get, list, watch, update]}
  # The lists of Pods of running rollouts.
  - {apiGroups: [apps], resources: [controllerrevisions], verbs: [get, list, create, delete]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [crr-operator-digest-key], verbs: [get, patch]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [crr-operator-metrics], verbs: [list, watch]}
---
{{ include "crr.binding" (append $self "Role") }}
