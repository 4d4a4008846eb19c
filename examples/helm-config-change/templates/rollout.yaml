# It has no TTL: once deleted, it would be created, and run, again at the next upgrade.
apiVersion: crr-operator.dev/v1alpha1
kind: ContainerRecreateRollout
metadata:
  name: '{{ .Release.Name }}'
  annotations:
    crr-operator.dev/reason: configuration changed
spec:
  targetRef:
    kind: Deployment
    name: '{{ .Release.Name }}'
  containers:
    - name: app
  strategy:
    minStartedSeconds: 10
  trigger: '{{ include (print $.Template.BasePath "/configmap.yaml") . | sha256sum }}'
