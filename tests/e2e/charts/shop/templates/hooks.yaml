{{- if .Values.hooks }}
# Made once, as charts do to keep a key.
{{- if .Release.IsInstall }}
apiVersion: v1
kind: Secret
metadata:
  name: master-key
  annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: "-9"}
stringData: {key: {{ randAlphaNum 24 }}}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: migrator
  annotations: {helm.sh/hook: "pre-install, pre-upgrade", helm.sh/hook-weight: "-5", helm.sh/hook-delete-policy: hook-succeeded}
{{ include "hookJob" (dict "root" . "name" "migrate" "events" "pre-install,pre-upgrade" "weight" 10 "account" "migrator") }}
{{- if .Release.IsUpgrade }}
{{ include "hookJob" (dict "root" . "name" "save" "events" "pre-upgrade" "weight" 2 "expires" true) }}
{{- end }}
{{ include "hookJob" (dict "root" . "name" "seed" "events" "post-install" "policy" "hook-succeeded") }}
{{ include "hookJob" (dict "root" . "name" "revert" "events" "pre-rollback") }}
{{ include "hookJob" (dict "root" . "name" "drain" "events" "pre-delete") }}
---
apiVersion: v1
kind: Pod
metadata:
  name: purge
  annotations: {helm.sh/hook: post-delete}
spec: {{- include "hookPod" (dict "root" . "name" "purge") | nindent 2 }}
---
apiVersion: v1
kind: Pod
metadata:
  name: test
  annotations: {helm.sh/hook: test}
spec: {{- include "hookPod" (dict "root" . "name" "test") | nindent 2 }}
---
# A worker that is a hook, so that it starts after the Jobs.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  annotations: {helm.sh/hook: "post-install,post-upgrade", helm.sh/hook-weight: "20"}
spec:
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      terminationGracePeriodSeconds: 0
      containers: [{name: worker, image: "localhost/busybox:{{ .Values.tag }}", command: [sleep, "100000"]}]
{{- end }}
