# Every key is also in values.schema.json, which refuses a misspelt one.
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

# Install `archscaler operator`, which runs the controller from a ClusterAutoscaler.
operator:
  enabled: false
  # Add minimal CRDs for those of its kinds that the cluster lacks. They outlive the release.
  crds: false

replicas: 2
log:
  format: json
  level: info
extraArgs: []
env: []
volumes: []
volumeMounts: []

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

# Run `archscaler cleanup` in a Job after an uninstall.
cleanup:
  enabled: true

monitoring:
  # These two need the Prometheus operator's CRDs, which OpenShift has.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  # Labels for all three, by which a Prometheus may select them.
  labels: {}

# openshift-machine-api denies traffic that no policy allows.
networkPolicy:
  enabled: true
  # Who may read the metrics, as NetworkPolicy peers. Empty is anyone.
  metricsFrom: []

# Rights for the config's arch.images.inspect: see docs/architectures.md.
inspection:
  # Read the global pull secret, mirror sets and certificate authorities.
  enabled: false
  # Also read pods' own pull secrets, which takes `get` on every Secret.
  podSecrets: true

# Narrow new pods to the architectures that they run on. A dry run has no webhook.
webhook:
  enabled: false
  # Who issues its certificate: openshift (the service CA) or helm.
  issuer: openshift
  # How long a new pod waits for a replica that does not answer.
  timeoutSeconds: 3
  # Besides this one, openshift, openshift-* and kube-*.
  excludedNamespaces: []

# Credentials for the config's pricing.aws: see docs/prices.md.
aws:
  # Ask OpenShift's Cloud Credential Operator for them.
  credentialsRequest: false
  # The role to assume, on a cluster that uses STS.
  roleARN: ""
  # A Secret whose key `credentials` is an AWS credentials file. With
  # credentialsRequest, it defaults to archscaler-aws.
  secretName: ""

# Pools of Cluster API: see docs/cluster-api.md.
clusterAPI:
  enabled: false
  # Their namespace. Empty is the release's or, for openshift-machine-api, openshift-cluster-api.
  namespace: ""
  # Their Cluster. Needed if the namespace holds more than one.
  clusterName: ""
  # If another cluster holds them: a Secret whose key `kubeconfig` gives access to it.
  managementSecret: ""

# Serve prices to a stock autoscaler, in place of the controller: see docs/expander.md.
expander:
  enabled: false
  # A kubernetes.io/tls Secret. Empty asks OpenShift's service CA for one.
  tlsSecret: ""
  # Who may call, as NetworkPolicy peers. The default is the pods of this namespace.
  from:
    - podSelector: {}
