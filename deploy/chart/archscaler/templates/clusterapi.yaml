{{- if and .Values.clusterAPI.enabled (not .Values.clusterAPI.managementSecret) }}
{{- $account := ternary "archscaler-expander" "archscaler" .Values.expander.enabled }}
{{- $grant := dict "root" . "kind" "Role" "account" $account "name" (print $account "-cluster-api") "rules" "archscaler.rules.clusterAPI" }}
{{- include "archscaler.grant" (set $grant "namespace" (include "archscaler.clusterAPI.namespace" .)) }}
{{- end }}
