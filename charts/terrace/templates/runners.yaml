{{- range $namespace := .Values.runner.namespaces -}}
  {{- range include "terrace.read" (dict "root" $ "path" "manifests/runner") | fromJsonArray -}}
    {{- $_ := set .metadata "namespace" $namespace -}}
    {{- /* A running apply needs its identity to save its state. */ -}}
    {{- include "terrace.keep" . -}}
    {{- if and .rules $.Values.flux.enabled }}{{ include "terrace.fluxRules" (dict "root" $ "object" .) }}{{ end -}}
    {{- if eq .kind "ServiceAccount" -}}
      {{- include "terrace.annotate" (dict "object" . "annotations" $.Values.runner.serviceAccountAnnotations) -}}
    {{- end }}
---
{{ toYaml . }}
  {{- end -}}
{{- end }}
