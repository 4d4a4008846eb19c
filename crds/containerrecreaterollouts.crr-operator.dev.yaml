# Generated from src/api/schema by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: containerrecreaterollouts.crr-operator.dev
  labels:
    app.kubernetes.io/name: crr-operator
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: crr-operator.dev
  scope: Namespaced
  names:
    kind: ContainerRecreateRollout
    listKind: ContainerRecreateRolloutList
    plural: containerrecreaterollouts
    singular: containerrecreaterollout
    shortNames:
      - crro
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: PHASE
          type: string
          jsonPath: .status.phase
        - name: TARGET
          type: string
          jsonPath: .status.target
        - name: TOTAL
          type: integer
          jsonPath: .status.total
        - name: SUCCEEDED
          type: integer
          jsonPath: .status.succeeded
        - name: FAILED
          type: integer
          jsonPath: .status.failed
        - name: SKIPPED
          type: integer
          jsonPath: .status.skipped
        - name: ACTIVE
          type: integer
          jsonPath: .status.active
        - name: RESULT
          type: string
          jsonPath: .status.conditions[?(@.type=="Succeeded")].reason
        - name: AGE
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: RUN
          type: integer
          jsonPath: .status.run
          priority: 1
        - name: REQUESTED-BY
          type: string
          jsonPath: .metadata.annotations.crr-operator\.dev/requested-by
          priority: 1
        - name: REASON
          type: string
          jsonPath: .metadata.annotations.crr-operator\.dev/reason
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: Restarts chosen containers in place in every Pod of a workload, a few Pods at a time.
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
              required:
                - containers
              properties:
                targetRef:
                  type: object
                  required:
                    - kind
                    - name
                  properties:
                    apiVersion:
                      type: string
                      description: Its group and version. Only the group is compared.
                      default: apps/v1
                      maxLength: 317
                      pattern: ^([a-z0-9][-a-z0-9.]*/)?[a-z0-9]+$
                    kind:
                      type: string
                      description: Any kind that owns Pods, directly or through ReplicaSets.
                      maxLength: 63
                      pattern: ^[A-Za-z]([-.A-Za-z0-9]*[A-Za-z0-9])?$
                    name:
                      type: string
                      description: Its name, in this namespace.
                      minLength: 1
                      maxLength: 253
                  description: The workload whose Pods are restarted. Only Pods that it owns count.
                selector:
                  type: object
                  description: Selects the Pods by label, alone or among those of targetRef. Not empty.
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
                  x-kubernetes-validations:
                    - rule: (has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                      message: an empty selector would match every Pod; name at least one label
                nodeSelector:
                  type: object
                  description: Only Pods on nodes with these labels.
                  maxProperties: 64
                  additionalProperties:
                    type: string
                    description: A label value.
                    maxLength: 63
                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                  x-kubernetes-validations:
                    - rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      message: each key must be a label name, such as app or example.com/team
                  minProperties: 1
                podNames:
                  type: array
                  items:
                    type: string
                    description: Name of a Pod, in this namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                  description: Only these Pods. It can stand alone.
                  minItems: 1
                  maxItems: 1000
                last:
                  type: object
                  description: Pods that match go last, by their labels at the time.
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
                  x-kubernetes-validations:
                    - rule: (has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                      message: an empty selector would match every Pod; name at least one label
                containers:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                        description: Name of a container or native sidecar.
                        minLength: 1
                        maxLength: 63
                      reload:
                        type: object
                        properties:
                          signal:
                            type: string
                            enum:
                              - SIGHUP
                              - SIGUSR1
                              - SIGUSR2
                            description: SIGHUP, SIGUSR1 or SIGUSR2. By default the signal or command in the Pod's annotation reload.crr-operator.dev/CONTAINER.
                        description: Reload the container in place of a restart. All containers have it, or none.
                        nullable: true
                  description: The containers to restart or reload, in order. Each Pod takes those it has. An edit counts from the next run.
                  minItems: 1
                  maxItems: 64
                  x-kubernetes-validations:
                    - rule: self.all(one, has(one.reload)) || self.all(one, !has(one.reload))
                      message: some containers have reload and some do not; give it to all of them, or to none
                strategy:
                  type: object
                  properties:
                    failurePolicy:
                      type: string
                      enum:
                        - Fail
                        - Ignore
                      description: Fail (the default) ends at the first failed container; Ignore goes on with the others.
                    orderedRecreate:
                      type: boolean
                      description: Stop each container only once the one listed before it has succeeded.
                    stopTogether:
                      type: boolean
                      description: Start all containers' hooks and grace periods at once, as on Pod deletion.
                    forceRecreate:
                      type: boolean
                      description: Stop whatever instance is running, even one that is still starting, was replaced since admission, or may not come back.
                    terminationGracePeriodSeconds:
                      type: integer
                      description: Time from the start of the hook until SIGKILL. By default the Pod's.
                      format: int64
                      minimum: 0
                      maximum: 31536000
                    unreadyGracePeriodSeconds:
                      type: integer
                      description: "Drain: keep the Pod unready this long before the first hook. 0 takes it out of service without a wait."
                      format: int64
                      minimum: 0
                      maximum: 604800
                    minStartedSeconds:
                      type: integer
                      description: How long a replacement, or a reloaded container, must stay running and ready to succeed.
                      format: int64
                      minimum: 0
                      maximum: 604800
                      default: 10
                    serveWhileSettling:
                      type: boolean
                      description: After a drain, serve again as soon as the replacements are ready. The verdict still waits for minStartedSeconds.
                    requireCurrentConfig:
                      type: boolean
                      description: Stop nothing unless the containers' ConfigMap and Secret files on the node are current.
                    skipBackOff:
                      type: boolean
                      description: Bypass the kubelet's crash back-off, by a small resize that is undone. Where that cannot be done, it loses lastState and `kubectl logs --previous`. On by default in rollouts.
                  description: Each Pod's strategy. By default a Pod drains for 5 s if other Pods can take its traffic. An edit counts from the next run.
                  default: {}
                  x-kubernetes-validations:
                    - rule: "!(has(self.stopTogether) && self.stopTogether && has(self.orderedRecreate) && self.orderedRecreate)"
                      message: stopTogether and orderedRecreate contradict each other; set only one
                maxUnavailable:
                  x-kubernetes-int-or-string: true
                  description: "How many Pods may be down, for any cause: a number, or a percentage of the run's (rounded down, at least 1)."
                  x-kubernetes-validations:
                    - rule: "type(self) == int ? self >= 1 : self.matches('^(100|[1-9][0-9]?)%$')"
                      message: must be a number from 1 up, or a percentage from 1% to 100%
                  default: 1
                maxFailures:
                  type: integer
                  description: How many Pods may fail. One more ends the run.
                  format: int32
                  minimum: 0
                  default: 0
                canarySeconds:
                  type: integer
                  description: Watch the first Pods this long after their restart. By default 60 in an automation's restart for a change. Otherwise as long as a readiness probe needs to fail, after a reload or where a hook may have harmed another container. 0 turns it off.
                  format: int64
                  minimum: 0
                  maximum: 604800
                pauseAfter:
                  type: integer
                  description: Each run pauses after so many Pods, until it is resumed.
                  format: int32
                  minimum: 1
                intervalSeconds:
                  type: integer
                  description: After a Pod is done, start no other for this long.
                  format: int64
                  minimum: 0
                  maximum: 604800
                activeDeadlineSeconds:
                  type: integer
                  description: Give up so many seconds after a run starts, paused or not.
                  format: int64
                  minimum: 3
                  maximum: 31536000
                trigger:
                  type: string
                  description: Any text. Changing it runs the rollout again.
                  maxLength: 1024
                paused:
                  type: boolean
                  description: Start no more Pods. Those that are being restarted are finished.
                  default: false
                ttlSecondsAfterFinished:
                  type: integer
                  description: Delete this object so many seconds after it has completed. By default it is kept.
                  format: int64
                  minimum: 0
                  maximum: 315360000
                cause:
                  type: object
                  properties:
                    type:
                      type: string
                      enum:
                        - ConfigChange
                        - Schedule
                        - Manual
                      description: What started the run. Only a schedule restarts containers that are not stale.
                    workload:
                      type: object
                      required:
                        - kind
                        - name
                      properties:
                        apiVersion:
                          type: string
                          description: Its group and version.
                        kind:
                          type: string
                          description: Its kind.
                        name:
                          type: string
                          description: Its name.
                      description: The workload that owns the Pods. Unset for Pods without an owner.
                    replacesPods:
                      type: boolean
                      description: The run has the workload replace its Pods, and restarts nothing in place.
                    scheduleTime:
                      type: string
                      description: The time of the schedule that this run answers.
                      format: date-time
                    changeTime:
                      type: string
                      description: When the latest of the changes was made.
                      format: date-time
                    changes:
                      type: array
                      items:
                        type: object
                        required:
                          - kind
                          - name
                          - keys
                        properties:
                          kind:
                            type: string
                            enum:
                              - ConfigMap
                              - Secret
                            description: ConfigMap or Secret.
                          name:
                            type: string
                            description: Its name, in this namespace.
                            minLength: 1
                            maxLength: 253
                          keys:
                            type: array
                            items:
                              type: string
                              maxLength: 253
                            description: The first keys that changed.
                            maxItems: 2000
                          everyContainer:
                            type: boolean
                            description: "Internal: set only by release 0.2.0."
                      description: The first sources that changed.
                      maxItems: 100
                    whyRestart:
                      type: string
                      enum:
                        - Forbidden
                        - NoSignals
                        - NotInFolder
                        - NotRunning
                        - NotDeclared
                      description: Why a run for a change does not reload. With Forbidden, it also restarts the containers that could.
                    supersededRuns:
                      type: integer
                      description: How many runs in a row were superseded before this one. After two, a newer change lets the run finish.
                      format: int32
                    laterPods:
                      type: array
                      items:
                        type: string
                        maxLength: 64
                      description: "Internal: set only by release 0.2.0."
                      maxItems: 100
                    stalestFirst:
                      type: boolean
                      description: "Internal: set only by release 0.2.0."
                  description: "Only an automation may set it: why it made this rollout. At each Pod's turn, the run restarts the containers that are due then."
              description: What to restart, and how fast.
              x-kubernetes-validations:
                - rule: has(self.targetRef) || has(self.selector) || has(self.podNames)
                  message: set targetRef, selector or podNames
                - rule: has(self.targetRef) == has(oldSelf.targetRef) && (!has(self.targetRef) || self.targetRef == oldSelf.targetRef)
                  message: targetRef is immutable; create a new rollout instead
                - rule: has(self.selector) == has(oldSelf.selector) && (!has(self.selector) || self.selector == oldSelf.selector)
                  message: selector is immutable; create a new rollout instead
                - rule: has(self.nodeSelector) == has(oldSelf.nodeSelector) && (!has(self.nodeSelector) || self.nodeSelector == oldSelf.nodeSelector)
                  message: nodeSelector is immutable; create a new rollout instead
                - rule: has(self.podNames) == has(oldSelf.podNames) && (!has(self.podNames) || self.podNames == oldSelf.podNames)
                  message: podNames is immutable; create a new rollout instead
                - rule: has(self.last) == has(oldSelf.last) && (!has(self.last) || self.last == oldSelf.last)
                  message: last is immutable; create a new rollout instead
                - rule: has(self.activeDeadlineSeconds) == has(oldSelf.activeDeadlineSeconds) && (!has(self.activeDeadlineSeconds) || self.activeDeadlineSeconds == oldSelf.activeDeadlineSeconds)
                  message: activeDeadlineSeconds is immutable; create a new rollout instead
                - rule: has(self.ttlSecondsAfterFinished) == has(oldSelf.ttlSecondsAfterFinished) && (!has(self.ttlSecondsAfterFinished) || self.ttlSecondsAfterFinished == oldSelf.ttlSecondsAfterFinished)
                  message: ttlSecondsAfterFinished is immutable; create a new rollout instead
                - rule: has(self.cause) == has(oldSelf.cause) && (!has(self.cause) || self.cause == oldSelf.cause)
                  message: cause is immutable; create a new rollout instead
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                  description: The generation that this status describes. -1 until there is one.
                  format: int64
                  default: -1
                phase:
                  type: string
                  enum:
                    - Pending
                    - Recreating
                    - Completed
                  description: "Pending, Recreating or Completed. Completed says nothing of the outcome: read the Succeeded condition."
                message:
                  type: string
                  description: Why the run failed. Empty otherwise.
                target:
                  type: string
                  description: The workload, selector or Pods, in short.
                  default: <pending>
                run:
                  type: integer
                  description: Number of this run, from 1.
                  format: int32
                trigger:
                  type: string
                  description: The trigger that this run answers.
                containers:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                        description: Name of a container or native sidecar.
                        minLength: 1
                        maxLength: 63
                      reload:
                        type: object
                        properties:
                          signal:
                            type: string
                            enum:
                              - SIGHUP
                              - SIGUSR1
                              - SIGUSR2
                            description: SIGHUP, SIGUSR1 or SIGUSR2. By default the signal or command in the Pod's annotation reload.crr-operator.dev/CONTAINER.
                        description: Reload the container in place of a restart. All containers have it, or none.
                        nullable: true
                  description: The spec's when this run started.
                strategy:
                  type: object
                  description: The spec's when this run started.
                  x-kubernetes-preserve-unknown-fields: true
                reloads:
                  type: boolean
                  description: Whether this run reloads. The counts below are then of reloads.
                total:
                  type: integer
                  description: Pods that existed when the run started. Those that it never reached count only here.
                  format: int32
                succeeded:
                  type: integer
                  description: Pods that were restarted, and have not failed since.
                  format: int32
                failed:
                  type: integer
                  description: Pods whose restart failed or was refused, or that have failed since.
                  format: int32
                skipped:
                  type: integer
                  description: Pods that vanished, or had no container that the run could restart.
                  format: int32
                active:
                  type: integer
                  description: Pods that are being restarted.
                  format: int32
                inHand:
                  type: array
                  items:
                    type: object
                    required:
                      - pod
                      - podUID
                      - request
                    properties:
                      pod:
                        type: string
                        description: Name of the Pod.
                      podUID:
                        type: string
                        description: Its UID.
                      request:
                        type: string
                        description: Name of the request that restarts it.
                      canarySeconds:
                        type: integer
                        description: "For a canary: how long it must stay ready after its request has succeeded."
                        format: int32
                  description: The Pods being restarted or watched, with their requests.
                failures:
                  type: array
                  items:
                    type: object
                    required:
                      - pod
                      - reason
                      - message
                    properties:
                      pod:
                        type: string
                        description: Name of the Pod.
                      request:
                        type: string
                        description: Name of its request, if it had one.
                      container:
                        type: string
                        description: The container that its request failed at, if any.
                      reason:
                        type: string
                        description: The cause, as one CamelCase word.
                      message:
                        type: string
                        description: The cause, for people.
                  description: The latest ten failures.
                canaryPassed:
                  type: boolean
                  description: Whether a canary of this run has stayed ready, so that no other Pod becomes one.
                cursor:
                  type: integer
                  description: "Internal: how far the run has come in its list of Pods."
                  format: int32
                takenEarly:
                  type: array
                  items:
                    type: integer
                  description: "Internal: places past the cursor that are dealt with."
                deferred:
                  type: array
                  items:
                    type: array
                    items:
                      type: integer
                  description: "Internal: ranges of places before the cursor that were left for last."
                unwatched:
                  type: array
                  items:
                    type: array
                    items:
                      type: integer
                  description: "Internal: ranges of places whose Pod has failed since its restart."
                resumed:
                  type: boolean
                  description: Whether this run was resumed, so that pauseAfter no longer holds it.
                replacedAt:
                  type: string
                  description: "Internal: the Pod template's annotation replaced-at, once the run need not change it."
                lastRestartTime:
                  type: string
                  description: When the latest restart that is counted had succeeded.
                  format: date-time
                lastPodDoneTime:
                  type: string
                  description: When the run last finished a Pod. intervalSeconds counts from then.
                  format: date-time
                startTime:
                  type: string
                  description: When the run started.
                  format: date-time
                lastProgressTime:
                  type: string
                  description: When the run last started or finished a Pod, or was resumed or edited.
                  format: date-time
                completionTime:
                  type: string
                  description: When the run completed.
                  format: date-time
                conditions:
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        description: Succeeded has the verdict. Reconciling and Stalled repeat it for GitOps tools.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Succeeded is Unknown until there is a verdict.
                      reason:
                        type: string
                        description: The cause, as one CamelCase word.
                      message:
                        type: string
                        description: The cause, for people.
                      lastTransitionTime:
                        type: string
                        description: When the status last changed.
                        format: date-time
                      observedGeneration:
                        type: integer
                        description: The generation that this condition describes.
                        format: int64
                  description: The verdict, or what it waits for.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
              description: Progress and verdict of the latest run.
              default: {}
              x-kubernetes-validations:
                - rule: "!has(self.containers) || size(self.containers) == 0 || !has(self.containers[0].reload) || has(self.reloads)"
                  message: this controller is too old to reload; finish the upgrade
