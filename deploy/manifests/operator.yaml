# Rendered from the chart by `make manifests`. Do not edit.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: archscaler
  namespace: "openshift-machine-api"
  labels:
    app.kubernetes.io/name: archscaler
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: archscaler
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {protocol: TCP, port: 8085}
  # The API server, registries and price lists have no addresses that a chart could know.
  egress:
    - {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: archscaler
  namespace: "openshift-machine-api"
  labels:
    app.kubernetes.io/name: archscaler
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: archscaler
      app.kubernetes.io/component: controller
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: archscaler-operator
  namespace: "openshift-machine-api"
  labels:
    app.kubernetes.io/name: archscaler
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: archscaler
  namespace: "openshift-machine-api"
  labels:
    app.kubernetes.io/name: archscaler
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: archscaler-operator
  labels:
    app.kubernetes.io/name: archscaler
rules:
  - apiGroups: [autoscaling.openshift.io]
    resources: [clusterautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling.openshift.io]
    resources: [clusterautoscalers/finalizers]
    verbs: [update]
  - apiGroups: [operator.openshift.io]
    resources: [kubedeschedulers]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: archscaler-read
  labels:
    app.kubernetes.io/name: archscaler
rules:
  - apiGroups: [""]
    resources: [limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes, storageclasses]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [config.openshift.io]
    resources: [clusterversions]
    verbs: [list, watch]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigpools]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: archscaler-write
  labels:
    app.kubernetes.io/name: archscaler
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: archscaler-operator
  labels:
    app.kubernetes.io/name: archscaler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: archscaler-operator}
subjects:
  - {kind: ServiceAccount, name: archscaler-operator, namespace: "openshift-machine-api"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: archscaler-read
  labels:
    app.kubernetes.io/name: archscaler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: archscaler-read}
subjects:
  - {kind: ServiceAccount, name: archscaler, namespace: "openshift-machine-api"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: archscaler-write
  labels:
    app.kubernetes.io/name: archscaler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: archscaler-write}
subjects:
  - {kind: ServiceAccount, name: archscaler, namespace: "openshift-machine-api"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: archscaler-operator
  namespace: "openshift-machine-api"
  labels:
    app.kubernetes.io/name: archscaler
rules:
  - apiGroups: [autoscaling.openshift.io]
    resources: [machineautoscalers]
    verbs: [get, list, watch, update]
  - apiGroups: [autoscaling.openshift.io]
    resources: [machineautoscalers/status]
    verbs: [update]
  - apiGroups: [machine.openshift.io]
    resources: [machinesets]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [archscaler-default]
    verbs: [create, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [archscaler]
    verbs: [update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [archscaler-operator]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: archscaler-read
  namespace: "openshift-machine-api"
  labels:
    app.kubernetes.io/name: archscaler
rules:
  - apiGroups: [machine.openshift.io]
    resources: [machines, machinesets]
    verbs: [list, watch]
  - apiGroups: [autoscaling.openshift.io]
    resources: [machineautoscalers]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: archscaler-write
  namespace: "openshift-machine-api"
  labels:
    app.kubernetes.io/name: archscaler
rules:
  - apiGroups: [machine.openshift.io]
    resources: [machinesets/scale]
    verbs: [get, update]
  - apiGroups: [machine.openshift.io]
    resources: [machinesets]
    verbs: [get, patch]
  - apiGroups: [machine.openshift.io]
    resources: [machines]
    verbs: [get, list, patch, delete]
  - apiGroups: [machine.openshift.io]
    resources: [machines/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [archscaler-state, archscaler-status]
    verbs: [get, create, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [archscaler]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: archscaler-operator
  namespace: "openshift-machine-api"
  labels:
    app.kubernetes.io/name: archscaler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: archscaler-operator}
subjects:
  - {kind: ServiceAccount, name: archscaler-operator, namespace: "openshift-machine-api"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: archscaler-read
  namespace: "openshift-machine-api"
  labels:
    app.kubernetes.io/name: archscaler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: archscaler-read}
subjects:
  - {kind: ServiceAccount, name: archscaler, namespace: "openshift-machine-api"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: archscaler-write
  namespace: "openshift-machine-api"
  labels:
    app.kubernetes.io/name: archscaler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: archscaler-write}
subjects:
  - {kind: ServiceAccount, name: archscaler, namespace: "openshift-machine-api"}
---
apiVersion: v1
kind: Service
metadata:
  name: archscaler
  namespace: "openshift-machine-api"
  labels:
    app.kubernetes.io/name: archscaler
    app.kubernetes.io/component: controller
spec:
  selector:
    app.kubernetes.io/name: archscaler
    app.kubernetes.io/component: controller
  ports:
    - {name: metrics, port: 8085, targetPort: 8085}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: archscaler-operator
  namespace: "openshift-machine-api"
  labels:
    app.kubernetes.io/name: archscaler
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: archscaler
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: archscaler
        app.kubernetes.io/component: operator
    spec:
      serviceAccountName: archscaler-operator
      priorityClassName: "system-cluster-critical"
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: archscaler
                    app.kubernetes.io/component: operator
      tolerations:
        - effect: NoSchedule
          key: node-role.kubernetes.io/master
          operator: Exists
        - effect: NoSchedule
          key: node-role.kubernetes.io/control-plane
          operator: Exists
      containers:
        - name: archscaler
          image: "registry.example/archscaler"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
          args:
            - operator
            - "--image=registry.example/archscaler"
            - --namespace=openshift-machine-api
            - --log-format=json
            - --log-level=info
          env:
            
          ports:
            - {name: metrics, containerPort: 8085}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          volumeMounts:
            
      volumes:
