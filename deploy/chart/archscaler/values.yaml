# Install in the namespace of the pools: on OpenShift, openshift-machine-api.

# Required: what `make image IMAGE=...` pushed.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# Log what would be done, with read-only access to the cluster.
dryRun: false

# The controller's config, as a map or as text (--set-file config=config.yaml).
# While it is empty, the ConfigMap `archscaler` is yours to write.
config: null

replicas: 2
log:
  format: json
  level: info
extraArgs: []
env: []

resources:
  requests: {cpu: 50m, memory: 128Mi}
priorityClassName: system-cluster-critical
podAnnotations: {}
nodeSelector: {}
# By default the pods prefer control-plane nodes, which archscaler never removes.
affinity: {}
tolerations:
  - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}

# openshift-machine-api denies traffic that no policy allows.
networkPolicy:
  enabled: true
  # Who may read the metrics, as NetworkPolicy peers. Empty is anyone.
  metricsFrom: []
