{{- $self := list $ "webhook" }}
{{- $port := int (.Values.webhook.port | default 9443) }}
{{- $statusPort := int (.Values.webhook.statusPort | default 8080) }}
{{- if eq $port $statusPort }}
{{- fail (printf "webhook.port and webhook.statusPort are both %d; change one of them" $port) }}
{{- end }}
{{- if and .Values.webhook.hostNetwork (has (int .Values.daemon.port) (list $port $statusPort)) }}
{{- fail (printf "the webhook and the daemon would both listen on the node's port %d; change webhook.port, webhook.statusPort or daemon.port" (int .Values.daemon.port)) }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "crr.metadata" $self | nindent 2 }}
spec:
  replicas: {{ .Values.webhook.replicas }}
  strategy:
    {{- if .Values.webhook.hostNetwork }}
    # An extra Pod would wait for ever if every node's ports are taken, so an old one goes first.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels: {{- include "crr.selector" $self | nindent 6 }}
  template:
    {{- $labelled := merge (dict "podLabels" (dict "crr-operator.dev/issues-tickets" "true")) (deepCopy .Values.webhook) }}
    metadata: {{- include "crr.podMetadata" (append $self $labelled) | nindent 6 }}
    spec:
      {{- include "crr.pod" (append $self .Values.webhook) | nindent 6 }}
      {{- include "crr.nonRoot" .Values.webhook | nindent 6 }}
      {{- include "crr.spread" (append $self .Values.webhook) | nindent 6 }}
      {{- if .Values.webhook.hostNetwork }}
      hostNetwork: true
      {{- end }}
      containers:
        - name: webhook
          args: [{{ include "crr.heapFlags" 60 }}, /app/webhook.mjs]
          {{- include "crr.container" $ | nindent 10 }}
            - {name: WEBHOOK_PORT, value: {{ quote $port }}}
            - {name: STATUS_PORT, value: {{ quote $statusPort }}}
            - {name: HOLD_PODS, value: {{ include "crr.holdPods" $ | quote }}}
            - {name: TLS_SECRET, value: {{ include "crr.tlsSecret" $ | quote }}}
            {{- if eq .Values.webhook.certificate.source "self" }}
            - {name: TLS_VALIDITY_SECONDS, value: {{ int64 .Values.webhook.certificate.validitySeconds | quote }}}
            {{- end }}
          ports:
            - {name: https, containerPort: {{ $port }}}
            - {name: status, containerPort: {{ $statusPort }}}
          {{- include "crr.probes" $ | nindent 10 }}
          resources: {{ toJson .Values.webhook.resources }}
---
{{ include "crr.disruptionBudget" $self }}
