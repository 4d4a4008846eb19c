# nginx serves HTTPS with the certificate in the Secret web-tls, which it reads only when it starts. Create that first:
#   kubectl create secret tls web-tls --cert tls.crt --key tls.key
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: app
          image: busybox:1.37
          command: [sh, -c, "trap 'exit 0' TERM; echo app started; sleep 2147483647 & wait"]
        - name: proxy
          image: nginx:1.22
          command: [nginx, -c, /config/nginx.conf]
          readinessProbe:
            # nginx writes this file once it has loaded the certificate and is listening.
            exec: { command: [test, -e, /tmp/nginx.pid] }
            periodSeconds: 1
            timeoutSeconds: 5
          volumeMounts:
            - { name: config, mountPath: /config }
            - { name: tls, mountPath: /tls }
      volumes:
        - name: config
          configMap: { name: web-nginx }
        - name: tls
          secret: { secretName: web-tls }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web-nginx
data:
  nginx.conf: |
    daemon off;
    pid /tmp/nginx.pid;
    error_log stderr;
    events {}
    http {
      access_log off;
      server {
        listen 8443 ssl;
        ssl_certificate /tls/tls.crt;
        ssl_certificate_key /tls/tls.key;
        return 200 "$hostname\n";
      }
    }
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector:
    app: web
  ports:
    - port: 8443
