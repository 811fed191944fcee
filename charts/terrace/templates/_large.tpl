{{/* Adds to the CompositeController .object the kinds that manifests/overlays/large has it watch from the start. */}}
{{- define "terrace.largeController" -}}
  {{- $object := .object -}}
  {{- $file := dict "root" .root "path" "manifests/overlays/large/kustomization.yaml" -}}
  {{- range (include "terrace.read" $file | fromJsonArray | first).patches -}}
    {{- if and .patch (eq .target.name $object.metadata.name) -}}
      {{- range fromYamlArray .patch -}}
        {{- $_ := set $object.spec "childResources" (append $object.spec.childResources .value) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
