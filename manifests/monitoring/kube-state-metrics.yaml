# For kube-state-metrics' --custom-resource-state-config-file: the metrics that alerts.yaml reads.
kind: CustomResourceStateMetrics
spec:
  resources:
  - groupVersionKind: {group: terrace.dev, version: v1alpha1, kind: Stack}
    metricNamePrefix: terrace_object
    labelsFromPath: &labels
      kind: [kind]
      namespace: [metadata, namespace]
      name: [metadata, name]
    metrics: &metrics
    - name: condition
      help: Whether a condition of a Stack, Release, Repository or Environment is true.
      each:
        type: Gauge
        gauge:
          path: [status, conditions]
          valueFrom: [status]
          labelsFromPath:
            type: [type]
            reason: [reason]
    - name: generation
      help: The generation of the spec.
      each:
        type: Gauge
        gauge:
          path: [metadata, generation]
    - name: observed_generation
      help: The generation that the status describes, or -1.
      each:
        type: Gauge
        gauge:
          path: [status, observedGeneration]
  - groupVersionKind: {group: terrace.dev, version: v1alpha1, kind: Release}
    metricNamePrefix: terrace_object
    labelsFromPath: *labels
    metrics: *metrics
  - groupVersionKind: {group: terrace.dev, version: v1alpha1, kind: Repository}
    metricNamePrefix: terrace_object
    labelsFromPath: *labels
    metrics: *metrics
  - groupVersionKind: {group: terrace.dev, version: v1alpha1, kind: Environment}
    metricNamePrefix: terrace_object
    labelsFromPath:
      kind: [kind]
      # The one that it manages, so that its alerts are routed with those of its members.
      namespace: [status, namespace]
      name: [metadata, name]
    metrics: *metrics
