{{/* What manifests/overlays/flux does, from that overlay's own patches. */}}

{{/* Adds the overlay's rules to .object, if it is a role that has any. */}}
{{- define "terrace.fluxRules" -}}
  {{- $object := .object -}}
  {{- $file := dict "root" .root "path" "manifests/overlays/flux/kustomization.yaml" -}}
  {{- range (include "terrace.read" $file | fromJsonArray | first).patches -}}
    {{- if and .patch (eq .target.name $object.metadata.name) (has $object.kind (splitList "|" .target.kind)) -}}
      {{- range fromYamlArray .patch }}{{ $_ := set $object "rules" (append $object.rules .value) }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* The related kinds .chosen, or the defaults if there are none, and Flux's, as a JSON list. */}}
{{- define "terrace.fluxKinds" -}}
  {{- $file := dict "root" .root "path" "manifests/overlays/flux/deployment.yaml" -}}
  {{- $container := first (include "terrace.read" $file | fromJsonArray | first).spec.template.spec.containers -}}
  {{- $kinds := .chosen -}}
  {{- range splitList "," (first $container.env).value -}}
    {{- if or (not $.chosen) (contains ".fluxcd.io/" .) }}{{ $kinds = append $kinds . }}{{ end -}}
  {{- end -}}
  {{- uniq $kinds | toJson -}}
{{- end -}}
