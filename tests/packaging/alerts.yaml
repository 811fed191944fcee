# For `promtool test rules`: when each alert begins and ends, and what it says.
rule_files: [../../manifests/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
- name: a stall fires after 15 minutes, through a restart of kube-state-metrics, and ends with it
  interval: 1m
  input_series:
  - series: terrace_object_condition{kind="Release", namespace="prod", name="shop", type="Stalled", reason="Failed", pod="a"}
    values: 1+0x9 stale
  - series: terrace_object_condition{kind="Release", namespace="prod", name="shop", type="Stalled", reason="Failed", pod="b"}
    values: _x8 1+0x11 stale
  - series: terrace_object_condition{kind="Release", namespace="prod", name="shop", type="Stalled", reason="Deployed", pod="b"}
    values: _x20 0+0x30
  alert_rule_test:
  - {alertname: TerraceStalled, eval_time: 14m}
  - alertname: TerraceStalled
    eval_time: 15m
    exp_alerts:
    - exp_labels: {kind: Release, namespace: prod, name: shop, reason: Failed, severity: warning}
      exp_annotations: {summary: "Release shop needs a person: Failed."}
  - {alertname: TerraceStalled, eval_time: 20m}
  - {alertname: TerraceStalled, eval_time: 50m}

- name: an approval is no stall, and drift has its own alert
  interval: 1m
  input_series:
  - series: terrace_object_condition{kind="Stack", namespace="prod", name="db", type="Stalled", reason="AwaitingApproval"}
    values: 1+0x30
  - series: terrace_object_condition{kind="Stack", namespace="prod", name="db", type="Drifted", reason="DriftFound"}
    values: 1+0x30
  - series: terrace_object_condition{kind="Stack", namespace="test", name="db", type="Drifted", reason="NoDrift"}
    values: 0+0x30
  alert_rule_test:
  - {alertname: TerraceStalled, eval_time: 30m}
  - {alertname: TerraceAwaitingApproval, eval_time: 29m}
  - alertname: TerraceAwaitingApproval
    eval_time: 30m
    exp_alerts:
    - exp_labels: {kind: Stack, namespace: prod, name: db, severity: info}
      exp_annotations: {summary: Stack db has a plan that waits for approval.}
  - {alertname: TerraceDrifted, eval_time: 14m}
  - alertname: TerraceDrifted
    eval_time: 15m
    exp_alerts:
    - exp_labels: {kind: Stack, namespace: prod, name: db, severity: warning}
      exp_annotations: {summary: The real world differs from Stack db.}

- name: a wait goes on through a change of reason, and starts again after a success
  interval: 1m
  input_series:
  - series: terrace_object_condition{kind="Stack", namespace="prod", name="db", type="Reconciling", reason="Running"}
    values: 1+0x59 stale
  - series: terrace_object_condition{kind="Stack", namespace="prod", name="db", type="Reconciling", reason="Retrying"}
    values: _x60 1+0x60
  - series: terrace_object_condition{kind="Stack", namespace="prod", name="busy", type="Reconciling", reason="Running"}
    values: 1+0x59 0 1+0x60
  alert_rule_test:
  - {alertname: TerraceWaitingLong, eval_time: 119m}
  - alertname: TerraceWaitingLong
    eval_time: 2h
    exp_alerts:
    - exp_labels: {kind: Stack, namespace: prod, name: db, severity: warning}
      exp_annotations: {summary: Stack db has been waiting or running for two hours.}

- name: an object that was never synced has no conditions, and an Environment then no namespace
  interval: 1m
  input_series:
  - {series: 'terrace_object_generation{kind="Environment", name="pr-1"}', values: 1+0x15}
  - {series: 'terrace_object_observed_generation{kind="Environment", name="pr-1"}', values: -1+0x15}
  - {series: 'terrace_object_generation{kind="Stack", namespace="prod", name="db"}', values: 2+0x15}
  - {series: 'terrace_object_observed_generation{kind="Stack", namespace="prod", name="db"}', values: 1 2+0x14}
  alert_rule_test:
  - {alertname: TerraceNotSynced, eval_time: 14m}
  - alertname: TerraceNotSynced
    eval_time: 15m
    exp_alerts:
    - exp_labels: {kind: Environment, name: pr-1, severity: warning}
      exp_annotations: {summary: Terrace has not seen the spec of Environment pr-1. Check Metacontroller and the hook.}
