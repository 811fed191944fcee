{{- $live := lookup "v1" "Secret" .Release.Namespace "database" }}
apiVersion: v1
kind: Secret
metadata: {name: database}
data:
  kept: {{ dig "data" "kept" (randAlphaNum 24 | b64enc) $live }}
  token: {{ .Values.token | b64enc | quote }}
  {{- if .Values.makesUp }}
  madeUp: {{ randAlphaNum 24 | b64enc }}
  {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  revision: {{ .Release.Revision | quote }}
  settings: {{ toJson .Values.settings | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "shop:reader"}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "shop:reader"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "shop:reader"}
subjects: [{kind: ServiceAccount, name: default}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{name: tcp, port: 53, protocol: TCP}, {name: udp, port: 53, protocol: UDP}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: {{ .Values.replicas }}
  progressDeadlineSeconds: {{ ternary 5 600 .Values.crashes }}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 0
      {{- if .Values.hooks }}
      # The Pods need the post hook, which therefore must not wait for them.
      volumes: [{name: world, hostPath: {path: {{ .Values.world | quote }}}}]
      initContainers:
      - name: wait
        image: localhost/busybox:{{ .Values.tag }}
        command: [sh, -c, "until [ -e /world/done-seed ]; do sleep 0.2; done"]
        volumeMounts: [{name: world, mountPath: /world}]
      {{- end }}
      containers:
      - name: web
        image: localhost/busybox:{{ .Values.tag }}
        command: [sh, -c, {{ ternary "exit 7" "sleep 100000" .Values.crashes }}]
        {{- if .Values.crashes }}
        readinessProbe: {exec: {command: ["false"]}}
        {{- end }}
{{- range .Values.extra }}
---
{{ toYaml . }}
{{- end }}
