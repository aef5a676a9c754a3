{{- if include "archscaler.webhook.on" . }}
{{- $name := "archscaler-webhook" }}
{{- $secret := include "archscaler.webhook.secret" . }}
{{- $own := dict }}
{{- if eq .Values.webhook.issuer "helm" }}
{{- $own = include "archscaler.webhook.certificate" . | fromYaml }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "archscaler.metadata" (list . $secret) | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- toYaml $own | nindent 2 }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "archscaler.metadata" (list . $name) | nindent 2 }}
  {{- if not $own }}
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: {{ $secret }}
  {{- end }}
spec:
  selector:
    {{- include "archscaler.selector" "controller" | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: 9443}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: archscaler
  labels:
    {{- include "archscaler.labels" . | nindent 4 }}
  {{- if not $own }}
  annotations:
    service.beta.openshift.io/inject-cabundle: "true"
  {{- end }}
webhooks:
  - name: pods.archscaler.io
    clientConfig:
      service: {name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}, path: /mutate-pods}
      {{- with $own }}
      caBundle: {{ get . "ca.crt" }}
      {{- end }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    # A later webhook may add a sidecar.
    reinvocationPolicy: IfNeeded
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ concat (list .Release.Namespace "openshift") .Values.webhook.excludedNamespaces | uniq | toJson }}
    # The webhook would pass over these too, but they must not wait for it.
    matchConditions:
      - name: not-a-system-namespace
        expression: "!request.namespace.startsWith('kube-') && !request.namespace.startsWith('openshift-')"
      - name: not-of-a-daemonset
        expression: "!has(object.metadata.ownerReferences) || !object.metadata.ownerReferences.exists(owner, owner.kind == 'DaemonSet')"
{{- include "archscaler.grant" (dict "root" . "account" "archscaler" "name" $name "kind" "ClusterRole" "rules" "archscaler.rules.webhook") }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "archscaler.metadata" (list . $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "archscaler.selector" "controller" | nindent 6 }}
  policyTypes: [Ingress]
  # The API server is on its hosts' network, which no selector matches.
  ingress:
    - ports:
        - {protocol: TCP, port: 9443}
{{- end }}
{{- else if and (not .Values.dryRun) (not .Values.expander.enabled) (lookup "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "" "archscaler") }}
{{- /* The upgrade that turns the webhook off keeps its rights, or the pods that it has gated would never start. */}}
{{- include "archscaler.grant" (dict "root" . "account" "archscaler" "name" "archscaler-webhook" "kind" "ClusterRole" "rules" "archscaler.rules.webhook") }}
{{- end }}
