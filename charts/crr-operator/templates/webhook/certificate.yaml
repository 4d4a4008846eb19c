{{- $self := list $ "webhook" }}
{{- $certificate := .Values.webhook.certificate }}
{{- if eq $certificate.source "self" }}
# Empty: the webhook fills it, and so needs no right to create Secrets.
apiVersion: v1
kind: Secret
metadata: {{- include "crr.metadata" $self | nindent 2 }}
type: Opaque
{{- else if eq $certificate.source "cert-manager" }}
{{- if lt (int64 $certificate.validitySeconds) 3600 }}
{{- fail "cert-manager needs a webhook.certificate.validitySeconds of at least 3600" }}
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "crr.metadata" $self | nindent 2 }}
spec:
  secretName: {{ include "crr.tlsSecret" $ }}
  dnsNames: [crr-operator-webhook.{{ .Release.Namespace }}.svc]
  duration: {{ int64 $certificate.validitySeconds }}s
  issuerRef: {{ $certificate.issuerRef | default (dict "name" "crr-operator-ca") | toJson }}
{{- if not $certificate.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "crr.metadata" (list $ "self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
# It keeps its key when it is renewed, so that the serving certificate stays trusted.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "crr.metadata" (list $ "ca") | nindent 2 }}
spec:
  isCA: true
  commonName: crr-operator CA
  secretName: crr-operator-ca
  duration: 87600h
  privateKey: {rotationPolicy: Never}
  issuerRef: {name: crr-operator-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "crr.metadata" (list $ "ca") | nindent 2 }}
spec:
  ca: {secretName: crr-operator-ca}
{{- end }}
{{- end }}
