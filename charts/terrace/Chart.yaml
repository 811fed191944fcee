apiVersion: v2
name: terrace
description: Runs infrastructure and upgrades from Kubernetes, as a stateless Metacontroller hook
type: application
version: 0.1.0
appVersion: 0.1.0
# The suffix admits versions such as 1.30.2-eks-1552ad0.
kubeVersion: ">=1.30.0-0"
