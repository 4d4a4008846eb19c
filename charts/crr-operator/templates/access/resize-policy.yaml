# RBAC can only grant all of pods/resize. To skip a back-off, the controller needs only a small change of CPU.
# Before Kubernetes 1.33 there is no such subresource, and this matches nothing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: crr-operator-pod-resizes
  labels: {{- include "crr.labels" (list $ "access") | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/resize], operations: [UPDATE]}
  matchConditions:
    - {name: the-controller, expression: "request.userInfo.username == '{{ include "crr.user" (list $ "controller") }}'"}
  variables:
    {{- range $name, $pod := dict "before" "oldObject" "after" "object" }}
    - {name: {{ $name }}All, expression: "dyn({{ $pod }}.spec.containers + {{ $pod }}.spec.?initContainers.orValue([]))"}
    {{- end }}
    - {name: before, expression: "variables.beforeAll.filter(container, !(container in variables.afterAll))"}
    - {name: after, expression: "variables.afterAll.filter(container, !(container in variables.beforeAll))"}
  validations:
    - expression: variables.before.size() <= 1 && variables.after.size() == variables.before.size()
      message: the controller may resize only one container at a time
      reason: Forbidden
    {{- /* Each rule is checked in both directions, for what the write adds and for what it removes. */}}
    {{- range list (list "object" "oldObject" "after" "before") (list "oldObject" "object" "before" "after") }}
    - expression: >-
        dyn({{ index . 0 }}.spec).all(field, field in ['containers', 'initContainers'] ||
          dyn({{ index . 1 }}.spec)[?field] == dyn({{ index . 0 }}.spec)[?field]) &&
        variables.{{ index . 2 }}.all(a, variables.{{ index . 3 }}.all(b,
          a.all(field, field == 'resources' || b[?field] == a[?field]) &&
          a.resources.all(kind, b.resources[?kind] == a.resources[?kind] || kind in ['requests', 'limits'] &&
            a.resources[kind].all(name, b.resources[?kind][?name] == a.resources[?kind][?name] ||
              name == 'cpu' && b.resources[?kind][?name].hasValue() &&
              !quantity(a.resources[kind].cpu).sub(quantity(b.resources[kind].cpu)).isGreaterThan(quantity('50m'))))))
      message: the controller may change nothing but a container's CPU, and that by at most 50m
      reason: Forbidden
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: crr-operator-pod-resizes
  labels: {{- include "crr.labels" (list $ "access") | nindent 4 }}
spec:
  policyName: crr-operator-pod-resizes
  validationActions: [Deny]
