# Generated from src/api/schema by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: containerrecreateautomations.crr-operator.dev
  labels:
    app.kubernetes.io/name: crr-operator
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: crr-operator.dev
  scope: Namespaced
  names:
    kind: ContainerRecreateAutomation
    listKind: ContainerRecreateAutomationList
    plural: containerrecreateautomations
    singular: containerrecreateautomation
    shortNames:
      - crra
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: READY
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: STATUS
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: STALE
          type: integer
          jsonPath: .status.stale
        - name: CURRENT
          type: string
          jsonPath: .status.conditions[?(@.type=="Current")].reason
        - name: ACTIVITY
          type: string
          jsonPath: .status.conditions[?(@.type=="Progressing")].reason
        - name: SCHEDULE
          type: string
          jsonPath: .spec.schedule.cron
        - name: LAST-ROLLOUT
          type: string
          jsonPath: .status.lastRollout
        - name: AGE
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: MESSAGE
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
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
          description: Restarts containers of a workload in place when their configuration changes, or on a schedule.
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
                - rollout
              properties:
                rollout:
                  type: object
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
                  description: Each run's spec. With containers, only those are followed and restarted; schedule and also need them. Without, a run restarts those that use what changed. An edit counts from the next run.
                  x-kubernetes-validations:
                    - rule: has(self.targetRef) || has(self.selector) || has(self.podNames)
                      message: set targetRef, selector or podNames
                onConfigChange:
                  type: object
                  properties:
                    settleSeconds:
                      type: integer
                      description: Quiet time over all sources, so that one upgrade gives one run.
                      format: int64
                      minimum: 0
                      maximum: 3600
                      default: 5
                    ignore:
                      type: array
                      items:
                        type: object
                        required:
                          - kind
                          - name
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
                      description: Sources whose changes restart nothing.
                      maxItems: 100
                    also:
                      type: array
                      items:
                        type: object
                        required:
                          - kind
                          - name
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
                      description: Sources that the containers read through the API. Each editor must be allowed to read them.
                      maxItems: 100
                    replacePods:
                      type: string
                      enum:
                        - Never
                        - IfNeeded
                        - Always
                      description: When to replace a workload's Pods, as kubectl rollout restart does. By default Never. IfNeeded is where a restart cannot serve the change, a check cannot see all of it, or a restart would take down a Deployment's only replica. Each editor must be allowed to patch the workload.
                  description: Restart a container when a ConfigMap or Secret key that it uses changes.
                schedule:
                  type: object
                  required:
                    - cron
                  properties:
                    cron:
                      type: string
                      description: Five fields as in a CronJob, or a name such as @daily, but not @every. A step counts within its field, so `0 */48 * * *` is daily.
                      minLength: 1
                      maxLength: 256
                    timeZone:
                      type: string
                      description: A name from the tz database, such as Europe/Berlin, but not BST or PST. By default UTC.
                      minLength: 1
                      maxLength: 64
                  description: Restart the containers at these times.
                window:
                  type: object
                  required:
                    - cron
                    - durationSeconds
                  properties:
                    cron:
                      type: string
                      description: Five fields as in a CronJob, or a name such as @daily, but not @every. A step counts within its field, so `0 */48 * * *` is daily.
                      minLength: 1
                      maxLength: 256
                    timeZone:
                      type: string
                      description: A name from the tz database, such as Europe/Berlin, but not BST or PST. By default UTC.
                      minLength: 1
                      maxLength: 64
                    durationSeconds:
                      type: integer
                      description: How long it stays open.
                      format: int64
                      minimum: 1
                      maximum: 604800
                  description: Runs start only while this window is open. It opens at the times that cron names.
                suspend:
                  type: boolean
                  description: Start no runs. A change is remembered; a scheduled time is not.
                  default: false
                historyLimit:
                  type: integer
                  description: How many rollouts are kept, with their requests. Each workload's latest is kept too.
                  format: int32
                  minimum: 1
                  maximum: 100
                  default: 5
              description: What to restart, and when.
              x-kubernetes-validations:
                - rule: has(self.onConfigChange) || has(self.schedule)
                  message: set onConfigChange, schedule or both
                - rule: "!has(self.schedule) || has(self.rollout.containers)"
                  message: "a schedule needs rollout.containers: name the containers to restart"
                - rule: "!has(self.onConfigChange) || !has(self.onConfigChange.also) || size(self.onConfigChange.also) == 0 || has(self.rollout.containers)"
                  message: "onConfigChange.also needs rollout.containers: name the containers that read those sources"
                - rule: "!has(self.onConfigChange) || !has(self.onConfigChange.replacePods) || self.onConfigChange.replacePods == 'Never' || !(has(self.rollout.podNames) || has(self.rollout.nodeSelector))"
                  message: "onConfigChange.replacePods replaces all of a workload's Pods: leave out rollout.podNames and rollout.nodeSelector"
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                  description: The generation that this status describes. -1 until there is one.
                  format: int64
                  default: -1
                sources:
                  type: array
                  items:
                    type: object
                    required:
                      - kind
                      - name
                      - state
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
                      state:
                        type: string
                        enum:
                          - Followed
                          - Missing
                          - Forbidden
                          - InitContainerOnly
                          - NotRestartable
                        description: Followed, or why not. InitContainerOnly and NotRestartable mean that a restart in place cannot serve it.
                      message:
                        type: string
                        description: What is missing, or how to allow the read.
                      containers:
                        type: array
                        items:
                          type: string
                        description: The first containers that use it.
                      digests:
                        type: object
                        description: "Internal: the content as last seen, by key. A Secret's is hashed under a key that only the controller has."
                        additionalProperties:
                          type: string
                        x-kubernetes-map-type: atomic
                      rekeyed:
                        type: object
                        description: "Internal: those digests under the controller's present key, if that was replaced."
                        additionalProperties:
                          type: string
                        x-kubernetes-map-type: atomic
                      resourceVersion:
                        type: string
                        description: The version that the status reflects.
                      writeTime:
                        type: string
                        description: "Internal: when its data was last written."
                        format: date-time
                      baselineTime:
                        type: string
                        description: "Internal: when its data had last been written as it was first read."
                        format: date-time
                      isOriginal:
                        type: boolean
                        description: "Internal: it is as it was created, and no container can start without it."
                      immutableTime:
                        type: string
                        description: "Internal: when it was created, if it is immutable."
                        format: date-time
                      replacedTime:
                        type: string
                        description: "Internal: when it last took the place of an immutable object."
                        format: date-time
                      changeTimes:
                        type: object
                        description: "Internal: when each key last changed, if that was after the automation was made."
                        additionalProperties:
                          type: string
                        x-kubernetes-map-type: atomic
                      rewriteTime:
                        type: string
                        description: "Internal: until then it may have held other content, unseen."
                        format: date-time
                      changeVersions:
                        type: object
                        description: "Internal: the versions of the latest changes, by their time."
                        additionalProperties:
                          type: string
                        x-kubernetes-map-type: atomic
                      changedFrom:
                        type: object
                        description: "Internal: set only by release 0.2.0."
                        additionalProperties:
                          type: string
                        x-kubernetes-map-type: atomic
                  description: The ConfigMaps and Secrets that the Pods use.
                stale:
                  type: integer
                  description: How many containers do not run the current content of their sources, or may not.
                  format: int32
                staleContainers:
                  type: array
                  items:
                    type: object
                    required:
                      - pod
                      - container
                      - sources
                      - reason
                    properties:
                      pod:
                        type: string
                        description: Name of the Pod.
                      container:
                        type: string
                        description: Name of the container.
                      sources:
                        type: array
                        items:
                          type: string
                        description: The first sources that it is behind on, such as "ConfigMap web".
                      reason:
                        type: string
                        enum:
                          - RunFailed
                          - ImmutableReplaced
                          - NeedsNewPod
                          - RunCancelled
                          - Pending
                          - HeldBack
                          - RolledBack
                          - OlderThanSource
                        description: Why it is behind.
                  description: The first 20 of those, the weightiest reason first.
                workloads:
                  type: array
                  items:
                    type: object
                    properties:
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
                      rollout:
                        type: string
                        description: Name of its latest rollout.
                      isRunning:
                        type: boolean
                        description: "Internal: that run's outcome has yet to be noted."
                      changeTime:
                        type: string
                        description: "Internal: the latest change that a run was started for."
                        format: date-time
                      scheduleTime:
                        type: string
                        description: "Internal: the scheduled time that was last served."
                        format: date-time
                      attempts:
                        type: integer
                        description: "Internal: how many runs that change has had."
                        format: int32
                      retryTime:
                        type: string
                        description: The earliest time of another run for that change.
                        format: date-time
                      echoes:
                        type: integer
                        description: "Internal: how many runs in a row the run before seems to have caused."
                        format: int32
                      replacedRuns:
                        type: integer
                        description: "Internal: how many stuck runs in a row a later change has replaced."
                        format: int32
                      failure:
                        type: object
                        required:
                          - reason
                          - rollout
                          - changeTime
                          - message
                        properties:
                          reason:
                            type: string
                            enum:
                              - RunFailed
                              - RunCancelled
                            description: How it ended.
                          rollout:
                            type: string
                            description: Its name.
                          changeTime:
                            type: string
                            description: Changes up to this time get no further run by themselves.
                            format: date-time
                          message:
                            type: string
                            description: The cause, for people.
                          result:
                            type: string
                            description: The reason of the rollout's Succeeded condition.
                          pod:
                            type: string
                            description: The last Pod that failed.
                          container:
                            type: string
                            description: The container that it failed at, if its request names one.
                          isRetried:
                            type: boolean
                            description: It harmed no Pod, so it is tried again.
                        description: A run that ended early, and left containers stale or failing.
                      newRevision:
                        type: string
                        description: The revision that a run has made, while Pods of older ones are left.
                      heldBack:
                        type: object
                        required:
                          - templateTime
                        properties:
                          templateTime:
                            type: string
                            description: When that template came. Pods that were made since have read the change.
                            format: date-time
                          revision:
                            type: string
                            description: The revision of the workload's present template, whose Pods are not held back.
                          changeTime:
                            type: string
                            description: "Internal: the latest change that was held back."
                            format: date-time
                          sources:
                            type: array
                            items:
                              type: string
                            description: "Internal: the IDs of the sources. Unset for all."
                        description: A change that came with a new Pod template.
                  description: The workloads that have had a run, or hold a change back.
                hasNoPods:
                  type: boolean
                  description: The target has no Pods, so no source is read.
                failing:
                  type: object
                  required:
                    - rollout
                  properties:
                    rollout:
                      type: string
                      description: Name of the rollout.
                    result:
                      type: string
                      description: The reason with which it failed, such as ConfigRejected.
                    pod:
                      type: string
                      description: The Pod of a container that has crashed since.
                    container:
                      type: string
                      description: Its name.
                    exitCode:
                      type: integer
                      description: Its exit code.
                      format: int32
                  description: What Ready reports, if its reason is RunFailed or ContainersFailing.
                trigger:
                  type: string
                  description: The value of the annotation crr-operator.dev/trigger that was last seen.
                triggerTime:
                  type: string
                  description: "Internal: when that annotation last asked for a run."
                  format: date-time
                pendingSince:
                  type: string
                  description: Since when a change has been waiting for its run.
                  format: date-time
                lastChangeTime:
                  type: string
                  description: When the latest change was seen.
                  format: date-time
                unsettledSince:
                  type: string
                  description: "Internal: since when changes have followed each other with no quiet time."
                  format: date-time
                unfinishedSince:
                  type: string
                  description: "Internal: set only by release 0.2.0."
                  format: date-time
                unfinishedChanges:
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
                  description: The first changes that have not reached every Pod.
                nextScheduleTime:
                  type: string
                  description: When the schedule next starts a run.
                  format: date-time
                lastScheduleTime:
                  type: string
                  description: The scheduled time that was last served.
                  format: date-time
                lastRollout:
                  type: string
                  description: Name of the latest rollout. Its reason annotation names the keys that changed.
                runs:
                  type: integer
                  description: How many rollouts it has made.
                  format: int32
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
                  description: Ready says whether it works, Current whether any container is stale, and Progressing what it is doing.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
              description: What it follows, what it waits for, and its latest run.
              default: {}
