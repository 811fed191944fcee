{{- range $name, $event := dict "create" "pre-install" "migrate" "pre-upgrade" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  annotations:
    helm.sh/hook: {{ $event }}
    helm.sh/hook-delete-policy: hook-succeeded
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: {{ $name }}
        image: docker.io/library/busybox:{{ $.Values.tag }}
        command: [sh, -c, 'echo "{{ $name }} from $TERRACE_FROM_VERSION to $TERRACE_TO_VERSION"']
{{- end }}
