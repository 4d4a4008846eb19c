{{/* PromQL for the failures of the last 15 minutes. Takes the kind.
     Alerts are routed by the label `namespace`, which on a scraped series names the operator's own namespace.
     max_over_time keeps an alert firing after the leader that saw the failure has gone. */}}
{{- define "crr.recentFailures" -}}
{{- $series := printf `crr_last_failure_timestamp_seconds{kind="%s", result!~"Superseded|PodGone|Restored"}` . -}}
time() - max by (namespace, result) (label_replace(max_over_time({{ $series }}[15m]), "namespace", "$1", "workload_namespace", "(.*)")) < 900
{{- end }}

{{/* PromQL for an alert about automations. Takes (list ALERT LABELS MATCHERS...).
     Only the leader has these series. While none reports, the alert's own series stands in, so a change of leader or an
     outage neither resolves the alert nor starts its wait again. */}}
{{- define "crr.automationTrouble" -}}
{{- $found := list -}}
{{- range slice . 2 }}{{ $found = append $found (printf "crr_automation_trouble{%s}" .) }}{{ end -}}
max by ({{ index . 1 }}) (label_replace({{ join " or " $found }}, "namespace", "$1", "workload_namespace", "(.*)") or (ALERTS{alertname="{{ first . }}"} unless on () crr_watch_up{kind="ContainerRecreateAutomation"} == 1))
{{- end }}

{{/* Like crr.metadata, with the labels by which another tool finds the object. Takes (list $ COMPONENT LABELS). */}}
{{- define "crr.discoverableMetadata" -}}
{{- $metadata := include "crr.metadata" . | fromYaml -}}
{{- toYaml (mergeOverwrite $metadata (dict "labels" (index . 2 | default dict))) -}}
{{- end }}
