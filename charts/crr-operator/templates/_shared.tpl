{{/* Each of these takes (list $ COMPONENT), unless its comment says otherwise.

     `helm upgrade --reuse-values` renders with the values of the installed version, so a key that was added since
     then is absent. The templates therefore hold the defaults of such keys too. */}}

{{- define "crr.selector" -}}
app.kubernetes.io/name: crr-operator
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "crr.labels" -}}
{{- $ := index . 0 -}}
{{- $labels := include "crr.selector" . | fromYaml -}}
{{- $_ := set $labels "app.kubernetes.io/instance" $.Release.Name -}}
{{- $_ := set $labels "app.kubernetes.io/version" $.Chart.AppVersion -}}
{{- $_ := set $labels "app.kubernetes.io/managed-by" $.Release.Service -}}
{{- include "crr.withLabels" (list $labels $.Values.commonLabels "commonLabels") -}}
{{- end }}

{{/* Adds a user's labels to the chart's. Takes (list LABELS USERS_LABELS NAME_OF_THE_VALUE). */}}
{{- define "crr.withLabels" -}}
{{- $labels := index . 0 }}{{ $valueName := index . 2 -}}
{{- range $key, $value := index . 1 -}}
{{- if has $key (list "app.kubernetes.io/name" "app.kubernetes.io/component") -}}
{{- fail (printf "the operator finds its own objects by the label %s; remove it from %s" $key $valueName) -}}
{{- end -}}
{{- $_ := set $labels $key $value -}}
{{- end -}}
{{- toYaml $labels -}}
{{- end }}

{{/* The metadata of a namespaced object that is named after its component. */}}
{{- define "crr.metadata" -}}
name: crr-operator-{{ index . 1 }}
namespace: {{ (index . 0).Release.Namespace | quote }}
labels: {{- include "crr.labels" . | nindent 2 }}
{{- end }}

{{- define "crr.user" -}}
system:serviceaccount:{{ (index . 0).Release.Namespace }}:crr-operator-{{ index . 1 }}
{{- end }}

{{/* Binds the component's service account to the role of the same name. Takes (list $ COMPONENT Role|ClusterRole). */}}
{{- define "crr.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ index . 2 }}Binding
metadata:
  name: crr-operator-{{ index . 1 }}
  {{- if eq (index . 2) "Role" }}
  namespace: {{ (index . 0).Release.Namespace | quote }}
  {{- end }}
  labels: {{- include "crr.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ index . 2 }}, name: crr-operator-{{ index . 1 }}}
subjects:
  - {kind: ServiceAccount, name: crr-operator-{{ index . 1 }}, namespace: {{ (index . 0).Release.Namespace | quote }}}
{{- end }}

{{- define "crr.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "crr.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "crr.selector" . | nindent 6 }}
{{- end }}

{{/* "true" or "false". Takes $. */}}
{{- define "crr.holdPods" -}}
{{ ne (toString .Values.webhook.holdPods) "false" }}
{{- end }}

{{/* Takes $. */}}
{{- define "crr.tlsSecret" -}}
{{- with .Values.webhook.certificate -}}
{{- if eq .source "secret" -}}
{{- if eq .secretName "crr-operator-webhook" -}}
{{- fail "the Secret crr-operator-webhook belongs to the chart, and Helm would delete it; give your Secret another name" -}}
{{- end -}}
{{ required "webhook.certificate.source is secret; set webhook.certificate.secretName too" .secretName }}
{{- else if eq .source "cert-manager" -}}
crr-operator-webhook-issued
{{- else -}}
crr-operator-webhook
{{- end -}}
{{- end -}}
{{- end }}

{{/* Not empty if the hooks are to be rendered. `helm template` would print them as ordinary objects, which kubectl would
     run at once and could not update later. Only a Helm that talks to the cluster finds anything with lookup. Takes $. */}}
{{- define "crr.hasHooks" -}}
{{- if or .Values.alwaysRenderHooks (lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" "cluster-admin") }}true{{ end -}}
{{- end }}

{{/* Those of controller.secretNamespaces that do not exist, as a JSON list. A RoleBinding in one of them would fail the
     whole install or upgrade. `helm template` cannot look, so there the list is empty. Takes $. */}}
{{- define "crr.absentSecretNamespaces" -}}
{{- $absent := list -}}
{{- range without (.Values.controller.secretNamespaces | default list) "*" .Release.Namespace -}}
{{- if and (lookup "v1" "Namespace" "" "kube-system") (not (lookup "v1" "Namespace" "" .)) -}}
{{- $absent = append $absent . -}}
{{- end -}}
{{- end -}}
{{- toJson $absent -}}
{{- end }}
