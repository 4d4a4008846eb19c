# Creates a rollout for rollout-deployment.yaml every night. Each is kept for a week.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly-restart
spec:
  schedule: 0 3 * * *
  # After an outage, skip the night rather than restart in the daytime.
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec:
      # A retry could create a second rollout.
      backoffLimit: 0
      template:
        spec:
          serviceAccountName: nightly-restart
          restartPolicy: Never
          containers:
            - name: kubectl
              image: kubectl # Replace with any image that has kubectl on its PATH.
              command: [kubectl, create, -f, /manifests/rollout.yaml]
              volumeMounts:
                - { name: manifests, mountPath: /manifests }
          volumes:
            - name: manifests
              configMap: { name: nightly-restart }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: nightly-restart
data:
  rollout.yaml: |
    apiVersion: crr-operator.dev/v1alpha1
    kind: ContainerRecreateRollout
    metadata:
      generateName: nightly-
      annotations:
        crr-operator.dev/reason: nightly restart
    spec:
      targetRef: {kind: Deployment, name: shop}
      containers: [{name: app}]
      activeDeadlineSeconds: 7200
      ttlSecondsAfterFinished: 604800
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly-restart
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-restart
rules:
  - { apiGroups: [crr-operator.dev], resources: [containerrecreaterollouts], verbs: [create] }
  - { apiGroups: [apps.kruise.io], resources: [containerrecreaterequests], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-restart
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightly-restart }
subjects:
  - { kind: ServiceAccount, name: nightly-restart }
