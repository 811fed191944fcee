apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: metacontroller
  namespace: metacontroller
spec:
  template:
    spec:
      containers:
      - name: metacontroller
        args:
        # Each sync makes a request, and the default allows 5 a second for all parents together.
        - --client-go-qps=200
        - --client-go-burst=400
        # A flush syncs every parent, and edits queue behind those. It stays as a net for an event that was dropped.
        - --cache-flush-interval=6h
        # Level 4 writes a line for every sync.
        - --zap-log-level=info
        # As in Metacontroller's own manifests, whose arguments these replace.
        - --discovery-interval=20s
        # The controllers with this label belong to other shards, if there are any.
        - --target-label-selector=!terrace.dev/shard
        env:
        # The walk over all parents makes much garbage. This trades memory for processor time.
        - {name: GOGC, value: "200"}
        resources:
          requests: {cpu: "1", memory: 1536Mi}
