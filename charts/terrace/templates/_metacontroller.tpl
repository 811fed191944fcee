{{- define "terrace.group" -}}
  {{- if contains "/" .apiVersion }}{{ dir .apiVersion }}{{ end -}}
{{- end -}}

{{/* Declares more child kinds on the CompositeController .object. */}}
{{- define "terrace.controller" -}}
  {{- $spec := .object.spec -}}
  {{- $parents := $spec.parentResource.resource -}}
  {{- range $kind := get .root.Values.childKinds $parents | default list -}}
    {{- range $spec.childResources -}}
      {{- /* Under two versions, each object would be seen twice, and deleted as the one that was not asked for. */ -}}
      {{- if and (eq .resource $kind.resource) (eq (include "terrace.group" .) (include "terrace.group" $kind)) -}}
        {{- fail (printf "childKinds.%s: %s is declared already, in %s" $parents .resource .apiVersion) -}}
      {{- end -}}
    {{- end -}}
    {{- $child := merge (dict "updateStrategy" (dict "method" "InPlace")) $kind -}}
    {{- $_ := set $spec "childResources" (append $spec.childResources $child) -}}
  {{- end -}}
  {{- if .root.Values.large.enabled }}{{ include "terrace.largeController" . }}{{ end -}}
  {{- if .root.Values.tls.enabled }}{{ include "terrace.securedController" . }}{{ end -}}
{{- end -}}

{{/* Adds to Metacontroller's ClusterRole, .object, what the values' kinds and roles need. */}}
{{- define "terrace.role" -}}
  {{- $values := .root.Values -}}
  {{- $rules := list -}}
  {{- range concat $values.childKinds.releases $values.childKinds.environments -}}
    {{- $verbs := list "get" "list" "watch" "create" "update" "delete" -}}
    {{- $rules = append $rules (dict "apiGroups" (list (include "terrace.group" .)) "resources" (list .resource) "verbs" $verbs) -}}
  {{- end -}}
  {{- range $values.relatedKinds -}}
    {{- $verbs := list "list" "watch" -}}
    {{- $rules = append $rules (dict "apiGroups" (list (include "terrace.group" .)) "resources" (list .resource) "verbs" $verbs) -}}
  {{- end -}}
  {{- with $values.metacontroller.bindableRoles -}}
    {{- $rule := dict "apiGroups" (list "rbac.authorization.k8s.io") "resources" (list "clusterroles") "verbs" (list "bind") -}}
    {{- $rules = append $rules (set $rule "resourceNames" .) -}}
  {{- end -}}
  {{- $_ := set .object "rules" (concat .object.rules (uniq $rules)) -}}
{{- end -}}

{{/* Binds that role, in .object, to the account that the values name. The shipped name stands for both usual accounts. */}}
{{- define "terrace.binding" -}}
  {{- $account := .root.Values.metacontroller.serviceAccount -}}
  {{- if ne $account.name (first .object.subjects).name -}}
    {{- $_ := set .object "subjects" (list (dict "kind" "ServiceAccount" "name" $account.name)) -}}
  {{- end -}}
  {{- range .object.subjects }}{{ $_ := set . "namespace" $account.namespace }}{{ end -}}
{{- end -}}
