# Metacontroller's requests for single objects, so that tests can count its writes and syncs in one namespace.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: None
  nonResourceURLs: ["*"]
- level: Metadata
  users: ["system:serviceaccount:metacontroller:metacontroller"]
  verbs: [get, create, update, patch, delete]
