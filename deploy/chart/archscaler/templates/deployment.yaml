{{- if not .Values.expander.enabled }}
{{- $component := ternary "operator" "controller" .Values.operator.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "archscaler.metadata" (list . (include "archscaler.name" .)) | nindent 2 }}
spec:
  {{- /* A dry run holds no lease, so each replica would report the same plan. */}}
  replicas: {{ ternary (min 1 .Values.replicas) .Values.replicas .Values.dryRun }}
  selector:
    matchLabels:
      {{- include "archscaler.selector" $component | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "archscaler.selector" $component | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "archscaler.name" . }}
      {{- include "archscaler.pod" . | nindent 6 }}
      affinity:
        {{- if .Values.affinity }}
        {{- toYaml .Values.affinity | nindent 8 }}
        {{- else }}
        {{- include "archscaler.affinity" $component | nindent 8 }}
        {{- end }}
      tolerations:
        {{- toYaml .Values.tolerations | nindent 8 }}
      containers:
        - name: archscaler
          {{- include "archscaler.container" . | nindent 10 }}
          args:
            {{- if .Values.operator.enabled }}
            - operator
            - {{ print "--image=" .Values.image | quote }}
            {{- else }}
            - run
            {{- end }}
            - --namespace={{ .Release.Namespace }}
            - --log-format={{ .Values.log.format }}
            - --log-level={{ .Values.log.level }}
            {{- if .Values.dryRun }}
            - --dry-run
            {{- end }}
            {{- if include "archscaler.webhook.on" . }}
            - --webhook-address=:9443
            - --webhook-cert-dir=/var/run/secrets/webhook
            {{- end }}
            {{- if not .Values.operator.enabled }}
            {{- with include "archscaler.clusterAPI.args" . }}{{ trim . | nindent 12 }}{{ end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- include "archscaler.aws.env" . | nindent 12 }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8085}
            {{- if include "archscaler.webhook.on" . }}
            - {name: webhook, containerPort: 9443}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          volumeMounts:
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
            {{- include "archscaler.aws.mounts" . | nindent 12 }}
            {{- with include "archscaler.clusterAPI.mounts" . }}{{ trim . | nindent 12 }}{{ end }}
            {{- if include "archscaler.webhook.on" . }}
            - {name: webhook-tls, mountPath: /var/run/secrets/webhook, readOnly: true}
            {{- end }}
      volumes:
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}
        {{- include "archscaler.aws.volumes" . | nindent 8 }}
        {{- with include "archscaler.clusterAPI.volumes" . }}{{ trim . | nindent 8 }}{{ end }}
        {{- if include "archscaler.webhook.on" . }}
        - name: webhook-tls
          secret: {secretName: {{ include "archscaler.webhook.secret" . }}}
        {{- end }}
{{- if and (gt (int .Values.replicas) 1) (not .Values.dryRun) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "archscaler.metadata" (list . "archscaler") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "archscaler.selector" "controller" | nindent 6 }}
{{- end }}
{{- end }}
