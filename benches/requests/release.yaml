# What release.json was captured from: five services of ten Pods each, in 20 resources.
apiVersion: terrace.dev/v1alpha1
kind: Release
metadata:
  name: shop
spec:
  image: localhost/busybox:1.0.0
  hooks:
    preInstall: &migrations
    - name: migrate
      job:
        template:
          spec:
            containers:
            - {name: migrate, image: localhost/busybox, command: [echo, migrated]}
    preUpgrade: *migrations
  resources:
  - apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: web
      labels: &web {app.kubernetes.io/name: web, app.kubernetes.io/part-of: shop}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: web, labels: *web}
    data: &settings {LOG_LEVEL: info, LOG_FORMAT: json, CACHE_TTL: 5m, DATABASE_HOST: postgres.example.com}
  - apiVersion: v1
    kind: Service
    metadata: {name: web, labels: *web}
    spec:
      selector: *web
      ports: [{name: http, port: 80, targetPort: http}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, labels: *web}
    spec:
      replicas: 10
      selector: {matchLabels: *web}
      template:
        metadata: {labels: *web}
        spec:
          serviceAccountName: web
          terminationGracePeriodSeconds: 1
          containers:
          - name: web
            image: localhost/busybox
            envFrom: [{configMapRef: {name: web}}]
            <<: &server
              command: [httpd, -f, -p, "8080"]
              ports: [{name: http, containerPort: 8080}]
              env:
              - {name: PORT, value: "8080"}
              - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
              readinessProbe: {tcpSocket: {port: http}}
              resources: {requests: {cpu: 10m, memory: 16Mi}, limits: {memory: 64Mi}}
  - apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: cart
      labels: &cart {app.kubernetes.io/name: cart, app.kubernetes.io/part-of: shop}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cart, labels: *cart}
    data: *settings
  - apiVersion: v1
    kind: Service
    metadata: {name: cart, labels: *cart}
    spec:
      selector: *cart
      ports: [{name: http, port: 80, targetPort: http}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: cart, labels: *cart}
    spec:
      replicas: 10
      selector: {matchLabels: *cart}
      template:
        metadata: {labels: *cart}
        spec:
          serviceAccountName: cart
          terminationGracePeriodSeconds: 1
          containers:
          - name: cart
            image: localhost/busybox
            envFrom: [{configMapRef: {name: cart}}]
            <<: *server
  - apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: catalog
      labels: &catalog {app.kubernetes.io/name: catalog, app.kubernetes.io/part-of: shop}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: catalog, labels: *catalog}
    data: *settings
  - apiVersion: v1
    kind: Service
    metadata: {name: catalog, labels: *catalog}
    spec:
      selector: *catalog
      ports: [{name: http, port: 80, targetPort: http}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: catalog, labels: *catalog}
    spec:
      replicas: 10
      selector: {matchLabels: *catalog}
      template:
        metadata: {labels: *catalog}
        spec:
          serviceAccountName: catalog
          terminationGracePeriodSeconds: 1
          containers:
          - name: catalog
            image: localhost/busybox
            envFrom: [{configMapRef: {name: catalog}}]
            <<: *server
  - apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: orders
      labels: &orders {app.kubernetes.io/name: orders, app.kubernetes.io/part-of: shop}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: orders, labels: *orders}
    data: *settings
  - apiVersion: v1
    kind: Service
    metadata: {name: orders, labels: *orders}
    spec:
      selector: *orders
      ports: [{name: http, port: 80, targetPort: http}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: orders, labels: *orders}
    spec:
      replicas: 10
      selector: {matchLabels: *orders}
      template:
        metadata: {labels: *orders}
        spec:
          serviceAccountName: orders
          terminationGracePeriodSeconds: 1
          containers:
          - name: orders
            image: localhost/busybox
            envFrom: [{configMapRef: {name: orders}}]
            <<: *server
  - apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: search
      labels: &search {app.kubernetes.io/name: search, app.kubernetes.io/part-of: shop}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: search, labels: *search}
    data: *settings
  - apiVersion: v1
    kind: Service
    metadata: {name: search, labels: *search}
    spec:
      selector: *search
      ports: [{name: http, port: 80, targetPort: http}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: search, labels: *search}
    spec:
      replicas: 10
      selector: {matchLabels: *search}
      template:
        metadata: {labels: *search}
        spec:
          serviceAccountName: search
          terminationGracePeriodSeconds: 1
          containers:
          - name: search
            image: localhost/busybox
            envFrom: [{configMapRef: {name: search}}]
            <<: *server
