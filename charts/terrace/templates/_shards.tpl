{{/* What manifests/shards and manifests/overlays/shards do. */}}

{{/* Has the CompositeController .object select the parents of the shard .name. */}}
{{- define "terrace.selectShard" -}}
  {{- $_ := set .object.spec.parentResource "labelSelector" (dict "matchLabels" (dict "terrace.dev/shard" .name)) -}}
  {{- if eq .object.spec.parentResource.resource "stacks" -}}
    {{- $_ = set .object.metadata.labels "terrace.dev/role" "shard" -}}
  {{- end -}}
{{- end -}}

{{/* The objects of the shard .shard, as a JSON list. .controllers are the first Metacontroller's, with the values applied. */}}
{{- define "terrace.shard" -}}
  {{- $name := .shard.name -}}
  {{- $values := .root.Values.metacontroller -}}
  {{- $objects := deepCopy .controllers -}}
  {{- range $objects }}{{ include "terrace.selectShard" (dict "object" . "name" $name) }}{{ end -}}

  {{- $file := dict "root" .root "path" "manifests/shards/shard/metacontroller.yaml" -}}
  {{- $set := include "terrace.read" $file | fromJsonArray | first -}}
  {{- $pod := $set.spec.template.spec -}}
  {{- $_ := set $set.metadata "namespace" $values.serviceAccount.namespace -}}
  {{- $identity := include "terrace.read" (dict "root" .root "path" "manifests/shards/shard/identity.yaml") | fromJsonArray -}}
  {{- $account := dict "name" (printf "%s-%s" $pod.serviceAccountName $name) "namespace" $values.serviceAccount.namespace -}}
  {{- $_ = set (first $identity).metadata "namespace" $account.namespace -}}
  {{- $_ = mergeOverwrite (first (last $identity).subjects) $account -}}
  {{- $_ = set $pod "serviceAccountName" $account.name -}}
  {{- $_ = set $set.spec.selector.matchLabels "terrace.dev/shard" $name -}}
  {{- $_ = set $set.spec.template.metadata.labels "terrace.dev/shard" $name -}}
  {{- if eq (toString .root.Values.runner.user) "assigned" }}{{ $_ = unset $pod.securityContext "runAsUser" }}{{ end -}}
  {{- with $values.image }}{{ $_ = set (first $pod.containers) "image" . }}{{ end -}}
  {{- with .shard.resources }}{{ $_ = set (first $pod.containers) "resources" . }}{{ end -}}

  {{- $cache := include "terrace.read" (dict "root" .root "path" "manifests/shards/shard/secret-cache.yaml") | fromJsonArray -}}
  {{- $objects = concat $objects $identity (list $set) $cache -}}
  {{- range $objects -}}
    {{- $_ = set .metadata "name" (printf "%s-%s" .metadata.name $name) -}}
    {{- $_ = set .metadata.labels "terrace.dev/shard" $name -}}
    {{- if $.shard.drain }}{{ $_ = set .metadata.labels "terrace.dev/drain" "true" }}{{ end -}}
  {{- end -}}
  {{- toJson $objects -}}
{{- end -}}
