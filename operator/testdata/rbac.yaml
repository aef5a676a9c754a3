# All that the operator needs. The live test runs it with this and no more.
{apiVersion: v1, kind: ServiceAccount, metadata: {name: archscaler-operator, namespace: openshift-machine-api}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: archscaler-operator}
rules:
- {apiGroups: [autoscaling.openshift.io], resources: [clusterautoscalers], verbs: [get, list, watch]}
- {apiGroups: [autoscaling.openshift.io], resources: [clusterautoscalers/finalizers], verbs: [update]}
- {apiGroups: [operator.openshift.io], resources: [kubedeschedulers], verbs: [get, list, watch]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: archscaler-operator, namespace: openshift-machine-api}
rules:
- {apiGroups: [autoscaling.openshift.io], resources: [machineautoscalers], verbs: [get, list, watch, update]}
- {apiGroups: [autoscaling.openshift.io], resources: [machineautoscalers/status], verbs: [update]}
- {apiGroups: [machine.openshift.io], resources: [machinesets], verbs: [get, list, watch, patch]}
- {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch]}
- {apiGroups: [apps], resources: [deployments], resourceNames: [archscaler-default], verbs: [create, patch, delete]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [archscaler], verbs: [update]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [archscaler-operator], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: archscaler-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: archscaler-operator}
subjects: [{kind: ServiceAccount, name: archscaler-operator, namespace: openshift-machine-api}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: archscaler-operator, namespace: openshift-machine-api}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: archscaler-operator}
subjects: [{kind: ServiceAccount, name: archscaler-operator, namespace: openshift-machine-api}]
