{{- with .Values.clusterAPI }}
{{- if and $.Values.operator.enabled .enabled (or .namespace .clusterName .managementSecret) }}
{{- fail "with the operator, only clusterAPI.enabled can be set: its controller finds Cluster API's pools in the default place" }}
{{- end }}
{{- end }}
{{- if and .Values.clusterAPI.enabled (not .Values.clusterAPI.managementSecret) }}
{{- $account := ternary "archscaler-expander" "archscaler" .Values.expander.enabled }}
{{- $rules := or .Values.dryRun .Values.expander.enabled | ternary "archscaler.rules.readClusterAPI" "archscaler.rules.scaleClusterAPI" }}
{{- $grant := dict "root" . "kind" "Role" "account" $account "name" (print $account "-cluster-api") "rules" $rules }}
{{- include "archscaler.grant" (set $grant "namespace" (include "archscaler.clusterAPI.namespace" .)) }}
{{- end }}
