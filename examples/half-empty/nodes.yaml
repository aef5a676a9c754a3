apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  name: worker-1
  labels: {machine.openshift.io/cluster-api-machineset: general-amd64}
status:
  nodeRef: {name: worker-1}
---
apiVersion: v1
kind: Node
metadata:
  name: worker-1
  labels: {kubernetes.io/arch: amd64, kubernetes.io/hostname: worker-1}
status:
  allocatable: {cpu: 3500m, memory: 14440Mi, pods: "250"}
---
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  name: worker-2
  labels: {machine.openshift.io/cluster-api-machineset: general-amd64}
status:
  nodeRef: {name: worker-2}
---
apiVersion: v1
kind: Node
metadata:
  name: worker-2
  labels: {kubernetes.io/arch: amd64, kubernetes.io/hostname: worker-2}
status:
  allocatable: {cpu: 3500m, memory: 14440Mi, pods: "250"}
---
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  name: worker-3
  labels: {machine.openshift.io/cluster-api-machineset: general-amd64}
status:
  nodeRef: {name: worker-3}
---
apiVersion: v1
kind: Node
metadata:
  name: worker-3
  labels: {kubernetes.io/arch: amd64, kubernetes.io/hostname: worker-3}
status:
  allocatable: {cpu: 3500m, memory: 14440Mi, pods: "250"}
