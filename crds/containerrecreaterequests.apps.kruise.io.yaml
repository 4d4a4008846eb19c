# Generated from src/api/schema by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: containerrecreaterequests.apps.kruise.io
  labels:
    app.kubernetes.io/name: crr-operator
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: apps.kruise.io
  scope: Namespaced
  names:
    kind: ContainerRecreateRequest
    listKind: ContainerRecreateRequestList
    plural: containerrecreaterequests
    singular: containerrecreaterequest
    shortNames:
      - crr
  versions:
    - name: v1alpha1
      served: true
      storage: false
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: PHASE
          type: string
          jsonPath: .status.phase
        - name: POD
          type: string
          jsonPath: .spec.podName
        - name: NODE
          type: string
          jsonPath: .metadata.annotations.crr-operator\.dev/node-name
        - name: RESULT
          type: string
          jsonPath: .status.conditions[?(@.type=="Succeeded")].reason
        - name: AGE
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: REQUESTED-BY
          type: string
          jsonPath: .metadata.annotations.crr-operator\.dev/requested-by
          priority: 1
        - name: REASON
          type: string
          jsonPath: .metadata.annotations.crr-operator\.dev/reason
          priority: 1
      selectableFields:
        - jsonPath: .spec.podName
        - jsonPath: .status.phase
      schema:
        openAPIV3Schema:
          type: object
          description: Restarts chosen containers of one running Pod in place.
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
                - podName
                - containers
              properties:
                podName:
                  type: string
                  description: Name of the Pod, in this namespace.
                  minLength: 1
                  maxLength: 253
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
                          checkOnly:
                            type: boolean
                            description: "Internal: the request ends after its checks, and reloads no container."
                        description: Reload the container in place of a restart. All containers have it, or none.
                        nullable: true
                      preStop:
                        type: object
                        properties:
                          exec:
                            type: object
                            properties:
                              command:
                                type: array
                                items:
                                  type: string
                                description: The command and its arguments; no shell runs it.
                            description: Runs a command in the container.
                          httpGet:
                            type: object
                            required:
                              - port
                            properties:
                              host:
                                type: string
                                description: Host to dial. By default the Pod's IP.
                              port:
                                x-kubernetes-int-or-string: true
                                description: A port number, or the name of one of the container's ports.
                              path:
                                type: string
                                description: Path and query.
                              scheme:
                                type: string
                                description: HTTP or HTTPS.
                              httpHeaders:
                                type: array
                                items:
                                  type: object
                                  required:
                                    - name
                                    - value
                                  properties:
                                    name:
                                      type: string
                                      description: Header name.
                                    value:
                                      type: string
                                      description: Header value.
                                description: Headers to send.
                            description: Sends an HTTP GET.
                          tcpSocket:
                            type: object
                            required:
                              - port
                            properties:
                              host:
                                type: string
                                description: Host to dial. By default the Pod's IP.
                              port:
                                x-kubernetes-int-or-string: true
                                description: A port number, or the name of one of the container's ports.
                            description: Opens a TCP connection.
                          sleep:
                            type: object
                            required:
                              - seconds
                            properties:
                              seconds:
                                type: integer
                                description: How long.
                                format: int64
                            description: Waits.
                        description: The container's preStop hook. Copied from the Pod at admission; any other value is refused.
                      ports:
                        type: array
                        items:
                          type: object
                          required:
                            - containerPort
                          properties:
                            containerPort:
                              type: integer
                              description: Port number in the Pod.
                              format: int32
                            name:
                              type: string
                              description: Name by which a hook can refer to the port.
                            protocol:
                              type: string
                              description: TCP, UDP or SCTP.
                            hostIP:
                              type: string
                              description: Node address that the port is bound to.
                            hostPort:
                              type: integer
                              description: Port number on the node.
                              format: int32
                        description: The container's ports. Copied from the Pod at admission.
                      statusContext:
                        type: object
                        required:
                          - containerID
                          - restartCount
                        properties:
                          containerID:
                            type: string
                            description: Its ID, as RUNTIME://ID. Empty if the Pod showed none yet.
                          restartCount:
                            type: integer
                            description: Its restart count.
                            format: int32
                        description: The instance that the Pod's status showed at admission. Copied from the Pod.
                  description: The containers and native sidecars to restart or reload, in order.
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
                    serveWhileSettling:
                      type: boolean
                      description: After a drain, serve again as soon as the replacements are ready. The verdict still waits for minStartedSeconds.
                    requireCurrentConfig:
                      type: boolean
                      description: Stop nothing unless the containers' ConfigMap and Secret files on the node are current.
                    skipBackOff:
                      type: boolean
                      description: Bypass the kubelet's crash back-off, by a small resize that is undone. Where that cannot be done, it loses lastState and `kubectl logs --previous`. On by default in rollouts.
                  description: How to restart them.
                  x-kubernetes-validations:
                    - rule: "!(has(self.stopTogether) && self.stopTogether && has(self.orderedRecreate) && self.orderedRecreate)"
                      message: stopTogether and orderedRecreate contradict each other; set only one
                activeDeadlineSeconds:
                  type: integer
                  description: Give up so many seconds after creation.
                  format: int64
                  minimum: 3
                  maximum: 31536000
                ttlSecondsAfterFinished:
                  type: integer
                  description: Delete this object so many seconds after it has completed. By default it is kept.
                  format: int64
                  minimum: 0
                  maximum: 315360000
              description: What to restart, and how. It cannot be edited.
              x-kubernetes-validations:
                - rule: self == oldSelf
                  message: spec is immutable; create a new request instead
                - rule: "!self.containers.exists(one, has(one.reload)) || (has(self.strategy) && !has(self.strategy.unreadyGracePeriodSeconds) && !(has(self.strategy.skipBackOff) && self.strategy.skipBackOff) && has(self.strategy.requireCurrentConfig) && self.strategy.requireCurrentConfig)"
                  message: a reload has no drain and no back-off, and always requires current files; remove unreadyGracePeriodSeconds, skipBackOff and requireCurrentConfig from the strategy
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
                  description: Why the request failed. Empty otherwise.
                startTime:
                  type: string
                  description: When work began.
                  format: date-time
                configCheckStartTime:
                  type: string
                  description: When the latest check of ConfigMaps and Secrets began.
                  format: date-time
                configCheckEndTime:
                  type: string
                  description: When that check was over.
                  format: date-time
                drainStartTime:
                  type: string
                  description: When the Pod was seen to be out of service. The drain counts from then.
                  format: date-time
                drainEndTime:
                  type: string
                  description: When the drain was over.
                  format: date-time
                lastProgressTime:
                  type: string
                  description: When the request reached the head of the queue, or a container changed phase.
                  format: date-time
                completionTime:
                  type: string
                  description: When the request completed.
                  format: date-time
                containerRecreateStates:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - phase
                    properties:
                      name:
                        type: string
                        description: Name of a container or native sidecar.
                        minLength: 1
                        maxLength: 63
                      phase:
                        type: string
                        enum:
                          - Pending
                          - Recreating
                          - Succeeded
                          - Failed
                        description: Pending until it is stopped or reloaded, then Recreating, then Succeeded or Failed.
                      isKilled:
                        type: boolean
                        description: Whether this request stopped it.
                      message:
                        type: string
                        description: Why it failed. Empty otherwise.
                      reason:
                        type: string
                        description: Why it failed, as one CamelCase word.
                      activity:
                        type: string
                        enum:
                          - WaitingForTurn
                          - WaitingForInstance
                          - RunningHook
                          - Stopping
                          - Reloading
                          - BackOff
                          - Starting
                          - CannotStart
                          - Settling
                        description: What it is doing or waiting for. Settling means ready, with minStartedSeconds still running. A change in the first 3 s of a step may not be shown.
                      detail:
                        type: string
                        description: More about the activity, for people.
                      checkedInstance:
                        type: object
                        required:
                          - containerID
                          - restartCount
                        properties:
                          containerID:
                            type: string
                            description: Its ID.
                          restartCount:
                            type: integer
                            description: Its restart count.
                            format: int32
                        description: An instance that started after admission, but before its files were checked. It takes the place of the admitted one.
                      previousContainerID:
                        type: string
                        description: The instance that is replaced.
                      previousRestartCount:
                        type: integer
                        description: The restart count after which replacements are counted.
                        format: int32
                      containerID:
                        type: string
                        description: The replacement, or the instance that was reloaded.
                      exitCode:
                        type: integer
                        description: Exit code of the instance that this request stopped.
                        format: int32
                      replacementExitCode:
                        type: integer
                        description: Exit code of the last replacement that exited.
                        format: int32
                      hook:
                        type: object
                        required:
                          - outcome
                        properties:
                          outcome:
                            type: string
                            enum:
                              - Succeeded
                              - Failed
                              - TimedOut
                              - Skipped
                            description: Succeeded, Failed, TimedOut (it outlasted the grace period) or Skipped (the grace period is 0).
                          message:
                            type: string
                            description: Why it failed. Never holds the hook's output.
                        description: How the preStop hook went.
                      stopTime:
                        type: string
                        description: When the stop was seen to be over.
                        format: date-time
                      reloadTime:
                        type: string
                        description: When the signal was seen to be sent, or the reload command to have exited 0.
                        format: date-time
                      backOffUntil:
                        type: string
                        description: When the kubelet's back-off is expected to end.
                        format: date-time
                      resize:
                        type: object
                        required:
                          - restartCount
                        properties:
                          restartCount:
                            type: integer
                            description: The restart count of the exited instance whose back-off it is for.
                            format: int32
                          problem:
                            type: string
                            description: Why it did not serve.
                        description: Set if skipBackOff has tried a small resize.
                      lastLogPath:
                        type: string
                        description: "After skipBackOff has removed records: where on the node the last log has stayed."
                      postStartFailed:
                        type: boolean
                        description: Whether a replacement's postStart hook has failed.
                      startError:
                        type: object
                        required:
                          - message
                          - time
                        properties:
                          message:
                            type: string
                            description: The kubelet's reason and message.
                          time:
                            type: string
                            description: When it was first seen.
                            format: date-time
                        description: Why the kubelet cannot pull or create the replacement.
                      readyTime:
                        type: string
                        description: Since when the replacement has been ready, while minStartedSeconds is running.
                        format: date-time
                      completionTime:
                        type: string
                        description: When it succeeded or failed.
                        format: date-time
                  description: Each container, in the order of spec.
                containerStatusSnapshot:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - ready
                      - restartCount
                    properties:
                      name:
                        type: string
                        description: Name of a container or native sidecar.
                        minLength: 1
                        maxLength: 63
                      ready:
                        type: boolean
                        description: Whether it is ready.
                      restartCount:
                        type: integer
                        description: Its restart count.
                        format: int32
                      containerID:
                        type: string
                        description: Its ID.
                  description: The replacements, from the Pod's status.
                neighbours:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - restartCount
                    properties:
                      name:
                        type: string
                        description: Name of a container or native sidecar.
                        minLength: 1
                        maxLength: 63
                      restartCount:
                        type: integer
                        description: Its restart count when work began.
                        format: int32
                  description: The other containers that were ready when work began. They must be ready at the end.
                warnings:
                  type: array
                  items:
                    type: object
                    required:
                      - reason
                      - message
                    properties:
                      reason:
                        type: string
                        description: NeighbourRestarted, ReplacementRestarted, ContainerKilled, NotDrained, ConfigNotCurrent or ConfigNotChecked.
                      message:
                        type: string
                        description: The same, for people.
                  description: What did not go smoothly, whatever the verdict.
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
                configOrder:
                  type: object
                  required:
                    - id
                    - publicKey
                    - volumes
                    - containers
                  properties:
                    id:
                      type: string
                      description: Changes whenever a source does, so that a report from before the change does not count.
                    publicKey:
                      type: string
                      description: The controller's X25519 key.
                    volumes:
                      type: array
                      items:
                        type: object
                        required:
                          - name
                          - type
                          - skip
                        properties:
                          name:
                            type: string
                            description: The volume's name in the Pod.
                          type:
                            type: string
                            enum:
                              - configmap
                              - secret
                              - projected
                            description: The kubelet's volume plugin.
                          skip:
                            type: array
                            items:
                              type: string
                            description: Files that come from neither a ConfigMap nor a Secret.
                          skipDigest:
                            type: boolean
                            description: The controller could not compare the files, so they are not to be read.
                          subPaths:
                            type: array
                            items:
                              type: object
                              required:
                                - container
                                - index
                              properties:
                                container:
                                  type: string
                                  description: Name of a container or native sidecar.
                                  minLength: 1
                                  maxLength: 63
                                index:
                                  type: integer
                                  description: The mount's place in the container's volumeMounts.
                                  format: int32
                                path:
                                  type: string
                                  description: Its subPath. Unset for a subPathExpr that only the node can resolve.
                                isAbsent:
                                  type: boolean
                                  description: Whether the sources have nothing for that path.
                            description: The mounts that have a subPath.
                      description: The volumes to digest.
                    containers:
                      type: array
                      items:
                        type: string
                      description: The containers whose latest instance is to be reported.
                  description: "Internal: asks the node's daemon for digests of the Pod's ConfigMap and Secret files."
                configReport:
                  type: object
                  required:
                    - id
                    - publicKey
                    - volumes
                    - instances
                  properties:
                    id:
                      type: string
                      description: The order that this answers.
                    revision:
                      type: string
                      description: Changes whenever the kubelet writes one of the volumes. It says nothing of their content.
                    publicKey:
                      type: string
                      description: The daemon's X25519 key, made for this one report.
                    volumes:
                      type: array
                      items:
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            description: The volume's name in the Pod.
                          digest:
                            type: string
                            description: An HMAC under the key that the two X25519 keys share. No reader can test a guess on it.
                          problem:
                            type: string
                            enum:
                              - NotFound
                              - Unreadable
                              - TooLarge
                              - SubPathGone
                              - SubPathHidden
                            description: Why there is no digest.
                          goneSubPaths:
                            type: array
                            items:
                              type: integer
                            description: Indexes of the order's subPaths whose content a restart would lose. Unset if that is unknown.
                      description: Each volume of the order.
                    instances:
                      type: array
                      items:
                        type: object
                        required:
                          - name
                          - containerID
                          - restartCount
                          - hasExited
                        properties:
                          name:
                            type: string
                            description: Name of a container or native sidecar.
                            minLength: 1
                            maxLength: 63
                          containerID:
                            type: string
                            description: Its ID.
                          restartCount:
                            type: integer
                            description: Its restart count.
                            format: int32
                          hasExited:
                            type: boolean
                            description: Whether it has exited.
                      description: Each container's latest instance after the files were read. Any later one starts with them.
                  description: "Internal: the daemon's answer to configOrder."
                actionOrders:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - action
                      - id
                      - orderTime
                    properties:
                      name:
                        type: string
                        description: Name of a container or native sidecar.
                        minLength: 1
                        maxLength: 63
                      action:
                        type: string
                        enum:
                          - Check
                          - Reload
                        description: Check or Reload.
                      id:
                        type: string
                        description: A report answers only the order with the same ID.
                      signal:
                        type: string
                        enum:
                          - SIGHUP
                          - SIGUSR1
                          - SIGUSR2
                        description: The signal to send. Without it, the command that the Pod was created with is run.
                      commandDigest:
                        type: string
                        description: A hash of the command in the Pod's annotation. Any other command is not run.
                      orderTime:
                        type: string
                        description: When the order was given.
                        format: date-time
                  description: "Internal: the checks and reloads for the daemon."
                actionReports:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - action
                      - id
                      - phase
                    properties:
                      name:
                        type: string
                        description: Name of a container or native sidecar.
                        minLength: 1
                        maxLength: 63
                      action:
                        type: string
                        enum:
                          - Check
                          - Reload
                        description: Check or Reload.
                      id:
                        type: string
                        description: A report answers only the order with the same ID.
                      phase:
                        type: string
                        enum:
                          - Running
                          - Succeeded
                          - Failed
                          - NotRunning
                          - Unsupported
                        description: Running is a claim. The others are final. NotRunning means that the container had no running instance.
                      containerID:
                        type: string
                        description: The instance that was claimed.
                      restartCount:
                        type: integer
                        description: Its restart count.
                        format: int32
                      attempts:
                        type: integer
                        description: How often it was claimed. A crash of the daemon adds one.
                        format: int32
                      message:
                        type: string
                        description: What failed. Never holds a command's output.
                  description: "Internal: how they went."
                stopOrders:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - gracePeriodSeconds
                      - orderTime
                    properties:
                      name:
                        type: string
                        description: Name of a container or native sidecar.
                        minLength: 1
                        maxLength: 63
                      containerID:
                        type: string
                        description: The instance to stop. Without it, whichever is running.
                      gracePeriodSeconds:
                        type: integer
                        description: Time from the start of the hook until SIGKILL.
                        format: int64
                      signalAfter:
                        type: array
                        items:
                          type: string
                        description: Containers that must exit before this one is signalled.
                      podIPs:
                        type: array
                        items:
                          type: string
                        description: The Pod's addresses. Hooks dial the first.
                      hostNetwork:
                        type: boolean
                        description: Whether the Pod is on the node's network.
                      orderTime:
                        type: string
                        description: When the order was given.
                        format: date-time
                      urgent:
                        type: boolean
                        description: Whether this forced order may cut short a stop whose request is gone.
                      takeOver:
                        type: object
                        required:
                          - restartCount
                        properties:
                          restartCount:
                            type: integer
                            description: The restart count of that instance.
                            format: int32
                        description: Set if the instance is being stopped for another request, and this order's shorter grace period is to apply.
                      removeRecords:
                        type: boolean
                        description: Asks for the exited records of the container to be removed, for skipBackOff.
                      removeRecordsUpTo:
                        type: integer
                        description: The same for a replacement that has exited, by its restart count.
                        format: int32
                      crashedRestartCount:
                        type: integer
                        description: "For a forced order with skipBackOff: remove the exited records up to this one, so that the next instance starts."
                        format: int32
                      abandoned:
                        type: boolean
                        description: The daemon claimed the order but did not report in time, so nothing waits for it.
                  description: "Internal: the controller's orders to the node's daemon."
                stopReports:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - phase
                    properties:
                      name:
                        type: string
                        description: Name of a container or native sidecar.
                        minLength: 1
                        maxLength: 63
                      phase:
                        type: string
                        enum:
                          - Waiting
                          - RunningHook
                          - Stopping
                          - Stopped
                          - NotRunning
                          - Failed
                        description: Waiting has begun nothing. RunningHook and Stopping are claims. Stopped, NotRunning and Failed are final.
                      containerID:
                        type: string
                        description: The instance that was claimed.
                      restartCount:
                        type: integer
                        description: Its restart count.
                        format: int32
                      deadline:
                        type: string
                        description: When its grace period ends, by the node's clock. Only the daemon reads it.
                        format: date-time
                      hook:
                        type: object
                        required:
                          - outcome
                        properties:
                          outcome:
                            type: string
                            enum:
                              - Succeeded
                              - Failed
                              - TimedOut
                              - Skipped
                            description: Succeeded, Failed, TimedOut (it outlasted the grace period) or Skipped (the grace period is 0).
                          message:
                            type: string
                            description: Why it failed. Never holds the hook's output.
                        description: How the preStop hook went.
                      exitCode:
                        type: integer
                        description: Its exit code.
                        format: int32
                      ranSeconds:
                        type: integer
                        description: How long it had been running.
                        format: int64
                      tookOver:
                        type: boolean
                        description: Whether this claim has cut short a stop that was under way.
                      recordsRemoved:
                        type: boolean
                        description: Whether the removal of exited records has been dealt with.
                      recordsRemovedUpTo:
                        type: integer
                        description: The restart count up to which it has.
                        format: int32
                      lastLogPath:
                        type: string
                        description: The log file of the last record that was removed, if the runtime leaves it.
                      message:
                        type: string
                        description: What failed, or what the daemon waits for.
                  description: "Internal: the daemon's answers."
              description: Progress and verdict.
              default: {}
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: PHASE
          type: string
          jsonPath: .status.phase
        - name: POD
          type: string
          jsonPath: .spec.podName
        - name: NODE
          type: string
          jsonPath: .metadata.annotations.crr-operator\.dev/node-name
        - name: RESULT
          type: string
          jsonPath: .status.conditions[?(@.type=="Succeeded")].reason
        - name: AGE
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: REQUESTED-BY
          type: string
          jsonPath: .metadata.annotations.crr-operator\.dev/requested-by
          priority: 1
        - name: REASON
          type: string
          jsonPath: .metadata.annotations.crr-operator\.dev/reason
          priority: 1
      selectableFields:
        - jsonPath: .spec.podName
        - jsonPath: .status.phase
      schema:
        openAPIV3Schema:
          type: object
          description: Restarts chosen containers of one running Pod in place.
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
                - podName
                - containers
              properties:
                podName:
                  type: string
                  description: Name of the Pod, in this namespace.
                  minLength: 1
                  maxLength: 253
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
                          checkOnly:
                            type: boolean
                            description: "Internal: the request ends after its checks, and reloads no container."
                        description: Reload the container in place of a restart. All containers have it, or none.
                        nullable: true
                      preStop:
                        type: object
                        properties:
                          exec:
                            type: object
                            properties:
                              command:
                                type: array
                                items:
                                  type: string
                                description: The command and its arguments; no shell runs it.
                            description: Runs a command in the container.
                          httpGet:
                            type: object
                            required:
                              - port
                            properties:
                              host:
                                type: string
                                description: Host to dial. By default the Pod's IP.
                              port:
                                x-kubernetes-int-or-string: true
                                description: A port number, or the name of one of the container's ports.
                              path:
                                type: string
                                description: Path and query.
                              scheme:
                                type: string
                                description: HTTP or HTTPS.
                              httpHeaders:
                                type: array
                                items:
                                  type: object
                                  required:
                                    - name
                                    - value
                                  properties:
                                    name:
                                      type: string
                                      description: Header name.
                                    value:
                                      type: string
                                      description: Header value.
                                description: Headers to send.
                            description: Sends an HTTP GET.
                          tcpSocket:
                            type: object
                            required:
                              - port
                            properties:
                              host:
                                type: string
                                description: Host to dial. By default the Pod's IP.
                              port:
                                x-kubernetes-int-or-string: true
                                description: A port number, or the name of one of the container's ports.
                            description: Opens a TCP connection.
                          sleep:
                            type: object
                            required:
                              - seconds
                            properties:
                              seconds:
                                type: integer
                                description: How long.
                                format: int64
                            description: Waits.
                        description: The container's preStop hook. Copied from the Pod at admission; any other value is refused.
                      ports:
                        type: array
                        items:
                          type: object
                          required:
                            - containerPort
                          properties:
                            containerPort:
                              type: integer
                              description: Port number in the Pod.
                              format: int32
                            name:
                              type: string
                              description: Name by which a hook can refer to the port.
                            protocol:
                              type: string
                              description: TCP, UDP or SCTP.
                            hostIP:
                              type: string
                              description: Node address that the port is bound to.
                            hostPort:
                              type: integer
                              description: Port number on the node.
                              format: int32
                        description: The container's ports. Copied from the Pod at admission.
                      statusContext:
                        type: object
                        required:
                          - containerID
                          - restartCount
                        properties:
                          containerID:
                            type: string
                            description: Its ID, as RUNTIME://ID. Empty if the Pod showed none yet.
                          restartCount:
                            type: integer
                            description: Its restart count.
                            format: int32
                        description: The instance that the Pod's status showed at admission. Copied from the Pod.
                  description: The containers and native sidecars to restart or reload, in order.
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
                    serveWhileSettling:
                      type: boolean
                      description: After a drain, serve again as soon as the replacements are ready. The verdict still waits for minStartedSeconds.
                    requireCurrentConfig:
                      type: boolean
                      description: Stop nothing unless the containers' ConfigMap and Secret files on the node are current.
                    skipBackOff:
                      type: boolean
                      description: Bypass the kubelet's crash back-off, by a small resize that is undone. Where that cannot be done, it loses lastState and `kubectl logs --previous`. On by default in rollouts.
                  description: How to restart them.
                  x-kubernetes-validations:
                    - rule: "!(has(self.stopTogether) && self.stopTogether && has(self.orderedRecreate) && self.orderedRecreate)"
                      message: stopTogether and orderedRecreate contradict each other; set only one
                activeDeadlineSeconds:
                  type: integer
                  description: Give up so many seconds after creation.
                  format: int64
                  minimum: 3
                  maximum: 31536000
                ttlSecondsAfterFinished:
                  type: integer
                  description: Delete this object so many seconds after it has completed. By default it is kept.
                  format: int64
                  minimum: 0
                  maximum: 315360000
              description: What to restart, and how. It cannot be edited.
              x-kubernetes-validations:
                - rule: self == oldSelf
                  message: spec is immutable; create a new request instead
                - rule: "!self.containers.exists(one, has(one.reload)) || (has(self.strategy) && !has(self.strategy.unreadyGracePeriodSeconds) && !(has(self.strategy.skipBackOff) && self.strategy.skipBackOff) && has(self.strategy.requireCurrentConfig) && self.strategy.requireCurrentConfig)"
                  message: a reload has no drain and no back-off, and always requires current files; remove unreadyGracePeriodSeconds, skipBackOff and requireCurrentConfig from the strategy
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
                  description: Why the request failed. Empty otherwise.
                startTime:
                  type: string
                  description: When work began.
                  format: date-time
                configCheckStartTime:
                  type: string
                  description: When the latest check of ConfigMaps and Secrets began.
                  format: date-time
                configCheckEndTime:
                  type: string
                  description: When that check was over.
                  format: date-time
                drainStartTime:
                  type: string
                  description: When the Pod was seen to be out of service. The drain counts from then.
                  format: date-time
                drainEndTime:
                  type: string
                  description: When the drain was over.
                  format: date-time
                lastProgressTime:
                  type: string
                  description: When the request reached the head of the queue, or a container changed phase.
                  format: date-time
                completionTime:
                  type: string
                  description: When the request completed.
                  format: date-time
                containerRecreateStates:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - phase
                    properties:
                      name:
                        type: string
                        description: Name of a container or native sidecar.
                        minLength: 1
                        maxLength: 63
                      phase:
                        type: string
                        enum:
                          - Pending
                          - Recreating
                          - Succeeded
                          - Failed
                        description: Pending until it is stopped or reloaded, then Recreating, then Succeeded or Failed.
                      isKilled:
                        type: boolean
                        description: Whether this request stopped it.
                      message:
                        type: string
                        description: Why it failed. Empty otherwise.
                      reason:
                        type: string
                        description: Why it failed, as one CamelCase word.
                      activity:
                        type: string
                        enum:
                          - WaitingForTurn
                          - WaitingForInstance
                          - RunningHook
                          - Stopping
                          - Reloading
                          - BackOff
                          - Starting
                          - CannotStart
                          - Settling
                        description: What it is doing or waiting for. Settling means ready, with minStartedSeconds still running. A change in the first 3 s of a step may not be shown.
                      detail:
                        type: string
                        description: More about the activity, for people.
                      checkedInstance:
                        type: object
                        required:
                          - containerID
                          - restartCount
                        properties:
                          containerID:
                            type: string
                            description: Its ID.
                          restartCount:
                            type: integer
                            description: Its restart count.
                            format: int32
                        description: An instance that started after admission, but before its files were checked. It takes the place of the admitted one.
                      previousContainerID:
                        type: string
                        description: The instance that is replaced.
                      previousRestartCount:
                        type: integer
                        description: The restart count after which replacements are counted.
                        format: int32
                      containerID:
                        type: string
                        description: The replacement, or the instance that was reloaded.
                      exitCode:
                        type: integer
                        description: Exit code of the instance that this request stopped.
                        format: int32
                      replacementExitCode:
                        type: integer
                        description: Exit code of the last replacement that exited.
                        format: int32
                      hook:
                        type: object
                        required:
                          - outcome
                        properties:
                          outcome:
                            type: string
                            enum:
                              - Succeeded
                              - Failed
                              - TimedOut
                              - Skipped
                            description: Succeeded, Failed, TimedOut (it outlasted the grace period) or Skipped (the grace period is 0).
                          message:
                            type: string
                            description: Why it failed. Never holds the hook's output.
                        description: How the preStop hook went.
                      stopTime:
                        type: string
                        description: When the stop was seen to be over.
                        format: date-time
                      reloadTime:
                        type: string
                        description: When the signal was seen to be sent, or the reload command to have exited 0.
                        format: date-time
                      backOffUntil:
                        type: string
                        description: When the kubelet's back-off is expected to end.
                        format: date-time
                      resize:
                        type: object
                        required:
                          - restartCount
                        properties:
                          restartCount:
                            type: integer
                            description: The restart count of the exited instance whose back-off it is for.
                            format: int32
                          problem:
                            type: string
                            description: Why it did not serve.
                        description: Set if skipBackOff has tried a small resize.
                      lastLogPath:
                        type: string
                        description: "After skipBackOff has removed records: where on the node the last log has stayed."
                      postStartFailed:
                        type: boolean
                        description: Whether a replacement's postStart hook has failed.
                      startError:
                        type: object
                        required:
                          - message
                          - time
                        properties:
                          message:
                            type: string
                            description: The kubelet's reason and message.
                          time:
                            type: string
                            description: When it was first seen.
                            format: date-time
                        description: Why the kubelet cannot pull or create the replacement.
                      readyTime:
                        type: string
                        description: Since when the replacement has been ready, while minStartedSeconds is running.
                        format: date-time
                      completionTime:
                        type: string
                        description: When it succeeded or failed.
                        format: date-time
                  description: Each container, in the order of spec.
                containerStatusSnapshot:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - ready
                      - restartCount
                    properties:
                      name:
                        type: string
                        description: Name of a container or native sidecar.
                        minLength: 1
                        maxLength: 63
                      ready:
                        type: boolean
                        description: Whether it is ready.
                      restartCount:
                        type: integer
                        description: Its restart count.
                        format: int32
                      containerID:
                        type: string
                        description: Its ID.
                  description: The replacements, from the Pod's status.
                neighbours:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - restartCount
                    properties:
                      name:
                        type: string
                        description: Name of a container or native sidecar.
                        minLength: 1
                        maxLength: 63
                      restartCount:
                        type: integer
                        description: Its restart count when work began.
                        format: int32
                  description: The other containers that were ready when work began. They must be ready at the end.
                warnings:
                  type: array
                  items:
                    type: object
                    required:
                      - reason
                      - message
                    properties:
                      reason:
                        type: string
                        description: NeighbourRestarted, ReplacementRestarted, ContainerKilled, NotDrained, ConfigNotCurrent or ConfigNotChecked.
                      message:
                        type: string
                        description: The same, for people.
                  description: What did not go smoothly, whatever the verdict.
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
                configOrder:
                  type: object
                  required:
                    - id
                    - publicKey
                    - volumes
                    - containers
                  properties:
                    id:
                      type: string
                      description: Changes whenever a source does, so that a report from before the change does not count.
                    publicKey:
                      type: string
                      description: The controller's X25519 key.
                    volumes:
                      type: array
                      items:
                        type: object
                        required:
                          - name
                          - type
                          - skip
                        properties:
                          name:
                            type: string
                            description: The volume's name in the Pod.
                          type:
                            type: string
                            enum:
                              - configmap
                              - secret
                              - projected
                            description: The kubelet's volume plugin.
                          skip:
                            type: array
                            items:
                              type: string
                            description: Files that come from neither a ConfigMap nor a Secret.
                          skipDigest:
                            type: boolean
                            description: The controller could not compare the files, so they are not to be read.
                          subPaths:
                            type: array
                            items:
                              type: object
                              required:
                                - container
                                - index
                              properties:
                                container:
                                  type: string
                                  description: Name of a container or native sidecar.
                                  minLength: 1
                                  maxLength: 63
                                index:
                                  type: integer
                                  description: The mount's place in the container's volumeMounts.
                                  format: int32
                                path:
                                  type: string
                                  description: Its subPath. Unset for a subPathExpr that only the node can resolve.
                                isAbsent:
                                  type: boolean
                                  description: Whether the sources have nothing for that path.
                            description: The mounts that have a subPath.
                      description: The volumes to digest.
                    containers:
                      type: array
                      items:
                        type: string
                      description: The containers whose latest instance is to be reported.
                  description: "Internal: asks the node's daemon for digests of the Pod's ConfigMap and Secret files."
                configReport:
                  type: object
                  required:
                    - id
                    - publicKey
                    - volumes
                    - instances
                  properties:
                    id:
                      type: string
                      description: The order that this answers.
                    revision:
                      type: string
                      description: Changes whenever the kubelet writes one of the volumes. It says nothing of their content.
                    publicKey:
                      type: string
                      description: The daemon's X25519 key, made for this one report.
                    volumes:
                      type: array
                      items:
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            description: The volume's name in the Pod.
                          digest:
                            type: string
                            description: An HMAC under the key that the two X25519 keys share. No reader can test a guess on it.
                          problem:
                            type: string
                            enum:
                              - NotFound
                              - Unreadable
                              - TooLarge
                              - SubPathGone
                              - SubPathHidden
                            description: Why there is no digest.
                          goneSubPaths:
                            type: array
                            items:
                              type: integer
                            description: Indexes of the order's subPaths whose content a restart would lose. Unset if that is unknown.
                      description: Each volume of the order.
                    instances:
                      type: array
                      items:
                        type: object
                        required:
                          - name
                          - containerID
                          - restartCount
                          - hasExited
                        properties:
                          name:
                            type: string
                            description: Name of a container or native sidecar.
                            minLength: 1
                            maxLength: 63
                          containerID:
                            type: string
                            description: Its ID.
                          restartCount:
                            type: integer
                            description: Its restart count.
                            format: int32
                          hasExited:
                            type: boolean
                            description: Whether it has exited.
                      description: Each container's latest instance after the files were read. Any later one starts with them.
                  description: "Internal: the daemon's answer to configOrder."
                actionOrders:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - action
                      - id
                      - orderTime
                    properties:
                      name:
                        type: string
                        description: Name of a container or native sidecar.
                        minLength: 1
                        maxLength: 63
                      action:
                        type: string
                        enum:
                          - Check
                          - Reload
                        description: Check or Reload.
                      id:
                        type: string
                        description: A report answers only the order with the same ID.
                      signal:
                        type: string
                        enum:
                          - SIGHUP
                          - SIGUSR1
                          - SIGUSR2
                        description: The signal to send. Without it, the command that the Pod was created with is run.
                      commandDigest:
                        type: string
                        description: A hash of the command in the Pod's annotation. Any other command is not run.
                      orderTime:
                        type: string
                        description: When the order was given.
                        format: date-time
                  description: "Internal: the checks and reloads for the daemon."
                actionReports:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - action
                      - id
                      - phase
                    properties:
                      name:
                        type: string
                        description: Name of a container or native sidecar.
                        minLength: 1
                        maxLength: 63
                      action:
                        type: string
                        enum:
                          - Check
                          - Reload
                        description: Check or Reload.
                      id:
                        type: string
                        description: A report answers only the order with the same ID.
                      phase:
                        type: string
                        enum:
                          - Running
                          - Succeeded
                          - Failed
                          - NotRunning
                          - Unsupported
                        description: Running is a claim. The others are final. NotRunning means that the container had no running instance.
                      containerID:
                        type: string
                        description: The instance that was claimed.
                      restartCount:
                        type: integer
                        description: Its restart count.
                        format: int32
                      attempts:
                        type: integer
                        description: How often it was claimed. A crash of the daemon adds one.
                        format: int32
                      message:
                        type: string
                        description: What failed. Never holds a command's output.
                  description: "Internal: how they went."
                stopOrders:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - gracePeriodSeconds
                      - orderTime
                    properties:
                      name:
                        type: string
                        description: Name of a container or native sidecar.
                        minLength: 1
                        maxLength: 63
                      containerID:
                        type: string
                        description: The instance to stop. Without it, whichever is running.
                      gracePeriodSeconds:
                        type: integer
                        description: Time from the start of the hook until SIGKILL.
                        format: int64
                      signalAfter:
                        type: array
                        items:
                          type: string
                        description: Containers that must exit before this one is signalled.
                      podIPs:
                        type: array
                        items:
                          type: string
                        description: The Pod's addresses. Hooks dial the first.
                      hostNetwork:
                        type: boolean
                        description: Whether the Pod is on the node's network.
                      orderTime:
                        type: string
                        description: When the order was given.
                        format: date-time
                      urgent:
                        type: boolean
                        description: Whether this forced order may cut short a stop whose request is gone.
                      takeOver:
                        type: object
                        required:
                          - restartCount
                        properties:
                          restartCount:
                            type: integer
                            description: The restart count of that instance.
                            format: int32
                        description: Set if the instance is being stopped for another request, and this order's shorter grace period is to apply.
                      removeRecords:
                        type: boolean
                        description: Asks for the exited records of the container to be removed, for skipBackOff.
                      removeRecordsUpTo:
                        type: integer
                        description: The same for a replacement that has exited, by its restart count.
                        format: int32
                      crashedRestartCount:
                        type: integer
                        description: "For a forced order with skipBackOff: remove the exited records up to this one, so that the next instance starts."
                        format: int32
                      abandoned:
                        type: boolean
                        description: The daemon claimed the order but did not report in time, so nothing waits for it.
                  description: "Internal: the controller's orders to the node's daemon."
                stopReports:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - phase
                    properties:
                      name:
                        type: string
                        description: Name of a container or native sidecar.
                        minLength: 1
                        maxLength: 63
                      phase:
                        type: string
                        enum:
                          - Waiting
                          - RunningHook
                          - Stopping
                          - Stopped
                          - NotRunning
                          - Failed
                        description: Waiting has begun nothing. RunningHook and Stopping are claims. Stopped, NotRunning and Failed are final.
                      containerID:
                        type: string
                        description: The instance that was claimed.
                      restartCount:
                        type: integer
                        description: Its restart count.
                        format: int32
                      deadline:
                        type: string
                        description: When its grace period ends, by the node's clock. Only the daemon reads it.
                        format: date-time
                      hook:
                        type: object
                        required:
                          - outcome
                        properties:
                          outcome:
                            type: string
                            enum:
                              - Succeeded
                              - Failed
                              - TimedOut
                              - Skipped
                            description: Succeeded, Failed, TimedOut (it outlasted the grace period) or Skipped (the grace period is 0).
                          message:
                            type: string
                            description: Why it failed. Never holds the hook's output.
                        description: How the preStop hook went.
                      exitCode:
                        type: integer
                        description: Its exit code.
                        format: int32
                      ranSeconds:
                        type: integer
                        description: How long it had been running.
                        format: int64
                      tookOver:
                        type: boolean
                        description: Whether this claim has cut short a stop that was under way.
                      recordsRemoved:
                        type: boolean
                        description: Whether the removal of exited records has been dealt with.
                      recordsRemovedUpTo:
                        type: integer
                        description: The restart count up to which it has.
                        format: int32
                      lastLogPath:
                        type: string
                        description: The log file of the last record that was removed, if the runtime leaves it.
                      message:
                        type: string
                        description: What failed, or what the daemon waits for.
                  description: "Internal: the daemon's answers."
              description: Progress and verdict.
              default: {}
