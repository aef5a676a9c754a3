{{- if and .Values.inspection.enabled (not .Values.expander.enabled) }}
{{- include "archscaler.grant" (dict "root" . "account" "archscaler" "name" "archscaler-inspection" "kind" "ClusterRole" "rules" "archscaler.rules.inspection") }}
{{- end }}
