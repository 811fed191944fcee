# A Stack hands a database's connection settings to a Release, which migrates that database whenever its version changes.
# busybox stands in for your application, at the versions 1.35, 1.36 and 1.37.
#
# It needs a PostgreSQL with an empty database `shop`, owned by the user `shop`. Put its address in `vars.host`, then:
#
#   kubectl create secret generic shop-password --from-literal password=...
#   kubectl apply -f shop.yaml
#   kubectl wait --for condition=Ready release/shop --timeout 5m
#   kubectl patch release shop --type merge -p '{"spec": {"image": "busybox:1.36"}}'    # and 1.37, and back
#
# The table `migrations` gets a row for every run.
apiVersion: terrace.dev/v1alpha1
kind: Stack
metadata:
  name: database
spec:
  sources:
  - files:
      main.tf: |
        variable "host" {}
        variable "connect_timeout" {}
        variable "password" { sensitive = true }

        # Your own module would create the server here.
        resource "terraform_data" "server" {
          input = var.host
        }

        output "host" { value = terraform_data.server.output }
        output "database" { value = "shop" }
        output "user" { value = "shop" }
        output "connect_timeout" { value = var.connect_timeout }
        output "password" {
          value     = var.password
          sensitive = true
        }
  vars:
    host: postgres.example.com
    # Change this to see the shop's Pods roll.
    connect_timeout: 10
  varsFrom:
  - secret: {name: shop-password}
  outputs:
  - secretName: shop-database
    keys: {PGHOST: host, PGDATABASE: database, PGUSER: user, PGPASSWORD: password, PGCONNECT_TIMEOUT: connect_timeout}
  # The destroy waits until the Release has gone.
  deletionPolicy: Destroy
---
apiVersion: terrace.dev/v1alpha1
kind: Release
metadata:
  name: shop
spec:
  image: busybox:1.35
  needs:
  - stack: database
  onFailure: Rollback
  timeout: 3m
  hooks:
    preInstall:
    - name: create
      job:
        template:
          spec: &psql-pod
            securityContext: &pod-security
              runAsNonRoot: true
              runAsUser: 65534
              seccompProfile: {type: RuntimeDefault}
            volumes:
            - {name: sql, configMap: {name: shop-sql}}
            containers:
            - &psql
              name: psql
              image: postgres:17-alpine
              command: [psql, --file, /sql/run.sql, --set]
              args: ["script=install-$(TERRACE_TO_VERSION).sql"]
              envFrom:
              - secretRef: {name: shop-database}
              volumeMounts:
              - {name: sql, mountPath: /sql}
              securityContext: &container-security
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
    # A change of version that has no script fails here, while the old version keeps running.
    preUpgrade: &migrate
    - name: migrate
      job:
        template:
          spec:
            <<: *psql-pod
            containers:
            - <<: *psql
              args: ["script=$(TERRACE_FROM_VERSION)-to-$(TERRACE_TO_VERSION).sql"]
    preDowngrade: *migrate
    postInstall: &analyze
    - name: analyze
      job:
        template:
          spec:
            <<: *psql-pod
            containers:
            - <<: *psql
              args: [script=analyze.sql]
    postUpgrade: *analyze
    postDowngrade: *analyze
  resources:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: shop-sql
    data:
      run.sql: |
        \set ON_ERROR_STOP on
        \getenv direction TERRACE_DIRECTION
        CREATE TABLE IF NOT EXISTS migrations (
          id serial PRIMARY KEY, direction text, script text, succeeded boolean DEFAULT false, at timestamptz DEFAULT now()
        );
        -- Outside the transaction, so that a run that fails leaves its row too.
        INSERT INTO migrations (direction, script) VALUES (:'direction', :'script') RETURNING id \gset
        BEGIN;
        \include_relative :script
        UPDATE migrations SET succeeded = true WHERE id = :id;
        COMMIT;
      install-1.35.sql: |
        CREATE TABLE products (id serial PRIMARY KEY, name text NOT NULL);
        INSERT INTO products (name) VALUES ('teapot');
      # This fails while two products have the same name. Remove one, then annotate the Release with terrace.dev/run=1.
      1.35-to-1.36.sql: ALTER TABLE products ADD COLUMN price numeric, ADD CONSTRAINT unique_name UNIQUE (name);
      1.36-to-1.35.sql: ALTER TABLE products DROP COLUMN price, DROP CONSTRAINT unique_name;
      1.36-to-1.37.sql: ALTER TABLE products ADD COLUMN stock integer;
      1.37-to-1.36.sql: ALTER TABLE products DROP COLUMN stock;
      analyze.sql: ANALYZE products;
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: shop
    spec:
      replicas: 2
      selector:
        matchLabels: {app: shop}
      template:
        metadata:
          labels: {app: shop}
        spec:
          securityContext: *pod-security
          terminationGracePeriodSeconds: 1
          volumes:
          - {name: www, emptyDir: {}}
          containers:
          - name: shop
            image: busybox
            command:
            - sh
            - -c
            - |
              echo "The shop uses $PGHOST, and waits $PGCONNECT_TIMEOUT s for it." > /www/index.html
              exec httpd -f -p 8080 -h /www
            envFrom:
            - secretRef: {name: shop-database}
            readinessProbe:
              httpGet: {path: /, port: 8080}
              periodSeconds: 2
            volumeMounts:
            - {name: www, mountPath: /www}
            securityContext: *container-security
  - apiVersion: v1
    kind: Service
    metadata:
      name: shop
    spec:
      selector: {app: shop}
      ports:
      - {port: 80, targetPort: 8080}
