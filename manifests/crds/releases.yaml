# Generated from src/api. `UPDATE=1 cargo test` renews it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: releases.terrace.dev
spec:
  group: terrace.dev
  names:
    categories:
    - terrace
    kind: Release
    plural: releases
    shortNames:
    - rel
    singular: release
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .status.current.image
      name: Current
      type: string
    - jsonPath: .status.target.image
      name: Target
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An application's manifests at a version, upgraded around its migrations.
        properties:
          spec:
            description: The version to run, its manifests, and the Jobs around a change of version.
            properties:
              adopt:
                description: Says what is already there. Read only while the Release has no revision.
                properties:
                  helm:
                    description: >-
                      Takes over the Helm release of this name, with the manifests that Helm has
                      stored. It needs `chart`.
                    type: boolean
                  image:
                    description: The version whose migrations the data has had.
                    maxLength: 512
                    minLength: 1
                    type: string
                  install:
                    description: Runs the install Jobs although claims or workloads are already there.
                    type: boolean
                type: object
              chart:
                description: A Helm chart, in place of `resources` and `hooks`.
                properties:
                  annotate:
                    description: >-
                      Annotations for objects of the chart, such as `terrace.dev/ready-when`, where
                      its values offer no place for them.
                    items:
                      description: >-
                        Annotations for the chart's objects and hooks of one kind. It is part of a
                        pin's stored format too.
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          description: They win over the chart's own.
                          type: object
                        kind:
                          description: The objects' kind, such as `Service`.
                          type: string
                        name:
                          description: The object's name. The default is every object of the kind.
                          type: string
                      required:
                      - annotations
                      - kind
                      type: object
                    maxItems: 100
                    type: array
                  crds:
                    description: >-
                      Whether to Create the missing CRDs of the chart's `crds` folder (the default),
                      to Update them too, or to Skip them.
                    enum:
                    - Create
                    - Update
                    - Skip
                    type: string
                  name:
                    description: The chart's name in the repository.
                    type: string
                  path:
                    description: The chart's folder, or its archive, among the sources. The default is the top.
                    type: string
                  plainHttp:
                    description: Talks to OCI registries without TLS.
                    type: boolean
                  releaseName:
                    description: >-
                      The chart's `.Release.Name`. The default is the Release's name. It cannot be
                      changed later.
                    type: string
                  repository:
                    description: >-
                      A Helm repository (`https://…`), or the folder of an OCI registry that holds
                      the chart (`oci://…`).
                    type: string
                  skipSchemaValidation:
                    description: As Helm's `--skip-schema-validation`.
                    type: boolean
                  sources:
                    description: >-
                      The chart's files, in place of `repository`. Later entries are laid over
                      earlier ones.
                    items:
                      description: One layer of files.
                      properties:
                        configMap:
                          description: "A ConfigMap: each key of `data` and `binaryData` is a file."
                          properties:
                            name:
                              description: The object's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        files:
                          additionalProperties:
                            type: string
                          description: Files by relative path.
                          type: object
                        flux:
                          description: The artifact of a Flux source in this namespace.
                          properties:
                            kind:
                              description: The object's kind. It must be among the Terrace server's `--related-kinds`.
                              enum:
                              - GitRepository
                              - OCIRepository
                              - Bucket
                              type: string
                            name:
                              description: The object's name.
                              minLength: 1
                              type: string
                          required:
                          - kind
                          - name
                          type: object
                        git:
                          description: A Git repository, with its submodules.
                          properties:
                            ref:
                              description: >-
                                A branch, a tag or a full commit hash. The default is the repository's default
                                branch.
                              type: string
                            url:
                              description: "The repository: `https://host/path`, `ssh://user@host/path` or `user@host:path`."
                              minLength: 1
                              type: string
                          required:
                          - url
                          type: object
                        into:
                          description: The folder that receives the files. The default is the top.
                          type: string
                        module:
                          description: "Whatever the engine's own getter fetches: an archive, a bucket, a registry's module."
                          properties:
                            address:
                              description: What a `module` block's `source` takes.
                              minLength: 1
                              type: string
                            version:
                              description: A version constraint, for a registry's module.
                              type: string
                          required:
                          - address
                          type: object
                        repository:
                          description: >-
                            A Repository in this namespace, whose pushes and pull requests are then
                            followed.
                          properties:
                            name:
                              description: The Repository's name.
                              maxLength: 47
                              minLength: 1
                              type: string
                            ref:
                              description: >-
                                A branch, a tag or a full commit hash. The default is the repository's default
                                branch.
                              type: string
                          required:
                          - name
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: give exactly one of git, repository, module, flux, configMap and files
                        rule: "[has(self.git), has(self.repository), has(self.module), has(self.flux), has(self.configMap), has(self.files)].exists_one(given, given)"
                    maxItems: 100
                    type: array
                  values:
                    description: Values. They win over `valuesFrom`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  valuesFrom:
                    description: More values. Later entries win.
                    items:
                      description: One layer of values.
                      properties:
                        configMap:
                          description: A key of a ConfigMap.
                          properties:
                            key:
                              description: The key. The default is `values.yaml`.
                              type: string
                            name:
                              description: The object's name.
                              type: string
                            path:
                              description: >-
                                A place among the values, such as `db.password`, that gets the key's text.
                                Without it, the key holds a file of values.
                              type: string
                          required:
                          - name
                          type: object
                        file:
                          description: A file of values, relative to the top of `sources`.
                          type: string
                        secret:
                          description: A key of a Secret.
                          properties:
                            key:
                              description: The key. The default is `values.yaml`.
                              type: string
                            name:
                              description: The object's name.
                              type: string
                            path:
                              description: >-
                                A place among the values, such as `db.password`, that gets the key's text.
                                Without it, the key holds a file of values.
                              type: string
                          required:
                          - name
                          type: object
                        stack:
                          description: A Stack's outputs, with their types. The Release also needs that Stack.
                          properties:
                            name:
                              description: The Stack's name, in this namespace.
                              type: string
                            outputs:
                              additionalProperties:
                                type: string
                              description: >-
                                Each output with its place among the values, such as `db.host`. Empty means
                                every output, under its own name.
                              type: object
                          required:
                          - name
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: give exactly one of file, secret, configMap and stack
                        rule: "[has(self.file), has(self.secret), has(self.configMap), has(self.stack)].exists_one(given, given)"
                    maxItems: 100
                    type: array
                  version:
                    description: >-
                      A version, or a range such as `^2.1`. The default is the latest. A range is
                      looked up again at each `interval`.
                    type: string
                  wait:
                    description: "As Helm's `--wait`: the post hooks wait until the objects are healthy. The Release is Ready only then, either way."
                    type: boolean
                type: object
              credentials:
                description: Credentials for the chart and its dependencies.
                items:
                  description: What signs in to one host.
                  properties:
                    host:
                      description: The host, with its port if that is not the usual one.
                      type: string
                    secretName:
                      description: >-
                        A Secret with `username` and `password`, `token`, or `identity` and
                        `known_hosts`; and `ca.crt` if needed.
                      type: string
                  required:
                  - host
                  - secretName
                  type: object
                type: array
              downgrade:
                description: Whether to Allow (the default) or Deny a lower version.
                enum:
                - Allow
                - Deny
                type: string
              drift:
                description: >-
                  Whether the runner is to Correct hand edits (the default), or only to Report
                  them.
                enum:
                - Report
                - Correct
                type: string
              extraImages:
                description: >-
                  More references to set in the same way. A change among them is no change of
                  version.
                items:
                  type: string
                maxItems: 100
                type: array
              hooks:
                description: Jobs around a change of version.
                properties:
                  postDowngrade:
                    description: Run in order after this version is left for a lower one, once that is healthy.
                    items:
                      description: A Job that runs before or after a rollout.
                      properties:
                        after:
                          description: >-
                            A post hook runs once the objects are Healthy (the default), or as soon as they
                            are Applied.
                          enum:
                          - Healthy
                          - Applied
                          type: string
                        job:
                          description: >-
                            A Job's spec. `backoffLimit` is 0 and `restartPolicy` is Never unless it says
                            otherwise.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: Names the hook in messages. Unique within its list.
                          maxLength: 63
                          minLength: 1
                          type: string
                        when:
                          description: >-
                            An upgrade hook runs at each new Version (the default). With Changed, it also
                            runs when its own Job has changed.
                          enum:
                          - Version
                          - Changed
                          type: string
                      required:
                      - job
                      - name
                      type: object
                    maxItems: 50
                    type: array
                  postInstall:
                    description: Run in order once the first version is healthy.
                    items:
                      description: A Job that runs before or after a rollout.
                      properties:
                        after:
                          description: >-
                            A post hook runs once the objects are Healthy (the default), or as soon as they
                            are Applied.
                          enum:
                          - Healthy
                          - Applied
                          type: string
                        job:
                          description: >-
                            A Job's spec. `backoffLimit` is 0 and `restartPolicy` is Never unless it says
                            otherwise.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: Names the hook in messages. Unique within its list.
                          maxLength: 63
                          minLength: 1
                          type: string
                        when:
                          description: >-
                            An upgrade hook runs at each new Version (the default). With Changed, it also
                            runs when its own Job has changed.
                          enum:
                          - Version
                          - Changed
                          type: string
                      required:
                      - job
                      - name
                      type: object
                    maxItems: 50
                    type: array
                  postUpgrade:
                    description: Run in order once the new version is healthy.
                    items:
                      description: A Job that runs before or after a rollout.
                      properties:
                        after:
                          description: >-
                            A post hook runs once the objects are Healthy (the default), or as soon as they
                            are Applied.
                          enum:
                          - Healthy
                          - Applied
                          type: string
                        job:
                          description: >-
                            A Job's spec. `backoffLimit` is 0 and `restartPolicy` is Never unless it says
                            otherwise.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: Names the hook in messages. Unique within its list.
                          maxLength: 63
                          minLength: 1
                          type: string
                        when:
                          description: >-
                            An upgrade hook runs at each new Version (the default). With Changed, it also
                            runs when its own Job has changed.
                          enum:
                          - Version
                          - Changed
                          type: string
                      required:
                      - job
                      - name
                      type: object
                    maxItems: 50
                    type: array
                  preDowngrade:
                    description: Run in order before this version is left for a lower one.
                    items:
                      description: A Job that runs before or after a rollout.
                      properties:
                        after:
                          description: >-
                            A post hook runs once the objects are Healthy (the default), or as soon as they
                            are Applied.
                          enum:
                          - Healthy
                          - Applied
                          type: string
                        job:
                          description: >-
                            A Job's spec. `backoffLimit` is 0 and `restartPolicy` is Never unless it says
                            otherwise.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: Names the hook in messages. Unique within its list.
                          maxLength: 63
                          minLength: 1
                          type: string
                        when:
                          description: >-
                            An upgrade hook runs at each new Version (the default). With Changed, it also
                            runs when its own Job has changed.
                          enum:
                          - Version
                          - Changed
                          type: string
                      required:
                      - job
                      - name
                      type: object
                    maxItems: 50
                    type: array
                  preInstall:
                    description: Run in order before the first version's workloads are created.
                    items:
                      description: A Job that runs before or after a rollout.
                      properties:
                        after:
                          description: >-
                            A post hook runs once the objects are Healthy (the default), or as soon as they
                            are Applied.
                          enum:
                          - Healthy
                          - Applied
                          type: string
                        job:
                          description: >-
                            A Job's spec. `backoffLimit` is 0 and `restartPolicy` is Never unless it says
                            otherwise.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: Names the hook in messages. Unique within its list.
                          maxLength: 63
                          minLength: 1
                          type: string
                        when:
                          description: >-
                            An upgrade hook runs at each new Version (the default). With Changed, it also
                            runs when its own Job has changed.
                          enum:
                          - Version
                          - Changed
                          type: string
                      required:
                      - job
                      - name
                      type: object
                    maxItems: 50
                    type: array
                  preUpgrade:
                    description: Run in order while the old version still runs.
                    items:
                      description: A Job that runs before or after a rollout.
                      properties:
                        after:
                          description: >-
                            A post hook runs once the objects are Healthy (the default), or as soon as they
                            are Applied.
                          enum:
                          - Healthy
                          - Applied
                          type: string
                        job:
                          description: >-
                            A Job's spec. `backoffLimit` is 0 and `restartPolicy` is Never unless it says
                            otherwise.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: Names the hook in messages. Unique within its list.
                          maxLength: 63
                          minLength: 1
                          type: string
                        when:
                          description: >-
                            An upgrade hook runs at each new Version (the default). With Changed, it also
                            runs when its own Job has changed.
                          enum:
                          - Version
                          - Changed
                          type: string
                      required:
                      - job
                      - name
                      type: object
                    maxItems: 50
                    type: array
                type: object
              image:
                description: >-
                  The version. Every container of this repository, in Jobs too, gets this
                  reference. With `chart`, it is optional.
                maxLength: 512
                minLength: 1
                type: string
              interval:
                description: >-
                  How often the runner looks for hand edits, and for a new chart in a range or on
                  a branch. The default is 1h; 0s is never.
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
              needs:
                description: >-
                  What must be there before a change begins. The Pods roll when the outputs of
                  one of these Stacks change.
                items:
                  description: Exactly one of a Stack, a Release and a Secret, in the same namespace.
                  properties:
                    release:
                      description: A Release that must be Deployed.
                      type: string
                    secret:
                      description: A Secret that must exist.
                      type: string
                    stack:
                      description: A Stack that must be Applied.
                      type: string
                  type: object
                maxItems: 100
                type: array
              onFailure:
                description: >-
                  Whether to Hold (the default) after a failure, or Rollback to the last healthy
                  revision.
                enum:
                - Hold
                - Rollback
                type: string
              resources:
                description: >-
                  Plain manifests, of the kinds that the controller declares. With `runner`, of
                  any kind.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 2000
                type: array
              runner:
                description: >-
                  The Pod that applies the objects. A `chart` always has one. With it,
                  `resources` may hold whatever it may write.
                properties:
                  env:
                    description: "As on a container, except that a `value` is taken literally: `$(NAME)` is not expanded."
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  envFrom:
                    description: As on a container.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  imagePullSecrets:
                    description: As on a Pod.
                    items:
                      description: An object in the same namespace.
                      properties:
                        name:
                          description: The object's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  podMetadata:
                    description: Labels and annotations for the Pod.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for the Pod.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels for the Pod.
                        type: object
                    type: object
                  resources:
                    description: As on a container. The default requests 50m of CPU and 128Mi of memory.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  scheduling:
                    description: Where the Pod may run.
                    properties:
                      affinity:
                        description: As on a Pod.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: As on a Pod.
                        type: object
                      priorityClassName:
                        description: As on a Pod.
                        type: string
                      runtimeClassName:
                        description: As on a Pod.
                        type: string
                      tolerations:
                        description: As on a Pod.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      topologySpreadConstraints:
                        description: As on a Pod.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                    type: object
                  securityContext:
                    description: >-
                      As on a Pod. Its fields replace the defaults, which run as the Terrace server's
                      `--runner-user`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccountName:
                    description: Its rights decide what the Release may hold. The default is `terrace-deployer`.
                    type: string
                  volumeMounts:
                    description: As on a container.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  volumes:
                    description: As on a Pod.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
              suspend:
                description: Takes no further step, and leaves hand edits alone. A running Job finishes.
                type: boolean
              timeout:
                description: >-
                  How long a rollout may take. A Job has only its own deadline. The default is
                  10m; 0s is no limit.
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
              waitFor:
                description: >-
                  Objects of others that must be healthy before a change begins, and before its
                  post Jobs.
                items:
                  description: An object in the same namespace that must be healthy.
                  properties:
                    apiVersion:
                      description: The object's API version, such as `apps/v1`.
                      type: string
                    kind:
                      description: The object's kind. It must be among the Terrace server's `--related-kinds`.
                      type: string
                    name:
                      description: The object's name.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                maxItems: 100
                type: array
              windows:
                description: >-
                  When a change or a deletion may begin. One that has begun is seen through. The
                  default is always.
                items:
                  description: Hours in which a change may start, by the clocks of one place.
                  properties:
                    days:
                      description: The days on which it opens, such as `Mon`. The default is every day.
                      items:
                        type: string
                      type: array
                    end:
                      description: When it closes, up to `24:00`. A time before `start` is on the next day.
                      type: string
                    start:
                      description: When it opens, such as `22:00`.
                      type: string
                    timeZone:
                      description: A name from the IANA database, such as `Europe/Berlin`. The default is UTC.
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
            x-kubernetes-validations:
            - message: give image, or chart
              rule: has(self.image) || has(self.chart)
          status:
            default:
              observedGeneration: -1
            description: A view of the Release's journal and resources. It may lag behind them.
            properties:
              adopted:
                description: >-
                  It has taken on data from before it, and has no current revision yet. If its
                  journal is lost, it does not install.
                type: boolean
              awaitsConfirmation:
                description: >-
                  It has found signs of an earlier Release or of existing data, and waits for a
                  person. The message says what to do.
                type: boolean
              awaitsWrite:
                description: >-
                  It waits for Metacontroller to write one of its children. If that lasts, its
                  `SyncError` Events say why.
                type: boolean
              changedSecrets:
                description: >-
                  The live secret values that the last revision changes or has changed, each as
                  `secret/key`.
                items:
                  type: string
                type: array
              commits:
                description: >-
                  The commit of each `repository` source that the Release has taken in, whatever
                  came of it.
                items:
                  type: string
                type: array
              conditions:
                description: "`Ready`, `Reconciling` and `Stalled`. With a runner, also `Drifted`."
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      type: string
                    message:
                      description: What the object waits for, and what a person can do about it.
                      type: string
                    observedGeneration:
                      description: The generation that this describes.
                      format: int64
                      type: integer
                    reason:
                      description: The state, in one word.
                      type: string
                    status:
                      description: "`True` or `False`."
                      type: string
                    type:
                      description: "`Ready`, `Reconciling`, `Stalled` or `Drifted`."
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - observedGeneration
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              current:
                description: The last revision that became healthy.
                properties:
                  chart:
                    description: Its chart, as `shop-2.1.0`.
                    type: string
                  image:
                    description: Its version.
                    type: string
                  revision:
                    description: The revision's number.
                    format: int64
                    minimum: 0.0
                    type: integer
                required:
                - image
                - revision
                type: object
              endpoints:
                description: The addresses of the load balancers and Ingresses.
                items:
                  description: An address that a load balancer or an Ingress has been given.
                  properties:
                    address:
                      description: An IP address or a host name.
                      type: string
                    hosts:
                      description: The hosts of an Ingress's rules.
                      items:
                        type: string
                      type: array
                    kind:
                      description: "`Service` or `Ingress`."
                      type: string
                    name:
                      description: The object's name.
                      type: string
                    ports:
                      description: A Service's ports.
                      items:
                        format: int32
                        type: integer
                      type: array
                  type: object
                type: array
              failedJob:
                description: >-
                  The Job whose failure keeps the spec from being deployed. Unlike `target.job`,
                  it stays after a rollback.
                type: string
              failedJobId:
                description: >-
                  The value of `terrace.dev/succeeded` that counts `failedJob` as a success, if
                  that is not simply its name.
                type: string
              handover:
                description: The controller of the shard that has asked to serve it next.
                type: string
              history:
                description: The last 10 revisions that ended, newest first.
                items:
                  description: How a revision ended.
                  properties:
                    changes:
                      description: >-
                        How it differs from the revision that was applied before it, in a few words. It
                        has names, and never a value.
                      type: string
                    chart:
                      description: Its chart, as `shop-2.1.0`.
                      type: string
                    direction:
                      description: Measured from the last revision whose pre Jobs succeeded.
                      enum:
                      - Install
                      - Upgrade
                      - Downgrade
                      - Update
                      - Rollback
                      - Removal
                      type: string
                    finishedAt:
                      description: When it ended.
                      type: string
                    hooks:
                      description: >-
                        The hooks whose Jobs have succeeded, and the one that a person has counted as
                        done.
                      type: string
                    image:
                      description: Its version.
                      type: string
                    message:
                      description: Why it failed.
                      type: string
                    result:
                      description: Superseded means that another target came first.
                      enum:
                      - Deployed
                      - Failed
                      - Superseded
                      type: string
                    revision:
                      description: The revision's number.
                      format: int64
                      minimum: 0.0
                      type: integer
                    startedAt:
                      description: When it was pinned.
                      type: string
                    windowOpenedBy:
                      description: Who let it begin outside `spec.windows`.
                      type: string
                  required:
                  - direction
                  - finishedAt
                  - image
                  - result
                  - revision
                  - startedAt
                  type: object
                type: array
              loaded:
                description: >-
                  The paths among the sources that the chart and its values are made of. Without
                  any, every push counts.
                items:
                  type: string
                type: array
              nextWindow:
                description: When the next of `spec.windows` opens. It is absent while one is open.
                type: string
              observedGeneration:
                default: -1
                description: The generation that this status describes.
                format: int64
                type: integer
              resources:
                description: The resources as they are now.
                items:
                  properties:
                    containers:
                      description: A workload's containers, then its init containers.
                      items:
                        description: A container of a workload.
                        properties:
                          image:
                            description: Its image.
                            type: string
                          init:
                            description: Whether it is an init container.
                            type: boolean
                          name:
                            description: The container's name.
                            type: string
                        type: object
                      type: array
                    health:
                      description: How it is doing.
                      enum:
                      - Healthy
                      - Progressing
                      - Suspended
                      - Failed
                      - Terminating
                      type: string
                    kind:
                      description: The object's kind.
                      type: string
                    message:
                      description: What it waits for, or a warning.
                      type: string
                    name:
                      description: The object's name.
                      type: string
                    namespace:
                      description: Its namespace, if that is not the Release's.
                      type: string
                    rollout:
                      description: A workload's Pods, counted.
                      properties:
                        available:
                          description: How many have been ready for `minReadySeconds`.
                          format: int64
                          type: integer
                        desired:
                          description: How many must have the current template. A StatefulSet's partition lowers it.
                          format: int64
                          type: integer
                        outdated:
                          description: How many exist with an older template.
                          format: int64
                          type: integer
                        ready:
                          description: How many are ready.
                          format: int64
                          type: integer
                        updated:
                          description: How many have the current template.
                          format: int64
                          type: integer
                      type: object
                  required:
                  - health
                  - kind
                  - name
                  type: object
                type: array
              target:
                description: The revision that is under way, or that failed and is held.
                properties:
                  chart:
                    description: Its chart, as `shop-2.1.0`.
                    type: string
                  direction:
                    description: Measured from the last revision whose pre Jobs succeeded.
                    enum:
                    - Install
                    - Upgrade
                    - Downgrade
                    - Update
                    - Rollback
                    - Removal
                    type: string
                  hook:
                    description: The hook that is running or has failed, as `preUpgrade/migrate`.
                    type: string
                  image:
                    description: Its version.
                    type: string
                  job:
                    description: That hook's Job.
                    type: string
                  revision:
                    description: The revision's number.
                    format: int64
                    minimum: 0.0
                    type: integer
                required:
                - direction
                - image
                - revision
                type: object
              upstream:
                description: >-
                  The shortest path to each Release that this one needs, directly or not, as
                  `a/b/c`.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        title: Release
        type: object
    served: true
    storage: true
    subresources:
      status: {}
