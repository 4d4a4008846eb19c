{{- if .Values.monitoring.alertRules -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "crr.metadata" (list $ "alerts") | nindent 2 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
    - name: crr-operator
      rules:
        - alert: CrrNoLeader
          expr: absent(crr_leader == 1)
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No crr-operator controller leads. Requests wait, and new gated Pods stay unready.
        - alert: CrrRestartsFailing
          expr: sum by (result) (increase(crr_requests_total{result!~"Recreated|Superseded|PodGone"}[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: Container restarts have failed. `kubectl get crr -A` shows which.
        - alert: CrrDaemonMissing
          expr: sum(crr_active_requests{reason="WaitingForDaemon"}) > 0
          for: 30s
          labels: {severity: warning}
          annotations:
            summary: A request waits for a node that has no ready crr-operator daemon.
        - alert: CrrAdmissionErrors
          expr: sum(rate(crr_admission_duration_seconds_count{outcome="error"}[5m])) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The crr-operator webhook cannot finish its checks, and refuses requests.
        - alert: CrrCertificateExpiring
          expr: min(crr_certificate_expiry_timestamp_seconds) - time() < {{ div (int64 .Values.webhook.certificate.validitySeconds) 6 | min 604800 }}
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The crr-operator webhook's certificate has not been renewed.
{{- end }}
