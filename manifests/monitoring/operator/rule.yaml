# Generated from ../alerts.yaml. `UPDATE=1 cargo test --test packaging` renews it.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: terrace
  labels:
    app.kubernetes.io/name: terrace
spec:
  groups:
  - name: terrace
    rules:
    - alert: TerraceStalled
      expr: max by (kind, namespace, name, reason) (terrace_object_condition{type="Stalled", reason!="AwaitingApproval"}) == 1
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: "{{ $labels.kind }} {{ $labels.name }} needs a person: {{ $labels.reason }}."
    - alert: TerraceAwaitingApproval
      expr: max by (kind, namespace, name) (terrace_object_condition{type="Stalled", reason="AwaitingApproval"}) == 1
      for: 30m
      labels: {severity: info}
      annotations:
        summary: "{{ $labels.kind }} {{ $labels.name }} has a plan that waits for approval."
    - alert: TerraceDrifted
      expr: max by (kind, namespace, name) (terrace_object_condition{type="Drifted"}) == 1
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: "The real world differs from {{ $labels.kind }} {{ $labels.name }}."
    - alert: TerraceWaitingLong
      expr: max by (kind, namespace, name) (terrace_object_condition{type="Reconciling"}) == 1
      for: 2h
      labels: {severity: warning}
      annotations:
        summary: "{{ $labels.kind }} {{ $labels.name }} has been waiting or running for two hours."
    - alert: TerraceRepositoryBehind
      expr: max by (kind, namespace, name) (terrace_object_condition{kind="Repository", type="Reconciling"}) == 1
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: "The watcher of Repository {{ $labels.name }} does not run or keeps failing, so pushes may go unnoticed."
    - alert: TerraceNotSynced
      expr: >-
        max by (kind, namespace, name) (terrace_object_generation)
        != max by (kind, namespace, name) (terrace_object_observed_generation)
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: "Terrace has not seen the spec of {{ $labels.kind }} {{ $labels.name }}. Check Metacontroller and the hook."
