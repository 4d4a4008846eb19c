# Takes pod.yaml out of service, restarts one container after the other, and checks that each stays up.
apiVersion: apps.kruise.io/v1alpha1
kind: ContainerRecreateRequest
metadata:
  name: restart-both
  annotations:
    crr-operator.dev/reason: reload TLS keys
spec:
  podName: web
  containers:
    - name: app
    - name: proxy
  strategy:
    orderedRecreate: true
    unreadyGracePeriodSeconds: 3
    minStartedSeconds: 10
  activeDeadlineSeconds: 300
  ttlSecondsAfterFinished: 1800
