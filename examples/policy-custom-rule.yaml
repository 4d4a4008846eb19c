# A rule of your own: in namespaces labelled environment=production, the reason must name a ticket.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: restarts-need-a-ticket
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # Both versions of requests. This also covers those that a rollout creates.
      - { apiGroups: [apps.kruise.io], apiVersions: ['*'], resources: [containerrecreaterequests], operations: [CREATE] }
      # So that a rollout is refused at once, and not at its first Pod.
      - apiGroups: [crr-operator.dev]
        apiVersions: ['*']
        resources: [containerrecreaterollouts]
        operations: [CREATE]
  validations:
    - expression: object.metadata.?annotations[?'crr-operator.dev/reason'].orValue('').matches('OPS-[0-9]+')
      message: the annotation crr-operator.dev/reason must name a ticket, such as OPS-123
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: restarts-need-a-ticket
spec:
  policyName: restarts-need-a-ticket
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels:
        environment: production
