{{/* The controller's rights. A dry run has only the first two sets. */}}

{{- define "archscaler.rules.readCluster" }}
- apiGroups: [""]
  resources: [limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [daemonsets, deployments, replicasets, statefulsets]
  verbs: [list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [csinodes, storageclasses]
  verbs: [list, watch]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [list, watch]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list, watch]
- apiGroups: [config.openshift.io]
  resources: [clusterversions]
  verbs: [list, watch]
- apiGroups: [machineconfiguration.openshift.io]
  resources: [machineconfigpools]
  verbs: [list, watch]
{{- end }}

{{- define "archscaler.rules.readPools" }}
- apiGroups: [machine.openshift.io]
  resources: [machines, machinesets]
  verbs: [list, watch]
- apiGroups: [autoscaling.openshift.io]
  resources: [machineautoscalers]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [list, watch]
{{- if not .Values.expander.enabled }}
{{- include "archscaler.rules.readLeases" . }}
{{- end }}
{{- end }}

{{- define "archscaler.rules.readLeases" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [list, watch]
{{- end }}

{{- define "archscaler.rules.writeCluster" }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, patch]
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- end }}

{{- define "archscaler.rules.writePools" }}
- apiGroups: [machine.openshift.io]
  resources: [machinesets/scale]
  verbs: [get, update]
{{- include "archscaler.rules.removeMachines" . }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [archscaler-state, archscaler-status]
  verbs: [get, create, patch]
{{- include "archscaler.rules.lease" (list "archscaler") }}
{{- end }}

{{- define "archscaler.rules.removeMachines" }}
- apiGroups: [machine.openshift.io]
  resources: [machinesets]
  verbs: [get, patch]
- apiGroups: [machine.openshift.io]
  resources: [machines]
  verbs: [get, list, patch, delete]
- apiGroups: [machine.openshift.io]
  resources: [machines/status]
  verbs: [patch]
{{- end }}

{{/* Takes the leases' names. RBAC cannot limit a plain create by name. */}}
{{- define "archscaler.rules.lease" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ join ", " . }}]
  verbs: [get, update]
{{- end }}
