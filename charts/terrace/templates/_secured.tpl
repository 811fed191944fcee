{{/* What manifests/overlays/secured does to each .object, from that overlay's own patches. */}}

{{- define "terrace.securedDeployment" -}}
  {{- $tls := .root.Values.tls -}}
  {{- $file := dict "root" .root "path" "manifests/overlays/secured/deployment.yaml" -}}
  {{- $patch := (include "terrace.read" $file | fromJsonArray | first).spec.template.spec -}}
  {{- $added := first $patch.containers -}}
  {{- $secrets := dict "tls" $tls.secretName "token" $tls.tokenSecretName -}}
  {{- $volumes := list -}}
  {{- $mounts := list -}}
  {{- $variables := list -}}
  {{- range $patch.volumes -}}
    {{- $_ := set .secret "secretName" (get $secrets .name) -}}
    {{- if .secret.secretName }}{{ $volumes = append $volumes . }}{{ end -}}
  {{- end -}}
  {{- range $added.volumeMounts -}}
    {{- if get $secrets .name }}{{ $mounts = append $mounts . }}{{ end -}}
  {{- end -}}
  {{- range $added.env -}}
    {{- if or $tls.tokenSecretName (ne .name "TERRACE_TOKEN_FILE") }}{{ $variables = append $variables . }}{{ end -}}
  {{- end -}}
  {{- $pod := .object.spec.template.spec -}}
  {{- $container := first $pod.containers -}}
  {{- $_ := mergeOverwrite $container $added (dict "env" (concat $variables $container.env) "volumeMounts" $mounts) -}}
  {{- $_ = set $pod "volumes" $volumes -}}
{{- end -}}

{{- define "terrace.securedService" -}}
  {{- $_ := mergeOverwrite (first .object.spec.ports) (dict "name" "https" "port" 443) -}}
{{- end -}}

{{- define "terrace.securedController" -}}
  {{- $tls := .root.Values.tls -}}
  {{- $file := dict "root" .root "path" "manifests/overlays/secured/controller.yaml" -}}
  {{- $patch := (include "terrace.read" $file | fromJsonArray | first).spec -}}
  {{- $endpoint := first $patch.endpointConfigs -}}
  {{- $_ := set $endpoint.caBundle.secretRef "name" $tls.secretName -}}
  {{- $_ = set $endpoint.authorization.secretRef "name" $tls.tokenSecretName -}}
  {{- if not $tls.tokenSecretName }}{{ $_ = unset $endpoint "authorization" }}{{ end -}}
  {{- if not .object.spec.hooks.finalize }}{{ $_ = unset $patch.hooks "finalize" }}{{ end -}}
  {{- $_ = mergeOverwrite .object.spec $patch -}}
{{- end -}}

{{- define "terrace.networkPolicy" -}}
  {{- $labels := (first (first .object.spec.ingress).from).namespaceSelector.matchLabels -}}
  {{- $_ := set $labels "kubernetes.io/metadata.name" .root.Values.metacontroller.serviceAccount.namespace -}}
{{- end -}}
