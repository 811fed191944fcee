# Generated from src/api. `UPDATE=1 cargo test` renews it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: environments.terrace.dev
spec:
  group: terrace.dev
  names:
    categories:
    - terrace
    kind: Environment
    plural: environments
    shortNames:
    - tenv
    singular: environment
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .status.namespace
      name: Namespace
      type: string
    - jsonPath: .status.expiresAt
      name: Expires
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
        description: A namespace with Stacks and Releases in it, which is taken down in order.
        properties:
          spec:
            description: The namespace, and what goes in it.
            properties:
              namespace:
                description: The namespace. It is created if it is missing.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels. Pod Security is `baseline` unless they say otherwise.
                    type: object
                  name:
                    description: >-
                      Immutable. The default is derived from the Environment's name. One that exists
                      needs the label `terrace.dev/environment` with that name, and is never changed or
                      deleted.
                    maxLength: 63
                    type: string
                type: object
              resources:
                description: Stacks, Releases, and other kinds that the controller declares.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 2000
                type: array
              serviceAccount:
                description: The runner's ServiceAccount.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations, as for a cloud's workload identity.
                    type: object
                type: object
              ttl:
                description: >-
                  How long after the last change of the spec everything is taken down. The
                  default, and 0s, is never.
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
            type: object
            x-kubernetes-validations:
            - message: namespace.name is immutable
              rule: "(has(self.__namespace__) && has(self.__namespace__.name) ? self.__namespace__.name : '') == (has(oldSelf.__namespace__) && has(oldSelf.__namespace__.name) ? oldSelf.__namespace__.name : '')"
          status:
            default:
              observedGeneration: -1
            description: A view of what is in the Environment. It may lag behind.
            properties:
              awaitsConfirmation:
                description: >-
                  It, or one of its Releases, has found signs of an earlier life, and waits for a
                  person. The message says what to do.
                type: boolean
              awaitsWrite:
                description: >-
                  It waits for Metacontroller to write one of its children. If that lasts, its
                  `SyncError` Events say why.
                type: boolean
              changedAt:
                description: When this generation of the spec was first seen.
                type: string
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
              endpoints:
                description: The addresses of its Releases' load balancers and Ingresses.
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
                    release:
                      description: The Release that it belongs to.
                      type: string
                  required:
                  - release
                  type: object
                type: array
              expiresAt:
                description: When `ttl` ends.
                type: string
              handover:
                description: The controller of the shard that has asked to serve it next.
                type: string
              namespace:
                description: The namespace's name.
                type: string
              observedGeneration:
                default: -1
                description: The generation that this status describes.
                format: int64
                type: integer
              released:
                description: >-
                  What the Environment allows to be deleted, as `Kind/name`. An admission policy
                  refuses to delete the rest.
                items:
                  type: string
                type: array
              releases:
                description: Its Releases, counted.
                properties:
                  ready:
                    description: How many are Ready.
                    format: int64
                    minimum: 0.0
                    type: integer
                  total:
                    description: How many there are.
                    format: int64
                    minimum: 0.0
                    type: integer
                required:
                - ready
                - total
                type: object
              resources:
                description: Its resources as they are now.
                items:
                  properties:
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
                      description: What it waits for.
                      type: string
                    name:
                      description: The object's name.
                      type: string
                    reason:
                      description: A Stack's or a Release's state, in one word.
                      type: string
                  required:
                  - health
                  - kind
                  - name
                  type: object
                type: array
              stacks:
                description: Its Stacks, counted.
                properties:
                  ready:
                    description: How many are Ready.
                    format: int64
                    minimum: 0.0
                    type: integer
                  total:
                    description: How many there are.
                    format: int64
                    minimum: 0.0
                    type: integer
                required:
                - ready
                - total
                type: object
            type: object
        required:
        - spec
        title: Environment
        type: object
    served: true
    storage: true
    subresources:
      status: {}
