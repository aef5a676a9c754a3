{{- if not .Values.expander.enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "archscaler.metadata" (list . "archscaler") | nindent 2 }}
    app.kubernetes.io/component: controller
spec:
  selector:
    {{- include "archscaler.selector" "controller" | nindent 4 }}
  ports:
    - {name: metrics, port: 8085, targetPort: 8085}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "archscaler.metadata" (list . "archscaler") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "archscaler.labels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {protocol: TCP, port: 8085}
      {{- with .Values.networkPolicy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  # The API server, registries and price lists have no addresses that a chart could know.
  egress:
    - {}
{{- end }}
{{- end }}
