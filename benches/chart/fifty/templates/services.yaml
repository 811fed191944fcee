{{- range $number := until 5 }}
{{- $name := printf "service-%d" $number }}
{{- range $part := list "settings" "scripts" "dashboards" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $name }}-{{ $part }}}
data: {tag: {{ quote $.Values.tag }}, text: {{ repeat 200 "some text " | quote }}}
{{- end }}
{{- range $part := list "login" "token" }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ $name }}-{{ $part }}}
stringData: {value: {{ printf "%s-%s" $name $part | sha256sum | quote }}}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $name }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ $name }}}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ $name }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}}]
---
apiVersion: v1
kind: Service
metadata: {name: {{ $name }}}
spec:
  selector: {app: {{ $name }}}
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }}}
spec:
  selector:
    matchLabels: {app: {{ $name }}}
  template:
    metadata:
      labels: {app: {{ $name }}}
    spec:
      serviceAccountName: {{ $name }}
      terminationGracePeriodSeconds: 0
      containers:
      - name: main
        image: localhost/busybox:{{ $.Values.tag }}
        command: [sleep, "100000"]
{{- end }}
