{{/* The admission webhook, and the rights for image inspection. */}}

{{/* Is empty unless the webhook is served. A dry run changes no pod. */}}
{{- define "archscaler.webhook.on" -}}
{{- if and .Values.webhook.enabled (not .Values.dryRun) (not .Values.expander.enabled) }}true{{ end }}
{{- end }}

{{/* Gives ca.crt, tls.crt and tls.key in base64, as YAML. An upgrade keeps those that it finds. */}}
{{- define "archscaler.webhook.certificate" -}}
{{- $stored := (lookup "v1" "Secret" .Release.Namespace "archscaler-webhook-own-tls").data | default dict }}
{{- if hasKey $stored "ca.crt" }}
{{- toYaml $stored }}
{{- else }}
{{- $host := printf "archscaler-webhook.%s.svc" .Release.Namespace }}
{{- $ca := genCA "archscaler-webhook-ca" 3650 }}
{{- $serving := genSignedCert "archscaler-webhook" nil (list $host) 3650 $ca }}
{{- toYaml (dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $serving.Cert) "tls.key" (b64enc $serving.Key)) }}
{{- end }}
{{- end }}

{{/* Each issuer has a name of its own, so that changing it never takes over the other's Secret. */}}
{{- define "archscaler.webhook.secret" -}}
{{- $names := dict "openshift" "archscaler-webhook-tls" "helm" "archscaler-webhook-own-tls" }}
{{- get $names .Values.webhook.issuer | required "webhook.issuer must be openshift or helm" }}
{{- end }}

{{- define "archscaler.rules.webhook" }}
- apiGroups: [""]
  resources: [pods]
  verbs: [patch]
- apiGroups: [multiarch.openshift.io]
  resources: [clusterpodplacementconfigs]
  verbs: [get]
{{- end }}

{{- define "archscaler.rules.inspection" }}
- apiGroups: [""]
  resources: [secrets]
  {{- if not .Values.inspection.podSecrets }}
  resourceNames: [pull-secret]
  {{- end }}
  verbs: [get]
- apiGroups: [""]
  resources: [configmaps, serviceaccounts]
  verbs: [get]
- apiGroups: [config.openshift.io]
  resources: [images]
  verbs: [get]
- apiGroups: [config.openshift.io]
  resources: [imagedigestmirrorsets, imagetagmirrorsets]
  verbs: [list]
- apiGroups: [operator.openshift.io]
  resources: [imagecontentsourcepolicies]
  verbs: [list]
{{- end }}
