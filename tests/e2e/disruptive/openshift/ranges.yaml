# Stands in for what OpenShift's constraint `restricted-v2` does about users, in namespaces with the label `first-user`.
# A Pod that names no user gets the first of the namespace's 10,000, and one that names an id outside them is refused.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: user-ranges}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  reinvocationPolicy: Never
  variables:
  - {name: first, expression: "int(namespaceObject.metadata.labels['first-user'])"}
  mutations:
  # The group stays the image's, which is root's for the engines, as it is on OpenShift.
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: |
        Object{spec: Object.spec{securityContext: Object.spec.securityContext{
          runAsUser: object.spec.?securityContext.?runAsUser.orValue(variables.first),
          fsGroup: object.spec.?securityContext.?fsGroup.orValue(variables.first)
        }}}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: user-ranges}
spec:
  policyName: user-ranges
  matchResources:
    namespaceSelector: {matchExpressions: [{key: first-user, operator: Exists}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: user-ranges}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  variables:
  - {name: first, expression: "int(namespaceObject.metadata.labels['first-user'])"}
  - name: named
    expression: |
      [object.spec.securityContext.runAsUser, object.spec.securityContext.fsGroup]
        + object.spec.containers.map(it, it.?securityContext.?runAsUser.orValue(variables.first))
        + object.spec.?initContainers.orValue([]).map(it, it.?securityContext.?runAsUser.orValue(variables.first))
  validations:
  - expression: variables.named.all(id, id >= variables.first && id < variables.first + 10000)
    message: an id is outside the namespace's range
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: user-ranges}
spec:
  policyName: user-ranges
  validationActions: [Deny]
  matchResources:
    namespaceSelector: {matchExpressions: [{key: first-user, operator: Exists}]}
