{{- /* The CRDs are templates, not in crds/, so that `helm upgrade` updates them. */}}
{{- $name := "containerrecreaterequests.apps.kruise.io" }}
{{- with lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name }}
{{- if ne (dig "metadata" "labels" "app.kubernetes.io/name" "" .) "crr-operator" }}
{{- fail (printf "OpenKruise already serves ContainerRecreateRequests in this cluster, and both would stop the same containers. Uninstall OpenKruise, then run `kubectl delete crd %s` and install again." $name) }}
{{- end }}
{{- end }}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "files/*.yaml" }}
---
{{ $.Files.Get $path }}
{{- end }}
{{- end }}
