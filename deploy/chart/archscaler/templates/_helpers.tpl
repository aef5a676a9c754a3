{{/* Names are fixed, since a cluster has one archscaler, with one lease. */}}

{{- define "archscaler.labels" -}}
app.kubernetes.io/name: archscaler
{{- end }}

{{/* The name of the Deployment and of its ServiceAccount. */}}
{{- define "archscaler.name" -}}
{{ ternary "archscaler-operator" "archscaler" .Values.operator.enabled }}
{{- end }}

{{/* Takes (list $ NAME). */}}
{{- define "archscaler.metadata" -}}
name: {{ index . 1 }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "archscaler.labels" . | nindent 2 }}
{{- end }}

{{/* The labels of a pod. Takes its component. */}}
{{- define "archscaler.selector" -}}
app.kubernetes.io/name: archscaler
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/*
A role and its binding. Takes a dict: root, kind (Role or ClusterRole), name,
account, rules (the name of a template) and, optionally, annotations (text) and
the namespace of a Role.
*/}}
{{- define "archscaler.grant" -}}
{{- range $kind := list .kind (print .kind "Binding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $.name }}
  {{- if eq $.kind "Role" }}
  namespace: {{ $.namespace | default $.root.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- include "archscaler.labels" $ | nindent 4 }}
  {{- with $.annotations }}
  annotations:
    {{- . | nindent 4 }}
  {{- end }}
{{- if eq $kind $.kind }}
rules:
  {{- include $.rules $.root | trim | nindent 2 }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $.kind }}, name: {{ $.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $.account }}, namespace: {{ $.root.Release.Namespace | quote }}}
{{- end }}
{{- end }}
{{- end }}

{{/* What all our pods share. The user is left to OpenShift, or else to the image. */}}
{{- define "archscaler.pod" -}}
priorityClassName: {{ .Values.priorityClassName | quote }}
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
nodeSelector:
  {{- merge (dict "kubernetes.io/os" "linux") .Values.nodeSelector | toYaml | nindent 2 }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "archscaler.container" -}}
image: {{ required "set image to what `make image IMAGE=...` pushed" .Values.image | quote }}
imagePullPolicy: {{ .Values.imagePullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources:
  {{- toYaml .Values.resources | nindent 2 }}
{{- end }}

{{/* Naming both architectures lets archscaler plan its own pods on either. Takes the component. */}}
{{- define "archscaler.affinity" -}}
nodeAffinity:
  requiredDuringSchedulingIgnoredDuringExecution:
    nodeSelectorTerms:
      - matchExpressions:
          - {key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}
  preferredDuringSchedulingIgnoredDuringExecution:
    - weight: 100
      preference:
        matchExpressions:
          - {key: node-role.kubernetes.io/control-plane, operator: Exists}
podAntiAffinity:
  preferredDuringSchedulingIgnoredDuringExecution:
    - weight: 100
      podAffinityTerm:
        topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels:
            {{- include "archscaler.selector" . | nindent 12 }}
{{- end }}
