{{/*
The chart has no objects of its own. It reads those of manifests/ and changes what the values ask for, so the two cannot
drift apart. A template returns only text, so lists pass as JSON, and objects are changed in place.
*/}}

{{/* The objects in the file or kustomization .path, as a JSON list. */}}
{{- define "terrace.read" -}}
  {{- $objects := list -}}
  {{- if hasSuffix ".yaml" .path -}}
    {{- $missing := printf "%s is missing: the chart's `manifests` must be a link to the repository's" .path -}}
    {{- range regexSplit "(?m)^---$" (.root.Files.Get .path | required $missing) -1 -}}
      {{- $object := fromYaml . -}}
      {{- with $object.Error }}{{ fail (printf "%s: %s" $.path .) }}{{ end -}}
      {{- /* In JSON, so that a namespace such as 123 stays a string. */ -}}
      {{- $json := toJson $object | replace "terrace-system" $.root.Values.namespace.name -}}
      {{- if $object }}{{ $objects = append $objects (fromJson $json) }}{{ end -}}
    {{- end -}}
  {{- else -}}
    {{- $file := dict "root" .root "path" (printf "%s/kustomization.yaml" .path) -}}
    {{- range (include "terrace.read" $file | fromJsonArray | first).resources -}}
      {{- $entry := dict "root" $.root "path" (printf "%s/%s" $.path .) -}}
      {{- $objects = concat $objects (include "terrace.read" $entry | fromJsonArray) -}}
    {{- end -}}
  {{- end -}}
  {{- toJson $objects -}}
{{- end -}}

{{- define "terrace.annotate" -}}
  {{- $_ := set .object.metadata "annotations" (merge (.object.metadata.annotations | default dict) .annotations) -}}
{{- end -}}

{{/* Makes an object outlive the release, and a change of the values that drops it. Argo CD would prune it despite `keep`. */}}
{{- define "terrace.keep" -}}
  {{- $annotations := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" -}}
  {{- include "terrace.annotate" (dict "object" . "annotations" $annotations) -}}
{{- end -}}
