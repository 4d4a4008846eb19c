# Restarts one container of pod.yaml.
apiVersion: apps.kruise.io/v1alpha1
kind: ContainerRecreateRequest
metadata:
  name: restart-proxy
spec:
  podName: web
  containers:
    - name: proxy
