{{- if .Values.monitoring.alertRules -}}
{{- $names := "namespace, automation" -}}
{{- $harm := "ReplacementFailed|NotRestarted|PodNotRecovered|ReloadFailed" -}}
{{- $see := "{{ if $labels.automation }}`kubectl crr status crra/{{ $labels.automation }} -n {{ $labels.namespace }}` says what to do.{{ else }}`kubectl get crra -A` shows which.{{ end }}" -}}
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
          expr: sum by (result) (increase(crr_requests_total{result!~"Recreated|Reloaded|Superseded|PodGone|Restored"}[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: Restarts or reloads of containers have failed. `kubectl get crr -A` shows which.
        - alert: CrrRequestFailed
          expr: {{ include "crr.recentFailures" "ContainerRecreateRequest" | quote }}
          labels: {severity: warning}
          annotations:
            summary: A restart or reload ended with {{ "{{ $labels.result }}" }}. `kubectl get crr` in this namespace shows which.
        - alert: CrrRolloutFailed
          expr: {{ include "crr.recentFailures" "ContainerRecreateRollout" | quote }}
          labels: {severity: warning}
          annotations:
            summary: A rollout ended with {{ "{{ $labels.result }}" }}. `kubectl get crro` in this namespace shows which.
        # These divide an automation's troubles among them, so that it has one alert at a time.
        - alert: CrrConfigRejected
          expr: {{ include "crr.automationTrouble" (list "CrrConfigRejected" $names `result="ConfigRejected"`) | quote }}
          labels: {severity: warning}
          annotations:
            summary: A container's check has rejected a new configuration, so it still runs the old one. {{ $see }}
        - alert: CrrContainersFailing
          expr: {{ include "crr.automationTrouble" (list "CrrContainersFailing" $names `reason="ContainersFailing"` (printf `result=~"%s"` $harm)) | quote }}
          labels: {severity: warning}
          annotations:
            summary: Containers have failed after an automation restarted or reloaded them. {{ $see }}
        - alert: CrrContainersStale
          expr: {{ include "crr.automationTrouble" (list "CrrContainersStale" $names `reason=~"NeedsNewPod|RunCancelled"` `reason="", current="Pending", progressing=~"WaitingForWorkload|WaitingForSource|WaitingToRetry"`) | quote }}
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Containers run an old ConfigMap or Secret, and no run is bringing them the new one. {{ $see }}
        - alert: CrrAutomationNotReady
          expr: {{ include "crr.automationTrouble" (list "CrrAutomationNotReady" (print $names ", reason") (printf `reason!~"|ContainersFailing|NeedsNewPod|RunCancelled", result!~"ConfigRejected|%s"` $harm)) | quote }}
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: An automation is not ready, with the reason {{ "{{ $labels.reason }}" }}. {{ $see }}
        - alert: CrrChangeWaiting
          expr: {{ include "crr.automationTrouble" (list "CrrChangeWaiting" $names `reason="", current="Pending", progressing!~"Running|RunPaused|WaitingForWindow|WaitingForResume|WaitingForWorkload|WaitingForSource|WaitingToRetry"`) | quote }}
          for: 2h
          labels: {severity: warning}
          annotations:
            summary: A changed ConfigMap or Secret has waited two hours for its run. {{ $see }}
        - alert: CrrChangeHeldBack
          expr: {{ include "crr.automationTrouble" (list "CrrChangeHeldBack" $names `reason="", current=~"HeldBack|RolledBack"` `reason="", progressing="RunPaused"`) | quote }}
          for: 1d
          labels: {severity: warning}
          annotations:
            summary: An older Pod template or a paused run has kept containers from a changed ConfigMap or Secret for a day. {{ $see }}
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
