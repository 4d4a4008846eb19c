# The Pod template has no checksum annotation: that would replace the Pods.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: '{{ .Release.Name }}'
spec:
  replicas: 2
  selector:
    matchLabels:
      app: '{{ .Release.Name }}'
  template:
    metadata:
      labels:
        app: '{{ .Release.Name }}'
    spec:
      containers:
        - name: app
          image: busybox:1.37
          command:
            - sh
            - -c
            - trap 'exit 0' TERM; echo "env=$GREETING file=`cat /config/greeting`"; sleep 2147483647 & wait
          env:
            - name: GREETING
              valueFrom:
                configMapKeyRef: { name: '{{ .Release.Name }}', key: greeting }
          volumeMounts:
            - { name: config, mountPath: /config }
      volumes:
        - name: config
          configMap: { name: '{{ .Release.Name }}' }
