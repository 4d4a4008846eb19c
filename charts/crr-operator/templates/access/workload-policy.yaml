# RBAC can only grant all of a workload. To replace Pods, the controller needs one annotation of the Pod template.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: crr-operator-workload-writes
  labels: {{- include "crr.labels" (list $ "access") | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets], operations: [UPDATE]}
  matchConditions:
    - {name: the-controller, expression: "request.userInfo.username == '{{ include "crr.user" (list $ "controller") }}'"}
  validations:
    - expression: >-
        object.spec.template.metadata.?annotations[?'crr-operator.dev/replaced-at'].orValue('').matches('^[-0-9T:.]{19,23}Z$')
      message: the controller may write to a workload only to set crr-operator.dev/replaced-at to a time
      reason: Forbidden
    {{- /* Each rule is checked in both directions, for what the write adds and for what it removes. */}}
    {{- range list (list "object" "oldObject") (list "oldObject" "object") }}
    {{- $a := index . 0 }}{{ $b := index . 1 }}
    {{- range $path, $free := dict "metadata" "'annotations', 'generation', 'managedFields'" "spec" "'template'" "spec.template" "'metadata'" "spec.template.metadata" "'annotations'" }}
    - expression: >-
        dyn({{ $a }}.{{ $path }}).all(field, field in [{{ $free }}] || dyn({{ $b }}.{{ $path }})[?field] == dyn({{ $a }}.{{ $path }})[?field])
      message: the controller may change nothing in a workload but one annotation of its Pod template
      reason: Forbidden
    {{- end }}
    {{- /* The API server itself counts a DaemonSet's templates in an annotation. A loop in CEL takes quadratic time. */}}
    {{- range $path, $free := dict "metadata" "deprecated.daemonset.template.generation" "spec.template.metadata" "crr-operator.dev/replaced-at" }}
    - expression: >-
        {{ $a }}.{{ $path }}.?annotations.orValue({}).size() <= 1000 &&
        {{ $a }}.{{ $path }}.?annotations.orValue({}).all(key,
          {{ $b }}.{{ $path }}.?annotations[?key] == {{ $a }}.{{ $path }}.?annotations[?key] ||
          key == '{{ $free }}'{{ if eq $path "metadata" }} && request.kind.kind == 'DaemonSet'{{ end }})
      message: the controller may change no other annotation of a workload, and none if it has over 1,000
      reason: Forbidden
    {{- end }}
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: crr-operator-workload-writes
  labels: {{- include "crr.labels" (list $ "access") | nindent 4 }}
spec:
  policyName: crr-operator-workload-writes
  validationActions: [Deny]
