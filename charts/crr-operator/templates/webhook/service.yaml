{{- $self := list $ "webhook" -}}
apiVersion: v1
kind: Service
metadata: {{- include "crr.metadata" $self | nindent 2 }}
spec:
  selector: {{- include "crr.selector" $self | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
{{- with .Values.webhook.allowFrom }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "crr.metadata" $self | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "crr.selector" $self | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: status}]
    - ports: [{port: https}]
      from:
        {{- range . }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
{{- end }}
