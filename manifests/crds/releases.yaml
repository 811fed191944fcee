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
                  image:
                    description: The version whose migrations the data has had.
                    maxLength: 512
                    minLength: 1
                    type: string
                  install:
                    description: Runs the install Jobs although claims or workloads are already there.
                    type: boolean
                type: object
              downgrade:
                description: Whether to Allow (the default) or Deny a lower version.
                enum:
                - Allow
                - Deny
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
                      description: A Job that runs at a fixed point.
                      properties:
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
                      required:
                      - job
                      - name
                      type: object
                    maxItems: 50
                    type: array
                  postInstall:
                    description: Run in order once the first version is healthy.
                    items:
                      description: A Job that runs at a fixed point.
                      properties:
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
                      required:
                      - job
                      - name
                      type: object
                    maxItems: 50
                    type: array
                  postUpgrade:
                    description: Run in order once the new version is healthy.
                    items:
                      description: A Job that runs at a fixed point.
                      properties:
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
                      required:
                      - job
                      - name
                      type: object
                    maxItems: 50
                    type: array
                  preDowngrade:
                    description: Run in order before this version is left for a lower one.
                    items:
                      description: A Job that runs at a fixed point.
                      properties:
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
                      required:
                      - job
                      - name
                      type: object
                    maxItems: 50
                    type: array
                  preInstall:
                    description: Run in order before the first version's workloads are created.
                    items:
                      description: A Job that runs at a fixed point.
                      properties:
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
                      required:
                      - job
                      - name
                      type: object
                    maxItems: 50
                    type: array
                  preUpgrade:
                    description: Run in order while the old version still runs.
                    items:
                      description: A Job that runs at a fixed point.
                      properties:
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
                  reference.
                maxLength: 512
                minLength: 1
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
                description: Plain manifests, of the kinds that the controller declares.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 2000
                type: array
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
            required:
            - image
            type: object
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
              conditions:
                description: "`Ready`, `Reconciling` and `Stalled`."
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
              history:
                description: The last 10 revisions that ended, newest first.
                items:
                  description: How a revision ended.
                  properties:
                    direction:
                      description: Measured from the last revision whose pre Jobs succeeded.
                      enum:
                      - Install
                      - Upgrade
                      - Downgrade
                      - Update
                      - Rollback
                      type: string
                    finishedAt:
                      description: When it ended.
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
                  required:
                  - direction
                  - finishedAt
                  - image
                  - result
                  - revision
                  - startedAt
                  type: object
                type: array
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
                  direction:
                    description: Measured from the last revision whose pre Jobs succeeded.
                    enum:
                    - Install
                    - Upgrade
                    - Downgrade
                    - Update
                    - Rollback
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
