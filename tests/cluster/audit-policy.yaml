# Metacontroller's requests for single objects, so that tests can count its writes and syncs in one namespace. The
# second account is the watcher of `benches/cluster/run repository`.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: None
  nonResourceURLs: ["*"]
- level: Metadata
  users: ["system:serviceaccount:metacontroller:metacontroller", "system:serviceaccount:default:terrace-watcher-monorepo"]
  verbs: [get, create, update, patch, delete]
