apiVersion: v2
name: crr-operator
description: Restarts single containers of a running Pod in place
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.30.0-0"
keywords: [restart, container, ContainerRecreateRequest]
