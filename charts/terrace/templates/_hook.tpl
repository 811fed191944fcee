{{/* Applies the values to the hook's Deployment, .object. */}}
{{- define "terrace.deployment" -}}
  {{- $values := .root.Values -}}
  {{- $template := .object.spec.template -}}
  {{- $container := first $template.spec.containers -}}
  {{- $_ := set .object.spec "replicas" $values.hook.replicas -}}
  {{- $_ = set $container "image" $values.images.terrace -}}
  {{- $_ = mergeOverwrite $template.metadata.annotations $values.hook.podAnnotations -}}
  {{- $_ = set $template.metadata.annotations "terrace.dev/image" $values.images.terrace -}}
  {{- with $values.hook.resources }}{{ $_ = set $container "resources" . }}{{ end -}}
  {{- range $field, $value := pick $values.hook "nodeSelector" "tolerations" "priorityClassName" -}}
    {{- if $value }}{{ $_ = set $template.spec $field $value }}{{ end -}}
  {{- end -}}
  {{- range $values.hook.imagePullSecrets -}}
    {{- $_ = set $template.spec "imagePullSecrets" (append ($template.spec.imagePullSecrets | default list) (dict "name" .)) -}}
  {{- end -}}

  {{- $related := list -}}
  {{- range $values.relatedKinds }}{{ $related = append $related (printf "%s/%s=%s" .apiVersion .kind .resource) }}{{ end -}}
  {{- $settings := dict "TERRACE_OPENTOFU_IMAGE" $values.images.opentofu "TERRACE_TERRAFORM_IMAGE" $values.images.terraform -}}
  {{- $_ = set $settings "TERRACE_HELM_IMAGE" $values.images.helm -}}
  {{- if $values.large.enabled }}{{ $_ = set $settings "TERRACE_WITHOUT_PODS" "true" }}{{ end -}}
  {{- if $values.flux.enabled }}{{ $_ = set $settings "TERRACE_WITH_FLUX" "true" }}{{ end -}}
  {{- $_ = set $settings "TERRACE_RUNNER_STORAGE" $values.runner.storage -}}
  {{- /* By way of JSON, since Helm would print a large number with an exponent. */ -}}
  {{- with $values.runner.user }}{{ $_ = set $settings "TERRACE_RUNNER_USER" (toJson . | trimAll "\"") }}{{ end -}}
  {{- range $name, $value := set $settings "TERRACE_RELATED_KINDS" (join "," $related) -}}
    {{- if $value }}{{ $_ = set $container "env" (append $container.env (dict "name" $name "value" $value)) }}{{ end -}}
  {{- end -}}

  {{- if $values.tls.enabled }}{{ include "terrace.securedDeployment" . }}{{ end -}}

  {{- range $variable := $values.hook.env -}}
    {{- range $container.env -}}
      {{- if eq .name $variable.name }}{{ fail (printf "hook.env: %s is set already" .name) }}{{ end -}}
    {{- end -}}
    {{- $_ = set $container "env" (append $container.env $variable) -}}
  {{- end -}}
{{- end -}}
