{{- if .Values.approvers.enabled -}}
  {{- range include "terrace.read" (dict "root" $ "path" "manifests/approvers") | fromJsonArray }}
---
{{ toYaml . }}
  {{- end -}}
{{- end }}
