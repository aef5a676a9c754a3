{{- define "archscaler.rules.operatorCluster" }}
- apiGroups: [autoscaling.openshift.io]
  resources: [clusterautoscalers]
  verbs: [get, list, watch]
- apiGroups: [autoscaling.openshift.io]
  resources: [clusterautoscalers/finalizers]
  verbs: [update]
- apiGroups: [operator.openshift.io]
  resources: [kubedeschedulers]
  verbs: [get, list, watch]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- if ne .Release.Namespace "openshift-machine-api" }}
{{- /* OpenShift's operator is looked for in a namespace that need not exist, and so can hold no Role. */}}
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, list, watch]
{{- end }}
{{- end }}

{{- define "archscaler.rules.operatorPools" }}
- apiGroups: [autoscaling.openshift.io]
  resources: [machineautoscalers]
  verbs: [get, list, watch, update]
- apiGroups: [autoscaling.openshift.io]
  resources: [machineautoscalers/status]
  verbs: [update]
- apiGroups: [machine.openshift.io]
  resources: [machinesets]
  verbs: [get, list, watch, patch]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [archscaler-default]
  verbs: [create, patch, delete]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [archscaler]
  verbs: [update]
{{- include "archscaler.rules.lease" (list "archscaler-operator") }}
{{- end }}

{{- if .Values.operator.enabled }}
{{- $others := dict "dryRun" .Values.dryRun "aws" (include "archscaler.aws.secret" .) }}
{{- range $key := list "expander" "webhook" }}
{{- $_ := set $others $key (index $.Values $key).enabled }}
{{- end }}
{{- range $key, $set := $others }}
{{- if $set }}
{{- fail (printf "the operator starts a plain controller, without %s: unset that or operator.enabled" $key) }}
{{- end }}
{{- end }}
{{- if .Values.config }}
{{- fail "the operator writes to the ConfigMap archscaler, so Helm cannot own it: unset config, and edit the ConfigMap" }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "archscaler.metadata" (list . "archscaler-operator") | nindent 2 }}
{{- $grant := dict "root" . "account" "archscaler-operator" "name" "archscaler-operator" }}
{{- include "archscaler.grant" (merge (dict "kind" "ClusterRole" "rules" "archscaler.rules.operatorCluster") $grant) }}
{{- include "archscaler.grant" (merge (dict "kind" "Role" "rules" "archscaler.rules.operatorPools") $grant) }}

{{- if .Values.operator.crds }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- if not ($.Capabilities.APIVersions.Has (printf "%s/%s/%s" $crd.spec.group (first $crd.spec.versions).name $crd.spec.names.kind)) }}
---
{{- /* Deleting a CRD would delete the administrator's objects. */}}
{{ merge $crd (dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep"))) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
