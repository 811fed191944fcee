{{/* A Pod that logs its hook's name, waits while /world/hold-NAME exists, and fails if /world/fail-NAME does. */}}
{{- define "hookPod" -}}
restartPolicy: Never
terminationGracePeriodSeconds: 1
serviceAccountName: {{ .account | default "default" }}
volumes: [{name: world, hostPath: {path: {{ .root.Values.world | quote }}}}]
containers:
- name: hook
  image: localhost/busybox:{{ .root.Values.tag }}
  volumeMounts: [{name: world, mountPath: /world}]
  env: [{name: TOKEN, value: {{ .root.Values.token | quote }}}]
  command:
  - sh
  - -c
  - |
    echo {{ .name }} {{ .root.Values.tag }} >>/world/log
    while [ -e /world/hold-{{ .name }} ]; do sleep 0.2; done
    [ ! -e /world/fail-{{ .name }} ] || { echo "cannot sign in with $TOKEN" >/dev/termination-log; exit 3; }
    touch /world/done-{{ .name }}
{{- end }}

{{- define "hookJob" -}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .name }}
  annotations:
    helm.sh/hook: {{ .events }}
    helm.sh/hook-weight: {{ .weight | default 0 | quote }}
    {{- with .policy }}
    helm.sh/hook-delete-policy: {{ . }}
    {{- end }}
spec:
  backoffLimit: 0
  {{- if .expires }}
  ttlSecondsAfterFinished: 0
  {{- end }}
  template:
    spec: {{- include "hookPod" . | nindent 6 }}
{{ end }}
