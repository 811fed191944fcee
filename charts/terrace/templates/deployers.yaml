{{- range $namespace := (.Values.deployer).namespaces -}}
  {{- range include "terrace.read" (dict "root" $ "path" "manifests/deployer") | fromJsonArray -}}
    {{- $_ := set .metadata "namespace" $namespace -}}
    {{- /* A Release needs it to finish a change, and to remove its objects. */ -}}
    {{- include "terrace.keep" . }}
---
{{ toYaml . }}
  {{- end -}}
{{- end }}
