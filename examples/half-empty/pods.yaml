# The billing pods need amd64, and fit on one node. The web pods run on either architecture.
apiVersion: v1
kind: Pod
metadata:
  name: billing-0
  namespace: apps
  labels: {app: billing}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: billing, controller: true}]
spec:
  nodeName: worker-1
  nodeSelector: {kubernetes.io/arch: amd64}
  containers:
  - {name: main, image: registry.example/billing:1, resources: {requests: {cpu: 2, memory: 2Gi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: billing-1
  namespace: apps
  labels: {app: billing}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: billing, controller: true}]
spec:
  nodeName: worker-2
  nodeSelector: {kubernetes.io/arch: amd64}
  containers:
  - {name: main, image: registry.example/billing:1, resources: {requests: {cpu: 1, memory: 2Gi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-0
  namespace: apps
  labels: {app: web}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]
spec:
  nodeName: worker-3
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}]
  containers:
  - {name: main, image: registry.example/web:1, resources: {requests: {cpu: 1500m, memory: 2Gi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-1
  namespace: apps
  labels: {app: web}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]
spec:
  nodeName: worker-3
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}]
  containers:
  - {name: main, image: registry.example/web:1, resources: {requests: {cpu: 1500m, memory: 2Gi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: billing, namespace: apps}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: billing}
