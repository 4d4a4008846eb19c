# HAProxy serves HTTPS in front of an app, and declares how it checks and reloads its files. See docs/reload.md.
#   kubectl create secret tls web-tls --cert tls.crt --key tls.key
#   kubectl apply -f examples/reload-haproxy.yaml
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
        check.crr-operator.dev/proxy: '["haproxy", "-c", "-f", "/config/haproxy.cfg"]'
        reload.crr-operator.dev/proxy: SIGUSR2
    spec:
      containers:
        - name: app
          image: busybox:1.37
          command: [sh, -c, "trap 'exit 0' TERM; mkdir /www; hostname >/www/index.html; httpd -f -p 8080 -h /www & wait"]
        - name: proxy
          image: haproxy:2.6
          # Only in master-worker mode, -W, does it reload on SIGUSR2.
          command: [haproxy, -W, -db, -f, /config/haproxy.cfg]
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
  haproxy.cfg: |
    global
      maxconn 1000
      # With this, it finds the key of tls.crt in tls.key.
      ssl-load-extra-del-ext
    defaults
      mode http
      timeout connect 5s
      timeout client 5m
      timeout server 5m
    listen web
      bind :::8443 v4v6 ssl crt /tls/tls.crt
      server app 127.0.0.1:8080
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
