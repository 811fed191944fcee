{{- $objects := include "terrace.read" (dict "root" $ "path" "manifests") | fromJsonArray -}}
{{- if and .Values.tls.enabled .Values.tls.networkPolicy -}}
  {{- $objects = concat $objects (include "terrace.read" (dict "root" $ "path" "manifests/overlays/secured") | fromJsonArray) -}}
{{- end -}}
{{- /* The values of an earlier install, which --reuse-values brings, have no `shards`. */ -}}
{{- $shards := .Values.shards | default list -}}
{{- $shared := list -}}
{{- if $shards -}}
  {{- $objects = concat $objects (include "terrace.read" (dict "root" $ "path" "manifests/shards/assigner") | fromJsonArray) -}}
{{- end -}}

{{- range $object := $objects -}}
  {{- $it := dict "root" $ "object" $object -}}
  {{- $id := printf "%s/%s" .kind .metadata.name -}}
  {{- $wanted := true -}}
  {{- if and .rules $.Values.flux.enabled }}{{ include "terrace.fluxRules" $it }}{{ end -}}

  {{- if eq .kind "CustomResourceDefinition" -}}
    {{- /* Not in crds/, which Helm never upgrades. Deleting one would delete every object of its kind, and destroy. */ -}}
    {{- include "terrace.keep" . -}}
  {{- else if hasPrefix "ValidatingAdmissionPolicy" .kind -}}
    {{- /* The states that they guard outlive the release. */ -}}
    {{- include "terrace.keep" . -}}
    {{- $guard := printf "%sGuard" (index (splitList "-" .metadata.name) 1) -}}
    {{- if has $guard (list "indexGuard" "proposedGuard") }}{{ $guard = "repositoryGuard" }}{{ end -}}
    {{- $wanted = dig $guard true $.Values.admissionPolicies -}}
  {{- else if eq .kind "Namespace" -}}
    {{- /* It holds the user's Secrets. */ -}}
    {{- include "terrace.keep" . -}}
    {{- $wanted = and $.Values.namespace.create (ne .metadata.name $.Release.Namespace) -}}
  {{- else if eq $id "ClusterRole/terrace-runner" -}}
    {{- /* A running apply needs it to save its state. */ -}}
    {{- include "terrace.keep" . -}}
  {{- else if eq $id "ClusterRole/terrace-metacontroller" -}}
    {{- include "terrace.role" $it -}}
  {{- else if eq $id "ClusterRoleBinding/terrace-metacontroller" -}}
    {{- include "terrace.binding" $it -}}
  {{- else if eq .kind "CompositeController" -}}
    {{- include "terrace.controller" $it -}}
    {{- if and $shards .spec.hooks.finalize -}}
      {{- include "terrace.selectShard" (dict "object" . "name" "main") -}}
      {{- $shared = append $shared . -}}
    {{- end -}}
  {{- else if and (eq .kind "DecoratorController") $.Values.tls.enabled -}}
    {{- include "terrace.securedController" $it -}}
  {{- else if eq $id "Deployment/terrace" -}}
    {{- include "terrace.deployment" $it -}}
  {{- else if and (eq $id "Service/terrace") $.Values.tls.enabled -}}
    {{- include "terrace.securedService" $it -}}
  {{- else if eq $id "NetworkPolicy/terrace" -}}
    {{- include "terrace.networkPolicy" $it -}}
  {{- end -}}

  {{- if $wanted }}
---
{{ toYaml $object }}
  {{- end -}}
{{- end }}

{{- $named := dict "main" true -}}
{{- range $shards -}}
  {{- if hasKey $named .name }}{{ fail (printf "shards: the name %s is taken" .name) }}{{ end -}}
  {{- $_ := set $named .name true -}}
  {{- range include "terrace.shard" (dict "root" $ "shard" . "controllers" $shared) | fromJsonArray }}
---
{{ toYaml . }}
  {{- end -}}
{{- end }}
