{{- if not .Values.expander.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "archscaler.metadata" (list . "archscaler") | nindent 2 }}
{{- /* The operator's controller gets its pull secrets from here. */}}
{{- if and .Values.operator.enabled .Values.imagePullSecrets }}
imagePullSecrets:
  {{- toYaml .Values.imagePullSecrets | nindent 2 }}
{{- end }}
{{- $read := dict "root" . "account" "archscaler" "name" "archscaler-read" }}
{{- include "archscaler.grant" (merge (dict "kind" "ClusterRole" "rules" "archscaler.rules.readCluster") $read) }}
{{- include "archscaler.grant" (merge (dict "kind" "Role" "rules" "archscaler.rules.readPools") $read) }}
{{- if not .Values.dryRun }}
{{- $write := dict "root" . "account" "archscaler" "name" "archscaler-write" }}
{{- include "archscaler.grant" (merge (dict "kind" "ClusterRole" "rules" "archscaler.rules.writeCluster") $write) }}
{{- include "archscaler.grant" (merge (dict "kind" "Role" "rules" "archscaler.rules.writePools") $write) }}
{{- end }}
{{- end }}
