{{- $self := list $ "controller" -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "crr.metadata" $self | nindent 2 }}
spec:
  replicas: {{ .Values.controller.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "crr.selector" $self | nindent 6 }}
  template:
    metadata: {{- include "crr.podMetadata" (append $self .Values.controller) | nindent 6 }}
    spec:
      {{- include "crr.pod" (append $self .Values.controller) | nindent 6 }}
      {{- include "crr.nonRoot" .Values.controller | nindent 6 }}
      {{- include "crr.spread" (append $self .Values.controller) | nindent 6 }}
      containers:
        - name: controller
          args: [{{ include "crr.heapFlags" 75 }}, /app/controller.mjs]
          {{- include "crr.container" $ | nindent 10 }}
            - {name: STATUS_PORT, value: "8080"}
            - {name: STALL_SECONDS, value: {{ int64 .Values.controller.stallSeconds | quote }}}
            - {name: HOLD_PODS, value: {{ include "crr.holdPods" $ | quote }}}
            - {name: MAX_AUTOMATIC_RUNS, value: {{ int64 (.Values.controller.maxAutomaticRuns | default 20) | quote }}}
          ports:
            - {name: status, containerPort: 8080}
          {{- include "crr.probes" $ | nindent 10 }}
          resources: {{ toJson .Values.controller.resources }}
---
{{ include "crr.disruptionBudget" $self }}
