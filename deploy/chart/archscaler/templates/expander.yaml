{{- if .Values.expander.enabled }}
{{- $name := "archscaler-expander" }}
{{- $tls := .Values.expander.tlsSecret | default "archscaler-expander-tls" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "archscaler.metadata" (list . $name) | nindent 2 }}
{{- include "archscaler.grant" (dict "root" . "account" $name "name" $name "kind" "Role" "rules" "archscaler.rules.readPools") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "archscaler.metadata" (list . $name) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "archscaler.selector" "expander" | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "archscaler.selector" "expander" | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "archscaler.pod" . | nindent 6 }}
      affinity:
        {{- ternary (include "archscaler.affinity" "expander") (toYaml .Values.affinity) (empty .Values.affinity) | nindent 8 }}
      tolerations:
        {{- toYaml .Values.tolerations | nindent 8 }}
      containers:
        - name: archscaler
          {{- include "archscaler.container" . | nindent 10 }}
          args:
            - expander
            - --namespace={{ .Release.Namespace }}
            - --cert-dir=/var/run/secrets/tls
            - --log-format={{ .Values.log.format }}
            - --log-level={{ .Values.log.level }}
            {{- with include "archscaler.clusterAPI.args" . }}{{ trim . | nindent 12 }}{{ end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- include "archscaler.aws.env" . | nindent 12 }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7000}
          readinessProbe:
            tcpSocket: {port: grpc}
          volumeMounts:
            - {name: tls, mountPath: /var/run/secrets/tls, readOnly: true}
            {{- include "archscaler.aws.mounts" . | nindent 12 }}
            {{- with include "archscaler.clusterAPI.mounts" . }}{{ trim . | nindent 12 }}{{ end }}
      volumes:
        - name: tls
          secret: {secretName: {{ quote $tls }}}
        {{- include "archscaler.aws.volumes" . | nindent 8 }}
        {{- with include "archscaler.clusterAPI.volumes" . }}{{ trim . | nindent 8 }}{{ end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "archscaler.metadata" (list . $name) | nindent 2 }}
  {{- if not .Values.expander.tlsSecret }}
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: {{ $tls }}
  {{- end }}
spec:
  selector:
    {{- include "archscaler.selector" "expander" | nindent 4 }}
  ports:
    - {name: grpc, port: 7000, targetPort: grpc}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "archscaler.metadata" (list . $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "archscaler.selector" "expander" | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {protocol: TCP, port: 7000}
      from:
        {{- required "expander.from must name the autoscaler's pods" (.Values.expander.from | default nil) | toYaml | nindent 8 }}
  egress:
    - {}
{{- end }}
{{- end }}
