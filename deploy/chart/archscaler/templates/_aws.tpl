{{/* Credentials for prices from AWS. All of these are empty without any. */}}

{{- define "archscaler.aws.secret" -}}
{{ .Values.aws.secretName | default (ternary "archscaler-aws" "" .Values.aws.credentialsRequest) }}
{{- end }}

{{- define "archscaler.aws.tokenDir" -}}
/var/run/secrets/openshift/serviceaccount
{{- end }}

{{- define "archscaler.aws.env" -}}
{{- if include "archscaler.aws.secret" . -}}
- {name: AWS_SHARED_CREDENTIALS_FILE, value: /var/run/secrets/aws/credentials}
{{- end }}
{{- end }}

{{- define "archscaler.aws.mounts" -}}
{{- if include "archscaler.aws.secret" . -}}
- {name: aws-credentials, mountPath: /var/run/secrets/aws, readOnly: true}
- {name: aws-token, mountPath: {{ include "archscaler.aws.tokenDir" . }}, readOnly: true}
{{- end }}
{{- end }}

{{/* The Secret is optional, since scaling must not wait for prices. The token is for STS. */}}
{{- define "archscaler.aws.volumes" -}}
{{- with include "archscaler.aws.secret" . -}}
- name: aws-credentials
  secret: {secretName: {{ quote . }}, optional: true}
- name: aws-token
  projected:
    sources:
      - serviceAccountToken: {path: token, audience: openshift}
{{- end }}
{{- end }}
