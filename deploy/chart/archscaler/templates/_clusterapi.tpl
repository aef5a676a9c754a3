{{- define "archscaler.clusterAPI.namespace" -}}
{{ .Values.clusterAPI.namespace | default (eq .Release.Namespace "openshift-machine-api" | ternary "openshift-cluster-api" .Release.Namespace) }}
{{- end }}

{{- define "archscaler.clusterAPI.args" }}
{{- if .Values.clusterAPI.enabled }}
- {{ print "--cluster-api-namespace=" (include "archscaler.clusterAPI.namespace" .) | quote }}
{{- with .Values.clusterAPI.clusterName }}
- {{ print "--cluster-name=" . | quote }}
{{- end }}
{{- if .Values.clusterAPI.managementSecret }}
- --management-kubeconfig=/etc/archscaler/management/kubeconfig
{{- end }}
{{- end }}
{{- end }}

{{- define "archscaler.clusterAPI.mounts" }}
{{- if and .Values.clusterAPI.enabled .Values.clusterAPI.managementSecret }}
- {name: management, mountPath: /etc/archscaler/management, readOnly: true}
{{- end }}
{{- end }}

{{- define "archscaler.clusterAPI.volumes" }}
{{- if and .Values.clusterAPI.enabled .Values.clusterAPI.managementSecret }}
- name: management
  secret: {secretName: {{ quote .Values.clusterAPI.managementSecret }}}
{{- end }}
{{- end }}

{{/* Each provider has kinds of its own for its templates, hence the star. */}}
{{- define "archscaler.rules.readClusterAPI" }}
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters, machinedeployments, machinepools, machines, machinesets]
  verbs: [list, watch]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: ["*"]
  verbs: [list, watch]
- apiGroups: [controlplane.cluster.x-k8s.io]
  resources: [awsmanagedcontrolplanes]
  verbs: [list, watch]
{{- end }}

{{- define "archscaler.rules.removeClusterAPI" }}
{{- include "archscaler.rules.readClusterAPI" . }}
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments, machinepools, machinesets]
  verbs: [get, patch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machines]
  verbs: [patch, delete]
{{- end }}

{{- define "archscaler.rules.scaleClusterAPI" }}
{{- include "archscaler.rules.removeClusterAPI" . }}
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments/scale, machinepools/scale, machinesets/scale]
  verbs: [get, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- end }}
