{{- /* These hold inside the API server, so they need no webhook to be up. */}}
{{- define "crr.unchanged" -}}
- expression: "object.metadata.?{{ index . 0 }}s[?'{{ index . 1 }}'] == oldObject.metadata.?{{ index . 0 }}s[?'{{ index . 1 }}']"
  message: {{ index . 0 }} {{ index . 1 }} is fixed at creation; leave it as it is
{{- end }}
{{- $isController := printf "request.userInfo.username == '%s'" (include "crr.user" (list $ "controller")) }}
{{- $isDaemon := printf "request.userInfo.username == '%s'" (include "crr.user" (list $ "daemon")) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: crr-operator-request-metadata
  labels: {{- include "crr.labels" (list $ "access") | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [apps.kruise.io], apiVersions: ["*"], resources: [containerrecreaterequests], operations: [UPDATE]}
  validations:
    {{- range list "crr.apps.kruise.io/pod-uid" "crr.apps.kruise.io/node-name" "crr-operator.dev/rollout-uid" "crr-operator.dev/rollout-run" }}
    {{- include "crr.unchanged" (list "label" .) | nindent 4 }}
    {{- end }}
    {{- range list "requested-by" "requester-groups" "reason" "node-name" "respect-disruption-budgets" }}
    {{- include "crr.unchanged" (list "annotation" (print "crr-operator.dev/" .)) | nindent 4 }}
    {{- end }}
    {{- range list "crr.apps.kruise.io/active" "crr-operator.dev/finished" }}
    - expression: >-
        {{ $isController }} ||
        object.metadata.?labels[?'{{ . }}'] == oldObject.metadata.?labels[?'{{ . }}']
      message: label {{ . }} belongs to the controller; to withdraw a request, delete it
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: crr-operator-rollout-metadata
  labels: {{- include "crr.labels" (list $ "access") | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [crr-operator.dev], apiVersions: ["*"], resources: [containerrecreaterollouts], operations: [UPDATE]}
  validations:
    {{- range list "automation-uid" "automation-run" }}
    {{- include "crr.unchanged" (list "label" (print "crr-operator.dev/" .)) | nindent 4 }}
    {{- end }}
    {{- range list "requested-by" "requester-groups" }}
    {{- include "crr.unchanged" (list "annotation" (print "crr-operator.dev/" .)) | nindent 4 }}
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: crr-operator-automation-metadata
  labels: {{- include "crr.labels" (list $ "access") | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [crr-operator.dev], apiVersions: ["*"], resources: [containerrecreateautomations], operations: [UPDATE]}
  validations:
    - expression: >-
        object.metadata.?annotations[?'crr-operator.dev/requested-by'].orValue('') == request.userInfo.username ||
        ['crr-operator.dev/requested-by', 'crr-operator.dev/requester-groups'].all(key,
          object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key])
      message: an edit can make only the editor the requester; leave the annotations requested-by and requester-groups as they are
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: crr-operator-status
  labels: {{- include "crr.labels" (list $ "access") | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [apps.kruise.io], apiVersions: ["*"], resources: [containerrecreaterequests/status], operations: [UPDATE]}
      - {apiGroups: [crr-operator.dev], apiVersions: ["*"], resources: [containerrecreaterollouts/status, containerrecreateautomations/status], operations: [UPDATE]}
  matchConditions:
    - {name: not-the-controller, expression: "!({{ $isController }})"}
  variables:
    - {name: isDaemon, expression: "{{ $isDaemon }}"}
    - {name: before, expression: "has(oldObject.status) ? dyn(oldObject.status) : dyn({})"}
    - {name: after, expression: "has(object.status) ? dyn(object.status) : dyn({})"}
  validations:
    - expression: variables.isDaemon
      message: only crr-operator writes this status
      reason: Forbidden
    - expression: >-
        !variables.isDaemon ||
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([]) ==
        [oldObject.metadata.?annotations[?'crr-operator.dev/node-name'].orValue('')]
      message: a daemon may report only on the requests of the node in its token
      reason: Forbidden
    - expression: >-
        !variables.isDaemon ||
        (variables.before.all(field, field in ['stopReports', 'configReport', 'actionReports'] || field in variables.after) &&
         variables.after.all(field, field in ['stopReports', 'configReport', 'actionReports'] || (field in variables.before && variables.after[field] == variables.before[field])))
      message: a daemon may write only status.stopReports, status.configReport and status.actionReports
      reason: Forbidden
---
# RBAC can only grant all of pods/status, which includes a Pod's labels, annotations and owners.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: crr-operator-pod-writes
  labels: {{- include "crr.labels" (list $ "access") | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/status], operations: [UPDATE]}
  matchConditions:
    - {name: the-controller, expression: "{{ $isController }}"}
  variables:
    - {name: annotations, expression: "['crr-operator.dev/last-restart', 'crr-operator.dev/nudge', 'crr-operator.dev/config', 'crr-operator.dev/config-checked']"}
    - {name: conditions, expression: "['KruisePodReady', 'crr-operator.dev/held', 'Ready', 'ContainersReady']"}
    - {name: before, expression: "oldObject.status.?conditions.orValue([]).filter(c, c.type in variables.conditions)"}
    - {name: after, expression: "object.status.?conditions.orValue([]).filter(c, c.type in variables.conditions)"}
    - {name: changed, expression: "variables.after.filter(c, c.type != 'KruisePodReady' && !(c in variables.before))"}
    - {name: isHeld, expression: "variables.after.exists(c, c.type == 'crr-operator.dev/held' && c.status == 'True')"}
  validations:
    - expression: >-
        variables.changed.size() == 0 ||
        (variables.isHeld ?
          {{ include "crr.holdPods" $ }} && !(request.namespace in ['kube-system', '{{ .Release.Namespace }}']) :
          variables.before.exists(c, c.type == 'crr-operator.dev/held'))
      message: the controller may change a Pod's readiness only for a hold, and hold no Pod where holds are off
      reason: Forbidden
    - expression: >-
        variables.changed.all(c, c.type == 'crr-operator.dev/held' || c.status == 'False' ||
          (variables.before.exists(was, was.type == c.type && was.?reason.orValue('') == 'HeldForRestart') &&
           object.status.?containerStatuses.orValue([]).all(container, container.ready) &&
           (c.type != 'Ready' || object.spec.?readinessGates.orValue([]).all(gate,
             object.status.conditions.exists(open, open.type == gate.conditionType && open.status == 'True'))))) &&
        variables.before.all(was, was.type == 'KruisePodReady' || variables.after.exists(c, c.type == was.type))
      message: the controller may change a Pod to ready only if nothing but a hold keeps it unready
      reason: Forbidden
    - expression: >-
        object.metadata.?labels[?'crr-operator.dev/held'] == oldObject.metadata.?labels[?'crr-operator.dev/held'] ||
        object.metadata.?labels[?'crr-operator.dev/held'].hasValue() == variables.isHeld
      message: the controller may change the label crr-operator.dev/held only as it begins or ends a hold
      reason: Forbidden
    {{- /* Each rule is checked in both directions, for what the write adds and for what it removes. */}}
    {{- range list (list "object" "oldObject") (list "oldObject" "object") }}
    {{- $a := index . 0 }}{{ $b := index . 1 }}
    - expression: >-
        dyn({{ $a }}.metadata).all(field, field in ['annotations', 'labels', 'managedFields'] ||
          dyn({{ $b }}.metadata)[?field] == dyn({{ $a }}.metadata)[?field])
      message: the controller may change nothing in a Pod's metadata but its own annotations and the hold's label
      reason: Forbidden
    - expression: >-
        {{ $a }}.metadata.?labels.orValue({}).size() > 1000 ?
        {{ $a }}.metadata.?labels == {{ $b }}.metadata.?labels :
        {{ $a }}.metadata.?labels.orValue({}).all(key,
          {{ $b }}.metadata.?labels[?key] == {{ $a }}.metadata.?labels[?key] || key == 'crr-operator.dev/held')
      message: the controller may change no label of a Pod but the hold's, and none if it has over 1,000
      reason: Forbidden
    {{- /* A loop in CEL takes quadratic time, so a Pod with a flood of annotations gets none of ours. */}}
    - expression: >-
        {{ $a }}.metadata.?annotations.orValue({}).size() > 1000 ?
        {{ $a }}.metadata.?annotations == {{ $b }}.metadata.?annotations :
        {{ $a }}.metadata.?annotations.orValue({}).all(key,
          {{ $b }}.metadata.?annotations[?key] == {{ $a }}.metadata.?annotations[?key] || key in variables.annotations)
      message: the controller may change only its own annotations of a Pod, and none if it has over 1,000
      reason: Forbidden
    - expression: >-
        dyn({{ $a }}.status).all(field, field == 'conditions' || dyn({{ $b }}.status)[?field] == dyn({{ $a }}.status)[?field]) &&
        {{ $a }}.status.?conditions.orValue([]).all(condition,
          condition.type in variables.conditions + ['crr-operator.dev/resized'] || condition in {{ $b }}.status.?conditions.orValue([]))
      message: the controller may change nothing in a Pod's status but the conditions of the gate, the hold and a resize
      reason: Forbidden
    {{- end }}
---
# The daemon runs only commands that a Pod's sandbox was made with. But the kubelet makes the sandbox anew after a
# reboot, from the annotations as they are then. So only those who could run the command anyway may add one later.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: crr-operator-pod-commands
  labels: {{- include "crr.labels" (list $ "access") | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status], operations: [UPDATE]}
  matchConditions:
    - {name: annotations-change, expression: "object.metadata.?annotations != oldObject.metadata.?annotations"}
  variables:
    - {name: containers, expression: "object.spec.containers.map(c, c.name) + object.spec.?initContainers.orValue([]).map(c, c.name)"}
  validations:
    - expression: >-
        variables.containers.all(name, ['check', 'reload'].all(action,
          [action + '.crr-operator.dev/' + name].all(key,
            !object.metadata.?annotations[?key].orValue('').contains('[') ||
            object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key]))) ||
        authorizer.group('').resource('pods').subresource('exec').namespace(request.namespace).name(request.name).check('create').allowed()
      message: a command in check.crr-operator.dev/* or reload.crr-operator.dev/* cannot be added to a Pod that exists; set it in the Pod template
      reason: Forbidden
{{- range list "request-metadata" "rollout-metadata" "automation-metadata" "status" "pod-writes" "pod-commands" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: crr-operator-{{ . }}
  labels: {{- include "crr.labels" (list $ "access") | nindent 4 }}
spec:
  policyName: crr-operator-{{ . }}
  validationActions: [Deny]
{{- end }}
