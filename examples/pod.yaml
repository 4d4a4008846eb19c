# Two containers to try things on.
apiVersion: v1
kind: Pod
metadata:
  name: web
  labels:
    app: web
spec:
  containers:
    - name: app
      image: busybox:1.37
      command: [sh, -c, "trap 'exit 0' TERM; echo app started; sleep 2147483647 & wait"]
    - name: proxy
      image: busybox:1.37
      command: [sh, -c, "trap 'exit 0' TERM; echo proxy started; sleep 2147483647 & wait"]
      lifecycle:
        preStop:
          exec:
            command: [sh, -c, "echo proxy draining > /proc/1/fd/1"]
