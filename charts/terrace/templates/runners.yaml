{{- range $namespace := .Values.runner.namespaces -}}
  {{- range include "terrace.read" (dict "root" $ "path" "manifests/runner") | fromJsonArray -}}
    {{- $_ := set .metadata "namespace" $namespace -}}
    {{- /* A running apply needs its identity to save its state. */ -}}
    {{- include "terrace.keep" . -}}
    {{- if eq .kind "ServiceAccount" -}}
      {{- include "terrace.annotate" (dict "object" . "annotations" $.Values.runner.serviceAccountAnnotations) -}}
    {{- end }}
---
{{ toYaml . }}
  {{- end -}}
{{- end }}
