{{/* PromQL for the failures of the last 15 minutes. Takes the kind.
     Alerts are routed by the label `namespace`, which on a scraped series names the operator's own namespace.
     max_over_time keeps an alert firing after the leader that saw the failure has gone. */}}
{{- define "crr.recentFailures" -}}
{{- $series := printf `crr_last_failure_timestamp_seconds{kind="%s", result!~"Superseded|PodGone|Restored"}` . -}}
time() - max by (namespace, result) (label_replace(max_over_time({{ $series }}[15m]), "namespace", "$1", "workload_namespace", "(.*)")) < 900
{{- end }}

{{/* Like crr.metadata, with the labels by which another tool finds the object. Takes (list $ COMPONENT LABELS). */}}
{{- define "crr.discoverableMetadata" -}}
{{- $metadata := include "crr.metadata" . | fromYaml -}}
{{- toYaml (mergeOverwrite $metadata (dict "labels" (index . 2 | default dict))) -}}
{{- end }}
