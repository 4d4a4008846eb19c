{{- /* Takes (list $ NAME). */}}
{{- define "crr.configurationMetadata" -}}
name: {{ index . 1 }}
labels: {{- include "crr.labels" (list (index . 0) "webhook") | nindent 2 }}
annotations:
  # Otherwise AKS rewrites each namespaceSelector, and the next server-side apply conflicts with it.
  admissions.enforcer/disabled: "true"
{{- end }}

{{- /* Takes (list $ PATH TIMEOUT). The webhook adds the caBundle, and the path where PATH is empty. */}}
{{- define "crr.webhook" -}}
admissionReviewVersions: [v1]
sideEffects: None
matchPolicy: Equivalent
timeoutSeconds: {{ index . 2 }}
clientConfig:
  service: {name: crr-operator-webhook, namespace: {{ (index . 0).Release.Namespace | quote }}{{ with index . 1 }}, path: {{ . }}{{ end }}}
{{- end }}

{{- /* Takes (list $ NAMESPACE_EXPRESSIONS POD_EXPRESSIONS). */}}
{{- define "crr.podWebhook" -}}
{{ include "crr.webhook" (list (index . 0) "/pods/mutate" 3) }}
# Pods must be created even when the operator is down.
failurePolicy: Ignore
reinvocationPolicy: IfNeeded
rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
namespaceSelector:
  matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, {{ (index . 0).Release.Namespace | quote }}]}
    {{- with index . 1 }}
    - {{ . }}
    {{- end }}
objectSelector:
  matchExpressions:
    - {{ index . 2 }}
{{- end }}

{{- /* Takes (list $ PATH TIMEOUT). The condition mirrors src/webhook/automation/requester.ts. It leaves out edits that
       cannot cause a restart, so that an automation can be suspended while the webhook is down. */}}
{{- define "crr.automationWebhook" -}}
{{ include "crr.webhook" . }}
rules:
  - {apiGroups: [crr-operator.dev], apiVersions: [v1alpha1], resources: [containerrecreateautomations], scope: Namespaced, operations: [CREATE, UPDATE]}
matchConditions:
  - name: may-cause-restarts
    expression: >-
      oldObject == null || !has(object.spec) ||
      (oldObject.spec.?suspend.orValue(false) && !object.spec.?suspend.orValue(false)) ||
      [object.spec, oldObject.spec].exists(spec, spec.exists(field, !(field in ['suspend', 'historyLimit']) &&
        !(field in object.spec && field in oldObject.spec && object.spec[field] == oldObject.spec[field]))) ||
      ['crr-operator.dev/requested-by', 'crr-operator.dev/requester-groups', 'crr-operator.dev/reason', 'crr-operator.dev/trigger'].exists(key,
        object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
{{- end }}

{{- $requests := "apiGroups: [apps.kruise.io], apiVersions: [v1alpha1, v1beta1], resources: [containerrecreaterequests], scope: Namespaced" }}
{{- $rollouts := "apiGroups: [crr-operator.dev], apiVersions: [v1alpha1], resources: [containerrecreaterollouts], scope: Namespaced" }}
{{- $changesSpec := "oldObject == null || !has(object.spec) || object.spec != oldObject.spec" }}
{{- /* The schema has not been checked yet, so the spec may be anything. */}}
{{- $isReload := "has(object.spec) && type(object.spec) == map && has(object.spec.containers) && type(object.spec.containers) == list && object.spec.containers.exists(c, type(c) == map && has(c.reload))" }}
{{- $lacksCreator := "oldObject == null || !object.metadata.?annotations[?'crr-operator.dev/requester-groups'].hasValue()" }}
{{- $changesRun := print $changesSpec " || ['crr-operator.dev/reason', 'crr-operator.dev/resumed-run'].exists(key, object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])" }}
{{- $optsIn := "{key: crr-operator.dev/readiness-gate, operator: In, values: [enabled]}" }}
{{- $doesNotOptOut := "{key: crr-operator.dev/readiness-gate, operator: NotIn, values: [enabled, disabled]}" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{- include "crr.configurationMetadata" (list $ "crr-operator") | nindent 2 }}
webhooks:
  - name: requests.crr-operator.dev
    {{- include "crr.webhook" (list $ "/requests/mutate" 10) | nindent 4 }}
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    rules:
      - { {{- $requests }}, operations: [CREATE, UPDATE]}
    # So that finalizers and labels can change while the webhook is down.
    matchConditions:
      - {name: changes-spec, expression: {{ quote $changesSpec }}}
      - {name: is-restart, expression: {{ printf "!(%s)" $isReload | quote }}}
  # During an upgrade, an earlier webhook would drop `reload` and so admit a restart. It does not serve this path.
  - name: reloads.crr-operator.dev
    {{- include "crr.webhook" (list $ "/reloads/mutate" 10) | nindent 4 }}
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    rules:
      - { {{- $requests }}, operations: [CREATE, UPDATE]}
    matchConditions:
      - {name: changes-spec, expression: {{ quote $changesSpec }}}
      - {name: is-reload, expression: {{ quote $isReload }}}
  - name: rollouts.crr-operator.dev
    {{- include "crr.webhook" (list $ "/rollouts/mutate" 5) | nindent 4 }}
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    rules:
      - { {{- $rollouts }}, operations: [CREATE, UPDATE]}
    matchConditions:
      - {name: lacks-creator, expression: {{ quote $lacksCreator }}}
  - name: automations.crr-operator.dev
    {{- include "crr.automationWebhook" (list $ "/automations/mutate" 5) | nindent 4 }}
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
  - name: labelled-pods.crr-operator.dev
    {{- include "crr.podWebhook" (list $ "" $optsIn) | nindent 4 }}
  - name: labelled-namespaces.crr-operator.dev
    {{- include "crr.podWebhook" (list $ $optsIn $doesNotOptOut) | nindent 4 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{- include "crr.configurationMetadata" (list $ "crr-operator") | nindent 2 }}
webhooks:
  - name: requests.crr-operator.dev
    {{- include "crr.webhook" (list $ "/requests/validate" 10) | nindent 4 }}
    failurePolicy: Fail
    rules:
      - { {{- $requests }}, operations: [CREATE]}
  - name: rollouts.crr-operator.dev
    {{- /* It lists the workload's Pods. */}}
    {{- include "crr.webhook" (list $ "/rollouts/validate" 28) | nindent 4 }}
    failurePolicy: Fail
    rules:
      - { {{- $rollouts }}, operations: [CREATE, UPDATE]}
    matchConditions:
      - {name: changes-spec-or-reason, expression: {{ quote $changesRun }}}
  - name: automations.crr-operator.dev
    {{- include "crr.automationWebhook" (list $ "/automations/validate" 28) | nindent 4 }}
    failurePolicy: Fail
---
# It is called before the two above, whenever they are, and its ticket shows them that their caller is the API server.
# The webhook gives it a secret path. failurePolicy must stay Ignore: otherwise a failure would show that path to users.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{- include "crr.configurationMetadata" (list $ "crr-admission-ticket") | nindent 2 }}
webhooks:
  - name: requests.tickets.crr-operator.dev
    {{- include "crr.webhook" (list $ "" 10) | nindent 4 }}
    failurePolicy: Ignore
    rules:
      - { {{- $requests }}, operations: [CREATE, UPDATE]}
    matchConditions:
      - {name: is-reviewed, expression: {{ quote $changesSpec }}}
  - name: rollouts.tickets.crr-operator.dev
    {{- include "crr.webhook" (list $ "" 5) | nindent 4 }}
    failurePolicy: Ignore
    rules:
      - { {{- $rollouts }}, operations: [CREATE, UPDATE]}
    matchConditions:
      - {name: is-reviewed, expression: {{ print $lacksCreator " || " $changesRun | quote }}}
  - name: automations.tickets.crr-operator.dev
    {{- include "crr.automationWebhook" (list $ "" 5) | nindent 4 }}
    failurePolicy: Ignore
  {{- if eq (include "crr.holdPods" $) "true" }}
  # Keeps a Pod unready during its drain. It is in this configuration to get the secret path.
  - name: holds.crr-operator.dev
    {{- /* The kubelet sends a node's statuses one by one, so its other Pods wait for this call. */}}
    {{- include "crr.webhook" (list $ "" 1) | nindent 4 }}
    failurePolicy: Ignore
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/status], operations: [UPDATE], scope: Namespaced}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, {{ .Release.Namespace | quote }}]}
    objectSelector:
      matchExpressions:
        - {key: crr-operator.dev/held, operator: Exists}
    # Whoever may edit a Pod can set the label, but not the condition.
    matchConditions:
      - name: is-held
        expression: "object.status.?conditions.orValue([]).exists(c, c.type == 'crr-operator.dev/held' && c.status == 'True')"
  {{- end }}
