{{- with .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "archscaler.metadata" (list $ "archscaler") | nindent 2 }}
data:
  config.yaml: {{ kindIs "string" . | ternary . (toYaml .) | toJson }}
{{- end }}
