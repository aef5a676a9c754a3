# Every key, away from its default.
expander:
  weights: {price: 0.5, utilization: 2}
  preferences: ignore
nodes:
  reserved: {cpu: 1, memory: 2Gi}
arch:
  assume: [amd64, arm64]
  performance: {arm64: 1.2}
pricing:
  spotDiscount: 0.6
  prices: {m6i.xlarge: 0.15}
  spotPrices: {m6i.xlarge: 0.05}
resourceLimits:
  maxNodesTotal: 24
  cores: {min: 8, max: 128}
  memory: {min: 4}
  gpus: [{type: t4, min: 0, max: 16}]
  maxHourlyCost: 30.5
podPriorityThreshold: 0
maxNodeProvisionTime: 20m
maxPodGracePeriod: 0
skipNodesWithLocalStorage: false
ignoreDaemonsetsUtilization: true
startupTaints: [example.com/warming]
health: {okTotalUnreadyCount: 0, maxTotalUnreadyPercentage: 33.3}
scaleUp:
  newPodScaleUpDelay: 10s
  batchWindow: {quiet: 0s, max: 500ms}
  steering: {enabled: false, maxHold: 30s}
  headroom:
  - name: burst
    replicas: 2
    requests: {cpu: 0.5, memory: 1Gi, nvidia.com/gpu: 1}
    nodeSelector: &team {team: ci}
    tolerations: [{key: ci, operator: Exists, effect: NoSchedule}]
scaleDown:
  enabled: false
  delayAfterAdd: 1m
  delayAfterDelete: 2m
  delayAfterFailure: 0s
  unneededTime: 4m
  unreadyTime: 5m
  utilizationThreshold: 0.4
  gpuUtilizationThreshold: 0.3
  maxDrainTime: 1h30m
consolidation:
  enabled: false
  minNodeAge: 1h
  minSavings: 0
  maxDisruptedNodes: 2
  allowSpot: true
  windows: [{schedule: "CRON_TZ=Europe/Berlin 0 22 * * MON-FRI", duration: 8h}]
descheduler:
  removePodsViolatingNodeTaints:
    enabled: true
    includePreferNoSchedule: true
    includedTaints: [dedicated]
    excludedTaints: [dedicated=ci]
    namespaces: {exclude: [kube-system]}
    labelSelector:
      matchExpressions: [{key: tier, operator: In, values: [batch]}]
  interval: 5m
  maxNoOfPodsToEvictPerNode: 0
  maxNoOfPodsToEvictPerNamespace: 2
  maxNoOfPodsToEvictTotal: 3
  evictLocalStoragePods: true
  ignorePvcPods: true
  ignorePodsWithoutPDB: true
  minPodAge: 5m
  minReplicas: 2
  priorityThreshold: 1000
pools:
- match: {name: ".*-spot", labels: *team}
  hourlyPrice: 0.07
  weight: 2
  priority: -1
  maxNodeProvisionTime: 5m
  scaleDown: {enabled: true, unneededTime: 2m, unreadyTime: 3m, utilizationThreshold: 0.7, gpuUtilizationThreshold: 0.8}
  consolidation: {enabled: true}
