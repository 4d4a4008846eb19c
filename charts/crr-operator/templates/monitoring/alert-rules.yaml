{{- if .Values.monitoring.alertRules -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "crr.discoverableMetadata" (list $ "alerts" .Values.monitoring.labels) | nindent 2 }}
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
        - alert: CrrWatchDown
          expr: min by (kind) (crr_watch_up) == 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: A crr-operator controller cannot watch {{ "{{ $labels.kind }}" }} objects. Its log says why.
        - alert: CrrInstallConflict
          expr: max by (reason) (crr_install_conflict) == 1
          labels: {severity: critical}
          annotations:
            summary: OpenKruise, or its CRD, is in the same cluster as crr-operator. The controller's log has the remedy.
        - alert: CrrRestartsFailing
          expr: sum by (result) (increase(crr_requests_total{result!~"Recreated|Superseded|PodGone|Restored"}[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: Container restarts have failed. `kubectl get crr -A` shows which.
        - alert: CrrRequestFailed
          expr: {{ include "crr.recentFailures" "ContainerRecreateRequest" | quote }}
          labels: {severity: warning}
          annotations:
            summary: A container restart ended with {{ "{{ $labels.result }}" }}. `kubectl get crr` in this namespace shows which.
        - alert: CrrRolloutFailed
          expr: {{ include "crr.recentFailures" "ContainerRecreateRollout" | quote }}
          labels: {severity: warning}
          annotations:
            summary: A rollout ended with {{ "{{ $labels.result }}" }}. `kubectl get crro` in this namespace shows which.
        - alert: CrrAutomationNotReady
          expr: sum by (reason) (crr_automations{ready="False"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: An automation is not ready, with the reason {{ "{{ $labels.reason }}" }}. `kubectl get crra -A -o wide` shows which, and why.
        - alert: CrrChangeWaiting
          expr: max(crr_automation_oldest_pending_seconds) > 7200
          labels: {severity: warning}
          annotations:
            summary: A changed ConfigMap or Secret has waited two hours for its restart. `kubectl get crra -A` shows for what.
        - alert: CrrChangeHeldBack
          expr: sum(crr_automation_stale_containers{reason=~"HeldBack|RolledBack"}) > 0
          for: 1d
          labels: {severity: warning}
          annotations:
            summary: Pods of an older template have been held back from a changed ConfigMap or Secret for a day. `kubectl get crra -A` shows which.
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
