# Generated from src/api. `UPDATE=1 cargo test` renews it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: repositories.terrace.dev
spec:
  group: terrace.dev
  names:
    categories:
    - terrace
    kind: Repository
    plural: repositories
    shortNames:
    - trepo
    singular: repository
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .spec.url
      name: URL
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
        description: A Git repository whose pushes and pull requests Stacks and Releases follow.
        properties:
          spec:
            description: Where the repository is, and what follows from its pushes and pull requests.
            properties:
              interval:
                description: How often to look for pushes and pull requests. The default is 1m.
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
              pullRequests:
                description: Plans each pull request, and posts the result on it.
                properties:
                  apiUrl:
                    description: >-
                      The forge's API, such as `https://git.example.com/api/v1`. The default is
                      derived from `url`.
                    type: string
                  detail:
                    description: >-
                      Whether comments have the Full plans (the default), or only a Summary with
                      counts and addresses.
                    enum:
                    - Full
                    - Summary
                    type: string
                  forge:
                    description: GitHub, GitLab or Gitea.
                    enum:
                    - GitHub
                    - GitLab
                    - Gitea
                    type: string
                  parallelism:
                    description: The most Proposals that are started at once. The default is 10.
                    format: int64
                    maximum: 500.0
                    minimum: 1.0
                    type: integer
                  reviewsApprove:
                    description: >-
                      A review approves the plans that the comment showed when it was given, once the
                      pull request is merged.
                    type: boolean
                  secretName:
                    description: >-
                      A Secret with the bot's `token`, or a GitHub App's `appId` and `privateKey`;
                      and `ca.crt` if needed.
                    type: string
                  title:
                    description: >-
                      Names the comment and the commit status. The default is `<namespace>/<name>`.
                      Clusters must not share one.
                    type: string
                required:
                - forge
                - secretName
                type: object
              secretName:
                description: >-
                  A Secret with the keys of a Stack's `credentials`. Runs and Proposals get it
                  too, so let it only read.
                type: string
              stacks:
                description: >-
                  Makes a Stack for each folder that matches. A folder belongs to the first entry
                  that it matches.
                items:
                  description: The Stacks of some folders.
                  properties:
                    allow:
                      description: "What a folder's `terrace.yaml` may set although it weakens a guard: policy, runner or deletionPolicy."
                      items:
                        enum:
                        - policy
                        - runner
                        - deletionPolicy
                        type: string
                      type: array
                    exclude:
                      description: Patterns of folders to leave out.
                      items:
                        type: string
                      maxItems: 100
                      type: array
                    folders:
                      description: >-
                        Patterns of folders, such as `envs/*/*`. `*` stays within one name, `**` spans
                        any number, and `.` is the top.
                      items:
                        type: string
                      maxItems: 100
                      minItems: 1
                      type: array
                    ref:
                      description: >-
                        The branch or tag that the Stacks follow. The default is the repository's
                        default branch.
                      type: string
                    template:
                      description: >-
                        The `metadata` and `spec` of each Stack. `{{name}}` and `{{folder}}` in a value
                        stand for its own.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - folders
                  type: object
                maxItems: 50
                type: array
              url:
                description: "The repository: `https://host/path`, `ssh://user@host/path` or `user@host:path`."
                minLength: 1
                type: string
              watcher:
                description: The Pod that looks at the repository.
                properties:
                  env:
                    description: "As on a container, except that a `value` is taken literally: `$(NAME)` is not expanded."
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  image:
                    description: >-
                      Any image with Git 2.38 or later, and SSH if `url` needs it. The default is the
                      one for OpenTofu.
                    type: string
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
                    description: As on a container. The default requests 10m of CPU and 64Mi of memory.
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
                type: object
              webhook:
                description: >-
                  Takes signed webhooks on the Service `terrace-watcher-<name>`. One only hurries
                  the next look.
                properties:
                  secretName:
                    description: A Secret whose key `secret` has what the webhooks are signed with.
                    type: string
                required:
                - secretName
                type: object
            required:
            - url
            type: object
          status:
            default:
              observedGeneration: -1
            description: >-
              A view of the Repository's index, its Stacks and its Proposals. It may lag
              behind them.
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
              observedGeneration:
                default: -1
                description: The generation that this status describes.
                format: int64
                type: integer
              problems:
                description: The first 100 folders and Stacks that need a person.
                items:
                  properties:
                    folder:
                      description: The folder.
                      type: string
                    message:
                      description: What is wrong, and what a person can do.
                      type: string
                  type: object
                type: array
              pullRequests:
                description: What each pull request's comment and commit status are to say.
                items:
                  description: What Terrace has to say about one pull request.
                  properties:
                    check:
                      description: "The commit status: Pending, Success or Failure."
                      enum:
                      - Pending
                      - Success
                      - Failure
                      type: string
                    head:
                      description: The commit that this is about.
                      type: string
                    isFinal:
                      description: Nothing more will happen.
                      type: boolean
                    notes:
                      description: What else a reviewer should know.
                      items:
                        type: string
                      type: array
                    number:
                      description: The pull request's number.
                      format: int64
                      minimum: 0.0
                      type: integer
                    parts:
                      description: The Stacks and Releases that it affects, with the destructive ones first.
                      items:
                        description: What a pull request does to one Stack or Release.
                        properties:
                          approvedBy:
                            description: Who approved what was applied.
                            type: string
                          changes:
                            description: Its counts, in words.
                            type: string
                          isDestructive:
                            description: Whether it deletes, replaces or forgets something.
                            type: boolean
                          kind:
                            description: Stack or Release.
                            enum:
                            - Stack
                            - Release
                            type: string
                          message:
                            description: The start of its error or of what it waits for, which may quote the module.
                            type: string
                          name:
                            description: Its name.
                            type: string
                          note:
                            description: What a reviewer should know of it, in Terrace's own words and names.
                            type: string
                          plan:
                            description: The id of the plan, or of a Release's preview.
                            type: string
                          proposal:
                            description: The Proposal that has the details.
                            type: string
                          state:
                            description: How it stands.
                            enum:
                            - Denied
                            - Failed
                            - Asks
                            - Allowed
                            - Applied
                            - Waiting
                            - Running
                            - NotPlanned
                            - Unchanged
                            type: string
                        type: object
                      type: array
                    state:
                      description: Open, Merged or Closed.
                      enum:
                      - Open
                      - Merged
                      - Closed
                      type: string
                    summary:
                      description: The commit status, in a few words.
                      type: string
                  type: object
                type: array
              refs:
                description: The branches and tags that Stacks and Releases follow.
                items:
                  properties:
                    commit:
                      description: Its commit, once the watcher has seen it.
                      type: string
                    name:
                      description: The branch or tag. `HEAD` is the default branch, until its name is known.
                      type: string
                  type: object
                type: array
              stacks:
                description: How many Stacks it has made from folders.
                format: int64
                minimum: 0.0
                type: integer
            type: object
        required:
        - spec
        title: Repository
        type: object
    served: true
    storage: true
    subresources:
      status: {}
