# Generated from src/api. `UPDATE=1 cargo test` renews it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: proposals.terrace.dev
spec:
  group: terrace.dev
  names:
    categories:
    - terrace
    kind: Proposal
    plural: proposals
    shortNames:
    - prop
    singular: proposal
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.stack
      name: Stack
      type: string
    - jsonPath: .spec.release
      name: Release
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .status.plan.verdict
      name: Verdict
      type: string
    - jsonPath: .status.plan.id
      name: Plan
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
        description: What a Stack or a Release would do with other sources. It never applies.
        properties:
          spec:
            description: The Stack or the Release to plan, and what is to differ.
            properties:
              merge:
                description: Plans a pull request, merged into its base. A Repository makes such Proposals.
                properties:
                  base:
                    description: The branch to merge into. The merge is made in each source that follows it.
                    type: string
                  head:
                    description: The full hash of the commit to merge.
                    type: string
                  repository:
                    description: The Repository's name.
                    type: string
                required:
                - base
                - head
                - repository
                type: object
              path:
                description: The root module's folder among them, in place of the Stack's.
                type: string
              ref:
                description: >-
                  A branch, a tag or a full commit hash, for the Stack's first Git source and any
                  other of the same repository.
                type: string
              release:
                description: >-
                  The name of a Release in this namespace, in place of `stack`. The other fields
                  are then about its chart.
                maxLength: 253
                minLength: 1
                type: string
              sources:
                description: Sources in place of all the Stack's.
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
              stack:
                description: The Stack's name, in this namespace.
                maxLength: 253
                minLength: 1
                type: string
              stackSpec:
                description: >-
                  A spec in place of the Stack's. If the Stack does not exist, the plan is made
                  against an empty state.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-validations:
            - message: give exactly one of stack and release
              rule: has(self.stack) != has(self.release)
          status:
            default:
              observedGeneration: -1
            description: What the Proposal's last Job has found.
            properties:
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
              jobs:
                description: "For a Release: the Jobs that would run, such as its migrations, in their order."
                items:
                  type: string
                type: array
              observedGeneration:
                default: -1
                description: The generation that this status describes.
                format: int64
                type: integer
              plan:
                description: >-
                  The plan, with the id and the verdict that the Stack would give it. It is
                  absent while it is out of date.
                properties:
                  add:
                    description: Resources to create, replacements included.
                    format: int64
                    minimum: 0.0
                    type: integer
                  change:
                    description: Resources to update in place.
                    format: int64
                    minimum: 0.0
                    type: integer
                  commit:
                    description: >-
                      The commit of the first Git source, or else the revision of the first Flux
                      source.
                    type: string
                  destroy:
                    description: Resources to destroy, replacements included.
                    format: int64
                    minimum: 0.0
                    type: integer
                  destructive:
                    description: The first 50 changes that delete, replace, forget or invoke.
                    items:
                      description: A change that loses something.
                      properties:
                        action:
                          description: What happens to it.
                          enum:
                          - create
                          - update
                          - import
                          - move
                          - delete
                          - replace
                          - forget
                          - invoke
                          - unknown
                          type: string
                        address:
                          description: The resource instance.
                          type: string
                      required:
                      - action
                      - address
                      type: object
                    type: array
                  destructiveOmitted:
                    description: How many more there are than `destructive` lists.
                    format: int64
                    minimum: 0.0
                    type: integer
                  failedChecks:
                    description: The `check` blocks that failed, each with its place and its message.
                    items:
                      type: string
                    type: array
                  forget:
                    description: Resources to drop from the state without destroying them.
                    format: int64
                    minimum: 0.0
                    type: integer
                  heldBy:
                    description: The rule or the doubt behind a verdict other than Allow.
                    type: string
                  id:
                    description: What `spec.approvedPlan` takes. A plan with nothing to approve has none.
                    type: string
                  import:
                    description: Resources to import.
                    format: int64
                    minimum: 0.0
                    type: integer
                  invoke:
                    description: Invocations of Terraform's `action` blocks, if there are any.
                    format: int64
                    minimum: 0.0
                    type: integer
                  move:
                    description: Resources that get a new address.
                    format: int64
                    minimum: 0.0
                    type: integer
                  objections:
                    description: Each of `spec.policy.checks` that has failed.
                    items:
                      description: What one of `spec.policy.checks` has against a plan.
                      properties:
                        check:
                          description: The check's name.
                          type: string
                        message:
                          description: The start of what it printed. The run's log has all of it.
                          type: string
                        verdict:
                          description: The check's `then`.
                          enum:
                          - Allow
                          - Ask
                          - Deny
                          type: string
                      required:
                      - check
                      - message
                      - verdict
                      type: object
                    type: array
                  outputsChanged:
                    description: Whether any output changes.
                    type: boolean
                  partial:
                    description: Whether it leaves out a part of the module, as with `-target`.
                    type: boolean
                  providerUpgrades:
                    description: The providers whose version is not the one that the Stack last used.
                    items:
                      description: A provider whose version changes, up or down.
                      properties:
                        from:
                          description: The version that the Stack last used.
                          type: string
                        provider:
                          description: The provider's source address.
                          type: string
                        to:
                          description: The version that made this plan.
                          type: string
                      required:
                      - from
                      - provider
                      - to
                      type: object
                    type: array
                  refresh:
                    description: "In a plan that only refreshes: the resources that it would update in the state."
                    format: int64
                    minimum: 0.0
                    type: integer
                  secret:
                    description: The Secret whose key `plan.txt` has the readable plan.
                    type: string
                  verdict:
                    description: Allow, Ask or Deny.
                    enum:
                    - Allow
                    - Ask
                    - Deny
                    type: string
                  warnings:
                    description: The engine's other warnings.
                    items:
                      type: string
                    type: array
                type: object
              plannedAt:
                description: When that plan was made.
                type: string
            type: object
        required:
        - spec
        title: Proposal
        type: object
    served: true
    storage: true
    subresources:
      status: {}
