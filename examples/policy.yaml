# Never by force, and never the vault agent, in namespaces labelled environment=production.
apiVersion: crr-operator.dev/v1alpha1
kind: ContainerRecreatePolicy
metadata:
  name: production
spec:
  namespaceSelector:
    matchLabels:
      environment: production
  exempt:
    groups: [on-call]
  rules:
    allowForce: false
    protectedContainers: [vault-agent]
