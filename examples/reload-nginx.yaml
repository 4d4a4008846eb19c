# nginx serves HTTPS in front of an app, and declares how it checks and reloads its files. See docs/reload.md.
#   kubectl create secret tls web-tls --cert tls.crt --key tls.key
#   kubectl apply -f examples/reload-nginx.yaml
#   kubectl crr auto deploy/web --on-config-change
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
      annotations:
        check.crr-operator.dev/proxy: '["nginx", "-t", "-c", "/config/nginx.conf"]'
        reload.crr-operator.dev/proxy: SIGHUP
    spec:
      containers:
        - name: app
          image: busybox:1.37
          command: [sh, -c, "trap 'exit 0' TERM; mkdir /www; hostname >/www/index.html; httpd -f -p 8080 -h /www & wait"]
        - name: proxy
          image: nginx:1.22
          # The signal goes to the container's main process, so no shell may stand before nginx.
          command: [nginx, -c, /config/nginx.conf]
          readinessProbe:
            httpGet: { scheme: HTTPS, port: 8443 }
            periodSeconds: 1
            timeoutSeconds: 5
          # Whole folders, because a file that is mounted with a subPath never changes.
          volumeMounts:
            - { name: config, mountPath: /config }
            - { name: tls, mountPath: /tls }
      volumes:
        - name: config
          configMap: { name: web-proxy }
        - name: tls
          secret: { secretName: web-tls }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web-proxy
data:
  nginx.conf: |
    daemon off;
    pid /tmp/nginx.pid;
    error_log stderr;
    events {}
    http {
      access_log off;
      server {
        listen [::]:8443 ssl ipv6only=off;
        ssl_certificate /tls/tls.crt;
        ssl_certificate_key /tls/tls.key;
        location / {
          proxy_pass http://127.0.0.1:8080;
          proxy_buffering off;
        }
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
