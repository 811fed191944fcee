{{- /* The values of an earlier install, which --reuse-values brings, have no `notifier`. */ -}}
{{- $values := .Values.notifier | default dict -}}
{{- if $values.enabled -}}
  {{- /* As in kustomize, the ConfigMap's name ends in a hash of its content, so a change restarts the notifier. */ -}}
  {{- $config := .Files.Get "manifests/notifier/config.yaml" -}}
  {{- with $values.config }}{{ $config = toYaml . }}{{ end -}}
  {{- $name := printf "terrace-notifier-%s" (sha256sum $config | trunc 10) -}}
  {{- $metadata := dict "name" $name "namespace" .Values.namespace.name -}}
  {{- $configMap := dict "apiVersion" "v1" "kind" "ConfigMap" "metadata" $metadata "data" (dict "config.yaml" $config) -}}

  {{- range append (include "terrace.read" (dict "root" $ "path" "manifests/notifier") | fromJsonArray) $configMap -}}
    {{- if eq .kind "Deployment" -}}
      {{- $pod := .spec.template.spec -}}
      {{- $container := first $pod.containers -}}
      {{- $_ := set $container "image" $.Values.images.terrace -}}
      {{- $_ = set (first $pod.volumes).configMap "name" $name -}}
      {{- with $values.secretName }}{{ $_ = set (last $pod.volumes).secret "secretName" . }}{{ end -}}
      {{- range $field, $value := pick $values "env" "resources" -}}
        {{- if $value }}{{ $_ = set $container $field $value }}{{ end -}}
      {{- end -}}
      {{- /* It has the hook's image, and runs where the hook does. */ -}}
      {{- range $field, $value := pick $.Values.hook "nodeSelector" "tolerations" -}}
        {{- if $value }}{{ $_ = set $pod $field $value }}{{ end -}}
      {{- end -}}
      {{- range $.Values.hook.imagePullSecrets -}}
        {{- $_ = set $pod "imagePullSecrets" (append ($pod.imagePullSecrets | default list) (dict "name" .)) -}}
      {{- end -}}
    {{- end }}
---
{{ toYaml . }}
  {{- end -}}
{{- end }}
