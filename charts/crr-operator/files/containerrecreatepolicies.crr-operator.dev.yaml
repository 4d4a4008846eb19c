# Generated from src/api/schema by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: containerrecreatepolicies.crr-operator.dev
  labels:
    app.kubernetes.io/name: crr-operator
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: crr-operator.dev
  scope: Cluster
  names:
    kind: ContainerRecreatePolicy
    listKind: ContainerRecreatePolicyList
    plural: containerrecreatepolicies
    singular: containerrecreatepolicy
    shortNames:
      - crrp
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: ACTION
          type: string
          jsonPath: .spec.action
        - name: AGE
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Says who may restart which containers, and how. Every policy that matches applies.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                namespaceSelector:
                  type: object
                  description: The namespaces that it covers. By default all.
                  properties:
                    matchLabels:
                      type: object
                      description: Labels that must all be there, with these values.
                      maxProperties: 64
                      additionalProperties:
                        type: string
                        description: A label value.
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                      x-kubernetes-validations:
                        - rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          message: each key must be a label name, such as app or example.com/team
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required:
                          - key
                          - operator
                        properties:
                          key:
                            type: string
                            description: The label that is tested.
                            maxLength: 317
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            description: In, NotIn, Exists or DoesNotExist.
                            maxLength: 12
                          values:
                            type: array
                            items:
                              type: string
                              description: A label value.
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                            description: The values for In and NotIn.
                            maxItems: 1000
                        x-kubernetes-validations:
                          - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                            message: In and NotIn need values; Exists and DoesNotExist take none
                      description: Tests that must all hold.
                      maxItems: 64
                podSelector:
                  type: object
                  description: The Pods that it covers. By default all.
                  properties:
                    matchLabels:
                      type: object
                      description: Labels that must all be there, with these values.
                      maxProperties: 64
                      additionalProperties:
                        type: string
                        description: A label value.
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                      x-kubernetes-validations:
                        - rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          message: each key must be a label name, such as app or example.com/team
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required:
                          - key
                          - operator
                        properties:
                          key:
                            type: string
                            description: The label that is tested.
                            maxLength: 317
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            description: In, NotIn, Exists or DoesNotExist.
                            maxLength: 12
                          values:
                            type: array
                            items:
                              type: string
                              description: A label value.
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                            description: The values for In and NotIn.
                            maxItems: 1000
                        x-kubernetes-validations:
                          - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                            message: In and NotIn need values; Exists and DoesNotExist take none
                      description: Tests that must all hold.
                      maxItems: 64
                action:
                  type: string
                  enum:
                    - Deny
                    - Warn
                  description: Deny refuses; Warn admits with a warning.
                  default: Deny
                subjects:
                  type: object
                  properties:
                    users:
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 1024
                      description: User names. A service account is system:serviceaccount:NAMESPACE:NAME.
                      maxItems: 1000
                    groups:
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 1024
                      description: Group names.
                      maxItems: 1000
                  description: Whom it binds. By default everyone.
                exempt:
                  type: object
                  properties:
                    users:
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 1024
                      description: User names. A service account is system:serviceaccount:NAMESPACE:NAME.
                      maxItems: 1000
                    groups:
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 1024
                      description: Group names.
                      maxItems: 1000
                  description: Whom it does not bind, even if they are subjects.
                rules:
                  type: object
                  properties:
                    allowedContainers:
                      type: array
                      items:
                        type: string
                        description: Name of a container. * stands for any text, as in vault-*.
                        maxLength: 63
                        pattern: ^[a-z0-9*]([-a-z0-9*]*[a-z0-9*])?$
                      description: Only these may be restarted. An empty list allows none.
                      maxItems: 256
                    protectedContainers:
                      type: array
                      items:
                        type: string
                        description: Name of a container. * stands for any text, as in vault-*.
                        maxLength: 63
                        pattern: ^[a-z0-9*]([-a-z0-9*]*[a-z0-9*])?$
                      description: These may never be restarted.
                      maxItems: 256
                    allowForce:
                      type: boolean
                      description: False forbids forceRecreate.
                    allowSkipBackOff:
                      type: boolean
                      description: False forbids skipBackOff.
                    allowReload:
                      type: boolean
                      description: False forbids reloads.
                    allowJobs:
                      type: boolean
                      description: False forbids restarting a Job's containers, except its native sidecars.
                    requireOrdered:
                      type: boolean
                      description: True demands orderedRecreate.
                    requireReason:
                      type: boolean
                      description: True demands a crr-operator.dev/reason annotation that is not blank.
                    minUnreadyGracePeriodSeconds:
                      type: integer
                      description: Demands a drain this long, and a Pod that can be drained.
                      format: int64
                      minimum: 0
                      maximum: 604800
                    minTerminationGracePeriodSeconds:
                      type: integer
                      description: Demands a grace period this long.
                      format: int64
                      minimum: 0
                      maximum: 31536000
                    respectDisruptionBudgets:
                      type: boolean
                      description: True refuses a request while a PodDisruptionBudget of its Pod is spent.
                    maxUnavailable:
                      x-kubernetes-int-or-string: true
                      description: "Caps a rollout's maxUnavailable: a number, or a percentage of its Pods."
                      x-kubernetes-validations:
                        - rule: "type(self) == int ? self >= 1 : self.matches('^(100|[1-9][0-9]?)%$')"
                          message: must be a number from 1 up, or a percentage from 1% to 100%
                  description: What is demanded. A rule that is left out demands nothing.
                  x-kubernetes-validations:
                    - rule: "!has(self.allowedContainers) || !has(self.protectedContainers) || !self.allowedContainers.exists(name, name in self.protectedContainers)"
                      message: a container cannot be both allowed and protected; take it off one list
              description: Where the policy applies, to whom, and what it demands.
