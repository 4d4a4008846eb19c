# A workload to try rollouts on.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  selector:
    matchLabels:
      app: shop
  template:
    metadata:
      labels:
        app: shop
    spec:
      containers:
        - name: app
          image: busybox:1.37
          command: [sh, -c, "trap 'exit 0' TERM; echo app started; sleep 2147483647 & wait"]
        - name: proxy
          image: busybox:1.37
          command: [sh, -c, "trap 'exit 0' TERM; echo proxy started; sleep 2147483647 & wait"]
