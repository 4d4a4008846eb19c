{{- if .Values.monitoring.serviceMonitor }}
{{- $self := list $ "metrics" -}}
apiVersion: v1
kind: Service
metadata: {{- include "crr.metadata" $self | nindent 2 }}
spec:
  clusterIP: None
  # An unready daemon is worth scraping too.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: crr-operator}
  ports:
    - {name: status, port: 8080, targetPort: status}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "crr.discoverableMetadata" (list $ "metrics" .Values.monitoring.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "crr.selector" $self | nindent 6 }}
  podTargetLabels: [app.kubernetes.io/component]
  endpoints:
    - port: status
      path: /metrics
      authorization: {credentials: {name: crr-operator-metrics, key: token}}
{{- end }}
