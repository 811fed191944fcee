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
