# Lets a pipeline create requests and rollouts in one namespace and wait for them. It cannot read, enter or delete Pods.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ci-restart
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ci-restart
rules:
  - { apiGroups: [apps.kruise.io], resources: [containerrecreaterequests], verbs: [create, get, list, watch] }
  # Leave this out if the pipeline restarts only single Pods.
  - { apiGroups: [crr-operator.dev], resources: [containerrecreaterollouts], verbs: [create, get, list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ci-restart
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: ci-restart }
subjects:
  - { kind: ServiceAccount, name: ci-restart }
