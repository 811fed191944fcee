# What the API server's schema does not say. A field with no hint is given "a" and "b", 1 and 2, true and false, each of
# its listed choices, or an object with the fields that its type requires.

kinds:
  ConfigMap:
    resource: configmaps
    base: {apiVersion: v1, data: {key: value}}
  ServiceAccount:
    resource: serviceaccounts
    base: {apiVersion: v1}
  PersistentVolumeClaim:
    resource: persistentvolumeclaims
    base: {apiVersion: v1, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  # The node ports 32001 and 32002, and the addresses in 10.96.200.0/24, stand for ones that are free.
  Service:
    resource: services
    base: {apiVersion: v1, spec: {selector: {app: a}, ports: [{name: http, port: 80}]}}
    families:
    - - {}
      - {clusterIP: None}
      - {clusterIP: None, selector: null}
      - {selector: null}
      - {externalIPs: [192.0.2.1]}
      - {externalIPs: [192.0.2.1], externalTrafficPolicy: Local}
      - {ipFamilyPolicy: PreferDualStack}
      - {sessionAffinity: ClientIP}
      - {type: ExternalName, externalName: example.com}
      - {type: ExternalName, externalName: example.com, selector: null, ports: null}
      - {type: NodePort}
      - {type: NodePort, externalTrafficPolicy: Local}
      - {type: NodePort, ports: [{name: http, port: 80, nodePort: 32001}]}
      - {type: LoadBalancer}
      - {type: LoadBalancer, externalTrafficPolicy: Local}
      - {type: LoadBalancer, allocateLoadBalancerNodePorts: false}
      - {type: LoadBalancer, loadBalancerClass: example.com/a}
    - - {type: NodePort}
      - {type: NodePort, ports: [{name: http, port: 8080}]}
      - {type: NodePort, ports: [{name: web, port: 80, protocol: UDP}]}
      - {type: NodePort, ports: [{name: tls, port: 443, targetPort: tls}, {name: http, port: 80}]}
      - {type: NodePort, ports: [{name: http, port: 443}, {name: tls, port: 80}]}
      - {type: NodePort, ports: [{name: http, port: 8080}, {name: tls, port: 80}]}
      - {ports: [{name: tls, port: 443}, {name: http, port: 80}]}
  Deployment:
    resource: deployments
    base:
      apiVersion: apps/v1
      spec: &workload
        selector: {matchLabels: {app: a}}
        template:
          metadata: {labels: {app: a}}
          spec: {containers: [{name: main, image: "app:1"}]}
    families:
    - - {}
      - {strategy: {}}
      - {strategy: {type: Recreate}}
      - {strategy: {type: RollingUpdate}}
      - {strategy: {rollingUpdate: {maxSurge: 0}}}
      - {strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0}}}
  DaemonSet:
    resource: daemonsets
    base: {apiVersion: apps/v1, spec: *workload}
    families:
    - - {}
      - {updateStrategy: {}}
      - {updateStrategy: {type: OnDelete}}
      - {updateStrategy: {type: RollingUpdate}}
      - {updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}
  StatefulSet:
    resource: statefulsets
    base: {apiVersion: apps/v1, spec: *workload}
    families:
    - - {}
      - {updateStrategy: {}}
      - {updateStrategy: {type: OnDelete}}
      - {updateStrategy: {type: RollingUpdate}}
      - {updateStrategy: {rollingUpdate: {partition: 1}}}
      - {updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}}
  CronJob:
    resource: cronjobs
    base:
      apiVersion: batch/v1
      spec:
        schedule: "@yearly"
        jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "app:1"}]}}}}
  HorizontalPodAutoscaler:
    resource: horizontalpodautoscalers
    base: {apiVersion: autoscaling/v2, spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}
    families:
    - - {}
      - {metrics: [&cpu {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]}
      - {metrics: [{type: Resource, resource: {name: cpu, target: &average {type: AverageValue, averageValue: 1}}}]}
      - {metrics: [&pods {type: Pods, pods: {metric: {name: a}, target: *average}}, *cpu]}
      - {behavior: {scaleUp: {selectPolicy: Min}}}
      - {behavior: {scaleDown: {stabilizationWindowSeconds: 1}}}
  Ingress:
    resource: ingresses
    base:
      apiVersion: networking.k8s.io/v1
      spec: {defaultBackend: &backend {service: {name: a, port: {number: 80}}}}
    families:
    - - {}
      - {defaultBackend: {service: {port: {number: null, name: http}}}}
      - {defaultBackend: {service: null, resource: {kind: Bucket, name: a}}}
      - {defaultBackend: null, rules: [{http: {paths: [{path: /a, pathType: Prefix, backend: *backend}, {path: /, pathType: Prefix, backend: *backend}]}}]}
      - {defaultBackend: null, rules: [{http: {paths: [{path: /, pathType: Exact, backend: *backend}, {path: /a, pathType: Prefix, backend: *backend}]}}]}
  NetworkPolicy:
    resource: networkpolicies
    base: {apiVersion: networking.k8s.io/v1, spec: {podSelector: {}}}
    families:
    - - {}
      - {ingress: [{}]}
      - {egress: []}
      - {egress: [{}]}
      - {egress: [{}], policyTypes: [Egress]}
      - {egress: [{ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]}]}
  PodDisruptionBudget:
    resource: poddisruptionbudgets
    base: {apiVersion: policy/v1, spec: {selector: {matchLabels: {app: a}}}}
    families:
    - [{}, {minAvailable: 1}, {maxUnavailable: 50%}]

pods:
- - {}
  - {serviceAccountName: a}
  - {serviceAccountName: ""}
  - {serviceAccount: b}
  - {serviceAccount: c, serviceAccountName: c}
- - {}
  - {containers: [{name: main, image: app}]}
  - {containers: [{name: main, image: "app:latest"}]}
  - {containers: [{name: main, image: "app@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"}]}
  - {containers: [{name: main, image: "registry:5000/app", imagePullPolicy: Never}]}
- - {initContainers: [&a {name: a, image: "app:1"}]}
  - {initContainers: [&b {name: b, image: "app:1"}, *a]}
  - {initContainers: [*a, *b]}
  - {initContainers: [*a, {name: c, image: "app:1"}, {name: b, image: app}]}
- - {containers: [*a]}
  - {containers: [*b, *a]}
  - {containers: [*a, *b]}
- - {containers: [{<<: *a, env: [{name: URL, value: a}]}]}
  - {containers: [{<<: *a, env: [{name: URL}]}]}
  - {containers: [{<<: *a, env: [{name: URL, valueFrom: {secretKeyRef: {name: a, key: a}}}]}]}
  - {containers: [{<<: *a, env: [{name: URL, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}]}
  - {containers: [{<<: *a, env: [{name: HOST, value: a}, {name: URL, value: $(HOST)}]}]}
  - {containers: [{<<: *a, env: [{name: URL, value: $(HOST)}, {name: HOST, value: a}]}]}
  - {containers: [{<<: *a, env: [{name: URL, value: a}, {name: HOST, value: $(URL)}]}]}
- - {containers: [{<<: *a, livenessProbe: {exec: {command: [a]}}}]}
  - {containers: [{<<: *a, livenessProbe: {httpGet: {port: 80}}}]}
  - {containers: [{<<: *a, livenessProbe: {tcpSocket: {port: 80}}}]}
  - {containers: [{<<: *a, livenessProbe: {grpc: {port: 80}}}]}
- - {containers: [{<<: *a, ports: [{containerPort: 80, name: http}]}]}
  - {containers: [{<<: *a, ports: [{containerPort: 81, name: http}, {containerPort: 80, protocol: UDP}]}]}
  - {containers: [{<<: *a, ports: [{containerPort: 80}]}], hostNetwork: true}
  - {containers: [{<<: *a, ports: [{containerPort: 80, hostPort: 8080}]}]}
- - {volumes: [{name: a}]}
  - {volumes: [{name: a, emptyDir: {medium: Memory}}]}
  - {volumes: [{name: a, configMap: {name: a, items: [{key: a, path: a}]}}]}
  - {volumes: [{name: a, configMap: {name: a, items: [{key: a, path: b}]}}]}
  - {volumes: [{name: a, secret: {secretName: a}}]}
  - {volumes: [{name: b, hostPath: {path: /a}}, {name: a, persistentVolumeClaim: {claimName: a}}]}
- - {volumes: [{name: a}], containers: [{<<: *a, volumeMounts: [{name: a, mountPath: /a}]}]}
  - {volumes: [{name: a}], containers: [{<<: *a, volumeMounts: [{name: a, mountPath: /b}, {name: a, mountPath: /a, subPath: a}]}]}
  - {volumes: [{name: b}], containers: [{<<: *a, volumeMounts: [{name: b, mountPath: /a}]}]}

skipped:
# The API server sets these, or Terrace refuses them.
- ObjectMeta.creationTimestamp
- ObjectMeta.deletionGracePeriodSeconds
- ObjectMeta.deletionTimestamp
- ObjectMeta.finalizers
- ObjectMeta.generateName
- ObjectMeta.generation
- ObjectMeta.managedFields
- ObjectMeta.name
- ObjectMeta.namespace
- ObjectMeta.ownerReferences
- ObjectMeta.resourceVersion
- ObjectMeta.selfLink
- ObjectMeta.uid
# No template may have these.
- PodSpec.ephemeralContainers
- JobSpec.selector
# These are not allowed in this place.
- /spec/template/spec/activeDeadlineSeconds
- /spec/template/spec/containers/0/readinessProbe/terminationGracePeriodSeconds
- /spec/template/spec/initContainers/0/readinessProbe/terminationGracePeriodSeconds
- /spec/template/spec/resources/claims
- /spec/jobTemplate/spec/template/spec/containers/0/readinessProbe/terminationGracePeriodSeconds
- /spec/jobTemplate/spec/template/spec/initContainers/0/readinessProbe/terminationGracePeriodSeconds
- /spec/jobTemplate/spec/template/spec/resources/claims

fields:
  IntOrString: {values: [1, 2]}
  Quantity: {values: [1, 2]}
  LabelSelector: {values: [{matchLabels: {app: a}}]}
  LabelSelectorRequirement: {values: [{key: app, operator: In, values: [a]}, {key: app, operator: Exists}]}
  LabelSelectorRequirement.operator: {values: [In, NotIn]}
  LocalObjectReference: {values: [{name: a}]}
  ObjectReference: {values: [{name: a}]}
  ConfigMap.binaryData: {values: [{a: YQ==}, {b: Yg==}]}
  ConfigMap.data: {values: [{a: "1"}]}

  PersistentVolumeClaim: {values: [{metadata: {name: data}, spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}
  PersistentVolumeClaim.apiVersion: {values: [v1]}
  PersistentVolumeClaim.kind: {values: [PersistentVolumeClaim]}
  PersistentVolumeClaimSpec: {values: [*claim]}
  PersistentVolumeClaimSpec.dataSource: {values: [{kind: PersistentVolumeClaim, name: a}]}
  TypedLocalObjectReference: {values: [{apiGroup: example.com, kind: A, name: a}]}
  TypedObjectReference: {values: [{apiGroup: example.com, kind: A, name: a}]}
  VolumeResourceRequirements.limits: {values: [{storage: 3Gi}, {storage: 4Gi}]}
  VolumeResourceRequirements.requests: {values: [{storage: 2Gi}]}

  ServiceSpec.allocateLoadBalancerNodePorts: {beside: {type: LoadBalancer}}
  ServiceSpec.clusterIP: {values: [10.96.200.1, 10.96.200.2, None]}
  ServiceSpec.clusterIPs: {values: [[10.96.200.1]], beside: {clusterIP: 10.96.200.1}}
  ServiceSpec.externalIPs: {values: [[192.0.2.1], [192.0.2.2]]}
  ServiceSpec.externalName: {beside: {type: ExternalName}}
  ServiceSpec.externalTrafficPolicy: {beside: {type: LoadBalancer}}
  ServiceSpec.healthCheckNodePort: {values: [32001, 32002], beside: {type: LoadBalancer, externalTrafficPolicy: Local}}
  ServiceSpec.ipFamilies: {values: [[IPv4], [IPv6], [IPv4, IPv6], [IPv6, IPv4]], beside: {clusterIP: None, selector: null}}
  ServiceSpec.loadBalancerClass: {beside: {type: LoadBalancer}}
  ServiceSpec.loadBalancerIP: {values: [192.0.2.1, 192.0.2.2], beside: {type: LoadBalancer}}
  ServiceSpec.loadBalancerSourceRanges: {values: [[192.0.2.0/24], [198.51.100.0/24]], beside: {type: LoadBalancer}}
  ServiceSpec.sessionAffinityConfig: {beside: {sessionAffinity: ClientIP}}
  ServiceSpec.trafficDistribution: {values: [PreferClose, PreferSameNode]}
  ServicePort.nodePort: {values: [32001, 32002], spec: {type: NodePort}}

  MetricSpec: {values: [*cpu]}
  MetricSpec.containerResource: {beside: {type: ContainerResource, resource: null}, values: [{container: a, name: cpu, target: *average}]}
  MetricSpec.external: {beside: {type: External, resource: null}}
  MetricSpec.object: {beside: {type: Object, resource: null}}
  MetricSpec.pods: {beside: {type: Pods, resource: null}}
  MetricTarget: {values: [*average, {type: Value, value: 1}, {type: Utilization, averageUtilization: 50}]}
  CrossVersionObjectReference: {values: [{apiVersion: apps/v1, kind: Deployment, name: a}]}
  CrossVersionObjectReference.apiVersion: {values: [example.com/v1]}
  HPAScalingPolicy.type: {values: [Pods, Percent]}
  HPAScalingRules.selectPolicy: {values: [Min, Max]}

  IngressBackend: {values: [*backend]}
  IngressServiceBackend: {values: [{name: a, port: {number: 80}}]}
  HTTPIngressPath: {values: [{path: /, pathType: Prefix, backend: *backend}]}
  HTTPIngressPath.path: {values: [/a]}
  NetworkPolicyPeer: {values: [{podSelector: {}}]}
  NetworkPolicyPort.endPort: {beside: {port: 1}}
  IPBlock.cidr: {values: [192.0.2.0/24, 198.51.100.0/24]}
  IPBlock.except: {values: [[192.0.2.0/25], [192.0.2.128/25]]}

  DeploymentSpec.progressDeadlineSeconds: {values: [100, 200]}
  RollingUpdateDaemonSet: {values: [{maxUnavailable: 1}]}
  RollingUpdateDaemonSet.maxSurge: {beside: {maxUnavailable: 0}}
  StatefulSetPersistentVolumeClaimRetentionPolicy.whenDeleted: {values: [Retain, Delete]}
  StatefulSetPersistentVolumeClaimRetentionPolicy.whenScaled: {values: [Retain, Delete]}
  CronJobSpec.schedule: {values: ["@monthly"]}
  CronJobSpec.timeZone: {values: [UTC, Etc/UTC]}
  JobSpec.backoffLimitPerIndex: {beside: &indexed {completionMode: Indexed, completions: 3}}
  JobSpec.completionMode: {beside: {completions: 3}}
  JobSpec.managedBy: {values: [example.com/a, example.com/b]}
  JobSpec.maxFailedIndexes: {beside: {<<: *indexed, backoffLimitPerIndex: 1}}
  JobSpec.successPolicy: {beside: *indexed}
  SuccessPolicyRule: {values: [{succeededCount: 1}]}
  SuccessPolicyRule.succeededIndexes: {values: ["0", "1"]}
  PodFailurePolicyRule: {values: [{action: Ignore, onExitCodes: {operator: In, values: [1]}}]}
  PodFailurePolicyOnExitCodesRequirement.containerName: {values: [main]}
  PodFailurePolicyOnPodConditionsPattern: {values: [{type: DisruptionTarget, status: "True"}]}

  PodSpec.hostnameOverride: {values: [a]}
  PodSpec.nodeName: {values: [absent, other]}
  PodSpec.overhead: {values: [{cpu: 1}, {memory: 1}]}
  PodOS.name: {values: [linux, windows]}
  PodDNSConfig.nameservers: {values: [[192.0.2.1], [192.0.2.2]]}
  PodDNSConfigOption: {values: [{name: a}]}
  HostAlias.ip: {values: [192.0.2.1, 192.0.2.2]}
  PodResourceClaim: {values: [{name: a, resourceClaimName: a}]}
  Toleration: {values: [{key: a}, {key: a, effect: NoExecute}]}
  TopologySpreadConstraint.matchLabelKeys: {beside: &selecting {labelSelector: {matchLabels: {app: a}}}}
  NodeSelectorRequirement: {values: [{key: metadata.name, operator: In, values: [a]}]}
  PodAffinityTerm.matchLabelKeys: {beside: *selecting}
  PodAffinityTerm.mismatchLabelKeys: {beside: *selecting}
  AppArmorProfile: {values: [{type: RuntimeDefault}, {type: Localhost, localhostProfile: a}]}
  SeccompProfile: {values: [{type: RuntimeDefault}, {type: Localhost, localhostProfile: a}]}
  PodSecurityContext.seLinuxChangePolicy: {values: [Recursive]}
  SecurityContext.procMount: {spec: {hostUsers: false}}
  WindowsSecurityContextOptions.hostProcess: {values: [false]}

  Container: {values: [*b]}
  Container.image: {values: ["app:2", app]}
  Container.restartPolicy: {values: [Always]}
  Container.restartPolicyRules: {values: [[{action: Restart, exitCodes: {operator: In, values: [1]}}]]}
  Container.lifecycle: {values: [{}]}
  Container.volumeDevices: {spec: {volumes: &volumes [{name: a, persistentVolumeClaim: {claimName: a}}, {name: b, persistentVolumeClaim: {claimName: b}}]}}
  Container.volumeMounts: {spec: {volumes: *volumes}}
  PodSpec.initContainers: {values: [[{<<: *b, restartPolicy: Always}], [*b]]}
  ContainerPort.hostIP: {values: [192.0.2.1, 192.0.2.2]}
  ContainerResizePolicy.resourceName: {values: [cpu, memory]}
  ContainerResizePolicy.restartPolicy: {values: [NotRequired, RestartContainer]}
  ResourceRequirements.claims: {spec: {resourceClaims: [{name: a, resourceClaimName: a}, {name: b, resourceClaimName: b}]}}
  ResourceRequirements.limits: {values: [{cpu: 1}, {memory: 1Gi}]}
  ResourceRequirements.requests: {values: [{cpu: 1}, {memory: 1Gi}]}
  EnvFromSource: {values: [{configMapRef: {name: a}}]}
  ConfigMapEnvSource: {values: [{name: a}]}
  SecretEnvSource: {values: [{name: a}]}
  EnvVarSource: {values: [{fieldRef: {fieldPath: metadata.name}}]}
  ConfigMapKeySelector: {values: [{name: a, key: a}]}
  SecretKeySelector: {values: [{name: a, key: a}]}
  ObjectFieldSelector.apiVersion: {values: [v1]}
  ObjectFieldSelector.fieldPath: {values: [metadata.name, metadata.uid]}
  ResourceFieldSelector: {values: [{containerName: main, resource: limits.cpu}]}
  ResourceFieldSelector.divisor: {values: [1, 1m]}
  ResourceFieldSelector.resource: {values: [requests.cpu]}
  Probe: {values: [{tcpSocket: {port: 1}}]}
  LifecycleHandler: {values: [{httpGet: {port: 1}}]}
  ExecAction: {values: [{command: [a]}]}
  VolumeMount.recursiveReadOnly: {values: [Disabled, Enabled], beside: {readOnly: true}}

  AzureDiskVolumeSource.diskURI: {values: ["https://example.com/a", "https://example.com/b"]}
  ConfigMapVolumeSource: {values: [{name: a}]}
  ConfigMapProjection: {values: [{name: a}]}
  DownwardAPIVolumeFile: {values: [{path: a, fieldRef: {fieldPath: metadata.name}}]}
  EphemeralVolumeSource: {values: [{volumeClaimTemplate: {spec: *claim}}]}
  FCVolumeSource: {values: [{wwids: [a]}, {targetWWNs: [a], lun: 1}]}
  FlockerVolumeSource: {values: [{datasetName: a}]}
  ISCSIVolumeSource: {values: [{iqn: "iqn.2026-01.com.example:a", lun: 1, targetPortal: a, secretRef: {name: a}}]}
  ISCSIVolumeSource.initiatorName: {values: ["iqn.2026-01.com.example:a", "iqn.2026-01.com.example:b"]}
  ISCSIVolumeSource.iqn: {values: ["iqn.2026-01.com.example:b"]}
  NFSVolumeSource.path: {values: [/a, /b]}
  QuobyteVolumeSource.registry: {values: ["a:1", "b:1"]}
  ScaleIOVolumeSource: {values: [{gateway: a, system: a, volumeName: a, secretRef: {name: a}}]}
  SecretProjection: {values: [{name: a}]}
  SecretVolumeSource: {values: [{secretName: a}]}
  ServiceAccountTokenProjection.expirationSeconds: {values: [600, 700]}
  StorageOSVolumeSource: {values: [{volumeName: a}]}
