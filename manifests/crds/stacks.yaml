# Generated from src/api. `UPDATE=1 cargo test` renews it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: stacks.terrace.dev
spec:
  group: terrace.dev
  names:
    categories:
    - terrace
    kind: Stack
    plural: stacks
    shortNames:
    - stk
    singular: stack
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .status.resourceCount
      name: Resources
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Drifted")].status
      name: Drifted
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
        description: An OpenTofu or Terraform root module, kept applied.
        properties:
          spec:
            description: The module to run, what it is given, and what may be applied.
            properties:
              approvedPlan:
                description: Approves the plan with this `status.plan.id`, and no other.
                type: string
              backend:
                description: >-
                  Overrides or completes the module's backend. With neither, the state is a
                  Secret in this namespace.
                properties:
                  config:
                    description: Settings. They win over the module's and over `configFiles`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  configFiles:
                    description: Files of settings, relative to `path`, or else to the top of the sources.
                    items:
                      type: string
                    type: array
                  secretName:
                    description: "A Secret: each key is a setting. They win over all others."
                    type: string
                  type:
                    description: The backend's type. The default is the module's own, else `kubernetes`.
                    type: string
                type: object
                x-kubernetes-validations:
                - message: "the local backend is refused: its state would die with the Pod"
                  rule: "!has(self.type) || self.type != 'local'"
              credentials:
                description: Credentials for the sources, and for the modules and registries that they call.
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
              deletionPolicy:
                description: >-
                  Whether deleting the Stack leaves its infrastructure (Orphan, the default) or
                  destroys it (Destroy).
                enum:
                - Orphan
                - Destroy
                type: string
              drift:
                description: Whether to Report drift (the default) or to Correct it under the policy.
                enum:
                - Report
                - Correct
                type: string
              engine:
                description: The engine and its image.
                properties:
                  image:
                    description: >-
                      Any image with `tofu` or `terraform` on its PATH. The default is set on the
                      Terrace server.
                    type: string
                  imagePullPolicy:
                    description: The image's pull policy.
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  name:
                    description: OpenTofu (the default) or Terraform.
                    enum:
                    - OpenTofu
                    - Terraform
                    type: string
                type: object
              hooks:
                description: Jobs around an apply or a destroy.
                properties:
                  afterApply:
                    description: >-
                      Run in order after any run that began its hooks or its apply. `TERRACE_RESULT`
                      says how it went.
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
                  beforeApply:
                    description: Run in order once a plan with changes is allowed. A failure stops the apply.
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
              interval:
                description: How often to check for drift and new commits. The default is 1h; 0s is never.
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
              mode:
                description: Apply (the default), only Plan, or Destroy.
                enum:
                - Apply
                - Plan
                - Destroy
                type: string
              needs:
                description: Stacks that must be applied before this one, and destroyed after it.
                items:
                  description: A Stack in the same namespace.
                  properties:
                    stack:
                      description: The Stack's name.
                      type: string
                  required:
                  - stack
                  type: object
                type: array
              outputs:
                description: Secrets to write outputs to, beside `<name>-outputs`, which has them all.
                items:
                  description: "A Secret of outputs: strings as they are, other types as JSON."
                  properties:
                    keys:
                      additionalProperties:
                        type: string
                      description: >-
                        Each key of the Secret with the output that it holds. Empty means every output,
                        under its own name.
                      type: object
                    secretName:
                      description: The Secret's name. One that someone else made is never overwritten.
                      type: string
                  required:
                  - secretName
                  type: object
                type: array
              path:
                description: The root module's folder among the sources. The default is the top.
                type: string
              policy:
                description: What may be applied without asking.
                properties:
                  checks:
                    description: Programs that judge each plan with changes, such as conftest.
                    items:
                      description: >-
                        A program that gets the plan's JSON on its standard input, and objects to the
                        plan by failing.
                      properties:
                        command:
                          description: >-
                            The program and its arguments. It runs in the engine's container, in the root
                            module's folder.
                          items:
                            type: string
                          type: array
                        name:
                          description: Names the check in messages. Unique within the list.
                          type: string
                        then:
                          description: >-
                            The verdict if it fails. The default is Deny, and Allow only reports what it
                            has printed.
                          enum:
                          - Allow
                          - Ask
                          - Deny
                          type: string
                      required:
                      - command
                      - name
                      type: object
                    maxItems: 20
                    type: array
                  maxDestroy:
                    description: A plan that destroys more resources than this is at least Ask.
                    format: int64
                    minimum: 0.0
                    type: integer
                  rules:
                    description: >-
                      Each change takes its first matching rule, and the plan takes the worst
                      verdict. With no match, create, update, import and move are Allow, and the rest are Ask.
                    items:
                      description: >-
                        A verdict for the changes that match all of its lists. An empty list matches
                        every change.
                      properties:
                        actions:
                          description: The actions.
                          items:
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
                          type: array
                        addresses:
                          description: >-
                            Addresses; `*` stands for any text. An address covers its instances, and a
                            module all that it holds.
                          items:
                            type: string
                          type: array
                        then:
                          description: Allow, Ask, or Deny, which cannot be approved.
                          enum:
                          - Allow
                          - Ask
                          - Deny
                          type: string
                        types:
                          description: Resource types; `*` stands for any text.
                          items:
                            type: string
                          type: array
                      required:
                      - then
                      type: object
                    type: array
                  volatile:
                    description: Values that differ in every plan, and so are left out of the plan's id.
                    items:
                      description: Values to leave out of the plan's id.
                      properties:
                        addresses:
                          description: Addresses as in a rule, `output.NAME` or `var.NAME`. Empty means all resources.
                          items:
                            type: string
                          type: array
                        attributes:
                          description: Attributes, with dots for nested ones. Empty means all.
                          items:
                            type: string
                          type: array
                      type: object
                    type: array
                type: object
              proposals:
                description: What differs when a Proposal plans this Stack.
                properties:
                  runner:
                    description: >-
                      Each field replaces that of `spec.runner`, as `envFrom` does to give read-only
                      credentials.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              publicKeys:
                description: >-
                  Keys of this Stack's Secrets whose values are no secret, and are shown in
                  plans, logs and outputs.
                items:
                  type: string
                type: array
              queue:
                description: >-
                  Limits how many runs go on at once, among the Stacks in this namespace that
                  name the same queue.
                properties:
                  limit:
                    description: The most runs at once. If the queue's Stacks disagree, the smallest limit holds.
                    format: int64
                    maximum: 500.0
                    minimum: 1.0
                    type: integer
                  name:
                    description: Up to 63 lower-case letters, digits and dashes.
                    type: string
                required:
                - limit
                - name
                type: object
              retry:
                description: What follows a failed run.
                properties:
                  afterCrash:
                    description: >-
                      Applies again without approval after a crash in mid-apply, which may create a
                      resource twice.
                    type: boolean
                  backoffScale:
                    description: >-
                      The delay after n earlier failures is this times (2^(n+1) - 1) / 2. The default
                      is 5s.
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                  maxAttempts:
                    description: >-
                      After this many failed runs in a row the Stack is Failed, and tries once per
                      `interval`. The default is 4.
                    format: int64
                    minimum: 1.0
                    type: integer
                  maxDelay:
                    description: The longest delay. The default is 10m.
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                type: object
              runner:
                description: The Pod that runs the engine.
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
                  prepare:
                    description: A command and its arguments, run in the root module's folder before `init`.
                    items:
                      type: string
                    type: array
                  resources:
                    description: As on a container. The default requests 50m of CPU and 1Gi of memory.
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
                    description: It needs the Role `terrace-runner`. The default is `terrace-runner`.
                    type: string
                  terminationGracePeriodSeconds:
                    description: >-
                      How long a stopped engine may take to finish its calls and save the state. The
                      default is 900.
                    format: int64
                    minimum: 30.0
                    type: integer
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
              sources:
                description: Where the files come from. They are laid over one another, in order.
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
                minItems: 1
                type: array
              suspend:
                description: Starts no further runs. An apply that has begun finishes.
                type: boolean
              timeout:
                description: How long a run may take before it is stopped gracefully. The default is 1h.
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
              vars:
                description: Variables, with their types. They win over `varsFrom`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              varsFrom:
                description: More variables. Later entries win.
                items:
                  description: One layer of variables.
                  properties:
                    configMap:
                      description: "A ConfigMap: each key is a variable."
                      properties:
                        name:
                          description: The object's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    file:
                      description: >-
                        A `.tfvars` or `.tfvars.json` file, relative to `path`, or else to the top of
                        the sources.
                      type: string
                    secret:
                      description: "A Secret: each key is a variable."
                      properties:
                        name:
                          description: The object's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    stack:
                      description: Another Stack's outputs, with their types.
                      properties:
                        name:
                          description: The Stack's name, in this namespace.
                          type: string
                        outputs:
                          additionalProperties:
                            type: string
                          description: >-
                            Each output with the variable that receives it. Empty means every output, under
                            its own name.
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
              waitFor:
                description: Objects that must be healthy before an apply, after the `beforeApply` Jobs.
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
                type: array
              windows:
                description: >-
                  When an apply or a destroy may start. Plans are made at any time. The default
                  is always.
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
              workspace:
                description: The engine's workspace. The default is `default`.
                type: string
            required:
            - sources
            type: object
          status:
            default:
              observedGeneration: -1
            description: A view of the Stack's record and Jobs. It may lag behind them.
            properties:
              awaitsRecord:
                description: >-
                  A run's Pod has started, but Terrace has not seen the record that it writes. A
                  deletion then waits for that.
                type: boolean
              awaitsWrite:
                description: >-
                  It waits for Metacontroller to write one of its children. If that lasts, its
                  `SyncError` Events say why.
                type: boolean
              conditions:
                description: "`Ready`, `Reconciling` and `Stalled`, and `Drifted` once there has been an apply to drift from."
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
              failedApply:
                description: >-
                  The last apply, if it failed. It stays until an apply succeeds or a plan is
                  clean.
                properties:
                  job:
                    description: The run's Job, which has the whole log.
                    type: string
                  message:
                    description: The error.
                    type: string
                  partial:
                    description: >-
                      Whether it had changed the state by then. The outputs are still those from
                      before it.
                    type: boolean
                required:
                - job
                - message
                - partial
                type: object
              gate:
                description: >-
                  Tells a run that waits for `beforeApply` Jobs and `waitFor` whether it may
                  apply.
                properties:
                  job:
                    description: The Job of the run that this answers.
                    type: string
                  message:
                    description: Why it may not.
                    type: string
                  open:
                    description: Whether it may apply.
                    type: boolean
                required:
                - job
                - open
                type: object
              handover:
                description: The controller of the shard that has asked to serve it next.
                type: string
              history:
                description: The last 20 runs that did or held something, newest first.
                items:
                  description: A run that did or held something.
                  properties:
                    approvedBy:
                      description: >-
                        Who approved the plan. An admission policy has checked the name, unless it is a
                        reviewer's login on the forge.
                      type: string
                    approvedIn:
                      description: The pull request whose review was the approval.
                      type: string
                    approvedThrough:
                      description: "For an approval that bears no name: the field manager that wrote it, such as `kustomize-controller`."
                      type: string
                    cancelledBy:
                      description: Who cancelled it.
                      type: string
                    changes:
                      description: The plan's counts, in words.
                      type: string
                    commit:
                      description: >-
                        The commit of the first Git source, or else the revision of the first Flux
                        source.
                      type: string
                    finishedAt:
                      description: When it ended.
                      type: string
                    generation:
                      description: The Stack's generation.
                      format: int64
                      type: integer
                    job:
                      description: Its Job, which may be gone.
                      type: string
                    message:
                      description: The start of its error.
                      type: string
                    plan:
                      description: The id of its plan.
                      type: string
                    purpose:
                      description: "Why it was started: `Change`, `Check` or `Command`."
                      type: string
                    repeats:
                      description: >-
                        How many runs just before it changed nothing and ended in the same way. They
                        have no entries of their own.
                      format: int64
                      minimum: 0.0
                      type: integer
                    request:
                      description: The `terrace replan` or `terrace exec` that it carried out.
                      type: string
                    requestedBy:
                      description: Who asked for that.
                      type: string
                    result:
                      description: How it ended.
                      type: string
                    run:
                      description: Its number, which `terrace plan --run` and `terrace logs --run` take.
                      format: int64
                      minimum: 0.0
                      type: integer
                    startedAt:
                      description: When it began.
                      type: string
                    windowOpenedBy:
                      description: Who let it start outside `spec.windows`.
                      type: string
                  type: object
                type: array
              lastRun:
                description: The last run that ended.
                properties:
                  duration:
                    description: How long it took.
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                  finishedAt:
                    description: When it ended.
                    type: string
                  job:
                    description: The run's Job.
                    type: string
                  result:
                    description: How it ended.
                    type: string
                  startedAt:
                    description: When it began.
                    type: string
                required:
                - duration
                - finishedAt
                - job
                - result
                - startedAt
                type: object
              loaded:
                description: "With a Repository among the sources: the folders and files that a push must change to start a run."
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
              outputs:
                additionalProperties:
                  description: One output.
                  properties:
                    sensitive:
                      description: Whether the module marks it sensitive.
                      type: boolean
                    value:
                      description: >-
                        Absent if the output is sensitive or large, or holds a value that came from a
                        Secret.
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                description: The module's outputs.
                type: object
              outputsSecret:
                description: "The Secret with every output: strings as they are, other types as JSON."
                type: string
              outputsVersion:
                description: >-
                  Changes whenever an output does. The Stacks that need this one run again when
                  it changes.
                type: string
              plan:
                description: The latest plan.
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
              planUsed:
                description: An apply has begun with that plan, so it can no longer be approved.
                type: boolean
              postponedUntil:
                description: >-
                  When a check or a `Failed` Stack's next try starts, if its moment was missed,
                  as in an outage.
                type: string
              queue:
                description: Present while the next run waits for a place in `spec.queue`, or for its Job.
                properties:
                  admittedAt:
                    description: >-
                      When it got its place. A run whose Job does not appear soon after gives the
                      place up.
                    type: string
                type: object
              replan:
                description: >-
                  The `terrace replan` whose options every plan has, until one is applied or it
                  is withdrawn.
                type: string
              resourceCount:
                description: The managed resource instances in the state.
                format: int64
                minimum: 0.0
                type: integer
              retry:
                description: Present after a failed run.
                properties:
                  count:
                    description: Failed runs in a row.
                    format: int64
                    minimum: 0.0
                    type: integer
                  nextAt:
                    description: When the next one starts.
                    type: string
                required:
                - count
                type: object
              savedInputs:
                description: What is saved for a destroy.
                enum:
                - Complete
                - CommitOnly
                type: string
              sources:
                description: What was really run, in the order of `spec.sources`.
                items:
                  description: One source, as it was fetched.
                  properties:
                    commit:
                      description: The commit of a Git source.
                      type: string
                    hash:
                      description: A digest of the files' names and content.
                      type: string
                    revision:
                      description: The revision of a Flux source's artifact.
                      type: string
                    type:
                      description: "`git`, `module`, `flux`, `configMap` or `files`."
                      type: string
                  required:
                  - hash
                  - type
                  type: object
                type: array
              succeededHooks:
                description: >-
                  The last run's `afterApply` Jobs that have succeeded. They do not run again,
                  even if they are deleted.
                items:
                  type: string
                type: array
              untracked:
                description: >-
                  After a crash in mid-apply or a failed create, up to 50 addresses that may
                  exist without being in the state.
                items:
                  type: string
                type: array
              upstream:
                description: >-
                  The shortest path to each Stack that this one depends on, directly or not, as
                  `a/b/c`.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        title: Stack
        type: object
    served: true
    storage: true
    subresources:
      status: {}
