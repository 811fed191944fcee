{{/* What manifests/overlays/large does to the hook: the related kinds .chosen, or else that overlay's, as a JSON list. */}}
{{- define "terrace.largeKinds" -}}
  {{- $file := dict "root" .root "path" "manifests/overlays/large/deployment.yaml" -}}
  {{- $container := first (include "terrace.read" $file | fromJsonArray | first).spec.template.spec.containers -}}
  {{- if has "v1/Pod=pods" .chosen }}{{ fail "relatedKinds: Pods cannot be among them with large.enabled" }}{{ end -}}
  {{- .chosen | default (splitList "," (first $container.env).value) | toJson -}}
{{- end -}}
