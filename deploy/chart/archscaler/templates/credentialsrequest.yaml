{{- if .Values.aws.credentialsRequest }}
apiVersion: cloudcredential.openshift.io/v1
kind: CredentialsRequest
metadata:
  name: archscaler
  namespace: openshift-cloud-credential-operator
  labels:
    {{- include "archscaler.labels" . | nindent 4 }}
spec:
  secretRef: {name: {{ include "archscaler.aws.secret" . | quote }}, namespace: {{ .Release.Namespace | quote }}}
  serviceAccountNames: [{{ ternary "archscaler-expander" "archscaler" .Values.expander.enabled }}]
  cloudTokenPath: {{ include "archscaler.aws.tokenDir" . }}/token
  providerSpec:
    apiVersion: cloudcredential.openshift.io/v1
    kind: AWSProviderSpec
    {{- with .Values.aws.roleARN }}
    stsIAMRoleARN: {{ quote . }}
    {{- end }}
    statementEntries:
      - effect: Allow
        action: ["pricing:GetProducts", "ec2:DescribeSpotPriceHistory", "ec2:DescribeInstanceTypes"]
        resource: "*"
{{- end }}
