# Restarts its own sidecar, through the webhook, the controller and a daemon.
apiVersion: v1
kind: Pod
metadata:
  {{- include "crr.metadata" (list $ "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    kubectl.kubernetes.io/default-container: check
spec:
  restartPolicy: Never
  {{- include "crr.pod" (list $ "check" .Values.controller) | nindent 2 }}
  {{- include "crr.nonRoot" $ | nindent 2 }}
  initContainers:
    - name: subject
      restartPolicy: Always
      args: [-e, "process.on('SIGTERM', () => process.exit(0)); setInterval(() => {}, 1e6)"]
      {{- include "crr.container" $ | nindent 6 }}
      resources: {{ toJson .Values.daemon.resources }}
  containers:
    - name: check
      args: [/app/check.mjs, --restart]
      {{- include "crr.container" $ | nindent 6 }}
      resources: {{ toJson .Values.daemon.resources }}
