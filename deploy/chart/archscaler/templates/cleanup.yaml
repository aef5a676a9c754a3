{{- define "archscaler.rules.cleanupCluster" }}
{{- include "archscaler.rules.readCluster" . }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, patch]
- apiGroups: [""]
  resources: [pods, pods/status]
  verbs: [patch]
{{- end }}

{{- define "archscaler.rules.cleanupPools" }}
{{- include "archscaler.rules.readPools" . }}
{{- if .Values.expander.enabled }}
{{- include "archscaler.rules.readLeases" . }}
{{- end }}
{{- include "archscaler.rules.removeMachines" . }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [archscaler-state, archscaler-status]
  verbs: [delete]
{{- include "archscaler.rules.lease" (list "archscaler" "archscaler-operator") }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [archscaler, archscaler-operator]
  verbs: [delete]
{{- if .Values.operator.enabled }}
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [archscaler-default]
  verbs: [get, delete]
{{- end }}
{{- end }}

{{- /*
The Job runs once the controller has lost its right to write, so the two cannot
race: after an uninstall, or after an upgrade or a rollback from a real run to
one that only reads. It has rights of its own, for that moment only.
*/}}
{{- $when := "post-delete" }}
{{- if or .Values.dryRun .Values.expander.enabled }}
{{- $when = "" }}
{{- if lookup "v1" "ConfigMap" .Release.Namespace "archscaler-state" }}
{{- $when = "post-install,post-upgrade,post-rollback,post-delete" }}
{{- else if lookup "v1" "Namespace" "" .Release.Namespace }}
{{- /* A rollback runs the hooks that its target stored. `helm template` finds no namespace, and so gives no right to write. */}}
{{- $when = "post-rollback" }}
{{- end }}
{{- end }}
{{- if and .Values.cleanup.enabled $when }}
{{- $hook := printf "helm.sh/hook: %s\nhelm.sh/hook-delete-policy: before-hook-creation,hook-succeeded" $when }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "archscaler.metadata" (list . "archscaler-cleanup") | nindent 2 }}
  annotations:
    {{- $hook | nindent 4 }}
{{- $grant := dict "root" . "account" "archscaler-cleanup" "name" "archscaler-cleanup" "annotations" $hook }}
{{- include "archscaler.grant" (merge (dict "kind" "ClusterRole" "rules" "archscaler.rules.cleanupCluster") $grant) }}
{{- include "archscaler.grant" (merge (dict "kind" "Role" "rules" "archscaler.rules.cleanupPools") $grant) }}
{{- if and .Values.clusterAPI.enabled (not .Values.clusterAPI.managementSecret) }}
{{- $role := dict "kind" "Role" "name" "archscaler-cleanup-cluster-api" "namespace" (include "archscaler.clusterAPI.namespace" .) }}
{{- include "archscaler.grant" (merge (set $role "rules" "archscaler.rules.removeClusterAPI") $grant) }}
{{- end }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "archscaler.metadata" (list . "archscaler-cleanup") | nindent 2 }}
  annotations:
    {{- $hook | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "archscaler.selector" "cleanup" | nindent 6 }}
  policyTypes: [Egress]
  egress:
    - {}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "archscaler.metadata" (list . "archscaler-cleanup") | nindent 2 }}
  annotations:
    {{- $hook | nindent 4 }}
    helm.sh/hook-weight: "1"
spec:
  backoffLimit: 2
  template:
    metadata:
      labels:
        {{- include "archscaler.selector" "cleanup" | nindent 8 }}
    spec:
      serviceAccountName: archscaler-cleanup
      restartPolicy: Never
      {{- include "archscaler.pod" . | nindent 6 }}
      affinity:
        {{- default (include "archscaler.affinity" "cleanup" | fromYaml) .Values.affinity | toYaml | nindent 8 }}
      tolerations:
        {{- /* The only room may be on a node that is still held. */}}
        {{- append .Values.tolerations (dict "key" "archscaler.io/reserved" "operator" "Exists") | toYaml | nindent 8 }}
      containers:
        - name: cleanup
          {{- include "archscaler.container" . | nindent 10 }}
          args:
            - cleanup
            - --namespace={{ .Release.Namespace }}
            {{- if .Values.operator.enabled }}
            - --operator
            {{- end }}
            {{- with include "archscaler.clusterAPI.args" . }}{{ trim . | nindent 12 }}{{ end }}
      {{- with include "archscaler.clusterAPI.mounts" . }}
          volumeMounts:
            {{- trim . | nindent 12 }}
      volumes:
        {{- include "archscaler.clusterAPI.volumes" $ | trim | nindent 8 }}
      {{- end }}
{{- end }}
