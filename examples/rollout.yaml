# Restarts the proxy in every Pod of rollout-deployment.yaml, one Pod at a time. Change the trigger to do it again.
apiVersion: crr-operator.dev/v1alpha1
kind: ContainerRecreateRollout
metadata:
  name: shop-proxy
  annotations:
    crr-operator.dev/reason: reload TLS keys
spec:
  targetRef:
    kind: Deployment
    name: shop
  containers:
    - name: proxy
  trigger: first
