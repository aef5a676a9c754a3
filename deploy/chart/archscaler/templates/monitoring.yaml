{{- define "archscaler.monitoringMetadata" -}}
{{ include "archscaler.metadata" . }}
{{- with (first .).Values.monitoring.labels }}
{{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- if and .Values.expander.enabled .Values.monitoring.alerts }}
{{- fail "the alerts are the controller's, and would fire without one: unset monitoring.alerts or expander.enabled" }}
{{- end }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "archscaler.monitoringMetadata" (list . "archscaler") | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "archscaler.selector" "controller" | nindent 6 }}
  endpoints:
    - {port: metrics, interval: 30s}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "archscaler.monitoringMetadata" (list . "archscaler") | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "archscaler.monitoringMetadata" (list . "archscaler-dashboard") | nindent 2 }}
    grafana_dashboard: "1"
data:
  archscaler.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
